//! The forecast of signing time, from a signer's logs.

use dnsgauge_algorithms::{Operation, Plan};
use dnsgauge_forecast::{Schedule, SignerSoftware, SigningTime};
use dnsgauge_logs::{SignerLogFormat, read_signer_log};
use serde::Serialize;

use crate::analyzer::Analyzer;
use crate::error::{Error, InputError};
use crate::source::{self, Source};
use crate::warning::Warning;

/// What a signer's logs do not say. Whatever is left out is taken from the logs if possible.
#[derive(Clone, Debug, Default)]
pub struct SigningTimeSettings {
    /// Reads only the runs of this zone.
    pub zone: Option<String>,
    /// The time from one publication of the zone to the next.
    pub interval_seconds: Option<u32>,
    /// The time that the signer spends on all but signing.
    pub other_work_seconds: Option<u32>,
    /// The largest run signed the whole zone, although the log does not show it.
    pub is_whole_zone: bool,
}

/// How long the signer would take under each plan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SigningTimeForecast {
    /// The runs that were logged, and a forecast for each plan.
    #[serde(flatten)]
    pub details: SigningTime,
    /// The caveats about these figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

impl Analyzer {
    /// Forecasts signing time from the logs of OpenDNSSEC, Knot DNS or `dnssec-signzone -t`.
    ///
    /// `current` is the plan that the logged runs signed with. The default [host](Self::host) is
    /// this machine, so without the `measure` feature another one must be named.
    pub fn forecast_signing_time(
        &self,
        logs: impl IntoIterator<Item = impl Into<Source>>,
        current: &str,
        settings: &SigningTimeSettings,
    ) -> Result<SigningTimeForecast, Error> {
        self.check_plans_have_signatures()?;
        let current = Plan::parse(current, &self.catalogue)?;
        if current.schemes().is_empty() {
            return Err(Error::NoCurrentAlgorithm);
        }
        let logs = source::collect(logs)?;
        let (mut runs, mut about_logs) = (Vec::new(), Vec::new());
        for source in &logs {
            let log = source.read_text(&self.monitor, |text| read_signer_log(text))?;
            let log = log.map_err(|error| source.error(error))?;
            about_logs.extend(log.warnings.into_iter().map(|it| source.warning(it)));
            if log.rows.is_empty() {
                about_logs.push(Warning::NoSignerRun { input: source.name() });
            }
            runs.extend(log.rows.into_iter().map(|(format, run)| (software_of(format), run)));
        }
        if let Some(wanted) = &settings.zone {
            runs.retain(|(_, run)| run.zone.as_deref().is_some_and(|it| is_same_zone(it, wanted)));
        }
        let no_run = || logs[0].error(InputError::NoSignerRun { zone: settings.zone.clone() });
        if runs.is_empty() {
            return Err(no_run());
        }

        let mut plans = self.plans();
        let needed = plans.iter().chain([&current]).flat_map(Plan::algorithms).cloned();
        let needed = needed.chain([SignerSoftware::yardstick()]);
        let host = self.host_or("here")?.costs(&[Operation::Sign], needed, &self.monitor)?;
        if self.plans.is_empty() && host.is_relative() {
            let names = host.relative_costs.iter().map(|cost| &cost.algorithm);
            plans = names.filter_map(|name| Plan::parse(name, &self.catalogue).ok()).collect();
        }
        let schedule = Schedule {
            interval: settings.interval_seconds.map(f64::from),
            other_work: settings.other_work_seconds.map(f64::from),
            is_whole_zone: settings.is_whole_zone,
            cores: self.cores,
        };
        let details =
            SigningTime::new(runs, &current, &plans, &host, schedule).ok_or_else(no_run)?;
        let warnings = details.warnings.iter().cloned().map(Warning::SigningTime);
        Ok(SigningTimeForecast { warnings: warnings.chain(about_logs).collect(), details })
    }
}

fn is_same_zone(a: &str, b: &str) -> bool {
    a.trim_end_matches('.').eq_ignore_ascii_case(b.trim_end_matches('.'))
}

fn software_of(format: SignerLogFormat) -> SignerSoftware {
    match format {
        SignerLogFormat::Bind => SignerSoftware::Bind,
        SignerLogFormat::Knot => SignerSoftware::Knot,
        SignerLogFormat::OpenDnssec => SignerSoftware::OpenDnssec,
    }
}
