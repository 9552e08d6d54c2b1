//! Times an OpenSSL's verifications in a few seconds, for forecasts that wait for the result.
//!
//! `openssl speed` spends at least a second on each operation, and times up to ten for one
//! algorithm. So the algorithms run side by side, and each is stopped once it has verified. That is
//! sound because `openssl speed` divides by its own CPU time.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use dnsgauge_algorithms::{Algorithm, Cost, Source};
use tempfile::NamedTempFile;

use super::program::{MAX_OUTPUT_BYTES, OpenSsl, speed_name};
use super::read_speed;

/// CPU time is printed in hundredths of a second, so a quarter of a second is good to 4%.
const RUNS_PER_CORE: usize = 4;

/// Twice what ML-DSA needs, which is timed making keys and signing before it verifies.
const PATIENCE: Duration = Duration::from_secs(6);

impl OpenSsl {
    /// Returns a row with the rate of verifying for each algorithm that this program times soon
    /// enough. Stops early once `is_cancelled` says so.
    pub fn time_verifying(
        &self,
        algorithms: &[Algorithm],
        is_cancelled: &dyn Fn() -> bool,
    ) -> Vec<Cost> {
        let mut names = Vec::from_iter(algorithms.iter().filter_map(speed_name));
        names.retain(|_| self.takes_seconds());
        names.sort_unstable();
        names.dedup();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut found = Vec::new();
        for names in names.chunks(RUNS_PER_CORE * cores) {
            let mut runs = Vec::from_iter(names.iter().flat_map(|name| Speed::start(self, name)));
            let start = Instant::now();
            while !runs.is_empty() && start.elapsed() < PATIENCE && !is_cancelled() {
                std::thread::sleep(Duration::from_millis(20));
                runs.retain_mut(|run| {
                    // This is asked first, so that a run which has ended is read to its end.
                    let is_running = matches!(run.child.try_wait(), Ok(None));
                    let cost = run.cost();
                    let is_wanted = is_running && cost.is_none();
                    found.extend(cost);
                    is_wanted
                });
            }
        }
        let row = |algorithm| {
            let verify_kept = found.iter().find(|cost| cost.is_of(algorithm))?.verify_kept;
            Some(Cost { verify_kept, ..Cost::new(algorithm, self.version(), Source::Measured) })
        };
        algorithms.iter().filter_map(row).collect()
    }
}

/// One running `openssl speed`, which is stopped when this is dropped.
struct Speed {
    child: Child,
    output: NamedTempFile,
}

impl Speed {
    fn start(openssl: &OpenSsl, name: &str) -> io::Result<Self> {
        let output = NamedTempFile::new()?;
        // With `-mr`, standard error has each result as soon as it is known.
        let child = Command::new(openssl.program())
            .args(["speed", "-mr", "-seconds", "1", name])
            .stdin(Stdio::null())
            .stdout(output.as_file().try_clone()?)
            .stderr(output.as_file().try_clone()?)
            .spawn()?;
        Ok(Self { child, output })
    }

    /// The row, if the complete lines so far have the rate of verifying.
    fn cost(&self) -> Option<Cost> {
        let mut bytes = Vec::new();
        self.output.reopen().ok()?.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).ok()?;
        let printed = String::from_utf8_lossy(&bytes);
        let costs = read_speed(printed.rsplit_once('\n')?.0, Source::Measured).ok()?.costs;
        costs.into_iter().find(|cost| cost.verify_kept.is_some())
    }
}

impl Drop for Speed {
    fn drop(&mut self) {
        // Killing fails only if it has ended already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
