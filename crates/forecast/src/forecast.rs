//! The forecast of one plan: sizes on each leg, their consequences, and the verdict.

use dnsgauge_algorithms::{Plan, Safety};
use dnsgauge_profile::{Counter, Leg, Metric, PerLeg, Profile};
use serde::ser::{Error as _, SerializeMap as _};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::adoption::Reach;
use crate::confidence::Evidence;
use crate::consequences::{Reusable, ServiceModel};
use crate::cpu::{CpuModel, OtherWork};
use crate::findings::Measures;
use crate::size::{KnownOutcomes, LegLayouts, Sending};
use crate::{
    Advice, CacheUse, Comparison, Coverage, Cpu, Failures, FirstLimit, Judgement, KeyFetches,
    Latency, LegForecast, Limit, Outlook, Road, ServerRules, Settings, Side, SizeModel,
    Verifications,
};

/// What one plan would do.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Forecast {
    /// The plan, in its canonical form.
    pub plan: String,
    /// The verdict and its cause.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// What the plan protects against, and who validates it.
    pub safety: Safety,
    /// The multiple of today's traffic at which the first limit is met.
    pub breaks_at_growth: Option<f64>,
    /// That limit.
    pub first_limit: Option<FirstLimit>,
    /// The lookups that fail.
    pub failures: Failures,
    /// How long a resolver's clients wait.
    pub latency_ms: Latency,
    /// Its cache.
    pub cache: CacheUse,
    /// The share of the link that the busiest second fills, if its bandwidth was stated.
    pub link_share: Option<f64>,
    /// The resolver's verifications, if the capture is of one.
    pub verifications: Option<u64>,
    /// What the traffic costs the resolver or the server.
    pub cpu: Cpu,
    /// For keys out of band, those that are fetched.
    pub key_fetches: Option<KeyFetches>,
    /// The settings to change. The effect of each includes that of those before it.
    pub advice: Vec<Advice>,
    /// How the service would fare with all of them.
    pub with_advice: Option<Outlook>,
    /// For the plan that matters, what other ways of asking servers would do. The first is today's.
    pub roads: Vec<Road>,
    /// For Merkle tree ladders, how often resolvers lack them.
    pub ladders: Option<crate::LadderUse>,
    /// Each leg.
    #[serde(flatten, serialize_with = "serialize_legs")]
    pub legs: PerLeg<LegForecast>,
}

/// The sizes of messages on one Profile, under any plan.
pub(crate) struct Sizes<'a> {
    pub profile: &'a Profile,
    pub settings: &'a Settings,
    pub coverage: Coverage,
    pub servers: ServerRules<'a>,
    pub layouts: PerLeg<LegLayouts<'a>>,
}

/// The messages under one plan, which hold no consequences yet.
#[derive(Clone)]
pub(crate) struct Messages {
    pub legs: PerLeg<LegForecast>,
    pub reusable: Reusable,
}

/// What all plans on one Profile share. Plans can be forecast side by side.
#[derive(Clone, Copy)]
pub(crate) struct Forecaster<'a, 'host> {
    pub sizes: &'a Sizes<'a>,
    pub service: &'a ServiceModel<'a>,
    /// None if the capture does not show all that the machine does.
    pub cpu: Option<CpuModel<'a, 'host>>,
    pub verifications: Option<&'a Verifications>,
    pub sending: Sending,
    pub has_signatures: bool,
    /// The zones that change, and the multiple of today's traffic. A sweep varies both.
    pub reach: Reach<'a>,
    pub growth: f64,
    pub vantage: crate::Vantage,
}

impl<'a> Sizes<'a> {
    pub fn model(&self, plan: &'a Plan, reach: Reach<'a>, sending: Sending) -> SizeModel<'a> {
        let model = SizeModel::new(plan, reach.scope, sending.udp_limit, self.servers);
        let model = model.within(reach).minimal(sending.is_minimal).asked(sending.asking);
        model.without_remedies(sending.skips_remedies)
    }

    pub fn messages(&self, plan: &Plan, reach: Reach<'_>, sending: Sending) -> Messages {
        self.messages_from(None, plan, reach, sending)
    }

    /// Any `known` outcomes must be of this plan and way of sending.
    pub fn messages_from(
        &self,
        known: Option<&PerLeg<KnownOutcomes>>,
        plan: &Plan,
        reach: Reach<'_>,
        sending: Sending,
    ) -> Messages {
        self.settings.cancellation.stop_if_set();
        let legs = PerLeg::from_fn(|leg| {
            let mut model = self.model(plan, reach, sending);
            let (layouts, known) = (&self.layouts[leg], known.map(|it| &it[leg]));
            let mut forecast = LegForecast::new(self.profile, layouts, model.clone(), known);
            forecast.allow_for_other_mixes((self.profile, leg), &self.servers, &mut model);
            // Today's counts are those of the capture, and add up to what was observed.
            forecast.is_unknown = *plan != Plan::Current && self.coverage.has_only_queries[leg];
            self.coverage.qualify(leg, forecast)
        });
        Messages { legs, reusable: Reusable::default() }
    }
}

impl<'a> Forecaster<'a, '_> {
    /// The same forecaster for other zones.
    pub fn within(mut self, reach: Reach<'a>) -> Self {
        self.cpu.iter_mut().flat_map(|it| &mut it.signatures).for_each(|it| it.reach = reach);
        Self { reach, ..self }
    }

    /// The traffic as it was captured.
    pub fn today(&self, messages: &Messages) -> Forecast {
        self.finish(&Plan::Current, messages, None)
    }

    pub fn forecast(&self, plan: &Plan, today: &Forecast) -> Forecast {
        if self.reach.is_empty() {
            let as_today = self.within(crate::Scope { waiting: None, ..self.reach.scope }.into());
            return Forecast { plan: plan.to_string(), ..as_today.forecast(&Plan::Current, today) };
        }
        self.finish(plan, &self.sizes.messages(plan, self.reach, self.sending), Some(today))
    }

    /// Adds the consequences and the verdict.
    pub fn finish(&self, plan: &Plan, messages: &Messages, today: Option<&Forecast>) -> Forecast {
        let mut legs = messages.legs.clone();
        let Sizes { profile, settings, coverage, .. } = self.sizes;
        settings.cancellation.stop_if_set();
        let (growth, sending) =
            today.map_or((1.0, Sending::default()), |_| (self.growth, self.sending));
        let key_fetches = KeyFetches::new(profile, plan, self.reach);
        let fetches = key_fetches.as_ref().map(|it| it.estimate);
        fetches.iter().for_each(|it| legs.upstream.add_key_fetches(it.bytes));
        let sizes = (plan, self.sizes.model(plan, self.reach, sending), growth);
        let consequences = self.service.forecast(
            sizes,
            today.is_none(),
            (&mut legs, &messages.reusable),
            self.added_verifying(plan),
        );
        let work = OtherWork {
            macs: legs.upstream.macs,
            key_fetches: fetches.map_or(0, |it| it.fetches),
            key_bytes: fetches.map_or(0, |it| it.key_bytes),
        };

        // The verdict goes by the worse end of each range.
        let worst = PerLeg::from_fn(|leg| legs[leg].at_worst());
        let cpu_of = |legs| {
            let model = self.cpu.as_ref()?;
            Some(model.forecast(plan, legs, work, growth, today.map(|it| &it.cpu)))
        };
        let (verifications, cpu) = cpu_of(&legs).unzip();
        let worst_cpu = if worst == legs { cpu.clone() } else { cpu_of(&worst).map(|it| it.1) };
        let mut cpu = cpu.unwrap_or_default();
        cpu.is_lower_bound =
            cpu.peak_share.is_some() && legs.upstream.signs.may_fall_back > 0 && today.is_some();
        let is_machine_assumed = self.cpu.is_some_and(|it| it.is_assumed);
        let cpu_today = today.map_or(&cpu, |today| &today.cpu).judged_share();
        // Statistics may be of any number of machines, so one core is only the least that there is.
        let cpu_today =
            cpu_today.map(|it| it.max(if coverage.is_inferred { 1f64.next_up() } else { 0.0 }));
        let link_share =
            consequences.peak_bits_per_second.zip(settings.link).map(|(bits, link)| bits / link.0);
        let measures = Measures {
            thresholds: &settings.thresholds,
            legs: &worst,
            cpu: worst_cpu.as_ref(),
            cpu_seen: cpu_today.filter(|&share| share > 1.0 && is_machine_assumed),
            consequences: &consequences,
            today_latency: today.and_then(|today| today.latency_ms.mean),
            link_share,
            is_link_stated: settings.link.is_some(),
            growth,
            changes: !matches!(plan, Plan::Current | Plan::Unsigned),
        };
        let findings = measures.findings();
        let is_idle = legs.upstream.exchanges + legs.client.exchanges == 0
            || measures.changes && !self.has_signatures;
        let lacks_cost = self.cpu.is_some() && cpu.peak_share.is_none();
        let evidence = Evidence {
            coverage,
            thresholds: &settings.thresholds,
            legs: &legs,
            cpu: &cpu,
            cpu_relief: measures.cpu_relief(),
            findings: &findings,
            verifications: self.verifications,
        };
        let mut judgement = evidence.qualify(Judgement::worst(&findings, is_idle, lacks_cost));
        // A collapse repeats and abandons queries, so it says nothing of a plan that might end it.
        let may_end_collapse = self.service.has_collapsed()
            && *plan != Plan::Current
            && legs.upstream.bytes_factor < Some(1.0);
        if may_end_collapse && judgement.limited_by != Some(Limit::Undeliverable) {
            judgement = Judgement::unknown(Limit::CollapsedCapture);
        }
        let shows_limit = coverage.gap.is_none() && !is_idle && !may_end_collapse;
        let (breaks_at_growth, first_limit) =
            measures.first_limit().filter(|_| shows_limit).unzip();
        let cpu_load = cpu
            .mean_share
            .map(|mean| mean * cpu.busiest_resolver.unwrap_or(1.0))
            .zip(cpu.judged_share())
            .filter(|_| measures.cpu_seen.is_none());
        let bits = legs.upstream.bits_per_second;
        let usual_link = bits.mean.zip(bits.peak).map_or(0.0, |(mean, peak)| mean / peak.max(1.0));
        let link_load = link_share.map(|peak| (peak * usual_link, peak));
        let (mut failures, mut latency_ms) = (consequences.failures, consequences.latency);
        for (resource, load) in [("CPU", cpu_load), ("link", link_load)] {
            if let Some((mean, peak)) = load.filter(|it| it.1 > 1.0 && today.is_some()) {
                failures.add_overload(resource, [mean, peak]);
                latency_ms.is_lower_bound = latency_ms.mean.is_some();
            }
        }
        if may_end_collapse {
            (failures, latency_ms) = Default::default();
        }
        Forecast {
            plan: plan.to_string(),
            judgement,
            safety: crate::safety::under(plan, profile, self.reach, self.vantage),
            breaks_at_growth,
            first_limit,
            failures,
            latency_ms,
            cache: consequences.cache,
            link_share,
            verifications: verifications.flatten(),
            cpu,
            key_fetches,
            advice: Vec::new(),
            with_advice: None,
            roads: Vec::new(),
            ladders: None,
            legs,
        }
    }

    /// The seconds that a plan adds to verifying one signed answer.
    fn added_verifying(&self, plan: &Plan) -> f64 {
        let signed = self.sizes.profile.timeline.totals()
            [Counter::On(Leg::Upstream, Metric::SignedResponses)];
        let added = self.cpu.as_ref().and_then(|it| it.signatures.as_ref()?.added_seconds(plan));
        added.unwrap_or(0.0) / signed.max(1) as f64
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
