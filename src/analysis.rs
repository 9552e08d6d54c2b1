//! The forecast for traffic.

use std::time::Duration;

use dnsgauge_algorithms::{Operation, Plan, Safety};
use dnsgauge_forecast::{self as inner, UNIT_OF_WORK, algorithm_of};
use dnsgauge_inference::Supplied;
use serde::Serialize;

use crate::analyzer::{Analyzer, DEFAULT_HOST};
use crate::error::Error;
use crate::profile::Profile;
use crate::report::Report;
use crate::warning::Warning;

const SUPPLIED: &str = "A reply that lacks records has those of the zone's answers whose sizes it \
    matches. A truncated one has the largest of them, and stays without a retry.";

/// Today's traffic, and what each plan would make of it.
///
/// The headline figures have fields. All others are in the [details](Self::details) and the
/// [JSON](Self::to_json).
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    #[serde(flatten)]
    details: inner::Analysis,
    /// What its reports call the traffic.
    #[serde(skip)]
    pub(crate) sources: Vec<String>,
    /// What the zones added to a capture, if any were given.
    #[serde(skip)]
    pub(crate) supplied: Option<Supplied>,
    #[serde(skip)]
    today: Forecast,
    #[serde(skip)]
    forecasts: Vec<Forecast>,
    #[serde(skip)]
    pub(crate) sweep: Option<crate::Sweep>,
    #[serde(skip)]
    pub(crate) warnings: Vec<Warning>,
    #[serde(skip)]
    warning_messages: Vec<String>,
}

/// What one plan would do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The plan, in its canonical form.
    pub plan: String,
    /// How the service would fare.
    pub verdict: Verdict,
    /// What the plan protects against, and who validates it. It does not change the verdict.
    pub safety: Safety,
    /// The traffic between a resolver and authoritative servers.
    pub upstream: LegForecast,
    /// The traffic between clients and a resolver.
    pub client: LegForecast,
    /// The signatures that the resolver verifies, if the capture holds one. It is inferred.
    pub verifications: Option<u64>,
    /// The share of its cores that the resolver or the server uses, if that is known.
    pub cpu: Option<CpuShare>,
    /// The share of lookups that get no answer or SERVFAIL, if the capture shows it.
    pub failures: Option<FailedShare>,
    /// How long a resolver's clients wait, if the capture holds both its legs.
    pub latency: Option<Latency>,
    /// The multiple of today's traffic at which the first limit is met, if that is known.
    pub breaks_at_growth: Option<f64>,
    /// The software's name for the limit that decides the verdict, if one does.
    pub limiting_setting: Option<&'static str>,
    /// The settings to change in that software.
    pub advice: Vec<Advice>,
    /// The verdict with all of them changed, if there are any.
    pub verdict_with_advice: Option<Verdict>,
}

/// One setting to change, in the software's own words.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Advice {
    /// Its name. [`Analyzer::set`] takes it, with the value.
    pub setting: &'static str,
    /// Its new value.
    pub value: String,
    /// Both, in the syntax of the configuration file.
    pub line: String,
    /// Why.
    pub reason: String,
    /// What it is forecast to do, after the advice before it.
    pub effect: String,
}

/// A share of all lookups, with its range.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FailedShare {
    /// The estimate.
    pub share: f64,
    /// The least.
    pub low: f64,
    /// The most.
    pub high: f64,
}

/// The time that lookups take at the resolver, cache hits included.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Latency {
    /// The mean.
    pub mean: Duration,
    /// The median.
    pub p50: Duration,
    /// The 95th percentile.
    pub p95: Duration,
    /// The 99th percentile.
    pub p99: Duration,
    /// Whether it leaves out the wait at a limit that is passed, or for keys out of band.
    pub is_lower_bound: bool,
}

/// A share of all cores, where 1 is all of them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CpuShare {
    /// Over the whole capture.
    pub mean: f64,
    /// In the busiest second of the clock.
    pub peak: f64,
    /// In the busiest span of one second, wherever it begins. The verdict goes by this. It is
    /// unknown for a Profile of version 1.
    pub burst: Option<f64>,
}

/// What one plan would do to one leg.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct LegForecast {
    /// Whether the capture has this leg's queries without their responses. A plan's figures are
    /// then unknown, and must not be taken as zero. Today's are always those of the capture.
    pub is_unknown: bool,
    /// Questions with their final answers.
    pub exchanges: u64,
    /// Exchanges whose response over UDP is truncated.
    pub tcp_fallbacks: u64,
    /// Exchanges whose answer fits no DNS message.
    pub undeliverable: u64,
    /// The bytes of all responses, truncated ones and retries alike.
    pub response_bytes: u64,
    /// The fewest and the most fallbacks that the capture allows.
    pub tcp_fallbacks_range: [u64; 2],
    /// The same for the bytes of responses.
    pub response_bytes_range: [u64; 2],
    /// The bytes in both directions, with any key fetches.
    pub total_bytes: u64,
    /// The IP packets in both directions, if that is known.
    pub packets: Option<u64>,
    /// The TCP connections that are opened, if that is known.
    pub connections_opened: Option<u64>,
    /// The most that are open at once, if that is known.
    pub peak_connections_open: Option<u64>,
}

/// How a service would fare under a plan.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing comes near a limit.
    Ok,
    /// Over half of a limit is used, or latency, fallbacks or bytes are clearly worse.
    Caution,
    /// Something is forecast to break, or a critical threshold that was set is passed.
    Critical,
    /// The capture shows too little to say.
    Unknown,
}

impl Analyzer {
    /// Forecasts each plan. Fails if zones were named that the Profile was not read with.
    pub fn analyze(&self, profile: &Profile) -> Result<Analysis, Error> {
        self.monitor.check()?;
        if profile.is_inferred() && self.settings.sample_rate.is_some_and(|it| it.get() > 1) {
            return Err(Error::SampledStatistics);
        }
        let (profile, supplied) = self.with_zones(profile.details())?;
        let zone_size = match &profile.inferred {
            Some(inferred) => Some(inferred.signed_rrsets),
            None => self.largest_zone().filter(|_| supplied.is_some_and(|it| it.has_all_zones)),
        };
        let mut analyzer = self.clone();
        analyzer.ladders.zone_size = self.ladders.zone_size.or(zone_size);
        let details = analyzer.forecast_traffic(&profile)?;
        let about_zones = self.zones.iter().flat_map(|zone| &zone.warnings).cloned();
        Ok(Analysis::new(details, supplied, about_zones.map(Warning::Zone)))
    }

    fn forecast_traffic(
        &self,
        profile: &dnsgauge_profile::Profile,
    ) -> Result<inner::Analysis, Error> {
        let plans = self.plans();
        let settings = self.settings_for(profile)?;
        let left_out = &profile.verifications.left_out;
        if left_out.iter().any(|&it| settings.resolver.is_none_or(|named| named == it)) {
            return Err(Error::SoftwareLeftOut);
        }
        inner::Analysis::check(profile, &settings)
            .map_err(|error| Error::SoftwareSetting(error.into()))?;
        // MACs, hashes and key fetches are priced as multiples of one algorithm's verification.
        let needs_unit =
            |plan: &Plan| matches!(plan, Plan::Symmetric(_)) || plan.has_keys_out_of_band();
        let needs_unit = |plan: &Plan| needs_unit(plan) || plan.ladders().is_some();
        let unit = (profile.has_resolver() && plans.iter().any(needs_unit)).then_some(UNIT_OF_WORK);
        let seen = profile.verifications.by_key.keys().map(|class| class.key);
        let seen = seen.chain(unit).filter_map(|key| algorithm_of(key, &self.catalogue));
        let rival = inner::Analysis::rival(&plans);
        let planned = plans.iter().chain(&rival).flat_map(Plan::algorithms).cloned();
        let needed = planned.filter(|_| profile.has_resolver()).chain(seen);
        let host =
            self.host_or(DEFAULT_HOST)?.costs(&[Operation::Verify], needed, &self.monitor)?;
        let mut details = self.monitor.interruptible(|cancellation| {
            let settings = inner::Settings { cancellation, ..settings };
            Ok(inner::Analysis::new(profile, &plans, &host, &settings))
        })?;
        if profile.inferred.is_some() && plans.iter().any(Plan::has_keys_out_of_band) {
            details.warnings.push(inner::Warning::KeyFetchesNotInStatistics);
        }
        Ok(details)
    }
}

impl Analysis {
    fn new(
        mut details: inner::Analysis,
        supplied: Option<Supplied>,
        about_zones: impl Iterator<Item = Warning>,
    ) -> Self {
        let about_traffic = details.warnings.iter().cloned().map(Warning::Traffic);
        let warnings = Vec::from_iter(about_traffic.chain(about_zones));
        details
            .assumptions
            .extend(supplied.filter(|it| it.truncated + it.optional > 0).map(|_| SUPPLIED.into()));
        Self {
            supplied,
            sources: Vec::new(),
            today: Forecast::new(&details.today),
            forecasts: details.forecasts.iter().map(Forecast::new).collect(),
            sweep: details.sweep.as_ref().map(crate::Sweep::new),
            warning_messages: warnings.iter().map(Warning::to_string).collect(),
            warnings,
            details,
        }
    }

    /// Names the files that the traffic came from, for the first sentence of its text and HTML.
    pub fn of_files(self, names: impl IntoIterator<Item = String>) -> Self {
        Self { sources: names.into_iter().collect(), ..self }
    }

    /// Every figure of the analysis.
    pub fn details(&self) -> &inner::Analysis {
        &self.details
    }

    /// The traffic as it was captured, or as it is inferred from statistics.
    pub fn today(&self) -> &Forecast {
        &self.today
    }

    /// One forecast for each plan, in the order given.
    pub fn forecasts(&self) -> &[Forecast] {
        &self.forecasts
    }

    /// Today and each plan, with the labels that reports give them.
    pub fn labelled_details(&self) -> Vec<(&str, &inner::Forecast)> {
        crate::report::shown(&self.details)
    }

    /// The text of each of its [typed warnings](Report::typed_warnings). Show these wherever the
    /// figures are shown.
    pub fn warnings(&self) -> &[String] {
        &self.warning_messages
    }

    /// Everything, as `dnsgauge analyze --format json` prints it.
    pub fn to_json(&self) -> Result<String, Error> {
        Report::to_json(self)
    }

    /// The self-contained report that `dnsgauge analyze --html` writes.
    pub fn to_html(&self) -> Result<String, Error> {
        Report::to_html(self)
    }
}

impl Forecast {
    pub(crate) fn new(forecast: &inner::Forecast) -> Self {
        let leg = |leg: &inner::LegForecast| LegForecast {
            is_unknown: leg.is_unknown,
            exchanges: leg.exchanges,
            tcp_fallbacks: leg.tcp_fallbacks,
            undeliverable: leg.undeliverable,
            response_bytes: leg.response_bytes,
            tcp_fallbacks_range: leg.tcp_fallbacks_range,
            response_bytes_range: leg.response_bytes_range,
            total_bytes: leg.total_bytes,
            packets: leg.packets,
            connections_opened: leg.connections.opened,
            peak_connections_open: leg.connections.peak_open,
        };
        let (failed, waits) = (&forecast.failures, forecast.latency_ms);
        let time =
            |milliseconds: Option<f64>| Duration::try_from_secs_f64(milliseconds? / 1e3).ok();
        let latency = || {
            let [mean, p50, p95, p99] = [waits.mean, waits.p50, waits.p95, waits.p99].map(time);
            Some(Latency {
                mean: mean?,
                p50: p50?,
                p95: p95?,
                p99: p99?,
                is_lower_bound: waits.is_lower_bound,
            })
        };
        Self {
            plan: forecast.plan.clone(),
            verdict: verdict(forecast.judgement.verdict),
            advice: forecast.advice.iter().map(Advice::new).collect(),
            verdict_with_advice: forecast
                .with_advice
                .as_ref()
                .map(|it| verdict(it.judgement.verdict)),
            safety: forecast.safety.clone(),
            upstream: leg(&forecast.legs.upstream),
            client: leg(&forecast.legs.client),
            verifications: forecast.verifications,
            failures: (failed.share.zip(failed.low).zip(failed.high))
                .map(|((share, low), high)| FailedShare { share, low, high }),
            latency: latency(),
            breaks_at_growth: forecast.breaks_at_growth,
            limiting_setting: forecast.judgement.limiting_setting,
            cpu: (forecast.cpu.mean_share.zip(forecast.cpu.peak_share))
                .map(|(mean, peak)| CpuShare { mean, peak, burst: forecast.cpu.burst_share }),
        }
    }
}

impl Advice {
    fn new(advice: &inner::Advice) -> Self {
        let inner::Advice { setting, value, line, reason, effect, .. } = advice.clone();
        Self { setting, value, line, reason, effect }
    }
}

pub(crate) fn verdict(verdict: inner::Verdict) -> Verdict {
    match verdict {
        inner::Verdict::Ok => Verdict::Ok,
        inner::Verdict::Caution => Verdict::Caution,
        inner::Verdict::Critical => Verdict::Critical,
        inner::Verdict::Unknown => Verdict::Unknown,
    }
}
