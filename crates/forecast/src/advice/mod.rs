//! What to change in the operator's software for a plan, and what that would do.
//!
//! Each step proposes one change from the forecast so far. The change is kept only if the forecast
//! with it is better, and the next step starts from there. Changes to messages come first, and slots
//! last, since what they need follows from all the rest.

mod effect;
mod steps;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::Bytes;
use dnsgauge_software::{Change, Line, Program};
use rayon::prelude::*;
use serde::Serialize;

use self::steps::{Proposal, STEPS, Situation};
use crate::consequences::ServiceModel;
use crate::forecast::{Forecaster, Messages};
use crate::size::Sending;
use crate::{Asking, Failures, Forecast, Judgement, Latency, Limit, Road, Verdict};

/// A limit is advised with room for this multiple of the traffic, so that under half of it is used.
pub(crate) const ROOM: f64 = 2.1;

/// The advised slots are at most this many times those that are needed.
pub(crate) const MOST_SPARE: u32 = 3;

/// One setting to change, in the software's own words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Advice {
    /// Whose setting it is.
    pub software: Program,
    /// Its name.
    pub setting: &'static str,
    /// Its new value.
    pub value: String,
    /// Why.
    pub reason: String,
    /// What it is forecast to do.
    pub effect: String,
    /// The setting and the value, ready to be pasted.
    pub line: String,
    /// Where that line belongs.
    pub place: &'static str,
}

/// The main figures of a forecast.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outlook {
    /// The verdict and its cause.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The multiple of today's traffic at which the first limit is met.
    pub breaks_at_growth: Option<f64>,
    /// The lookups that fail.
    pub failures: Failures,
    /// How long a resolver's clients wait.
    pub latency_ms: Latency,
}

/// A plan's forecast with the changes so far.
#[derive(Clone)]
struct Tuned<'a> {
    service: ServiceModel<'a>,
    sending: Sending,
    /// Replaces the cores, if threads were advised.
    cores: Option<f64>,
    messages: Messages,
    forecast: Forecast,
}

struct Advisor<'a, 'host> {
    forecaster: Forecaster<'a, 'host>,
    plan: &'a Plan,
    today: &'a Forecast,
}

/// The numbers that people write in a configuration: 10, 12, 16, 20, 25, 32, 40, 50, 64, 80, 100…
pub(crate) fn round_counts() -> impl Iterator<Item = u32> {
    let decade = |power| [10, 12, 16, 20, 25, 32, 40, 50, 64, 80].map(|it| it * 10_u32.pow(power));
    (0..7).flat_map(decade)
}

/// Forecasts a plan with its advice, and if it `matters` with the other roads.
pub(crate) fn decide(
    forecaster: Forecaster<'_, '_>,
    plan: &Plan,
    today: &Forecast,
    matters: bool,
) -> Forecast {
    if forecaster.reach.is_empty() {
        return forecaster.forecast(plan, today);
    }
    let Forecaster { sizes, service, sending, reach, .. } = forecaster;
    let messages = sizes.messages(plan, reach, sending);
    let mut forecast = forecaster.finish(plan, &messages, Some(today));
    let advisor = Advisor { forecaster, plan, today };
    let untuned = Tuned {
        service: service.clone(),
        sending,
        cores: None,
        messages,
        forecast: forecast.clone(),
    };
    if forecast.judgement.limited_by == Some(Limit::CollapsedCapture) {
        return forecast;
    }
    let breaks = |it: &Forecast| it.judgement.verdict == Verdict::Critical;
    let (advice, tuned) = match advisor.advise(untuned.clone(), true) {
        (_, tuned) if breaks(&tuned.forecast) && !breaks(&forecast) => {
            advisor.advise(untuned, false)
        }
        helpful => helpful,
    };
    // The failures of a captured collapse are measured, and no setting takes them out of a forecast.
    let is_known = !advice.is_empty() && !tuned.service.has_collapsed();
    forecast.with_advice = is_known.then(|| Outlook::of(&tuned.forecast));
    forecast.advice = advice;
    if matters
        && tuned.service.machines.asks_upstream
        && forecast.legs.upstream.connections.opened > Some(0)
    {
        forecast.roads = advisor.roads(tuned);
    }
    forecast
}

impl<'a> Advisor<'a, '_> {
    fn advise(&self, mut now: Tuned<'a>, may_add_fallbacks: bool) -> (Vec<Advice>, Tuned<'a>) {
        let mut advice = Vec::new();
        for step in STEPS {
            let situation = Situation {
                forecast: &now.forecast,
                machines: &now.service.machines,
                growth: self.forecaster.growth,
                cores: self.forecaster.sizes.settings.cores,
                may_add_fallbacks,
                slots_needed: &|| {
                    let Forecaster { sizes, reach, growth, .. } = self.forecaster;
                    let upstream = [&now.messages.legs.upstream, &now.forecast.legs.upstream];
                    let model = sizes.model(self.plan, reach, now.sending);
                    now.service.slots_needed((model, growth), upstream, &now.messages.reusable)
                },
            };
            let Some(Proposal { machine, change, reason }) = step(&situation) else { continue };
            let software = machine.limits.program;
            let lines = machine.limits.lines(change, machine.version);
            // Statistics never show the software, so there is no guess at whose words to use.
            if lines.is_empty() || machine.is_guessed && self.forecaster.sizes.coverage.is_inferred
            {
                continue;
            }
            let next = self.apply(&now, software, change);
            let Some(effect) = effect::of(change, &now.forecast, &next.forecast) else { continue };
            advice.extend(lines.into_iter().map(|Line { setting, value, text: line, place }| {
                let (reason, effect) = (reason.clone(), effect.clone());
                Advice { software, setting, value, reason, effect, line, place }
            }));
            now = next;
        }
        (advice, now)
    }

    fn apply(&self, now: &Tuned<'a>, program: Program, change: Change) -> Tuned<'a> {
        let mut next = Tuned { service: now.service.with_change(program, change), ..now.clone() };
        let mut sending = now.sending;
        match change {
            Change::MinimalResponses => sending.is_minimal = true,
            Change::EdnsSize(size) | Change::UdpLimit(size) => {
                sending.udp_limit = Some(Bytes(size))
            }
            Change::Threads(count) => {
                let stated = self.forecaster.sizes.settings.cores;
                next.cores = Some(stated.unwrap_or(f64::INFINITY).min(count.into()));
            }
            Change::CacheBytes(_) | Change::LargestCacheEntry(_) => {
                next.messages.reusable.forget_cache();
            }
            _ => {}
        }
        self.forecast(self.resized(next, sending))
    }

    /// The other ways of asking. Each would need slots of its own, so none is limited by them.
    fn roads(&self, mut tuned: Tuned<'a>) -> Vec<Road> {
        tuned.service.machines.lift_outgoing();
        let with_same_messages = |asking: Asking| {
            let skips_remedies = asking != tuned.sending.asking;
            let resized =
                self.resized(tuned.clone(), Sending { asking, skips_remedies, ..tuned.sending });
            let roads = Asking::ROADS.into_iter().filter(move |it| it.as_messages_show() == asking);
            roads.map(move |asking| {
                let service = resized.service.with_connections(asking.connections);
                let sending = Sending { asking, ..resized.sending };
                Road::new(
                    asking,
                    &self.forecast(Tuned { service, sending, ..resized.clone() }).forecast,
                )
            })
        };
        let distinct = Asking::ROADS.into_par_iter().filter(|it| it.as_messages_show() == *it);
        let mut roads: Vec<_> = distinct.flat_map_iter(with_same_messages).collect();
        roads.sort_by_key(|road| Asking::ROADS.iter().position(|it| *it == road.asking));
        roads
    }

    fn resized(&self, tuned: Tuned<'a>, sending: Sending) -> Tuned<'a> {
        if sending == tuned.sending {
            return tuned;
        }
        let messages = self.forecaster.sizes.messages(self.plan, self.forecaster.reach, sending);
        Tuned { sending, messages, ..tuned }
    }

    fn forecast(&self, tuned: Tuned<'a>) -> Tuned<'a> {
        let mut forecaster =
            Forecaster { service: &tuned.service, sending: tuned.sending, ..self.forecaster };
        if let Some((cpu, cores)) = forecaster.cpu.as_mut().zip(tuned.cores) {
            (cpu.cores, cpu.is_assumed) = (cores, false);
        }
        let forecast = forecaster.finish(self.plan, &tuned.messages, Some(self.today));
        Tuned { forecast, ..tuned }
    }
}

impl Outlook {
    fn of(forecast: &Forecast) -> Self {
        Self {
            judgement: forecast.judgement.clone(),
            breaks_at_growth: forecast.breaks_at_growth,
            failures: forecast.failures.clone(),
            latency_ms: forecast.latency_ms,
        }
    }
}
