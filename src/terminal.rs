//! Standard output and standard error, either of which may be closed.

use std::io::{ErrorKind, Write};

/// Writes to standard output. A broken pipe, as with `head`, is not an error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a warning to standard error, for a failure that does not change the command's outcome.
pub fn warn(what: impl std::fmt::Display) {
    tell(&format!("driftline: warning: {what:#}\n"));
}

/// Writes to standard error, which may be closed.
pub fn tell(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
