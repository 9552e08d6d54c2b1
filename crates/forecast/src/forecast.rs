//! The forecast of one plan: sizes on each leg, then CPU, then the verdict.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Leg, PerLeg, Profile};
use serde::ser::{Error as _, SerializeMap as _};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::confidence::Evidence;
use crate::cpu::{CpuModel, OtherWork};
use crate::size::LegLayouts;
use crate::{
    Comparison, Coverage, Cpu, Judgement, KeyFetches, LegForecast, ServerRules, Settings, Side,
    SizeModel, Verifications,
};

/// What one plan would do.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Forecast {
    /// The plan, in its canonical form.
    pub plan: String,
    /// The verdict and its cause.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The resolver's verifications, if the capture is of one.
    pub verifications: Option<u64>,
    /// What they and the fallbacks cost it.
    pub cpu: Cpu,
    /// For keys out of band, those that are fetched.
    pub key_fetches: Option<KeyFetches>,
    /// Each leg.
    #[serde(flatten, serialize_with = "serialize_legs")]
    pub legs: PerLeg<LegForecast>,
}

/// What all plans on one Profile share.
pub(crate) struct Forecaster<'a> {
    pub profile: &'a Profile,
    pub settings: &'a Settings,
    pub coverage: Coverage,
    pub servers: ServerRules<'a>,
    pub layouts: PerLeg<LegLayouts<'a>>,
    pub verifications: Option<&'a Verifications>,
    pub has_signatures: bool,
}

impl Forecaster<'_> {
    /// The sizes under a plan. This is most of the work, and plans can do it in parallel.
    pub fn legs(&self, plan: &Plan, udp_limit: Option<Bytes>) -> PerLeg<LegForecast> {
        let model = SizeModel::new(plan, self.settings.scope, udp_limit, self.servers);
        PerLeg::from_fn(|leg| {
            let mut forecast = LegForecast::new(self.profile, &self.layouts[leg], model.clone());
            // Today's counts are those of the capture, and add up to what was observed.
            forecast.is_unknown = *plan != Plan::Current && self.coverage.has_only_queries[leg];
            self.coverage.qualify(leg, forecast)
        })
    }

    /// Adds the CPU and the verdict. There is a `cpu_model` if verifications are known.
    pub fn finish(
        &self,
        plan: &Plan,
        mut legs: PerLeg<LegForecast>,
        cpu_model: &mut Option<CpuModel<'_>>,
    ) -> Forecast {
        let Settings { scope, thresholds, .. } = self.settings;
        let key_fetches = KeyFetches::new(self.profile, plan, *scope);
        let fetches = key_fetches.as_ref().map(|it| it.estimate);
        fetches.iter().for_each(|it| legs.upstream.add_key_fetches(it.bytes));
        let work = OtherWork {
            macs: legs.upstream.macs,
            key_fetches: fetches.map_or(0, |it| it.fetches),
            key_bytes: fetches.map_or(0, |it| it.key_bytes),
        };

        // The verdict goes by the worse end of each range.
        let worst = PerLeg::from_fn(|leg| legs[leg].at_worst());
        let mut cpu_of = |legs| cpu_model.as_mut().map(|model| model.forecast(plan, legs, work));
        let (verifications, cpu) = cpu_of(&legs).unzip();
        let (_, worst_cpu) = cpu_of(&worst).unzip();
        let changes = !matches!(plan, Plan::Current | Plan::Unsigned);
        let judgement =
            Judgement::new(thresholds, &worst, worst_cpu.as_ref(), changes, self.has_signatures);

        let cpu = cpu.unwrap_or_default();
        let evidence = Evidence {
            coverage: &self.coverage,
            thresholds,
            legs: &legs,
            cpu: &cpu,
            verifications: self.verifications,
        };
        let judgement = evidence.qualify(judgement);
        Forecast { plan: plan.to_string(), judgement, verifications, cpu, key_fetches, legs }
    }
}

impl Forecast {
    /// Compares a plan that has keys out of band with `rival`, which has them in band.
    pub(crate) fn compare_with(&mut self, plan: &Plan, rival: &Self) {
        let sides = [self.side(), rival.side()];
        if let Some(keys) = &mut self.key_fetches {
            keys.against_falcon = Some(Comparison::new(plan, keys, sides));
        }
    }

    fn side(&self) -> Side {
        let (legs, keys) = (Leg::ALL.map(|leg| &self.legs[leg]), self.key_fetches.as_ref());
        let (fetches, bytes) = keys.map_or((0, 0), |it| (it.estimate.fetches, it.estimate.bytes));
        Side {
            bytes: legs.iter().map(|leg| leg.response_bytes).fold(bytes, u64::saturating_add),
            detours: legs.iter().map(|leg| leg.tcp_fallbacks).fold(fetches, u64::saturating_add),
            cpu_peak_share: self.cpu.peak_share,
            verdict: self.judgement.verdict,
            lacks_cost: self.verifications.is_some() && self.cpu.peak_share.is_none(),
        }
    }
}

/// A leg whose responses were not captured keeps its keys, with null in place of every count.
fn serialize_legs<S: Serializer>(legs: &PerLeg<LegForecast>, to: S) -> Result<S::Ok, S::Error> {
    fn forget(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(forget),
            Value::Array(items) if !items.iter().any(Value::is_number) => items.clear(),
            Value::String(_) => {}
            other => *other = Value::Null,
        }
    }
    let mut map = to.serialize_map(Some(Leg::ALL.len()))?;
    for leg in Leg::ALL {
        if legs[leg].is_unknown {
            let mut value = serde_json::to_value(&legs[leg]).map_err(S::Error::custom)?;
            forget(&mut value);
            map.serialize_entry(leg.name(), &value)?;
        } else {
            map.serialize_entry(leg.name(), &legs[leg])?;
        }
    }
    map.end()
}
