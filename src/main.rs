#[cfg(feature = "server")]
mod allocator;

fn main() -> std::process::ExitCode {
    #[cfg(feature = "server")]
    allocator::release_memory_at_once();
    driftline::run()
}
