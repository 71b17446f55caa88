//! A minimal app-server client, whose cost is the lower bound of a row. For each call it starts one durable, sandboxed
//! thread and one turn, and it stores nothing.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use dw_test_support::{Value, codex_binary, json};

use crate::workflows;

#[derive(clap::Args)]
pub struct Args {
    calls: usize,
    concurrency: usize,
    /// The command of an MCP server that each thread needs
    mcp_server: Vec<String>,
}

pub fn run(args: &Args) -> bool {
    let mut codex = Command::new(codex_binary());
    // Codex's default snapshot of the login shell costs nearly as much CPU as a call that is answered immediately.
    codex.args(["app-server", "-c", "features.shell_snapshot=false"]);
    let mut server = codex.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut ids) = (server.stdin.take().unwrap(), 1..);
    let mut request = |method: &str, params: Value| {
        let line = format!("{}\n", json!({"id": ids.next(), "method": method, "params": params}));
        input.write_all(line.as_bytes()).unwrap();
    };
    request("initialize", json!({"clientInfo": {"name": "floor", "version": "1"}}));

    let mut thread = json!({"sandbox": "read-only", "approvalPolicy": "never"});
    if let [command, args @ ..] = &args.mcp_server[..] {
        thread["config"] = json!({"mcp_servers.data": {"command": command, "args": args, "required": true}});
    }
    let (mut started, mut prompted, mut completed) = (0, 0, 0);
    for line in BufReader::new(server.stdout.take().unwrap()).lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        if let Some(thread) = message["result"]["thread"].get("id") {
            let input = json!([{"type": "text", "text": format!("Task {prompted}.")}]);
            request(
                "turn/start",
                json!({"threadId": thread, "input": input, "outputSchema": workflows::build_note_schema()}),
            );
            prompted += 1;
        }
        completed += usize::from(message["method"] == "turn/completed");
        while started < args.calls.min(completed + args.concurrency) {
            request("thread/start", thread.clone());
            started += 1;
        }
        if completed == args.calls || message.get("error").is_some() {
            break;
        }
    }
    drop(input);
    // With MCP servers, Codex takes 2 s to exit. The servers exit when their standard input closes.
    if !args.mcp_server.is_empty() {
        server.kill().unwrap();
    }
    server.wait().unwrap();
    completed == args.calls
}
