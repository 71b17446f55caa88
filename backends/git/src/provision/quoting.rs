//! Quotes paths for the files and variables that Git and the shell parse.

/// A pattern in Git's syntax that matches `path`. A pattern cannot contain a line feed, so `?` replaces it.
pub(super) fn escape_glob(path: &[u8]) -> Vec<u8> {
    let escape_byte = |byte: &u8| match byte {
        b'\n' | b'\r' => vec![b'?'],
        b'\\' | b'*' | b'?' | b'[' | b' ' => vec![b'\\', *byte],
        _ => vec![*byte],
    };
    path.iter().flat_map(escape_byte).collect()
}

pub(super) fn quote_config_value(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

pub(super) fn quote_for_shell(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
