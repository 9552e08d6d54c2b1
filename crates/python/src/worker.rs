//! Waiting for work without the GIL, and without missing Ctrl-C.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use dnsgauge::{Error, Monitor};
use pyo3::prelude::*;
use rayon::ThreadPoolBuilder;

use crate::errors::{exception, internal};

/// How often Python's signal handlers get to run.
const TICK: Duration = Duration::from_millis(50);

/// What the command's main thread has on Linux.
const STACK_BYTES: usize = 8 << 20;

/// What is said if a thread has panicked.
pub const LOST: &str = "dnsgauge failed with an internal error, which standard error describes";

/// Runs `work` on other threads. If a signal handler raises an exception, the work is cancelled and
/// not waited for, because it may be blocked on a pipe.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Monitor) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    // Rayon's global pool would have no threads in a process that `multiprocessing` forks.
    let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().map_err(internal)?;
    let (monitor, (sender, mut receiver)) = (Monitor::new(), channel());
    let watched = monitor.clone();
    thread::Builder::new().spawn(move || _ = sender.send(pool.install(|| work(watched))))?;
    let result = receive(py, &mut receiver).inspect_err(|_| monitor.cancel())?;
    result.ok_or_else(|| internal(LOST))?.map_err(exception)
}

/// The next message, or `None` if its sender is gone. Fails with what a signal handler raises.
pub fn receive<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>) -> PyResult<Option<T>> {
    loop {
        py.check_signals()?;
        let receiver = &mut *receiver;
        match py.detach(move || receiver.recv_timeout(TICK)) {
            Err(RecvTimeoutError::Timeout) => {}
            received => return Ok(received.ok()),
        }
    }
}
