//! How often resolvers lack a zone's ladder, and what a plan comes to with and without SigTag.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Delivery, Head, Kind, LastAnswer, Leg, Profile};
use serde::Serialize;

use crate::size::{End, LadderModel, is_leaf};
use crate::{Forecast, Scope, Verdict, Warning, ratio};

/// From this share of signed answers, those whose ladder is in doubt get a warning.
const NOTABLE_DOUBT: f64 = 0.01;

/// The ladders of one plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LadderUse {
    /// The signed RRsets of each zone, if that was stated.
    pub zone_size: Option<u64>,
    /// How often each zone is taken to get a new ladder.
    pub resign_interval_seconds: u64,
    /// The share of signed answers that go to a resolver which lacks the zone's ladder.
    pub share_without_ladder: Option<f64>,
    /// The least and the most that the capture allows.
    pub share_without_ladder_range: Option<[f64; 2]>,
    /// The plan if every resolver sends the SigTag option.
    pub with_sigtag: LadderSide,
    /// The plan if none does.
    pub without_sigtag: LadderSide,
}

/// The main figures of a plan with or without SigTag. Those of the leg to servers are unknown if the
/// capture lacks it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LadderSide {
    /// The plan that gives all figures.
    pub plan: String,
    /// Its verdict.
    pub verdict: Verdict,
    /// The share of exchanges with servers that fall back to TCP.
    pub tcp_fallback_share: Option<f64>,
    /// The least and the most that the capture allows.
    pub tcp_fallback_share_range: Option<[f64; 2]>,
    /// The bytes of their responses as a multiple of today's.
    pub bytes_factor: Option<f64>,
}

impl LadderUse {
    /// None for a plan without ladders. `forecast` is asked for the plan's other form.
    pub(crate) fn new(
        (profile, scope): (&Profile, Scope),
        (plan, own): (&Plan, &Forecast),
        forecast: impl Fn(&Plan) -> Forecast,
    ) -> Option<Self> {
        let model = LadderModel::new(plan, profile)?;
        let other = forecast(&plan.clone().with_sigtag(!model.mode.has_sigtag));
        let sides = if model.mode.has_sigtag { [own, &other] } else { [&other, own] };
        let [with_sigtag, without_sigtag] = sides.map(LadderSide::of);
        let [low, estimate, high] = [End::Low, End::Estimate, End::High]
            .map(|end| share_without(profile, scope, model.at(end)));
        Some(Self {
            zone_size: model.mode.settings.zone_size,
            resign_interval_seconds: model.period().as_secs(),
            share_without_ladder: estimate,
            share_without_ladder_range: low.zip(high).map(Into::into),
            with_sigtag,
            without_sigtag,
        })
    }
}

impl LadderSide {
    fn of(forecast: &Forecast) -> Self {
        let leg = Some(&forecast.legs.upstream).filter(|leg| !leg.is_unknown);
        let end = |at: usize| leg.and_then(|it| ratio(it.tcp_fallbacks_range[at], it.exchanges));
        Self {
            plan: forecast.plan.clone(),
            verdict: forecast.judgement.verdict,
            tcp_fallback_share: leg.and_then(|it| it.tcp_fallback_share),
            tcp_fallback_share_range: end(0).zip(end(1).map(|it| it.min(1.0))).map(Into::into),
            bytes_factor: leg.and_then(|it| it.bytes_factor),
        }
    }
}

/// The warnings about plans with ladders, if there are any.
pub fn about_ladders(profile: &Profile, plans: &[Plan], scope: Scope) -> Vec<Warning> {
    let Some(model) = plans.iter().find_map(|plan| LadderModel::new(plan, profile)) else {
        return Vec::new();
    };
    let mut warnings = vec![Warning::LadderDrafts];
    let in_doubt = answers(profile, scope, |head| {
        let [low, high] = [End::Low, End::High].map(|end| model.at(end).is_held(head));
        low != high && head.last_answer.period().is_none()
    });
    if profile.inferred.is_some() {
        warnings.push(Warning::LaddersNotInStatistics);
    } else if answers(profile, scope, |head| head.last_answer == LastAnswer::Unrecorded) > 0 {
        warnings.push(Warning::LaddersUnrecorded);
    } else if let Some(share) = ratio(in_doubt, answers(profile, scope, |_| true))
        && share >= NOTABLE_DOUBT
    {
        warnings.push(Warning::LaddersBeforeCapture { share });
    }
    warnings
}

fn share_without(profile: &Profile, scope: Scope, model: LadderModel) -> Option<f64> {
    let lacking = answers(profile, scope, |head| !model.is_held(head));
    ratio(lacking, answers(profile, scope, |_| true))
}

/// Counts the answers to resolvers that have a leaf of some ladder.
pub(crate) fn answers(profile: &Profile, scope: Scope, wanted: impl Fn(&Head) -> bool) -> u64 {
    let rows = profile.layouts.iter().filter(|(layout, _)| {
        let head = &layout.head;
        head.leg == Leg::Upstream
            && head.delivery != Delivery::Truncated
            && matches!(head.kind, Kind::Positive | Kind::Negative | Kind::Referral)
            && layout.rrsets.iter().any(|set| is_leaf(set, scope))
            && wanted(head)
    });
    rows.map(|row| row.1.count).sum()
}
