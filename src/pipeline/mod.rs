//! What the commands that run inside a CI job know of it.
