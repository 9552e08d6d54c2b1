//! Holding back SIGHUP, SIGINT and SIGTERM for the moment in which a file is half in place.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, Once, PoisonError};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use signal_hook::flag;
use signal_hook::low_level::emulate_default_handler;

const INTERRUPTS: [Signal; 3] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM];

static MAY_END: AtomicBool = AtomicBool::new(true);

/// The number of the signal that came, or 0.
static RECEIVED: AtomicUsize = AtomicUsize::new(0);

/// Finishes `work` before an interrupt ends the process.
///
/// A signal that is ignored, as under `nohup`, or that the command handles itself, is left alone.
/// So a command that handles signals must start to do so before it writes its first file.
pub fn postpone<T>(work: impl FnOnce() -> T) -> T {
    static HANDLERS: Once = Once::new();
    static TURN: Mutex<()> = Mutex::new(());
    // The signals of a program that uses the library are its own.
    if !super::ledger::is_command() {
        return postpone_in_this_thread(work);
    }
    HANDLERS.call_once(install_handlers);
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    MAY_END.store(false, Ordering::SeqCst);
    let result = postpone_in_this_thread(work);
    MAY_END.store(true, Ordering::SeqCst);
    if let signal @ 1.. = RECEIVED.load(Ordering::SeqCst) {
        // It fails only for a signal that it does not know.
        _ = emulate_default_handler(signal as i32);
    }
    result
}

/// Like [`postpone`], for a command that has started no other thread yet. It leaves no handler behind.
pub fn postpone_in_this_thread<T>(work: impl FnOnce() -> T) -> T {
    let before = SigSet::from_iter(INTERRUPTS).thread_swap_mask(SigmaskHow::SIG_BLOCK);
    let result = work();
    _ = before.and_then(|mask| mask.thread_set_mask());
    result
}

fn install_handlers() {
    let Some(taken) = signals_ignored_or_caught() else { return };
    let numbers = INTERRUPTS.into_iter().map(|signal| signal as i32);
    for signal in numbers.filter(|signal| taken & (1 << (signal - 1)) == 0) {
        // These fail only for signals that cannot be caught.
        _ = flag::register_usize(signal, &RECEIVED, signal as usize);
        _ = flag::register_conditional_default(signal, &MAY_END);
    }
}

/// Whether the process ignores a signal, as it ignores SIGHUP under `nohup`.
///
/// Only Linux tells. Elsewhere the answer is yes, so that no handler undoes what `nohup` did.
pub fn is_ignored(signal: i32) -> bool {
    signal_mask("SigIgn:")
        .map_or(!cfg!(target_os = "linux"), |mask| mask & (1 << (signal - 1)) != 0)
}

fn signals_ignored_or_caught() -> Option<u64> {
    Some(signal_mask("SigIgn:")? | signal_mask("SigCgt:")?)
}

/// Reads one bit for each signal from proc_pid_status(5), as sigaction(2) has no safe interface.
fn signal_mask(name: &str) -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let digits = status.lines().find_map(|line| line.strip_prefix(name))?;
    u64::from_str_radix(digits.trim(), 16).ok()
}
