//! Making the forecast for a zone.

use dnsgauge_algorithms::{Catalogue, KeyScheme, Operation, Plan};
use dnsgauge_forecast::{Fetches, SignerSoftware, SigningCost, about_key_sizes};
use dnsgauge_wire::{NameBuf, RrSet, USUAL_UDP_LIMIT};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Denial, Stripped, strip};
use dnsgauge_zone::out_of_band::Hosting;
use dnsgauge_zone::sizes::{Outline, plan_of_keys};

use super::file::ZoneFile;
use super::result::{ZoneFacts, ZoneForecast, ZoneKeyFetches, ZonePlanForecast};
use super::settings::ZoneSettings;
use crate::analyzer::{Analyzer, DEFAULT_HOST};
use crate::error::Error;
use crate::hosts;
use crate::monitor::{Monitor, Stage};
use crate::source::Source;
use crate::warning::{Warning, ZoneWarning};

/// The plan that an unsigned zone is assumed to roll its algorithm from.
const COMMONEST_PLAN: &str = "ecdsap256";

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
        self.refuse_plans(|plan| matches!(plan, Plan::Symmetric(_)))?;
        if settings.measure && !cfg!(feature = "measure") {
            return Err(Error::CannotMeasure);
        }
        let from = settings.rollover_from.as_ref().map(|it| Plan::parse(it, &self.catalogue));
        let from = from.transpose()?;
        let origin = settings.origin.as_ref().map(NameBuf::name);
        let file = ZoneFile::read(zone_file, origin, &self.monitor)?;
        let warnings = Vec::from_iter(file.warnings.into_iter().map(Warning::Zone));
        let (facts, zone) = (ZoneFacts::of(&file.zone), StrippedZone::new(file.zone));
        let from = zone.rollover_from(from, &self.catalogue)?;
        self.forecast_stripped(facts, &zone, &from, settings, warnings)
    }

    /// The same for a zone that is read already. Algorithm rollovers start from the plan `from`.
    pub(super) fn forecast_stripped(
        &self,
        facts: ZoneFacts,
        zone: &StrippedZone,
        from: &Plan,
        settings: &ZoneSettings,
        mut warnings: Vec<Warning>,
    ) -> Result<ZoneForecast, Error> {
        let mut plans = self.plans_with_key_locations(settings);
        warnings.extend(plans.iter().filter_map(about_key_sizes).map(Warning::Traffic));
        if plans.iter().any(|plan| plan.ladders().is_some()) {
            warnings.push(Warning::Traffic(crate::TrafficWarning::LadderDrafts));
        }
        if zone.current.is_none() && plans.contains(&Plan::Current) {
            plans.retain(|plan| *plan != Plan::Current);
            warnings.push(Warning::Zone(ZoneWarning::UnknownCurrentAlgorithm));
        }
        let (default_host, default_signer, default_cores) = match settings.measure {
            true => ("here", SignerSoftware::Dnsgauge, hosts::cores() as f64),
            false => (DEFAULT_HOST, SignerSoftware::Bind, 1.0),
        };
        let needed = plans.iter().flat_map(|plan| zone.signing_plan(plan).algorithms()).cloned();
        let needed = needed.chain([SignerSoftware::yardstick()]);
        let host = self.host_or(default_host)?.costs(&[Operation::Sign], needed, &self.monitor)?;
        let signer = settings.signer.unwrap_or(default_signer);
        let cores = self.cores.unwrap_or(default_cores);
        let server = self.settings.server.map(|stated| stated.server);
        let about_version = self.settings.server.and_then(|stated| stated.about_version());
        warnings.extend(about_version.map(ZoneWarning::ServerVersion).map(Warning::Zone));
        // The analyzer accepts no limit above 65,535.
        let udp_limit = self.settings.udp_limit.map_or(USUAL_UDP_LIMIT, |limit| limit.0 as u16);

        let (mut outlines, mut forecasts) = (Outlines::default(), Vec::new());
        for plan in &plans {
            self.monitor.check()?;
            let outline = outlines.get(zone, plan, settings, &self.monitor)?;
            forecasts.push(ZonePlanForecast {
                plan: plan.to_string(),
                sizes: outline.sizes(plan, from, &zone.stripped, udp_limit.into(), server),
                cost: SigningCost::new(
                    zone.signing_plan(plan),
                    outline.signed_sets(),
                    signer,
                    &host,
                    cores,
                ),
                measured_seconds: None,
                key_fetches: zone.key_fetches(plan, settings),
                safety: super::safety::under(plan, &zone.zone, &zone.stripped),
            });
        }
        #[cfg(feature = "measure")]
        for (plan, forecast) in plans.iter().zip(&mut forecasts).filter(|_| settings.measure) {
            match zone.measure(plan, settings, &self.monitor)? {
                Ok(seconds) => forecast.measured_seconds = seconds,
                Err(warning) => warnings.push(Warning::Zone(warning)),
            }
        }
        if plans.iter().any(|plan| !plan.schemes().is_empty()) {
            warnings.extend(zone.about_new_keys(&settings.denial).map(Warning::Zone));
        }
        warnings.extend(about_signing_rates(&host.name, &forecasts).map(Warning::Zone));
        self.monitor.check()?;
        Ok(ZoneForecast {
            zone: facts,
            forecasts,
            current_plan: zone.current.as_ref().map(Plan::to_string),
            rollover_from: zone.key_plan(from).to_string(),
            denial: settings.denial.name(),
            udp_limit,
            server: server.map(|server| server.name),
            signer,
            host: host.name,
            cores,
            warnings,
        })
    }

    /// The URLs of a key out of band are in its DNSKEY record, so their length is part of a plan.
    fn plans_with_key_locations(&self, settings: &ZoneSettings) -> Vec<Plan> {
        if settings.key_locations.is_empty() {
            return self.plans();
        }
        let hosting = Hosting { folders: settings.key_locations.clone(), padded_to: 0 };
        let plans = self.plans().into_iter();
        plans.map(|plan| plan.with_location_bytes(hosting.location_bytes())).collect()
    }
}

fn about_signing_rates(host: &str, forecasts: &[ZonePlanForecast]) -> Option<ZoneWarning> {
    let unknown = forecasts.iter().filter(|it| it.cost.signing_seconds.is_none());
    let plans = Vec::from_iter(unknown.map(|it| it.plan.clone()));
    (!plans.is_empty()).then(|| ZoneWarning::NoSigningRate { host: host.into(), plans })
}

/// A zone without its DNSSEC records, and what those records showed.
pub(super) struct StrippedZone {
    pub zone: Zone,
    pub stripped: Stripped,
    /// The plan of the keys that sign today, unless one has an unknown algorithm.
    pub current: Option<Plan>,
    /// The keys that sign the zone's data today. They decide what signing it costs.
    signing_today: Plan,
}

impl StrippedZone {
    pub fn new(mut zone: Zone) -> Self {
        let stripped = strip(&mut zone);
        let current = plan_of_keys(stripped.roles().map(|key| key.0.data()));
        let signers = stripped.roles().filter(|key| key.1.is_some_and(|role| role.signs(false)));
        let signers =
            signers.filter_map(|key| Some(KeyScheme::Single(key.0.algorithm()?.into()))).collect();
        let signing_today = match current {
            None | Some(Plan::Unsigned) => Plan::Unsigned,
            Some(_) => Plan::Signed(signers),
        };
        Self { zone, stripped, current, signing_today }
    }

    fn published_keys(&self) -> impl Iterator<Item = &[u8]> {
        self.stripped.keys.iter().flat_map(RrSet::records)
    }

    fn rollover_from(&self, stated: Option<Plan>, catalogue: &Catalogue) -> Result<Plan, Error> {
        let own = match self.signing_today {
            // A zone with keys and no signatures is a signer's input, to be signed with those keys.
            Plan::Unsigned => {
                plan_of_keys(self.published_keys()).filter(|it| *it != Plan::Unsigned)
            }
            _ => Some(Plan::Current),
        };
        match stated.filter(|plan| *plan != Plan::Current).or(own) {
            Some(plan) => Ok(plan),
            None => Ok(Plan::parse(COMMONEST_PLAN, catalogue)?),
        }
    }

    /// The plan, with `current` replaced by the keys that sign the zone's data.
    pub fn signing_plan<'a>(&'a self, plan: &'a Plan) -> &'a Plan {
        if *plan == Plan::Current { &self.signing_today } else { plan }
    }

    /// The plan, with `current` replaced by all keys that sign.
    fn key_plan<'a>(&'a self, plan: &'a Plan) -> &'a Plan {
        self.current.as_ref().filter(|_| *plan == Plan::Current).unwrap_or(plan)
    }

    /// The denial of existence under a plan. An unsigned zone has none.
    fn denial<'a>(&'a self, plan: &Plan, settings: &'a ZoneSettings) -> Option<&'a Denial> {
        let denial = if *plan == Plan::Current { &self.stripped.denial } else { &settings.denial };
        (*self.signing_plan(plan) != Plan::Unsigned).then_some(denial)
    }

    fn key_fetches(&self, plan: &Plan, settings: &ZoneSettings) -> Option<ZoneKeyFetches> {
        let plan = self.key_plan(plan);
        let key_ttl = self.stripped.keys.as_ref().map_or(self.zone.soa().ttl, |keys| keys.ttl);
        let kept_seconds = settings.key_kept_seconds.max(key_ttl);
        let all_fetch_within =
            |seconds: u32| Fetches::new(plan, settings.resolvers.into(), seconds.max(1).into());
        plan.has_keys_out_of_band().then(|| ZoneKeyFetches {
            mean: all_fetch_within(kept_seconds),
            after_rollover: all_fetch_within(key_ttl),
            assumed_resolvers: settings.resolvers,
            assumed_kept_seconds: kept_seconds,
        })
    }

    /// The seconds that signing takes, which an unsigned zone does not have.
    #[cfg(feature = "measure")]
    fn measure(
        &self,
        plan: &Plan,
        settings: &ZoneSettings,
        monitor: &Monitor,
    ) -> Result<Result<Option<f64>, ZoneWarning>, Error> {
        let Some(denial) = self.denial(plan, settings) else { return Ok(Ok(None)) };
        if plan.ladders().is_some() {
            let reason = "nothing is signed with ladders, which follow drafts".into();
            return Ok(Err(ZoneWarning::NotMeasured { plan: plan.to_string(), reason }));
        }
        let keys = self.signing_plan(plan);
        let seconds =
            super::measure::signing_seconds(&self.zone, &self.stripped, keys, denial, monitor)?;
        Ok(seconds.map(Some).map_err(|refusal| ZoneWarning::NotMeasured {
            plan: plan.to_string(),
            reason: refusal.to_string(),
        }))
    }

    /// What the zone loses when a plan replaces its keys.
    fn about_new_keys(&self, denial: &Denial) -> impl Iterator<Item = ZoneWarning> {
        let drops_nsec3 = self.stripped.denial != *denial && *denial == Denial::Nsec;
        let count = self.published_keys().count();
        let extra_keys = (count > 2).then_some(ZoneWarning::ExtraKeys { count });
        drops_nsec3.then_some(ZoneWarning::Nsec3Dropped).into_iter().chain(extra_keys)
    }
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
            let mut zone = zone.zone.clone();
            if keeps_cds {
                stripped.restore_for_parent(&mut zone);
            }
            let outline = monitor.run(Stage::SizingAnswers, |stage| {
                Outline::new(zone, stripped, denial, &mut |done, names| stage.count(done, names))
                    .map_err(Error::Denial)
            })?;
            self.0.push((kind, outline));
        }
        Ok(&self.0[at].1)
    }
}
