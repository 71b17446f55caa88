//! The subset of HTTP/1.1 that Codex uses with a model provider.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

pub(crate) struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// If set, `Content-Length` exceeds the body by 1 byte, and the connection closes after the body.
    pub is_truncated: bool,
}

impl Response {
    pub fn json(status: u16, body: &Value) -> Self {
        Self {
            status,
            content_type: "application/json",
            headers: Vec::new(),
            body: body.to_string(),
            is_truncated: false,
        }
    }

    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let body = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
        Self { status: 200, content_type: "text/event-stream", headers: Vec::new(), body, is_truncated: false }
    }
}

/// Responds to the requests on `stream` until the client closes it or a response is truncated.
pub(crate) fn serve_connection(mut stream: &TcpStream, respond: impl Fn(Value) -> Response) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let lines = reader.by_ref().lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
        let head = lines.collect::<io::Result<Vec<_>>>()?;
        let Some(request_line) = head.first() else { return Ok(()) };
        let length =
            head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;

        let response = if request_line.starts_with("POST /v1/responses ") {
            respond(serde_json::from_slice(&body)?)
        } else {
            Response::json(404, &json!({}))
        };
        let Response { status, content_type, headers, body, is_truncated } = response;
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len() + usize::from(is_truncated);
        let head = format!("HTTP/1.1 {status} \r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\n");
        stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes())?;
        if is_truncated {
            return Ok(());
        }
    }
}
