//! A rolling forecast in Prometheus's text format. What is unknown has no sample.

use std::fmt::Write;

use dnsgauge::Analysis;
use dnsgauge_forecast::{Forecast, LegForecast, Verdict};
use dnsgauge_profile::Profile;

/// All that `watch` has seen.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub intervals: u64,
    queries: u64,
    responses: u64,
    dropped: u64,
    pub failed_saves: u64,
    /// What standard output's reader was too slow for.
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

fn metric(
    page: &mut String,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, Option<f64>)>,
) {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    _ = writeln!(page, "# HELP dnsgauge_{name} {help}\n# TYPE dnsgauge_{name} {kind}");
    for (labels, value) in samples {
        value.into_iter().for_each(|value| _ = writeln!(page, "dnsgauge_{name}{labels} {value}"));
    }
}

/// Plans hold nothing that a label would have to escape.
pub fn prometheus(totals: &Totals, analysis: Option<&Analysis>) -> String {
    let mut page = String::new();
    for (name, help, count) in [
        ("watch_intervals_total", "Intervals that have ended.", totals.intervals),
        ("watch_queries_total", "Queries that were seen.", totals.queries),
        ("watch_responses_total", "Responses that were seen.", totals.responses),
        ("watch_dropped_total", "Packets or frames that were lost.", totals.dropped),
        ("watch_failed_saves_total", "Profiles that could not be written.", totals.failed_saves),
        (
            "watch_unprinted_total",
            "Texts dropped from an unread standard output.",
            totals.unprinted,
        ),
    ] {
        metric(&mut page, name, help, [(String::new(), Some(count as f64))]);
    }
    let Some(analysis) = analysis else { return page };
    let (plans, analysis) = (analysis.labelled_details(), analysis.details());
    let mut by_leg = |name, help, value: fn(&LegForecast) -> Option<f64>| {
        let samples = plans.iter().flat_map(|(plan, it)| {
            analysis.legs().into_iter().map(move |leg| {
                (format!("{{plan=\"{plan}\",leg=\"{}\"}}", leg.name()), value(&it.legs[leg]))
            })
        });
        metric(
            &mut page,
            name,
            &format!("{help} Measured for the plan `today`, and else forecast."),
            samples,
        );
    };
    by_leg("exchanges", "Exchanges in the window.", |it| Some(it.exchanges as f64));
    by_leg("tcp_fallback_share", "The share that falls back to TCP.", |it| it.tcp_fallback_share);
    by_leg("undeliverable", "Those that fit no message.", |it| Some(it.undeliverable as f64));
    by_leg("response_bytes_per_second", "The mean bandwidth of replies.", |it| {
        it.response_bytes_per_second.mean
    });
    by_leg("bytes_factor", "Bytes as a multiple of today's.", |it| it.bytes_factor);
    let mut by_plan = |name, help, value: fn(&Forecast) -> Option<f64>| {
        metric(
            &mut page,
            name,
            help,
            plans.iter().map(|(plan, it)| (format!("{{plan=\"{plan}\"}}"), value(it))),
        );
    };
    by_plan("verifications", "Verifications in the window, inferred.", |it| {
        it.verifications.map(|it| it as f64)
    });
    by_plan("cpu_mean_share", "The resolver's mean CPU, inferred.", |it| it.cpu.mean_share);
    by_plan("cpu_peak_share", "The same in the busiest second.", |it| it.cpu.peak_share);
    let verdicts = plans.iter().flat_map(|(plan, it)| {
        [Verdict::Ok, Verdict::Caution, Verdict::Unknown, Verdict::Critical].map(|verdict| {
            (
                format!("{{plan=\"{plan}\",verdict=\"{}\"}}", verdict.name()),
                Some(u8::from(verdict == it.judgement.verdict).into()),
            )
        })
    });
    metric(&mut page, "verdict", "1 for the verdict that a plan has.", verdicts);
    page
}
