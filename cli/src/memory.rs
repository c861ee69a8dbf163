//! The allocator, and how each kind of command sets it.

use mimalloc::sys::{mi_option_allow_thp, mi_option_purge_delay};

/// The C library's allocator keeps what one thread frees from all others, and an aggregator's records pass between threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Huge pages speed up a large aggregator's start, and would only swell anything else.
pub(crate) fn use_small_pages() {
    mimalloc::option_set(mi_option_allow_thp, 0);
    // The first arena was mapped before `main`.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}

/// For a command whose peak counts, and which needs a file or a page of a list only for a moment.
pub(crate) fn release_memory_at_once() {
    mimalloc::option_set(mi_option_purge_delay, 0);
}
