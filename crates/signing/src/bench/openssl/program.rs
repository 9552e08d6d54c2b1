//! Runs an `openssl` program.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use dnsgauge_algorithms::{Algorithm, Cost, Source};

use super::line::Line;
use super::{NAMES, read_speed};
use crate::bench::Effort;

/// The most timings that one algorithm needs. From version 3.2 RSA needs ten, and before 1.1.1 each
/// takes ten seconds.
const MOST_TIMINGS: u32 = 12;
const PATIENCE: Duration = Duration::from_secs(60);
pub(super) const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// An OpenSSL or LibreSSL command.
pub struct OpenSsl {
    program: PathBuf,
    version: String,
}

/// Why an `openssl` program cannot be measured.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}; name an `openssl` program, or its full path", .program.display())]
pub struct OpenSslError {
    program: PathBuf,
    cause: String,
}

impl OpenSsl {
    /// Asks the program for its version.
    pub fn new(program: &Path) -> Result<Self, OpenSslError> {
        let mut openssl = Self { program: program.into(), version: String::new() };
        let printed = openssl.run(&["version"], PATIENCE / 6)?;
        // The library does the work, and may be newer than the program.
        let library = printed.split_once("(Library: ").map_or(&printed[..], |parts| parts.1);
        let version = library.lines().find_map(|line| match Line::parse(line) {
            Line::Version(version) => Some(version),
            _ => None,
        });
        openssl.version = version.ok_or_else(|| openssl.failed("it names no OpenSSL version"))?;
        Ok(openssl)
    }

    /// The library and its version.
    pub fn version(&self) -> &str {
        &self.version
    }

    pub(super) fn program(&self) -> &Path {
        &self.program
    }

    /// Whether it has the flag `-seconds`. Without it, each timing takes ten.
    pub(super) fn takes_seconds(&self) -> bool {
        let old = ["OpenSSL 0.", "OpenSSL 1.0", "OpenSSL 1.1.0", "LibreSSL"];
        !old.iter().any(|start| self.version.starts_with(start))
    }

    /// Runs `openssl speed`, which measures for whole seconds. Returns `None` if the program lacks
    /// the algorithm.
    pub fn measure(
        &self,
        algorithm: &Algorithm,
        effort: Effort,
    ) -> Result<Option<Cost>, OpenSslError> {
        let Some(name) = speed_name(algorithm) else { return Ok(None) };
        let seconds = effort.duration.as_secs_f64().ceil().max(1.0);
        let seconds_text = seconds.to_string();
        let arguments: &[&str] = if self.takes_seconds() {
            &["speed", "-seconds", &seconds_text, name]
        } else {
            &["speed", name]
        };
        let patience = PATIENCE + Duration::from_secs_f64(seconds) * MOST_TIMINGS;
        let printed = (0..effort.runs).map(|_| self.run(arguments, patience));
        let printed = printed.collect::<Result<String, _>>()?;
        let cost = read_speed(&printed, Source::Measured).ok().and_then(|mut all| all.costs.pop());
        Ok(cost.map(|cost| Cost {
            algorithm: algorithm.name.clone(),
            implementation: self.version.clone(),
            ..cost
        }))
    }

    /// Runs the program, and returns its standard output.
    fn run(&self, arguments: &[&str], patience: Duration) -> Result<String, OpenSslError> {
        let run = || -> io::Result<String> {
            let mut output = tempfile::tempfile()?;
            let mut command = Command::new(&self.program);
            command.args(arguments).stdin(Stdio::null()).stderr(Stdio::null());
            let (mut child, start) = (command.stdout(output.try_clone()?).spawn()?, Instant::now());
            while child.try_wait()?.is_none() {
                if start.elapsed() > patience || output.metadata()?.len() > MAX_OUTPUT_BYTES {
                    child.kill().and_then(|()| child.wait())?;
                    return Err(io::ErrorKind::TimedOut.into());
                }
                std::thread::sleep(Duration::from_millis(10));
            }
            let mut bytes = Vec::new();
            output.rewind().and_then(|()| output.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes))?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        run().map_err(|error| self.failed(&format!("it cannot be run ({error})")))
    }

    fn failed(&self, cause: &str) -> OpenSslError {
        OpenSslError { program: self.program.clone(), cause: cause.into() }
    }
}

/// The name that `openssl speed` takes. It times RSA without a hash, so only the key size matters.
pub(super) fn speed_name(algorithm: &Algorithm) -> Option<&'static str> {
    let name = algorithm.modulus_bits.map_or(algorithm.name.clone(), |bits| format!("rsa{bits}"));
    NAMES.iter().find(|row| row.0 == name).map(|row| row.1[0])
}
