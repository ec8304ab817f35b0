//! What Terraform said, in any form, as one model.

mod address;
pub mod apply;
mod configuration;
pub mod console;
mod diagnostic;
mod document;
mod entry;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub mod input;
pub mod log;
mod node;
mod outline;
mod path;
pub mod printed;
#[cfg(test)]
mod properties;
pub mod scan;
pub mod value;

pub use address::Address;
pub use configuration::{Block, Configuration, Configured, Inputs};
pub use diagnostic::{Diagnostic, Inconsistency};
pub use document::{Document, EXTENSION, Extension};
pub use entry::{CAUSES, Entry};
pub use error::ReadError;
pub use node::Node;
pub use path::{Path, Step};
