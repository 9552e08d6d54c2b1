//! The parts of an analysis that describe today's traffic.

use dnsgauge_forecast::{Analysis, LegSummary, Share, Window};
use dnsgauge_profile::Leg;
use dnsgauge_render::number::{count, decimal, duration, percent};
use dnsgauge_render::{Cell, Chart, Mark, Scale, Section, Series, Table, Unit};

use super::figures::{size_chart, size_table, steps, time_chart};
use super::labels::leg_title;

/// How many values of each field are shown. The JSON has all.
const COMMONEST: usize = 8;

pub(super) fn over_time(analysis: &Analysis) -> Section {
    let windows = &analysis.traffic.over_time;
    let by_leg = |title, label, value: fn(&Window, Leg) -> Option<f64>| {
        let asked =
            Leg::ALL.into_iter().filter(|&leg| windows.iter().any(|w| value(w, leg) > Some(0.0)));
        let lines = asked.map(|leg| {
            (
                leg_title(analysis, leg),
                1 + leg as usize,
                windows.iter().map(|w| value(w, leg)).collect(),
            )
        });
        time_chart(analysis, title, (label, Unit::Plain), lines)
    };
    let hits = [("", 2, windows.iter().map(|window| window.cache_hit_ratio).collect())];
    let cache = analysis.traffic.cache.iter().map(|cache| {
        let sent =
            cache.upstream_queries_per_client_query.map_or("an unknown number of".into(), decimal);
        format!(
            "The cache answered {} of client exchanges (inferred), and the resolver sent {sent} \
             upstream queries for each client query.",
            percent(cache.hit_ratio)
        )
    });
    Section {
        text: cache.collect(),
        charts: vec![
            by_leg("Queries", "per second", |w, leg| Some(w.legs[leg].queries_per_second)),
            by_leg("Bandwidth of responses", "bit/s", |w, leg| {
                Some(w.legs[leg].response_bytes_per_second * 8.0)
            }),
            by_leg("Signed responses", "per second", |w, leg| {
                Some(w.legs[leg].signed_responses_per_second)
            }),
            by_leg("Signatures per signed response", "mean", |w, leg| {
                w.legs[leg].signatures_per_signed_response
            }),
            time_chart(
                analysis,
                "Cache hit ratio (inferred)",
                ("client exchanges", Unit::Share),
                hits.into_iter(),
            ),
        ],
        ..Section::new(format!("Load today{}", if_inferred(analysis)))
    }
}

fn if_inferred(analysis: &Analysis) -> &'static str {
    if analysis.traffic.statistics.is_some() { ", as inferred from the statistics" } else { "" }
}

pub(super) fn on_leg(analysis: &Analysis, leg: Leg) -> Section {
    let summary = &analysis.traffic.legs[leg];
    let sizes = [
        ("as sent", &summary.sizes),
        ("without keys and signatures", &summary.sizes_without_keys_and_signatures),
    ];
    let title = format!("{} traffic today{}", leg_title(analysis, leg), if_inferred(analysis));
    let mut section = Section::new(title);
    let distributions =
        sizes.iter().filter_map(|(name, sizes)| Some((*name, &sizes.as_ref()?.distribution)));
    section.charts.push(size_chart("Size of answers", distributions));
    section.tables = vec![
        size_table("Answers, in bytes", "Answers", sizes.into_iter()),
        counts(summary),
        shares("Query types", "Type", &summary.query_types),
        shares("Response codes", "Code", &summary.rcodes),
        shares("Transport of exchanges", "Transport", &summary.transports),
        shares("EDNS buffer sizes of queries", "Size", &summary.edns_sizes),
        shares("Signatures per signed exchange", "RRSIGs", &summary.signature_counts),
        shares("Signatures", "Algorithm", &summary.signature_algorithms),
        shares("Keys", "Algorithm", &summary.key_algorithms),
    ];
    add_ttls(&mut section, summary);
    add_names(&mut section, summary);
    section
}

fn counts(summary: &LegSummary) -> Table {
    let rows = [
        ("queries", summary.queries),
        ("queries in the busiest second", summary.peak_queries_per_second),
        ("queries with the DO bit", Some(summary.dnssec_ok_queries)),
        ("unanswered queries", summary.unanswered_queries),
        ("responses", Some(summary.responses)),
        ("signed responses", Some(summary.signed_responses)),
    ];
    let rows = rows
        .into_iter()
        .filter_map(|(name, value)| Some(vec![Cell::text(name), Cell::number(count(value?))]));
    let mean = summary
        .signatures_per_signed_response
        .map(|mean| vec![Cell::text("RRSIGs per signed response"), Cell::number(decimal(mean))]);
    Table::new("Messages", ["Kind", "Count"], rows.chain(mean))
}

fn shares(title: &str, what: &str, shares: &[Share]) -> Table {
    let row = |name: &str, shares: &[Share]| {
        let total = shares
            .iter()
            .fold((0u64, 0.0), |sum, row| (sum.0.saturating_add(row.count), sum.1 + row.share));
        vec![Cell::text(name), Cell::number(count(total.0)), Cell::number(percent(total.1))]
    };
    let (commonest, rest) = shares.split_at(COMMONEST.min(shares.len()));
    let others = (!rest.is_empty()).then(|| row("others", rest));
    Table::new(
        title,
        [what, "Count", "Share"],
        commonest.chunks(1).map(|one| row(&one[0].name, one)).chain(others),
    )
}

fn add_ttls(section: &mut Section, summary: &LegSummary) {
    let Some(ttls) = &summary.ttls else { return };
    let [p10, p50, p90] = [ttls.p10, ttls.p50, ttls.p90].map(|ttl| duration(ttl.into()));
    let source = match ttls.sampled < ttls.rrsets {
        true => format!("a sample of {} of about {}", count(ttls.sampled), count(ttls.rrsets)),
        false => count(ttls.rrsets),
    };
    section.text.push(format!(
        "Of {source} distinct RRsets, the median TTL is {p50}, and 80% lie between {p10} and {p90}."
    ));
    section.tables.push(shares(
        "Commonest TTLs",
        "Seconds",
        &ttls.common[..COMMONEST.min(ttls.common.len())],
    ));
    section.charts.push(Chart {
        title: "TTL of distinct RRsets".into(),
        x: ("seconds".into(), Scale::Log, Unit::Plain),
        y: ("share up to this TTL".into(), Scale::Linear, Unit::Share),
        series: vec![steps("", 1, &ttls.distribution)],
        limits: [(300.0, "5 min"), (3600.0, "1 h"), (86_400.0, "1 day")]
            .map(|(at, name)| (at, name.into()))
            .into(),
    });
}

fn add_names(section: &mut Section, summary: &LegSummary) {
    let Some(names) = &summary.names else { return };
    let zipf = names.zipf_exponent.map_or(
        "too few repeat to show how their popularity falls".into(),
        |exponent| {
            format!(
                "the popularity of the top {} follows Zipf's law with an exponent of {}",
                count(names.zipf_ranks as u64),
                decimal(exponent)
            )
        },
    );
    let about = if names.distinct_is_exact { "" } else { "about " };
    section
        .text
        .push(format!("Exchanges had {about}{} distinct names; {zipf}.", count(names.distinct)));
    let heading = if names.max_error == 0 { "Exchanges" } else { "Exchanges, at least" };
    let rows = names
        .top
        .iter()
        .take(COMMONEST)
        .map(|top| vec![Cell::text(&top.name), Cell::number(count(top.count))]);
    section.tables.push(Table::new("Most asked names", ["Name", heading], rows));
    let points = (1..).zip(&names.by_rank).map(|(rank, &count)| (f64::from(rank), count as f64));
    section.charts.push(Chart {
        title: "Popularity of names".into(),
        x: ("rank".into(), Scale::Log, Unit::Plain),
        y: ("exchanges".into(), Scale::Log, Unit::Plain),
        series: vec![Series {
            name: String::new(),
            colour: 1,
            mark: Mark::Line,
            points: points.collect(),
        }],
        limits: Vec::new(),
    });
}
