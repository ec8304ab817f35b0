//! The server's allocator. The system's keeps what a thread has freed for that thread, which doubles the memory that a
//! large plan takes.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Options from `mimalloc.h`, by number because the bindings have no names for them, and their values.
const OPTIONS: [(libmimalloc_sys::mi_option_t, std::ffi::c_long); 4] = [
    // `purge_delay`: by default freed memory is kept for a second.
    (15, 0),
    // `generic_collect`: how seldom a thread looks for the memory that other threads have freed for it.
    (34, 1000),
    // `page_reclaim_on_free` and `page_full_retain`: a page that one thread keeps is of no use to the others.
    (35, -1),
    (36, 0),
];

/// Without this, the memory of each step of a request would add to the last one's.
#[expect(unsafe_code, reason = "the bindings have no safe way to set an option")]
pub fn release_memory_at_once() {
    for (option, value) in OPTIONS {
        // SAFETY: options may be set while there is only one thread, and `main` calls this first.
        unsafe { libmimalloc_sys::mi_option_set_default(option, value) }
    }
}
