//! The parts of an analysis that compare plans.

use dnsgauge_forecast::{Analysis, Basis, Impact, LegForecast, SizeSummary};
use dnsgauge_profile::Leg;
use dnsgauge_render::number::{bandwidth, bytes, count, decimal, factor, percent};
use dnsgauge_render::{Cell, Chart, Scale, Section, Series, Table, Unit, labelled};

use super::consequences::messages;
use super::figures::{size_chart, size_table, time_chart};
use super::labels::{leg_title, shown};

/// How many zones and kinds of answer are shown for each plan. The JSON has more.
const WORST: usize = 3;

type Plans<'a> = [(&'a str, &'a LegForecast)];

pub(super) fn side_by_side(analysis: &Analysis) -> Section {
    let plans = shown(analysis);
    let bars = |title: &str, label, unit, value: fn(&LegForecast) -> Option<f64>| {
        let series = analysis.legs().into_iter().map(|leg| {
            Series::bars(
                leg_title(analysis, leg),
                1 + leg as usize,
                plans.iter().map(|plan| value(&plan.1.legs[leg])),
            )
        });
        Chart::bars(title, (label, Scale::Linear, unit), plans.iter().map(|plan| plan.0), series)
    };
    let charts = vec![
        bars("Exchanges that fall back to TCP", "share of exchanges", Unit::Share, |leg| {
            leg.tcp_fallback_share
        }),
        bars("Response bytes", "multiple of today", Unit::Plain, |leg| leg.bytes_factor),
    ];
    let tables = Vec::from_iter((!analysis.legs().is_empty()).then(|| messages(analysis)));
    Section { charts, tables, ..Section::new("Plans side by side") }
}

pub(super) fn on_leg(analysis: &Analysis, leg: Leg) -> Section {
    let plans: Vec<_> =
        shown(analysis).into_iter().map(|(label, forecast)| (label, &forecast.legs[leg])).collect();
    let sizes = |title, pick: fn(&LegForecast) -> &Option<SizeSummary>| {
        size_table(title, "Plan", plans.iter().map(|&(label, plan)| (label, pick(plan))))
    };
    let mut tables = vec![
        delivery(&plans),
        volume(&plans),
        sizes("Complete answers, in bytes", |plan| &plan.sizes),
    ];
    if plans[0].1.sizes_udp_today.is_some() && plans[0].1.sizes_tcp_today.is_some() {
        tables.push(sizes("Answers that go over UDP today", |plan| &plan.sizes_udp_today));
        tables.push(sizes("Answers that go over TCP today", |plan| &plan.sizes_tcp_today));
    }
    tables.push(worst("The most affected kinds of answer", "Kind", &plans, |plan| &plan.kinds));
    tables.push(worst("The most affected zones", "Zone", &plans, |plan| &plan.zones));
    tables.push(remedies(&plans));

    let distributions =
        plans.iter().filter_map(|(label, plan)| Some((*label, &plan.sizes.as_ref()?.distribution)));
    let fallbacks = plans.iter().enumerate().map(|(colour, &(label, plan))| {
        let rates = analysis
            .traffic
            .over_time
            .iter()
            .map(|w| Some(plan.fallbacks_among(leg, &w.totals) / w.seconds as f64));
        (label, colour, rates.collect())
    });
    Section {
        charts: vec![
            size_chart("Size of complete answers", distributions),
            time_chart(
                analysis,
                "TCP fallbacks over time (plans are estimates)",
                ("per second", Unit::Plain),
                fallbacks,
            ),
        ],
        tables,
        notes: vec![
            "An exchange is a question with its final answer. It is undeliverable if that answer fits \
             no DNS message. ~ marks an estimate that is scaled from each second's counters. \
             Amplification is the bytes of UDP response for each byte of query. Each change under \
             \"What would help\" is applied to every zone and server that has such a setting."
                .into(),
        ],
        ..Section::new(format!("{} forecast", leg_title(analysis, leg)))
    }
}

fn peak(basis: Basis, text: Option<String>) -> Cell {
    Cell::maybe(text, |text| if basis == Basis::Measured { text } else { format!("~{text}") })
}

fn delivery(plans: &Plans<'_>) -> Table {
    let header = [
        "Plan",
        "TCP fallbacks",
        "Share",
        "Mean a second",
        "Peak a second",
        "Fragmented",
        "Undeliverable",
    ];
    let rows = plans.iter().map(|(label, plan)| {
        let rate = plan.tcp_fallbacks_per_second;
        let cells = [
            Cell::number(count(plan.tcp_fallbacks)),
            Cell::maybe(plan.tcp_fallback_share, percent),
            Cell::maybe(rate.mean, decimal),
            peak(rate.peak_basis, rate.peak.map(decimal)),
            Cell::number(count(plan.fragmented)),
            Cell::number(count(plan.undeliverable)),
        ];
        labelled(label, cells)
    });
    Table::new(format!("Delivery of {} exchanges", count(plans[0].1.exchanges)), header, rows)
}

fn volume(plans: &Plans<'_>) -> Table {
    let header = [
        "Plan",
        "All queries",
        "All responses",
        "Times today's",
        "Mean rate",
        "Peak rate",
        "Mean amplification",
        "Worst amplification",
    ];
    let rows = plans.iter().map(|(label, plan)| {
        let rate = plan.response_bytes_per_second;
        let cells = [
            Cell::number(bytes(plan.query_bytes as f64)),
            Cell::number(bytes(plan.response_bytes as f64)),
            Cell::maybe(plan.bytes_factor, factor),
            Cell::maybe(rate.mean, bandwidth),
            peak(rate.peak_basis, rate.peak.map(bandwidth)),
            Cell::maybe(plan.amplification, |amplification| factor(amplification.mean)),
            Cell::maybe(plan.amplification, |amplification| factor(amplification.max)),
        ];
        labelled(label, cells)
    });
    Table::new("Bandwidth of responses", header, rows)
}

fn worst(title: &str, what: &str, plans: &Plans<'_>, pick: fn(&LegForecast) -> &[Impact]) -> Table {
    let header = ["Plan", what, "Exchanges", "TCP fallbacks", "Undeliverable", "Added bytes"];
    let rows = plans.iter().flat_map(|&(label, plan)| {
        let impacts =
            pick(plan).iter().filter(|impact| impact.tcp_fallbacks > 0 || impact.added_bytes > 0);
        impacts.take(WORST).enumerate().map(move |(rank, impact)| {
            let counts = [impact.exchanges, impact.tcp_fallbacks, impact.undeliverable].map(count);
            let numbers =
                counts.into_iter().chain([bytes(impact.added_bytes as f64)]).map(Cell::number);
            labelled(
                if rank == 0 { label } else { "" },
                [Cell::text(&impact.name)].into_iter().chain(numbers),
            )
        })
    });
    Table::new(title, header, rows)
}

/// A saving in words, because one that is negative is a cost.
fn saved(saving: i64, less: &str, format: fn(u64) -> String) -> Cell {
    Cell::number(match saving {
        0 => "the same".into(),
        1.. => format!("{} {less}", format(saving.unsigned_abs())),
        _ => format!("{} more", format(saving.unsigned_abs())),
    })
}

fn remedies(plans: &Plans<'_>) -> Table {
    let header = ["Plan", "Change", "TCP fallbacks", "Response bytes", "Fragmented afterwards"];
    let rows = plans.iter().flat_map(|&(label, plan)| {
        plan.remedies.iter().enumerate().map(move |(index, saving)| {
            let cells = [
                Cell::text(saving.remedy.title()),
                saved(saving.tcp_fallbacks_saved, "fewer", count),
                saved(saving.response_bytes_saved, "less", |size| bytes(size as f64)),
                Cell::number(count(saving.fragmented)),
            ];
            labelled(if index == 0 { label } else { "" }, cells)
        })
    });
    Table::new("What would help", header, rows)
}
