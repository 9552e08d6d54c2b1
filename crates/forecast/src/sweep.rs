//! Forecasts one plan at many values of one setting, and finds where its verdict turns.

use std::sync::{Arc, OnceLock};

use dnsgauge_algorithms::{KeyScheme, Plan};
use dnsgauge_profile::{Level, PerLeg};
use serde::Serialize;

use crate::adoption::{Adopters, Queue, Reach};
use crate::consequences::{AnyShare, Reusable};
use crate::forecast::{Forecaster, Messages};
use crate::side_by_side::side_by_side;
use crate::size::KnownOutcomes;
use crate::{AdoptedZones, Forecast, Judgement, Verdict};

const SHARES: [f64; 13] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0];

const GROWTHS: [f64; 12] = [0.1, 0.2, 0.5, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0, 50.0, 100.0];

/// The growths that can be stated.
const GROWTH_RANGE: [f64; 2] = [1e-3, 1e6];

/// They lie closest where three or four signatures stop fitting 1,232 bytes.
const SIGNATURE_BYTES: [u32; 20] = [
    64, 128, 192, 224, 256, 288, 320, 352, 384, 448, 512, 640, 768, 1024, 1280, 1536, 2048, 3072,
    4096, 8192,
];

/// Near a cliff a verdict can change back and forth, so the search for turns has an end.
const MAX_TURNS: usize = 6;

/// The setting that a sweep varies.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SweepAxis {
    /// The share of the signed zones that change, after the root and the TLDs.
    Adoption,
    /// The multiple of today's traffic.
    Growth,
    /// The bytes of a signature.
    Signature,
}

/// A step of a sweep of adoption that comes before any share.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AdoptionStage {
    /// No zone has changed.
    Today,
    /// Only the root has.
    Root,
    /// So have the TLDs.
    Tlds,
}

/// One plan at many values of one setting.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sweep {
    /// The setting.
    pub axis: SweepAxis,
    /// The plan, in its canonical form.
    pub plan: String,
    /// The least value that was found to have another verdict than the first point, if any has.
    pub turns_at: Option<f64>,
    /// Every change of the verdict, in order.
    pub turns: Vec<Turn>,
    /// The forecasts, in order.
    pub points: Vec<SweepPoint>,
}

/// The forecast at one value.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SweepPoint {
    /// A share, a multiple or bytes. It is 0 at a stage.
    pub value: f64,
    /// The stage, if this is one.
    pub stage: Option<AdoptionStage>,
    /// What the share comes to, in a sweep of adoption.
    pub adoption: Option<AdoptedZones>,
    /// The forecast.
    #[serde(flatten)]
    pub forecast: Forecast,
}

/// A change of the verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Turn {
    /// The least value that was found to have the new verdict.
    pub value: f64,
    /// The stage, if it turns at one.
    pub stage: Option<AdoptionStage>,
    /// The verdict before it.
    pub from: Verdict,
    /// The new verdict and its cause.
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// What all points share. Today's traffic has been replayed once, for them and for the plans.
pub(crate) struct Sweeper<'a, 'host> {
    pub axis: SweepAxis,
    pub plan: &'a Plan,
    pub forecaster: Forecaster<'a, 'host>,
    pub queue: Option<&'a Queue<'a>>,
    pub today: &'a Forecast,
    /// The plan's messages, which no growth changes.
    pub messages: OnceLock<Messages>,
    /// The outcomes of its exchanges, which no share changes.
    pub outcomes: OnceLock<PerLeg<KnownOutcomes>>,
    /// The same for the exchanges that are replayed.
    pub any_share: Arc<AnyShare>,
}

impl Sweeper<'_, '_> {
    /// `stated` is the plan's forecast with the stated settings.
    pub fn run(&self, stated: Option<&Forecast>) -> Sweep {
        let stages = self.stages().into_iter().map(|stage| (0.0, Some(stage)));
        let values = self.values(stated).into_iter().map(|value| (value, None));
        let points = side_by_side(stages.chain(values), |it| self.point(it.0, it.1));
        let turning = points.windows(2).filter(|it| it[0].verdict() != it[1].verdict());
        let turns = side_by_side(turning.take(MAX_TURNS), |it| self.turns(&it[0], &it[1])).concat();
        let turns_at = turns.first().map(|turn| turn.value);
        Sweep { axis: self.axis, plan: self.plan.to_string(), turns_at, turns, points }
    }

    /// A level that is not in scope has no stage, nor has the one that the shares are of.
    fn stages(&self) -> Vec<AdoptionStage> {
        let Some(queue) = self.queue.filter(|_| self.axis == SweepAxis::Adoption) else {
            return Vec::new();
        };
        let scope = self.forecaster.sizes.settings.scope;
        let has = |level| level < queue.level && scope.may_cover(level);
        let stages = [
            (AdoptionStage::Today, true),
            (AdoptionStage::Root, has(Level::Root)),
            (AdoptionStage::Tlds, has(Level::Tld)),
        ];
        stages.into_iter().filter(|it| it.1).map(|it| it.0).collect()
    }

    /// The usual values, and the one that was stated.
    fn values(&self, stated: Option<&Forecast>) -> Vec<f64> {
        let settings = self.forecaster.sizes.settings;
        let (mut values, own) = match self.axis {
            SweepAxis::Adoption => (SHARES.to_vec(), settings.adoption.share),
            SweepAxis::Growth => {
                (growths(stated.and_then(|it| it.breaks_at_growth)), settings.growth)
            }
            SweepAxis::Signature => {
                let own = self.plan.schemes().last().map_or(0, |it| it.zsk().signature_bytes);
                (SIGNATURE_BYTES.map(f64::from).to_vec(), own.into())
            }
        };
        if let Some(count) = settings.sweep_points {
            values = self.axis.evenly(&values, count);
        }
        values.extend(Some(own).filter(|&it| it > 0.0));
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        values
    }

    fn point(&self, value: f64, stage: Option<AdoptionStage>) -> SweepPoint {
        let Self { plan, forecaster, today, .. } = *self;
        let queue = self.queue.filter(|_| self.axis == SweepAxis::Adoption);
        let scope = forecaster.sizes.settings.scope;
        let forecast = match (self.axis, stage, queue) {
            (SweepAxis::Growth, ..) if forecaster.reach.is_empty() => {
                Forecaster { growth: value, ..forecaster }.forecast(plan, today)
            }
            (SweepAxis::Growth, ..) => {
                let Forecaster { sizes, reach, sending, .. } = forecaster;
                // This must start no parallel work, in which a thread could take another point.
                let messages = self.messages.get_or_init(|| sizes.messages(plan, reach, sending));
                Forecaster { growth: value, ..forecaster }.finish(plan, messages, Some(today))
            }
            (SweepAxis::Signature, ..) => {
                forecaster.forecast(&with_signature_bytes(plan, value as u32), today)
            }
            (_, Some(AdoptionStage::Today), _) | (.., None) => {
                forecaster.within(scope.above(Level::Root).into()).forecast(plan, today)
            }
            (_, Some(AdoptionStage::Root), _) => {
                forecaster.within(scope.above(Level::Tld).into()).forecast(plan, today)
            }
            (.., Some(queue)) => {
                let adopters =
                    (value < 1.0).then(|| Adopters::new(forecaster.sizes.profile, queue, value));
                let reach = Reach { scope, adopters: adopters.as_ref() };
                let Forecaster { sizes, sending, .. } = forecaster;
                let of_leg = |leg| {
                    KnownOutcomes::new(&sizes.layouts[leg], sizes.model(plan, reach, sending))
                };
                let known =
                    reach.adopters.map(|_| self.outcomes.get_or_init(|| PerLeg::from_fn(of_leg)));
                let mut messages = sizes.messages_from(known, plan, reach, sending);
                messages.reusable = Reusable::sharing(self.any_share.clone());
                forecaster.within(reach).finish(plan, &messages, Some(today))
            }
        };
        SweepPoint { value, stage, adoption: queue.map(|it| it.summary(value)), forecast }
    }

    /// The turns between two points of different verdicts. A step from `ok` to `critical` may hide
    /// a stretch of `caution`.
    fn turns(&self, first: &SweepPoint, last: &SweepPoint) -> Vec<Turn> {
        let (mut turns, mut low, mut from) = (Vec::new(), first.value, first.verdict());
        while from != last.verdict() && turns.len() < MAX_TURNS {
            let (mut high, mut judgement) = (last.value, last.forecast.judgement.clone());
            while let Some(middle) = self.axis.between(low, high) {
                let found = self.point(middle, None).forecast.judgement;
                match found.verdict == from {
                    true => low = middle,
                    false => (high, judgement) = (middle, found),
                }
            }
            let verdict = judgement.verdict;
            turns.push(Turn { value: high, stage: last.stage, from, judgement });
            (low, from) = (high, verdict);
        }
        turns
    }
}

impl SweepPoint {
    fn verdict(&self) -> Verdict {
        self.forecast.judgement.verdict
    }
}

impl SweepAxis {
    /// So many values over the span of the `usual` ones: in equal steps for a share, and otherwise in
    /// equal ratios.
    fn evenly(self, usual: &[f64], count: usize) -> Vec<f64> {
        let [low, high] = [f64::min, f64::max].map(|end| usual.iter().copied().fold(usual[0], end));
        let value = |index: usize| {
            let between = low * (high / low).powf(index as f64 / (count - 1).max(1) as f64);
            match self {
                Self::Adoption => (1e4 * (index + 1) as f64 / count as f64).round() / 1e4,
                Self::Signature => between.round(),
                Self::Growth => format!("{between:.2e}").parse().unwrap_or(between),
            }
        };
        (0..count).map(value).collect()
    }

    /// A round value between two others, unless they are as close as a turn is given: one byte,
    /// 0.1% of the zones, or two to three digits of a growth.
    fn between(self, low: f64, high: f64) -> Option<f64> {
        let steps = match self {
            Self::Adoption => 1000.0,
            Self::Signature => 1.0,
            Self::Growth => 10f64.powi(1 - (low / 2.0).log10().floor() as i32),
        };
        let middle = ((low + high) / 2.0 * steps).round();
        // Dividing by a power of ten gives the number that its digits would be read as.
        let middle = if steps >= 1.0 { middle / steps } else { middle * steps.recip().round() };
        (low < middle && middle < high).then_some(middle)
    }
}

/// The usual growths, and more powers of ten if the first limit, or half of it, lies outside them.
fn growths(breaks_at: Option<f64>) -> Vec<f64> {
    let limit = breaks_at.filter(|&it| it > 0.0).unwrap_or(1.0);
    let [least, most] = GROWTH_RANGE;
    let below = [0.01, least].into_iter().filter(|it| it * 10.0 > limit / 4.0);
    let above = [1e3, 1e4, 1e5, most].into_iter().filter(|it| it / 10.0 < limit * 1.1);
    GROWTHS.into_iter().chain(below).chain(above).collect()
}

/// The plan with another size for the signatures of its last algorithm. A KSK of its own keeps its.
fn with_signature_bytes(plan: &Plan, bytes: u32) -> Plan {
    let mut plan = plan.clone();
    if let Plan::Signed(schemes) | Plan::Symmetric(schemes) = &mut plan
        && let Some(scheme) = schemes.last_mut()
    {
        let (KeyScheme::Single(zsk) | KeyScheme::Split { zsk, .. } | KeyScheme::Combined(zsk)) =
            scheme;
        zsk.signature_bytes = bytes;
    }
    plan
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_ends_at_a_round_value_just_past_the_turn() {
        for (axis, [mut low, mut high], turn, expected) in [
            (SweepAxis::Adoption, [0.0, 0.01], 0.00001, 0.001),
            (SweepAxis::Adoption, [0.3, 0.4], 0.3333, 0.334),
            (SweepAxis::Signature, [288.0, 320.0], 300.5, 301.0),
            (SweepAxis::Growth, [0.1, 0.2], 0.1234, 0.124),
            (SweepAxis::Growth, [3.0, 5.0], 3.12, 3.2),
            (SweepAxis::Growth, [1e4, 1e5], 12_345.0, 12_400.0),
        ] {
            while let Some(middle) = axis.between(low, high) {
                *(if middle < turn { &mut low } else { &mut high }) = middle;
            }
            assert_eq!(high, expected);
        }
    }
}
