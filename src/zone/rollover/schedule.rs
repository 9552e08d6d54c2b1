//! Making the schedule of a rollover.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dnsgauge_algorithms::Plan;
use dnsgauge_wire::{Name, NameBuf};
use dnsgauge_zone::dnssec::{Denial, Dnskey};
use dnsgauge_zone::rollover::{
    Action, Change, KeyChanges, Method, RolledKey, Side, Step, Term, Timing, steps,
};

use super::checks::{Checks, shell_word};
use super::phases::{Phases, plan_of_worst_phase};
use super::problems::{RolloverError, RolloverWarning};
use super::result::{Rollover, RolloverKey, RolloverStep, RolloverTiming, WaitPart, WorstPhase};
use super::settings::RolloverSettings;
use super::today::Today;
use super::words;
use crate::analyzer::Analyzer;
use crate::error::Error;
use crate::source::Source;
use crate::warning::{Warning, ZoneWarning};
use crate::zone::{ZoneFile, ZoneForecast, ZoneSettings};

/// The algorithms from before NSEC3 (RFC 5155 §2).
const NSEC_ONLY: [u8; 3] = [1, 3, 5];

impl Analyzer {
    /// Dates the steps that take a zone from its own keys to those of the analyzer's one plan.
    ///
    /// If the plan is `current`, or has the zone's own algorithms, all keys are replaced.
    pub fn schedule_rollover(
        &self,
        zone_file: impl Into<Source>,
        settings: &RolloverSettings,
    ) -> Result<Rollover, Error> {
        self.check_plans_have_signatures()?;
        let [to] = &self.plans[..] else { return Err(RolloverError::NotOnePlan.into()) };
        let stated =
            settings.from.as_ref().map(|it| Plan::parse(it, &self.catalogue)).transpose()?;
        let origin = settings.origin.as_ref().map(NameBuf::name);
        let file = ZoneFile::read(zone_file, origin, &self.monitor)?;
        let today = Today::new(file.zone, stated, settings)?;
        let to = if *to == Plan::Current { &today.plan } else { to };
        let (keys, origin) = (KeyChanges::new(&today.plan, to), today.origin.name());
        let stripped = &today.zone.stripped;
        let denial = if stripped.was_signed { &stripped.denial } else { &settings.denial };
        check_possible(&keys, origin, denial)?;

        let forecast = self.forecast_phases(&today, &keys, to, denial)?;
        let Ok(forecasts) = forecast.forecasts[..].try_into() else {
            return Err(RolloverError::UnknownKeys.into());
        };
        let phases = Phases { keys: &keys, to, forecasts };
        let largest_dnskey = phases.dnskey_bytes(Side::Both).unwrap_or(0);
        if largest_dnskey > u16::MAX.into() && *to != Plan::Unsigned {
            let plan = to.to_string();
            return Err(RolloverError::KeysTooLarge { plan, bytes: largest_dnskey }.into());
        }
        let largest = largest_dnskey.max(phases.largest_answer_bytes(Side::Both).unwrap_or(0));
        let signing_seconds = settings.signing_seconds.or_else(|| {
            // The forecast is not good to the second, so it should not put seconds into the dates.
            let seconds = phases.of(Side::Both).cost.signing_seconds?;
            Some(((seconds / 60.0).round() * 60.0) as u32)
        });
        let timing = Timing {
            largest_ttl: today.largest_ttl,
            dnskey_ttl: today.dnskey_ttl,
            ds_ttl: settings.ds_ttl_seconds,
            signing: signing_seconds.unwrap_or(0),
            propagation: settings.propagation_seconds,
            registration: settings.registration_seconds,
            parent_propagation: settings.parent_propagation_seconds,
            margin: settings.margin_seconds,
        };
        let steps = steps(&keys, &timing, origin != Name::ROOT);

        let mut caveats = today.warnings.clone();
        if signing_seconds.is_none() && steps.iter().any(|it| it.wait.contains(&Term::Signing)) {
            caveats.push(RolloverWarning::SigningTimeUnknown(to.to_string()));
        }
        caveats.extend(phases.loses_answers().then_some(RolloverWarning::AnswersTooLarge));
        let unnumbered = to.algorithms().find(|it| it.number_in_records().is_none());
        caveats.extend(unnumbered.map(|it| RolloverWarning::NoNumber(it.name.clone())));
        let about_server = forecast
            .warnings
            .iter()
            .filter(|it| matches!(it, Warning::Zone(ZoneWarning::ServerVersion(_))));
        let warnings = file.warnings.into_iter().map(Warning::Zone).chain(about_server.cloned());

        let checks = Checks { origin, today: &today, keys: &keys, timing: &timing };
        let steps =
            Calendar { today: &today, settings, phases: &phases, checks: &checks }.date(&steps)?;
        Ok(Rollover {
            from: today.plan.to_string(),
            plan: to.to_string(),
            method: Method::of(&keys),
            safety: phases.of(Side::New).safety.clone(),
            keys: keys.all().iter().map(|key| describe_key(key, &today)).collect(),
            timing: RolloverTiming {
                largest_ttl_seconds: timing.largest_ttl,
                largest_ttl_of: today.largest_ttl_of.clone(),
                dnskey_ttl_seconds: timing.dnskey_ttl,
                ds_ttl_seconds: timing.ds_ttl,
                signing_seconds,
                propagation_seconds: timing.propagation,
                registration_seconds: timing.registration,
                parent_propagation_seconds: timing.parent_propagation,
                margin_seconds: timing.margin,
            },
            dnskey_bytes_today: phases.dnskey_bytes(Side::Old),
            largest_answer_bytes_today: phases.largest_answer_bytes(Side::Old),
            checks: checks.before(largest > forecast.udp_limit.into() && *to != Plan::Unsigned),
            total_seconds: steps.iter().map(|step| step.wait_seconds).sum(),
            steps,
            worst_phase: plan_of_worst_phase(&keys, &today.plan, to, &self.catalogue)
                .map(|(plan, is_upper_bound)| worst_phase(origin, &plan, is_upper_bound)),
            udp_limit: forecast.udp_limit,
            server: forecast.server,
            warnings: warnings.chain(caveats.into_iter().map(Warning::Rollover)).collect(),
            zone: forecast.zone.clone(),
        })
    }

    fn forecast_phases(
        &self,
        today: &Today,
        keys: &KeyChanges,
        to: &Plan,
        denial: &Denial,
    ) -> Result<ZoneForecast, Error> {
        let from = if today.is_signed_here { &Plan::Current } else { &today.plan };
        let mut analyzer = self.clone();
        analyzer.plans = Phases::plans(keys, from, today.zone.signing_plan(from), to);
        let settings = ZoneSettings { denial: denial.clone(), ..ZoneSettings::default() };
        analyzer.forecast_stripped(today.facts.clone(), &today.zone, from, &settings)
    }
}

/// Gives steps their dates, sizes and words.
struct Calendar<'a> {
    today: &'a Today,
    settings: &'a RolloverSettings,
    phases: &'a Phases<'a>,
    checks: &'a Checks<'a>,
}

impl Calendar<'_> {
    fn date(&self, steps: &[Step]) -> Result<Vec<RolloverStep>, RolloverError> {
        let (keys, method) = (self.checks.keys, Method::of(self.checks.keys));
        let is_final = |it: &Step| {
            matches!(it.action, Action::ChangeDs | Action::RevokeKeys | Action::RemoveKeys)
        };
        let point_of_no_return = steps.iter().position(is_final);
        let names = |side, wanted: fn(&RolledKey) -> bool| {
            keys.of(side).filter(|key| wanted(key)).map(words::key_name).collect()
        };
        let (mut at, mut dated) = (self.settings.start.unwrap_or_else(next_minute), Vec::new());
        for (index, step) in steps.iter().enumerate() {
            if at < UNIX_EPOCH || jiff::Timestamp::try_from(at).is_err() {
                return Err(RolloverError::Start);
            }
            let wait = step.wait.iter().map(|&term| WaitPart {
                name: words::term_name(term, method),
                seconds: self.checks.timing.seconds(term),
                basis: self.basis(term),
            });
            let wait = Vec::from_iter(wait.filter(|part| part.seconds > 0));
            let wait_seconds = wait.iter().map(|part| part.seconds).sum();
            let (action, instruction) = words::instruction(step, keys);
            dated.push(RolloverStep {
                at,
                action,
                kind: step.action,
                instruction,
                wait_seconds,
                wait,
                reason: steps
                    .get(index + 1)
                    .and_then(|next| words::reason(step, next.action, method)),
                dnskey_bytes: self.phases.dnskey_bytes(step.state.published),
                largest_answer_bytes: self.phases.largest_answer_bytes(step.state.signing),
                point_of_no_return: point_of_no_return == Some(index),
                published: names(step.state.published, |_| true),
                signing: names(step.state.signing, RolledKey::signs_data),
                trusted: names(step.state.trusted, RolledKey::signs_keys),
                checks: self.checks.after(step),
            });
            at += Duration::from_secs(wait_seconds);
        }
        Ok(dated)
    }

    fn basis(&self, term: Term) -> &'static str {
        let (given, usual) = (self.settings, RolloverSettings::default());
        let is_default = match term {
            Term::LargestTtl => return "zone",
            Term::HoldDown | Term::Revocation => return "rfc",
            Term::Signing if given.signing_seconds.is_none() => return "forecast",
            Term::Signing => false,
            Term::DnskeyTtl if given.dnskey_ttl_seconds.is_some() => false,
            Term::DnskeyTtl if self.today.zone.stripped.keys.is_some() => return "zone",
            Term::DnskeyTtl => true,
            Term::DsTtl => given.ds_ttl_seconds == usual.ds_ttl_seconds,
            Term::Propagation => given.propagation_seconds == usual.propagation_seconds,
            Term::Registration => given.registration_seconds == usual.registration_seconds,
            Term::ParentPropagation => {
                given.parent_propagation_seconds == usual.parent_propagation_seconds
            }
            Term::Margin => given.margin_seconds == usual.margin_seconds,
        };
        if is_default { "default" } else { "stated" }
    }
}

fn check_possible(
    keys: &KeyChanges,
    origin: Name<'_>,
    denial: &Denial,
) -> Result<(), RolloverError> {
    let is_nsec_only = |key: &&RolledKey| {
        key.algorithm.number_in_records().is_some_and(|it| NSEC_ONLY.contains(&it))
    };
    if keys.all().is_empty() {
        Err(RolloverError::NothingToDo)
    } else if origin == Name::ROOT && !matches!(Method::of(keys), Method::Algorithm | Method::Keys)
    {
        Err(RolloverError::RootWithoutKeys)
    } else if let Some(key) =
        keys.of(Side::New).find(is_nsec_only).filter(|_| *denial != Denial::Nsec)
    {
        Err(RolloverError::NsecOnly(key.algorithm.name.clone()))
    } else {
        Ok(())
    }
}

fn describe_key(key: &RolledKey, today: &Today) -> RolloverKey {
    RolloverKey {
        name: words::key_name(key),
        change: match key.change {
            Change::Removed => "removed",
            Change::Kept => "kept",
            Change::Added => "added",
        },
        role: key.role,
        algorithm: key.algorithm.name.clone(),
        number: key.algorithm.number_in_records(),
        tags: today.records_of(key).into_iter().map(Dnskey::tag).collect(),
    }
}

fn worst_phase(origin: Name<'_>, plan: &Plan, is_upper_bound: bool) -> WorstPhase {
    let zones = if origin == Name::ROOT { "root".into() } else { shell_word(origin) };
    let command = format!("dnsgauge analyze dns.pcap --only {zones} --plan {plan}");
    WorstPhase { plan: plan.to_string(), is_upper_bound, command }
}

fn next_minute() -> SystemTime {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    UNIX_EPOCH + Duration::from_secs(now.as_secs().next_multiple_of(60))
}
