//! Keeping the memory of the process small.

/// For work that fills a Profile's tables. As they grow they leave their old blocks behind, which the
/// allocator would keep for seconds. On diverse traffic that was a fifth of the peak.
pub fn return_freed_tables_at_once() {
    use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_purge_delay};
    const LEAST_KIBIBYTES: std::ffi::c_long = 256;
    const MILLISECONDS_FOR_SMALLER: std::ffi::c_long = 10;
    mimalloc::option_set(mi_option_arena_purge_immediate_size, LEAST_KIBIBYTES);
    mimalloc::option_set(mi_option_purge_delay, MILLISECONDS_FOR_SMALLER);
}

/// For work that holds several Profiles. With huge pages, each of the allocator's partly used blocks
/// is resident as a whole, which nearly doubles the memory of the process.
pub fn avoid_huge_pages() {
    // A kernel without them has nothing to turn off.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(true);
}
