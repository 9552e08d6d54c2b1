//! Timing one operation.

use std::time::{Duration, Instant};

use crate::KeyError;
use rustix::time::{ClockId, clock_gettime};

/// How long each operation is measured.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The length of one run. Every run does the operation at least once.
    pub duration: Duration,
    /// How many runs there are.
    pub runs: u32,
}

/// What was done in one run.
pub(crate) struct Run {
    pub count: u64,
    pub cpu: Duration,
    pub wall: Duration,
}

/// The CPU time of this thread, which does not depend on the other programs on the machine.
pub(crate) fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

impl Run {
    /// Calls `operation` with 0, 1, 2 and so on, until the time is up.
    pub fn of(
        duration: Duration,
        operation: impl Fn(u64) -> Result<(), KeyError>,
    ) -> Result<Self, KeyError> {
        let (start, cpu_start, mut count) = (Instant::now(), cpu_time(), 0);
        while count == 0 || start.elapsed() < duration {
            operation(count)?;
            count += 1;
        }
        Ok(Self { count, cpu: cpu_time().saturating_sub(cpu_start), wall: start.elapsed() })
    }

    pub fn per_cpu_second(&self) -> f64 {
        self.count as f64 / self.cpu.as_secs_f64()
    }
}
