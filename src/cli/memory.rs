//! Keeping the memory of the process small.

/// For work that holds several Profiles. With huge pages, each of the allocator's partly used blocks
/// is resident as a whole, which nearly doubles the memory of the process.
pub fn avoid_huge_pages() {
    // A kernel without them has nothing to turn off.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(true);
}
