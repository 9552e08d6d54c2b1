//! The responses that a Model was fitted to, from which it forecasts TCP fallbacks.
//!
//! The forecast is an ordinary [`Analysis`] of a reduced Profile, so no size rule is repeated here.

use dnsgauge_algorithms::{Catalogue, Host, Plan};
use dnsgauge_profile::{Counter, Layout, Leg, Metric, PerLeg, Profile, Resolver, ServerKey, Tally};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::busiest::BusySecond;
use crate::cpu::{OtherWork, Prices, recognised_resolver};
use crate::{Analysis, Fetches, KeyFetches, LegForecast, Settings, Verifications};

/// The most layouts that are kept for each leg, counting signed and unsigned responses separately.
const MAX_LAYOUTS: usize = 500;

/// The sizes of a resolver's responses on both legs, without names, addresses or times.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Responses {
    /// The upstream queries of the same traffic.
    upstream_queries: u64,
    /// The resolver's software, if it was named or recognised.
    resolver: Option<Resolver>,
    /// The verifications of the same traffic.
    #[serde(default)]
    verifications: f64,
    /// How often the keys of a zone would be fetched in it, if they were out of band.
    #[serde(default)]
    key_fetches: u64,
    /// Its busiest seconds.
    #[serde(default)]
    busiest: Vec<BusySecond>,
    /// Whether those may begin at any moment. Otherwise they are seconds of the clock.
    #[serde(default)]
    pub(super) has_bursts: bool,
    /// In the stored form of a Profile, which has a version of its own.
    #[serde(serialize_with = "write_profile", deserialize_with = "read_profile")]
    profile: Box<Profile>,
}

/// The TCP fallbacks of the responses under one plan.
#[derive(Clone, Debug)]
pub(super) struct UnderPlan {
    /// The fallbacks for each upstream query.
    pub fallbacks: Fallbacks,
    /// The verifications and the fallbacks of each of the busiest seconds.
    pub busiest: Vec<(f64, Fallbacks)>,
}

/// TCP fallbacks on both legs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fallbacks {
    /// With as much signed as today.
    pub today: f64,
    /// With nothing signed.
    pub unsigned: f64,
}

impl Responses {
    /// None without upstream queries. `correction` multiplies the inferred verifications.
    pub(super) fn of(whole: &Profile, today: &Verifications, correction: f64) -> Option<Self> {
        let known = Some(today.resolver).filter(|_| !today.resolver_is_assumed);
        Some(Self {
            resolver: known.or_else(|| recognised_resolver(whole)),
            verifications: today.of(&whole.verifications.total()) * correction,
            key_fetches: key_fetches(whole).unwrap_or(0),
            busiest: BusySecond::all(whole, today, correction),
            has_bursts: whole.burst(&|counters| today.among(counters)).is_some(),
            ..Self::of_sizes(whole)?
        })
    }

    fn of_sizes(whole: &Profile) -> Option<Self> {
        let upstream_queries = whole.timeline.totals()[Counter::On(Leg::Upstream, Metric::Queries)];
        let mut profile = Box::<Profile>::default();
        let group = |layout: &Layout| (layout.head.leg, layout.signatures() > 0);
        let mut layouts = Vec::from_iter(whole.layouts.iter());
        layouts.sort_by_cached_key(|&(layout, _)| {
            (group(layout), layout.head.delivery, layout.signatures(), layout.size(), layout)
        });
        for alike in layouts.chunk_by(|a, b| group(a.0) == group(b.0)) {
            for (layout, tally) in sample(alike) {
                // Fallbacks depend on the server's behaviours, and not on who it is.
                let mut layout = layout.clone();
                layout.head.server =
                    ServerKey::Unlisted(whole.servers.behaviours(layout.head.server));
                layout.head.optional = None;
                profile.layouts.add(&layout, tally);
            }
        }
        profile.observed.response_bytes = profile.layouts.total().bytes;
        (upstream_queries > 0).then_some(Self {
            upstream_queries,
            resolver: None,
            verifications: 0.0,
            key_fetches: 0,
            busiest: Vec::new(),
            has_bursts: false,
            profile,
        })
    }

    /// One for each plan.
    pub(super) fn under(&self, plans: &[Plan], host: &Host) -> Vec<UnderPlan> {
        let settings = Settings { resolver: self.resolver, ..Settings::default() };
        let plans = [&[Plan::Unsigned], plans].concat();
        let forecasts = Analysis::new(&self.profile, &plans, host, &settings).forecasts;
        let per_query = |legs: &PerLeg<LegForecast>| {
            let count = legs.upstream.tcp_fallbacks + legs.client.tcp_fallbacks;
            count as f64 / self.upstream_queries as f64
        };
        let unsigned = &forecasts[0].legs;
        let under_plan = |legs| UnderPlan {
            fallbacks: Fallbacks { today: per_query(legs), unsigned: per_query(unsigned) },
            busiest: Vec::from_iter(self.busiest.iter().map(|second| {
                let [today, unsigned] = [legs, unsigned].map(|legs| second.fallbacks(legs));
                (second.verifications, Fallbacks { today, unsigned })
            })),
        };
        forecasts[1..].iter().map(|forecast| under_plan(&forecast.legs)).collect()
    }

    /// The seconds that a plan's key fetches add to each verification, if the Host says.
    pub(super) fn fetching_seconds(&self, plan: &Plan, prices: &mut Prices<'_>) -> Option<f64> {
        let Fetches { fetches: key_fetches, key_bytes, .. } =
            Fetches::new(plan, self.key_fetches, 1.0);
        let work = OtherWork { macs: 0, key_fetches, key_bytes };
        Some(work.cost(prices)? / self.verifications.max(1.0))
    }

    /// The first field whose value no traffic can give.
    pub(super) fn impossible_field(&self) -> Option<&'static str> {
        let fields = [
            ("upstream_queries", self.upstream_queries > 0),
            ("[responses]", (0.0..=1e20).contains(&self.verifications)),
            ("responses.busiest", self.busiest.iter().all(BusySecond::is_possible)),
        ];
        fields.into_iter().find(|field| !field.1).map(|field| field.0)
    }
}

/// The count is the same for any plan with keys out of band.
fn key_fetches(profile: &Profile) -> Option<u64> {
    let plan = Plan::parse("oob:uov1s", &Catalogue::builtin()).ok()?;
    let all = KeyFetches::new(profile, &plan, Settings::default().scope.into())?.estimate.fetches;
    all.checked_div(Fetches::new(&plan, 1, 1.0).fetches)
}

impl Fallbacks {
    /// The fallbacks with `times` as many signed responses. Only those that DNSSEC causes grow.
    pub fn with_signed(self, times: f64) -> f64 {
        self.unsigned + (self.today - self.unsigned).max(0.0) * times
    }
}

/// All layouts if they are few, and otherwise the layout of every n-th response.
///
/// The layouts are sorted by what decides a fallback, so that shares stay within a few steps.
fn sample<'a>(layouts: &[(&'a Layout, Tally)]) -> impl Iterator<Item = (&'a Layout, Tally)> {
    let responses: u64 = layouts.iter().map(|row| row.1.count).sum();
    let step =
        if layouts.len() <= MAX_LAYOUTS { 1 } else { responses.div_ceil(MAX_LAYOUTS as u64) };
    let (step, mut passed) = (step.max(1), step / 2);
    layouts.iter().filter_map(move |&(layout, tally)| {
        let count = ((passed + tally.count) / step - passed / step) * step;
        passed += tally.count;
        let bytes = (tally.bytes as f64 * count as f64 / tally.count as f64) as u64;
        (count > 0).then_some((layout, Tally { count, bytes, combined: 0 }))
    })
}

fn write_profile<S: Serializer>(profile: &Profile, serializer: S) -> Result<S::Ok, S::Error> {
    let mut json = Vec::new();
    profile.write_json(&mut json).map_err(serde::ser::Error::custom)?;
    serializer.serialize_str(&String::from_utf8_lossy(&json))
}

fn read_profile<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<Profile>, D::Error> {
    let json = String::deserialize(deserializer)?;
    Profile::from_json(json.as_bytes()).map(Box::new).map_err(D::Error::custom)
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::{Bucket, Bytes, Roles, RrSet, Timestamp};

    use super::*;

    #[test]
    fn a_sample_of_many_layouts_gives_the_fallbacks_of_them_all() {
        let (mut whole, mut random) = (Profile::default(), fastrand::Rng::with_seed(7));
        for _ in 0..5000 {
            let mut layout = Layout::default();
            (layout.head.edns_size, layout.head.server_limit) = (Some(Bytes(1232)), Bytes(1232));
            let signatures = random.u16(..3);
            layout.rrsets.push(RrSet {
                required: true,
                data: Bytes(random.u32(20..900)),
                signatures: Roles { ksk: 0, zsk: signatures },
                signature_fields: Bytes(64) * signatures,
                ..RrSet::default()
            });
            let count = random.u64(1..20);
            let bytes = count * layout.size().count();
            whole.layouts.add(&layout, Tally { count, bytes, combined: 0 });
        }
        let mut second = Bucket::at(Timestamp::new(1, 0));
        second.sum[Counter::On(Leg::Upstream, Metric::Queries)] = whole.layouts.total().count;
        whole.timeline.add(second);

        let sampled = Responses::of_sizes(&whole).unwrap();
        assert!(sampled.profile.layouts.iter().count() <= 2 * MAX_LAYOUTS);
        let all = Responses { profile: Box::new(whole), ..sampled.clone() };
        let plans =
            ["rsa2048", "falcon512"].map(|it| Plan::parse(it, &Catalogue::builtin()).unwrap());
        let [found, truth] = [sampled, all].map(|it| it.under(&plans, &Host::default()));
        for (found, truth) in found.iter().zip(truth) {
            let (found, truth) = (found.fallbacks, truth.fallbacks);
            assert!(truth.today > 0.05 && (found.today - truth.today).abs() < 0.005);
        }
    }
}
