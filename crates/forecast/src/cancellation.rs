//! Ending long work early, from deep inside it.
//!
//! The work unwinds to [`Cancellation::catch`], as in rust-analyzer, so that no model has to pass
//! on an error, and no half-made figure can come out.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A flag that another thread sets to end the work. The default is never set.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

/// What the work unwinds with.
struct Stopped;

impl From<Arc<AtomicBool>> for Cancellation {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

impl Cancellation {
    /// Runs `work`, and returns `None` if it was [stopped](Self::stop_if_set). The caller must then
    /// drop whatever the work was changing.
    pub fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
        match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => Some(result),
            Err(cause) if cause.is::<Stopped>() => None,
            Err(cause) => panic::resume_unwind(cause),
        }
    }

    /// Leaves the enclosing [`catch`](Self::catch) if the flag is set. In a program that cannot
    /// unwind, the work goes on to its end.
    pub fn stop_if_set(&self) {
        if cfg!(panic = "unwind") && self.0.load(Ordering::Relaxed) {
            // Unlike `panic!`, this prints nothing.
            panic::resume_unwind(Box::new(Stopped));
        }
    }
}
