//! What ends a watch.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// One request to stop can come as several signals: `timeout` signals its command, then the
/// whole group. This also outlasts the second in which the queue is drained.
const GRACE: Duration = Duration::from_secs(2);

/// A request to stop. Clones share it.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Stops on SIGINT and SIGTERM, and on SIGHUP unless that is ignored, as under `nohup`.
    /// Another signal after [`GRACE`] ends the process at once.
    pub fn on_signals() -> io::Result<Self> {
        let hangup = (!dnsgauge_files::is_ignored(SIGHUP)).then_some(SIGHUP);
        let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
        let stop = Self::default();
        let own = stop.clone();
        thread::Builder::new().spawn(move || {
            let mut first = None;
            for signal in &mut signals {
                own.request();
                if first.get_or_insert_with(Instant::now).elapsed() >= GRACE {
                    // It fails only for a signal that it does not know.
                    _ = emulate_default_handler(signal);
                }
            }
        })?;
        Ok(stop)
    }

    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
