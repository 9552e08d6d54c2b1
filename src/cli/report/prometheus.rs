//! A rolling forecast in Prometheus's text format. An unknown value has no sample.

use std::fmt;

use dnsgauge::Analysis;
use dnsgauge_forecast::{Forecast, LegForecast, Verdict};
use dnsgauge_profile::Profile;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::registry::Registry;

/// All that `watch` has seen.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub intervals: u64,
    queries: u64,
    responses: u64,
    dropped: u64,
    pub failed_saves: u64,
    /// The forecasts that were dropped because standard output was read too slowly.
    pub unprinted: u64,
}

impl Totals {
    pub fn add(&mut self, profile: &Profile, dropped: u64, has_failed: bool) {
        self.intervals += 1;
        self.queries += profile.observed.queries;
        self.responses += profile.observed.responses;
        self.dropped += dropped;
        self.failed_saves += u64::from(has_failed);
    }
}

/// Returns the page of metrics.
pub fn prometheus(totals: &Totals, analysis: Option<&Analysis>) -> String {
    let mut registry = Registry::with_prefix("dnsgauge");
    for (name, help, count) in [
        ("watch_intervals", "Intervals that have ended", totals.intervals),
        ("watch_queries", "Queries that were seen", totals.queries),
        ("watch_responses", "Responses that were seen", totals.responses),
        ("watch_dropped", "Packets or frames that were lost", totals.dropped),
        ("watch_failed_saves", "Profiles that could not be written", totals.failed_saves),
        ("watch_unprinted", "Forecasts dropped from an unread standard output", totals.unprinted),
    ] {
        registry.register(name, help, ConstCounter::new(count));
    }
    for gauge in analysis.into_iter().flat_map(gauges) {
        registry.register_collector(Box::new(gauge));
    }
    let mut page = String::new();
    // Writing to a string cannot fail.
    _ = prometheus_text::encode(&mut page, &registry);
    page
}

type Labels = Vec<(&'static str, String)>;

/// A gauge whose samples keep their order, which the library's `Family` would shuffle.
#[derive(Debug)]
struct Gauge {
    name: &'static str,
    help: String,
    samples: Vec<(Labels, f64)>,
}

impl Collector for Gauge {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut gauge =
            encoder.encode_descriptor(self.name, &self.help, None, MetricType::Gauge)?;
        self.samples.iter().try_for_each(|(labels, value)| {
            let mut sample = gauge.encode_family(labels)?;
            // A count has no decimal point, so that a script can read it as an integer.
            match *value as i64 {
                whole if whole as f64 == *value => sample.encode_gauge(&whole),
                _ => sample.encode_gauge(value),
            }
        })
    }
}

fn gauges(analysis: &Analysis) -> Vec<Gauge> {
    let (plans, legs) = (analysis.labelled_details(), analysis.details().legs());
    let by_leg = |name, help: &str, value: fn(&LegForecast) -> Option<f64>| {
        let samples = plans.iter().flat_map(|(plan, forecast)| {
            legs.iter().filter_map(move |&leg| {
                let labels = vec![("plan", plan.to_string()), ("leg", leg.name().into())];
                Some((labels, value(&forecast.legs[leg])?))
            })
        });
        let help = format!("{help} Measured for the plan `today`, and forecast for the others.");
        Gauge { name, help, samples: samples.collect() }
    };
    let by_plan = |name, help: &str, value: fn(&Forecast) -> Option<f64>| {
        let samples = plans.iter().filter_map(|(plan, forecast)| {
            Some((vec![("plan", plan.to_string())], value(forecast)?))
        });
        Gauge { name, help: help.into(), samples: samples.collect() }
    };
    let verdicts = plans.iter().flat_map(|(plan, forecast)| {
        [Verdict::Ok, Verdict::Caution, Verdict::Unknown, Verdict::Critical].map(|verdict| {
            let labels = vec![("plan", plan.to_string()), ("verdict", verdict.name().into())];
            (labels, u8::from(verdict == forecast.judgement.verdict).into())
        })
    });
    let quantiles = plans.iter().flat_map(|(plan, Forecast { latency_ms: it, .. })| {
        [("50", it.p50), ("95", it.p95), ("99", it.p99)].into_iter().filter_map(
            move |(rank, it)| {
                Some((vec![("plan", plan.to_string()), ("percentile", rank.into())], it? / 1e3))
            },
        )
    });
    vec![
        by_leg("exchanges", "Exchanges in the window.", |leg| Some(leg.exchanges as f64)),
        by_leg("tcp_fallback_share", "The share that falls back to TCP.", |leg| {
            leg.tcp_fallback_share
        }),
        by_leg("undeliverable", "Responses too large for any DNS message.", |leg| {
            Some(leg.undeliverable as f64)
        }),
        by_leg("response_bytes_per_second", "The mean bandwidth of responses.", |leg| {
            leg.response_bytes_per_second.mean
        }),
        by_leg("bytes_factor", "Bytes as a multiple of today's.", |leg| leg.bytes_factor),
        by_leg("packets_per_second", "The mean rate of IP packets.", |leg| {
            leg.packets_per_second.mean
        }),
        by_leg("connections_per_second", "The mean rate of new TCP connections.", |leg| {
            leg.connections.mean_per_second
        }),
        by_leg(
            "connections_peak_per_second",
            "The most TCP connections opened in a second.",
            |leg| leg.connections.peak_per_second,
        ),
        by_leg("connections_peak_open", "The most TCP connections open at once.", |leg| {
            leg.connections.peak_open.map(|count| count as f64)
        }),
        Gauge {
            help: "The limit on TCP connections that the verdict goes by.".into(),
            ..by_leg("connections_limit", "", |leg| leg.connections.limit.map(|count| count as f64))
        },
        by_plan("failures_share", "The share of lookups that fail; for today, measured.", |plan| {
            plan.failures.share
        }),
        by_plan("failures_low_share", "The least that this share may be.", |plan| {
            plan.failures.low
        }),
        by_plan("failures_high_share", "The most that this share may be.", |plan| {
            plan.failures.high
        }),
        by_plan(
            "cold_start_failures_share",
            "The share that fails after a restart, inferred.",
            |plan| plan.failures.cold_start.share,
        ),
        by_plan(
            "latency_mean_seconds",
            "The mean time of a lookup; for today, measured.",
            |plan| plan.latency_ms.mean.map(|it| it / 1e3),
        ),
        Gauge {
            name: "latency_seconds",
            help: "Percentiles of the time of a lookup; for today, measured.".into(),
            samples: quantiles.collect(),
        },
        by_plan("cache_bytes", "What the cache's working set takes, inferred.", |plan| {
            plan.cache.bytes.map(|it| it as f64)
        }),
        by_plan(
            "cache_hit_ratio",
            "The share of lookups that wait for no server, inferred.",
            |plan| plan.cache.hit_ratio,
        ),
        by_plan("link_share", "The share of the link in the busiest second, estimated.", |plan| {
            plan.link_share
        }),
        by_plan(
            "breaks_at_growth",
            "The multiple of this traffic that meets the first limit, inferred.",
            |plan| plan.breaks_at_growth,
        ),
        by_plan("verifications", "Verifications in the window, inferred.", |plan| {
            plan.verifications.map(|count| count as f64)
        }),
        by_plan("cpu_mean_share", "The mean CPU, inferred.", |plan| plan.cpu.mean_share),
        by_plan("cpu_peak_share", "The CPU in the busiest second, inferred.", |plan| {
            plan.cpu.peak_share
        }),
        by_plan(
            "cpu_burst_share",
            "The CPU in the busiest span of one second, inferred.",
            |plan| plan.cpu.burst_share,
        ),
        by_plan("safety_quantum_safe", "1 if the plan is quantum-safe.", |plan| {
            plan.safety.quantum_safe.map(f64::from)
        }),
        by_plan("safety_conforms", "1 if the plan conforms to the RFCs.", |plan| {
            plan.safety.conforms.map(f64::from)
        }),
        by_plan("safety_validated_by", "How many released resolvers validate it.", |plan| {
            plan.safety.validated_by.as_ref().map(|resolvers| resolvers.len() as f64)
        }),
        Gauge {
            name: "verdict",
            help: "1 for the verdict that a plan has.".into(),
            samples: verdicts.collect(),
        },
    ]
}
