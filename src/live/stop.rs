//! The signals that end a watch.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// One request to stop can come as several signals: `timeout` signals its command, then the
/// whole group. This also outlasts the second in which the queue is drained.
const GRACE: Duration = Duration::from_secs(2);

/// A flag that SIGINT or SIGTERM sets. Another after [`GRACE`] ends the process at once, which
/// is the way out when nobody reads its output.
pub fn stop_flag() -> io::Result<Arc<AtomicBool>> {
    let (mut signals, stop) = (Signals::new([SIGINT, SIGTERM])?, Arc::<AtomicBool>::default());
    let flag = stop.clone();
    thread::Builder::new().spawn(move || {
        let mut first = None;
        for signal in &mut signals {
            stop.store(true, Ordering::Relaxed);
            if first.get_or_insert_with(Instant::now).elapsed() >= GRACE {
                // It fails only for a signal that it does not know.
                _ = emulate_default_handler(signal);
            }
        }
    })?;
    Ok(flag)
}
