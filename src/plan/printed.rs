//! What a failed plan printed.

use serde_json::json;

use super::{Diagnostic, EXTENSION, Extension, ReadError, console};

/// The errors of a failed plan, as an `errored` plan in JSON.
pub fn to_json(text: &str) -> Result<String, ReadError> {
    let lines = console::lines(text);
    let diagnostics = Diagnostic::all_in(&lines);
    if diagnostics.is_empty() {
        return Err(if console::stream(&lines).next().is_some() { ReadError::Stream } else { ReadError::NotAPlan });
    }
    let extension = Extension { printed: true, mode: None, diagnostics };
    Ok(json!({ "format_version": "1.2", "errored": true, EXTENSION: extension }).to_string())
}
