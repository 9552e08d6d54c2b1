//! Keeping the memory of the process small.

/// Tables that grow leave their old blocks behind, which the allocator would keep for a second. On
/// diverse traffic that was a fifth of the peak.
pub fn return_freed_memory_soon() {
    const MILLISECONDS: std::ffi::c_long = 10;
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, MILLISECONDS);
}

/// For work that holds several Profiles. With huge pages, each of the allocator's partly used blocks
/// is resident as a whole, which nearly doubles the memory of the process.
pub fn avoid_huge_pages() {
    // A kernel without them has nothing to turn off.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(true);
}
