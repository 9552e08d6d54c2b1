//! Runs of a signer, from the logs of OpenDNSSEC and Knot DNS and the output of `dnssec-signzone -t`.

mod knot;
mod runs;

use std::io::Read;

use dnsgauge_profile::SignerRun;

use self::knot::KnotLog;
pub use self::runs::SignerLogFormat;
use self::runs::{MAX_RUNS, Runs, number_after, zone_name};
use crate::clock::{LogClock, refuse_unknown_month};
use crate::lines::search_log;
use crate::{LineProblem, LogWarning, Parsed, TextError};

#[derive(Default)]
struct Reader {
    runs: Runs,
    clock: LogClock,
    knot: KnotLog,
    /// The zone that `dnssec-signzone` named, and its signing time as it was printed.
    bind_zone: Option<String>,
    bind_seconds: Option<f64>,
}

/// Reads one log. Lines about other things are skipped.
///
/// A run has `reused` only where the log shows how much of the zone it signed.
pub fn read_signer_log(
    source: impl Read,
) -> Result<Parsed<(SignerLogFormat, SignerRun)>, TextError> {
    let (mut reader, mut damaged) = (Reader::default(), None);
    search_log(source, "run of a signer", |number, line| {
        let runs_before = reader.runs.len();
        if reader.line(line).is_none() {
            refuse_unknown_month(number, &Vec::from_iter(line.split_whitespace()))?;
            damaged.get_or_insert((0, number)).0 += 1;
        }
        if reader.runs.len() > MAX_RUNS {
            return Err(LineProblem::TooManyRuns { limit: MAX_RUNS }.at(number));
        }
        Ok(reader.runs.len() > runs_before)
    })?;
    let warning = damaged.map(|(count, first)| LogWarning::DamagedSignerLines { count, first });
    Ok(Parsed { rows: reader.runs, warnings: Vec::from_iter(warning) })
}

impl Reader {
    /// None if the line is about a run, and cannot be used.
    fn line(&mut self, line: &str) -> Option<()> {
        if let Some((prefix, stats)) = line.split_once("[STATS]") {
            self.opendnssec(prefix, stats)
        } else if let Some(line) = knot::Line::of(line) {
            self.knot.add(&line, &mut self.clock, &mut self.runs)
        } else {
            self.bind(line)
        }
    }

    fn time(&mut self, prefix: &str) -> Option<f64> {
        self.clock.read(&Vec::from_iter(prefix.split_whitespace()))
    }

    fn last_run_of_bind(&mut self) -> Option<&mut SignerRun> {
        let (format, run) = self.runs.last_mut()?;
        (*format == SignerLogFormat::Bind).then_some(run)
    }

    fn opendnssec(&mut self, prefix: &str, stats: &str) -> Option<()> {
        let value = |group: &str, key: &str| {
            number_after(stats.split_once(group)?.1.split_once(']')?.0, key)
        };
        let seconds = value("RRSIG[", "time=")?;
        let run = SignerRun {
            zone: stats.split_whitespace().next().map(zone_name),
            time: self.time(prefix),
            signatures: Some(value("RRSIG[", "new=")? as u64),
            reused: Some(value("RRSIG[", "reused=")? as u64),
            signing_seconds: Some(seconds).filter(|&seconds| seconds > 0.0),
            other_seconds: Some((value("TOTAL[", "time=")? - seconds).max(0.0)),
        };
        self.runs.push((SignerLogFormat::OpenDnssec, run));
        Some(())
    }

    fn bind(&mut self, line: &str) -> Option<()> {
        let after = |label: &str| line.contains(label).then(|| number_after(line, label));
        if let Some(file) = line.strip_suffix(".signed") {
            self.bind_zone = file.rsplit('/').next().map(Into::into);
        } else if let Some(count) = after("Signatures generated:") {
            let (zone, signatures) = (self.bind_zone.take(), Some(count? as u64));
            let run = SignerRun { zone, signatures, ..SignerRun::default() };
            self.runs.push((SignerLogFormat::Bind, run));
            self.bind_seconds = None;
        } else if let Some(count) = after("Signatures retained:") {
            self.last_run_of_bind()?.reused = Some(count? as u64);
        } else if let Some(seconds) = after("Signing time in seconds:") {
            self.bind_seconds = seconds;
            self.last_run_of_bind()?.signing_seconds =
                Some(seconds?).filter(|&seconds| seconds > 0.0);
        } else if let Some(seconds) = after("Runtime in seconds:") {
            self.last_run_of_bind()?.other_seconds =
                Some((seconds? - self.bind_seconds.take()?).max(0.0));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Figures = (Option<u64>, Option<f64>, Option<f64>);

    fn read(text: &str) -> (Vec<Figures>, Vec<LogWarning>) {
        let Parsed { rows, warnings } = read_signer_log(text.as_bytes()).unwrap();
        (
            rows.iter()
                .map(|(_, run)| (run.signatures, run.signing_seconds, run.other_seconds))
                .collect(),
            warnings,
        )
    }

    #[test]
    fn opendnssec_is_read_with_or_without_a_serial_and_a_prefix() {
        let stats = "RR[count=9 time=46(sec)] NSEC3[count=9 time=27(sec)] RRSIG[new=1002891 reused=0 \
                     time=74(sec) avg=13552(sig/sec)] TOTAL[time=182(sec)]";
        let text = format!(
            "[STATS] se {stats}\nDec  1 01:00:00 s ods-signerd: [STATS] se 7 {stats} \n[STATS] se RR["
        );
        let (runs, warnings) = read(&text);
        assert_eq!(runs, [(Some(1_002_891), Some(74.0), Some(108.0)); 2]);
        assert_eq!(warnings, [LogWarning::DamagedSignerLines { count: 1, first: 3 }]);
    }

    #[test]
    fn knots_zones_are_told_apart_and_its_runs_cross_new_year() {
        let (runs, _) = read(
            "Dec 31 23:59:50 ns knotd[1]: info: [a.] DNSSEC, signing started\n\
             Dec 31 23:59:55 ns knotd[1]: info: [b.] DNSSEC, signing started\n\
             Dec 31 23:59:55 ns knotd[1]: info: [b.] DNSSEC, incrementally signed\n\
             Dec 31 23:59:59 ns knotd[1]: info: [a.] DNSSEC, successfully signed, serial 2, new RRSIGs 50\n\
             Dec 31 23:59:59 ns knotd[1]: info: [a.] DNSSEC, signing started\n\
             Jan  1 00:00:04 ns knotd[1]: info: [a.] DNSSEC, successfully signed",
        );
        assert_eq!(
            runs,
            [(None, None, None), (Some(50), Some(9.0), None), (None, Some(5.0), None)]
        );
    }
}
