fn main() {
    // These are embedded by macros, which cargo does not watch for new files.
    for folder in ["migrations", "static", "docs/manual"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
