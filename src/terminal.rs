//! Standard output and standard error, either of which may be closed.

use std::io::{ErrorKind, Write};

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Says on standard error what went wrong, where the command goes on or its outcome stands.
pub fn warn(what: impl std::fmt::Display) {
    tell(&format!("driftline: warning: {what:#}\n"));
}

/// Writes to standard error, which may be closed.
pub fn tell(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
