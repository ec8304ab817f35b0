//! The server's allocator. The system's keeps what a thread has freed for that thread, which doubles the memory that a
//! large plan takes.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay` in `mimalloc.h`, for which the bindings have no name.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;

/// By default mimalloc keeps freed memory for a second, so each step of a request would add to the last one's.
#[expect(unsafe_code, reason = "the bindings have no safe way to set an option")]
pub fn release_memory_at_once() {
    // SAFETY: options may be set while there is only one thread, and `main` calls this first.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY, 0) }
}
