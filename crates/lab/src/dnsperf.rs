//! Generating load with dnsperf.

use std::fmt::Write;
use std::fs;
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};

use dnsgauge_wire::option;

use crate::error::Doing;
use crate::names::RESOLVER;
use crate::programs::find;
use crate::{Lab, LabError, Question};

/// No run takes longer, however slow the resolver.
const MAX_SECONDS: u32 = 600;

/// The queries in flight: enough to keep a program busy, and few enough for its socket's buffer.
pub const OUTSTANDING: u32 = 20;

/// The options of one run of dnsperf.
#[derive(Clone, Copy)]
pub struct LoadOptions<'a> {
    pub questions: &'a [Question],
    pub target: Ipv4Addr,
    pub outstanding: u32,
    /// For how long the questions are repeated. Without it, each is asked once.
    pub seconds: Option<u32>,
    /// Whether to set DO. Without it, queries have no EDNS.
    pub dnssec_ok: bool,
    pub over_tcp: bool,
    /// The data of the option for SK-DNSSEC.
    pub sk: Option<&'a [u8]>,
    /// The share of answers that may be errors.
    pub failures: f64,
}

impl<'a> LoadOptions<'a> {
    /// Asks the resolver each question once.
    pub fn new(questions: &'a [Question]) -> Self {
        Self {
            questions,
            target: RESOLVER,
            outstanding: OUTSTANDING,
            seconds: None,
            dnssec_ok: false,
            over_tcp: false,
            sk: None,
            failures: 0.01,
        }
    }
}

/// What one run measured.
pub struct LoadResult {
    pub answers: f64,
    pub seconds: f64,
    /// The sum of the times from each query to its answer.
    pub waited_seconds: f64,
    /// The CPU time of the program that was asked.
    pub cpu_seconds: f64,
    /// Only the built-in resolver counts them.
    pub verifications: Option<u64>,
}

impl LoadResult {
    pub fn per_second(&self) -> f64 {
        self.answers / self.seconds
    }

    pub fn cpu_microseconds(&self) -> f64 {
        self.cpu_seconds * 1e6 / self.answers
    }
}

pub fn check_installed() -> Result<(), LabError> {
    find("dnsperf", "dnsperf").map(drop)
}

impl Lab<'_> {
    /// Restarts the resolver, lets it fetch the keys of the first zone, and asks each question
    /// once.
    pub(crate) fn load(
        &mut self,
        questions: &[Question],
        outstanding: u32,
    ) -> Result<LoadResult, LabError> {
        self.restart_resolver()?;
        self.check_validation()?;
        self.run_dnsperf(LoadOptions { outstanding, ..LoadOptions::new(questions) })
    }

    pub(crate) fn run_dnsperf(&self, options: LoadOptions<'_>) -> Result<LoadResult, LabError> {
        let LoadOptions { questions, target, outstanding, seconds, .. } = options;
        let file = self.folder().join("questions");
        let lines = questions.iter().map(|it| format!("{} {}\n", it.name, it.rtype));
        fs::write(&file, String::from_iter(lines)).doing("write its files")?;
        let (timeout, limit) = (self.timeout().as_secs(), seconds.unwrap_or(MAX_SECONDS));
        let mut flags = format!("-s {target} -t {timeout} -l {limit} -q {outstanding}");
        for (flag, is_set) in [
            (" -n 1", seconds.is_none()),
            (" -D", options.dnssec_ok),
            (" -m tcp", options.over_tcp),
        ] {
            flags.extend(is_set.then_some(flag));
        }
        if let Some(data) = options.sk {
            _ = write!(flags, " -E {}:", option::SK_DNSSEC);
            data.iter().for_each(|byte| _ = write!(flags, "{byte:02x}"));
        }
        let mut command = Command::new(find("dnsperf", "dnsperf")?);
        command.args(flags.split(' ')).arg("-d").arg(file).stdin(Stdio::null());
        let before = (self.cpu_time(target)?, self.verifications()?);
        let output = self.near(|| command.output()).doing("run dnsperf")?;
        let (cpu, verifications) = (self.cpu_time(target)? - before.0, self.verifications()?);

        let text = String::from_utf8_lossy(&output.stdout);
        let number =
            |label: &str| text.split_once(label)?.1.split_whitespace().next()?.parse::<f64>().ok();
        let [Some(sent), Some(answers), Some(run_time), Some(latency)] =
            ["Queries sent:", "Queries completed:", "Run time (s):", "Average Latency (s):"]
                .map(number)
        else {
            return Err(LabError::Program(
                "dnsperf".into(),
                String::from_utf8_lossy(&output.stderr).into(),
            ));
        };
        let good: f64 = [" NOERROR ", " NXDOMAIN "].into_iter().filter_map(number).sum();
        let wanted = if seconds.is_some() { sent } else { questions.len() as f64 };
        if good < (1.0 - options.failures) * wanted {
            return Err(LabError::TooFewAnswers { good, wanted, seconds: limit });
        }
        let verifications = verifications.zip(before.1).map(|(after, before)| after - before);
        Ok(LoadResult {
            answers,
            seconds: run_time,
            waited_seconds: answers * latency,
            cpu_seconds: cpu.as_secs_f64(),
            verifications,
        })
    }
}
