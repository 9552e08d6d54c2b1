//! Load from dnsperf.

use std::fs;
use std::process::{Command, Stdio};

use crate::network::RESOLVER;
use crate::programs::find;
use crate::{Doing, Lab, LabError, Question};

/// No run takes longer, however slow the resolver.
const MAX_SECONDS: u32 = 600;

/// One run, from a cold cache.
pub struct Load {
    pub answers: f64,
    pub seconds: f64,
    /// The sum of the times from each query to its answer.
    pub waited_seconds: f64,
    pub cpu_seconds: f64,
    /// Only the built-in resolver counts them.
    pub verifications: Option<u64>,
}

pub fn check_installed() -> Result<(), LabError> {
    find("dnsperf", "dnsperf").map(drop)
}

impl Lab<'_> {
    /// Asks each question once, without EDNS. The resolver starts anew, and first gets the keys of
    /// the first zone.
    pub(crate) fn load(
        &mut self,
        questions: &[Question],
        outstanding: u32,
    ) -> Result<Load, LabError> {
        let file = self.folder().join("questions");
        let lines = questions.iter().map(|it| format!("{} {}\n", it.name, it.rtype));
        fs::write(&file, String::from_iter(lines)).doing("write its files")?;
        self.restart_resolver()?;
        self.check_validation()?;
        let mut command = Command::new(find("dnsperf", "dnsperf")?);
        let patience = self.patience().as_secs();
        let flags =
            format!("-s {RESOLVER} -n 1 -t {patience} -l {MAX_SECONDS} -q {outstanding} -d");
        command.args(flags.split(' ')).arg(file).stdin(Stdio::null());
        let before = (self.resolver_cpu_time()?, self.verifications()?);
        let output = self.near(|| command.output()).doing("run dnsperf")?;
        let (cpu, verifications) = (self.resolver_cpu_time()? - before.0, self.verifications()?);

        let text = String::from_utf8_lossy(&output.stdout);
        let number =
            |label: &str| text.split_once(label)?.1.split_whitespace().next()?.parse::<f64>().ok();
        let [Some(answers), Some(seconds), Some(latency)] =
            ["Queries completed:", "Run time (s):", "Average Latency (s):"].map(number)
        else {
            return Err(LabError::Program(
                "dnsperf".into(),
                String::from_utf8_lossy(&output.stderr).into(),
            ));
        };
        let good: f64 = [" NOERROR ", " NXDOMAIN "].into_iter().filter_map(number).sum();
        if good < 0.99 * questions.len() as f64 {
            return Err(LabError::Unusable(format!(
                "only {good} of {} queries were answered without an error within {MAX_SECONDS} s, so \
                 their cost says nothing; lower --queries, --loss or --rtt",
                questions.len()
            )));
        }
        let verifications = verifications.zip(before.1).map(|(after, before)| after - before);
        Ok(Load {
            answers,
            seconds,
            waited_seconds: answers * latency,
            cpu_seconds: cpu.as_secs_f64(),
            verifications,
        })
    }
}
