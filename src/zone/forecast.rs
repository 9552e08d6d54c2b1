//! Making the forecast for a zone: first its sizes, then its signing time and its verdicts.

use dnsgauge_algorithms::{Host, Operation, Plan};
use dnsgauge_forecast::{SignerSoftware, SigningCost, about_key_sizes};
use dnsgauge_wire::{NameBuf, USUAL_UDP_LIMIT};
use dnsgauge_zone::dnssec::Denial;
use dnsgauge_zone::sizes::Outline;

use super::file::PackedFile;
use super::plans::ZonePlans;
use super::result::{ZoneFacts, ZoneForecast, ZonePlanForecast};
use super::settings::ZoneSettings;
use super::stripped::StrippedZone;
use super::verdict::{self, SigningLimit};
use crate::analysis::Verdict;
use crate::analyzer::{Analyzer, DEFAULT_HOST};
use crate::error::Error;
use crate::hosts;
use crate::monitor::{Monitor, Stage};
use crate::source::Source;
use crate::warning::{Warning, ZoneWarning};

/// A forecast that still lacks all that depends on the Host. Many zones share one Host, and if it
/// is this machine, it can be measured only once all their algorithms are known.
pub(super) struct SizedZone {
    pub forecast: ZoneForecast,
    /// For each plan: the keys that sign, and how many RRsets a ZSK and a KSK sign.
    signing: Vec<(Plan, [u64; 2])>,
    signing_today: Plan,
}

impl Analyzer {
    /// Forecasts a zone's size, its answers and its signing time under each plan.
    ///
    /// The plan `current` is the zone with its own keys and its own denial of existence. The
    /// default UDP limit is 1232 bytes, and the default server sends minimal responses.
    pub fn forecast_zone(
        &self,
        zone_file: impl Into<Source>,
        settings: &ZoneSettings,
    ) -> Result<ZoneForecast, Error> {
        let plans = self.zone_plans(settings)?;
        let origin = settings.origin.as_ref().map(NameBuf::name);
        let file = PackedFile::read(&zone_file.into(), origin, &self.monitor, &mut Vec::new())?;
        let sized = self.size_file(file, &plans, settings)?;
        let host = self.signing_host([&sized], settings)?;
        Ok(self.judge_zone(sized, &host, settings))
    }

    /// The same for a zone that is read already. Algorithm rollovers start from the plan `from`.
    pub(super) fn forecast_stripped(
        &self,
        facts: ZoneFacts,
        zone: &StrippedZone,
        from: &Plan,
        settings: &ZoneSettings,
    ) -> Result<ZoneForecast, Error> {
        let plans = self.zone_plans(settings)?;
        let sized = self.size_zone(facts, zone, &plans, from, settings, Vec::new())?;
        let host = self.signing_host([&sized], settings)?;
        Ok(self.judge_zone(sized, &host, settings))
    }

    pub(super) fn size_file(
        &self,
        file: PackedFile,
        plans: &ZonePlans,
        settings: &ZoneSettings,
    ) -> Result<SizedZone, Error> {
        let warnings = Vec::from_iter(file.warnings.into_iter().map(Warning::Zone));
        let facts = ZoneFacts::new(file.zone.origin(), file.zone.counts());
        let zone = StrippedZone::new(file.zone);
        let from = zone.rollover_from(plans);
        self.size_zone(facts, &zone, plans, &from, settings, warnings)
    }

    fn size_zone(
        &self,
        facts: ZoneFacts,
        zone: &StrippedZone,
        plans: &ZonePlans,
        from: &Plan,
        settings: &ZoneSettings,
        mut warnings: Vec<Warning>,
    ) -> Result<SizedZone, Error> {
        let all = || plans.all.iter().map(|plan| &plan.0);
        warnings.extend(all().filter_map(about_key_sizes).map(Warning::Traffic));
        if all().any(|plan| plan.ladders().is_some()) {
            warnings.push(Warning::Traffic(crate::TrafficWarning::LadderDrafts));
        }
        let is_known = |plan: &Plan| zone.current.is_some() || *plan != Plan::Current;
        if !all().all(is_known) {
            warnings.push(Warning::Zone(ZoneWarning::UnknownCurrentAlgorithm));
        }
        let plans = Vec::from_iter(plans.all.iter().filter(|plan| is_known(&plan.0)));
        let (default_signer, default_cores) = match settings.measure {
            true => (SignerSoftware::Dnsgauge, hosts::cores() as f64),
            false => (SignerSoftware::Bind, 1.0),
        };
        let server = self.settings.server.map(|stated| stated.server);
        let about_version = self.settings.server.and_then(|stated| stated.about_version());
        warnings.extend(about_version.map(ZoneWarning::ServerVersion).map(Warning::Zone));
        // The analyzer accepts no limit above 65,535.
        let udp_limit = self.settings.udp_limit.map_or(USUAL_UDP_LIMIT, |limit| limit.0 as u16);

        let (mut outlines, mut forecasts, mut signing) =
            (Outlines::default(), Vec::new(), Vec::new());
        for (plan, safety) in &plans {
            self.monitor.check()?;
            let outline = outlines.get(zone, plan, settings, &self.monitor)?;
            signing.push((zone.signing_plan(plan).clone(), outline.signed_sets()));
            forecasts.push(ZonePlanForecast {
                plan: plan.to_string(),
                verdict: Verdict::Unknown,
                limited_by: None,
                sizes: outline.sizes(plan, from, &zone.stripped, udp_limit.into(), server),
                cost: SigningCost::default(),
                measured_seconds: None,
                key_fetches: zone.key_fetches(plan, settings),
                safety: super::safety::under(safety.as_ref(), zone.zone.origin(), &zone.stripped),
            });
        }
        #[cfg(feature = "measure")]
        for ((plan, _), forecast) in plans.iter().zip(&mut forecasts).filter(|_| settings.measure) {
            match zone.measure(plan, settings, &self.monitor)? {
                Ok(seconds) => forecast.measured_seconds = seconds,
                Err(warning) => warnings.push(Warning::Zone(warning)),
            }
        }
        if plans.iter().any(|plan| !plan.0.schemes().is_empty()) {
            warnings.extend(zone.about_new_keys(&settings.denial).map(Warning::Zone));
        }
        self.monitor.check()?;
        let forecast = ZoneForecast {
            zone: facts,
            forecasts,
            current_plan: zone.current.as_ref().map(Plan::to_string),
            signature_validity_seconds: zone.signature_validity_seconds(),
            rollover_from: zone.key_plan(from).to_string(),
            denial: settings.denial.name(),
            udp_limit,
            server: server.map(|server| server.name),
            signer: settings.signer.unwrap_or(default_signer),
            host: String::new(),
            cores: self.cores.unwrap_or(default_cores),
            warnings,
        };
        Ok(SizedZone { forecast, signing, signing_today: zone.signing_today.clone() })
    }

    /// The Host, with the cost of signing with every algorithm that these zones need.
    pub(super) fn signing_host<'a>(
        &self,
        zones: impl IntoIterator<Item = &'a SizedZone>,
        settings: &ZoneSettings,
    ) -> Result<Host, Error> {
        let mut needed = Vec::new();
        let plans = zones.into_iter().flat_map(|zone| &zone.signing);
        for algorithm in plans.flat_map(|plan| plan.0.algorithms()) {
            needed.extend((!needed.contains(algorithm)).then(|| algorithm.clone()));
        }
        needed.push(SignerSoftware::yardstick());
        let host = self.host_or(if settings.measure { "here" } else { DEFAULT_HOST })?;
        host.costs(&[Operation::Sign], needed, &self.monitor)
    }

    /// Adds the signing time and the verdict of each plan.
    pub(super) fn judge_zone(
        &self,
        sized: SizedZone,
        host: &Host,
        settings: &ZoneSettings,
    ) -> ZoneForecast {
        let SizedZone { forecast: mut zone, signing, signing_today } = sized;
        let is_assumed =
            !(self.settings.is_host_stated || self.cores.is_some() || settings.measure);
        let cost = |plan, sets| SigningCost::new(plan, sets, zone.signer, host, zone.cores);
        for (forecast, (plan, sets)) in zone.forecasts.iter_mut().zip(&signing) {
            forecast.cost = cost(plan, *sets);
            let limit = zone.signature_validity_seconds.map(|validity| SigningLimit {
                validity_seconds: validity.into(),
                assumed_seconds_today: cost(&signing_today, *sets)
                    .signing_seconds
                    .filter(|_| is_assumed),
            });
            (forecast.verdict, forecast.limited_by) =
                verdict::judge(forecast, limit, self.settings.thresholds.fallbacks);
        }
        zone.warnings.extend(about_signing_rates(&host.name, &zone.forecasts).map(Warning::Zone));
        ZoneForecast { host: host.name.clone(), ..zone }
    }
}

fn about_signing_rates(host: &str, forecasts: &[ZonePlanForecast]) -> Option<ZoneWarning> {
    let unknown = forecasts.iter().filter(|it| it.cost.signing_seconds.is_none());
    let plans = Vec::from_iter(unknown.map(|it| it.plan.clone()));
    (!plans.is_empty()).then(|| ZoneWarning::NoSigningRate { host: host.into(), plans })
}

/// Outlines are slow to make and do not depend on the algorithm, so plans share them.
#[derive(Default)]
struct Outlines(Vec<(OutlineKind, Outline)>);

#[derive(PartialEq)]
struct OutlineKind {
    denial: Option<Denial>,
    keeps_cds: bool,
}

impl Outlines {
    fn get(
        &mut self,
        zone: &StrippedZone,
        plan: &Plan,
        settings: &ZoneSettings,
        monitor: &Monitor,
    ) -> Result<&Outline, Error> {
        let (stripped, denial) = (&zone.stripped, zone.denial(plan, settings));
        // An unsigned zone's CDS and CDNSKEY records stay for as long as its keys do.
        let keeps_cds =
            *plan == Plan::Current && !stripped.was_signed && !stripped.for_parent.is_empty();
        let kind = OutlineKind { denial: denial.cloned(), keeps_cds };
        let at = self.0.iter().position(|known| known.0 == kind).unwrap_or(self.0.len());
        if at == self.0.len() {
            let restored = if keeps_cds { &stripped.for_parent[..] } else { &[] };
            let outline = monitor.run(Stage::SizingAnswers, |stage| {
                let progress = &mut |done, names| stage.count(done, names);
                Outline::of_packed(&zone.zone, stripped, restored, denial, progress)
                    .map_err(Error::Denial)
            })?;
            self.0.push((kind, outline));
        }
        Ok(&self.0[at].1)
    }
}
