//! Keeping the memory of the process small.

use dnsgauge_forecast::MAX_SIDE_BY_SIDE;
use mimalloc::sys::{
    mi_option_arena_purge_immediate_size, mi_option_arena_purge_min_size, mi_option_purge_delay,
};

/// For work that fills a Profile's tables. As they grow they leave their old blocks behind, which the
/// allocator would keep for seconds. On diverse traffic that was a fifth of the peak.
pub fn return_freed_tables_at_once() {
    const LEAST_KIBIBYTES: std::ffi::c_long = 256;
    const MILLISECONDS_FOR_SMALLER: std::ffi::c_long = 10;
    // The default is a huge page if the system has them, even once this process has turned them off.
    const LEAST_KIBIBYTES_LATER: std::ffi::c_long = 64;
    mimalloc::option_set(mi_option_arena_purge_immediate_size, LEAST_KIBIBYTES);
    mimalloc::option_set(mi_option_purge_delay, MILLISECONDS_FOR_SMALLER);
    mimalloc::option_set(mi_option_arena_purge_min_size, LEAST_KIBIBYTES_LATER);
}

/// The same with huge pages, which a smaller block splits if it is returned. Most of those are used
/// again within the delay, which saves two page faults in three.
fn return_large_tables_at_once() {
    const HUGE_PAGE_KIBIBYTES: std::ffi::c_long = 2048;
    return_freed_tables_at_once();
    mimalloc::option_set(mi_option_arena_purge_immediate_size, HUGE_PAGE_KIBIBYTES);
}

/// For many forecasts in a row. Each can use the blocks of the one before, which is a third faster.
/// More than two threads would keep too much.
pub fn keep_freed_tables() {
    const ALL_KIBIBYTES: std::ffi::c_long = 1 << 20;
    const MILLISECONDS: std::ffi::c_long = 1000;
    if rayon::current_num_threads() > 2 {
        return;
    }
    mimalloc::option_set(mi_option_arena_purge_immediate_size, ALL_KIBIBYTES);
    mimalloc::option_set(mi_option_purge_delay, MILLISECONDS);
}

/// Gives back what this thread allocated and any thread has freed. The allocator does that only when
/// the same thread next needs more.
pub fn return_freed_now() {
    mimalloc::collect(true);
}

/// For `analyze`, whose memory would otherwise grow with the cores. Each thread that reads has huge
/// pages of its own, and each that forecasts has its own blocks.
pub fn prepare_for_analysis(holds_several_profiles: bool) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    if cores > 2 || holds_several_profiles {
        avoid_huge_pages();
        return_freed_tables_at_once();
    } else {
        return_large_tables_at_once();
    }
    if cores > MAX_SIDE_BY_SIDE && std::env::var_os("RAYON_NUM_THREADS").is_none() {
        // This fails only if the threads are already running.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(MAX_SIDE_BY_SIDE).build_global();
    }
}

/// For work that holds several Profiles or many forecasts. With huge pages, each of the allocator's
/// partly used blocks is resident as a whole, which nearly doubles the memory of the process.
pub fn avoid_huge_pages() {
    // A kernel without them has nothing to turn off.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(true);
}
