//! The parts of an analysis that say what a plan does to the service.

use dnsgauge_forecast::{Analysis, Failures, Forecast, Limit, LimitBasis, LimitInUse};
use dnsgauge_profile::Leg;
use dnsgauge_render::number::{bandwidth, bytes, count, decimal, factor, percent};
use dnsgauge_render::{Cell, Section, Table, Tone, labelled};

use super::labels::{is_server, leg_title, limit, shown, verdict};
use super::{cpu, safety, servers};

type Column<'a> = (String, Box<dyn Fn(&Forecast) -> Cell + 'a>);

/// One row for each plan.
fn table(analysis: &Analysis, title: &str, columns: Vec<Column<'_>>) -> Table {
    let header = ["Plan".to_owned()].into_iter().chain(columns.iter().map(|it| it.0.clone()));
    let row = |(label, plan)| labelled(label, columns.iter().map(|column| column.1(plan)));
    Table::new(title, header, shown(analysis).into_iter().map(row))
}

fn column<'a>(title: &str, cell: impl Fn(&Forecast) -> Cell + 'a) -> Column<'a> {
    (title.into(), Box::new(cell))
}

/// The table of the first screen. It has the columns that this capture can fill.
pub(super) fn headline(analysis: &Analysis) -> Table {
    let any =
        |is_known: fn(&Forecast) -> bool| shown(analysis).into_iter().any(|it| is_known(it.1));
    let busiest = analysis.legs().first().copied().unwrap_or_default();
    let (has_legs, has_latency) =
        (!analysis.legs().is_empty(), any(|it| it.latency_ms.mean.is_some()));
    let columns = [
        (any(|it| it.failures.share.is_some()), column("Failed", |it| failed(&it.failures))),
        (has_latency, column("Latency", |it| latency(it, it.latency_ms.mean))),
        (has_legs, column("TCP", move |it| tcp_and_bytes(it, busiest).0)),
        (
            fragmenting_leg(analysis).is_some(),
            column("Fragments", |it| fragments(it, fragmenting_leg(analysis).unwrap_or_default())),
        ),
        (has_legs && !has_latency, column("Bytes", move |it| tcp_and_bytes(it, busiest).1)),
        (
            analysis.today.legs[busiest].connections.peak_open.is_some() && !has_latency,
            column("TCP open", move |it| open(it, busiest)),
        ),
        (
            analysis.host.software.is_some(),
            column("CPU", |it| cpu::total(&it.cpu, it.cpu.judged_share())),
        ),
        (
            any(|it| it.link_share.is_some()),
            column("Link", |it| Cell::maybe(it.link_share, percent)),
        ),
        (any(|it| it.breaks_at_growth.is_some()), column("Breaks at", breaks_at)),
        (true, column("Verdict", verdict_beside_safety)),
        (true, column("Limited by", |it| limited_by(analysis, it))),
        (true, column(safety::HEADING, |it| safety::cell(&it.safety))),
    ];
    // The details have these columns too, so they make room unless they come near a limit.
    let spare = [
        ("TCP open", !any(|it| it.judgement.limited_by == Some(Limit::Connections))),
        ("CPU", !any(|it| it.cpu.judged_share() > Some(0.1))),
        ("Bytes", !any(|it| it.judgement.limited_by == Some(Limit::Bandwidth))),
        ("TCP open", true),
        ("CPU", !any(|it| it.judgement.limited_by == Some(Limit::Cpu))),
        ("Bytes", true),
    ];
    table(analysis, "", columns.into_iter().filter(|it| it.0).map(|it| it.1).collect())
        .without_as_needed(spare.into_iter().filter(|it| it.1).map(|it| it.0))
}

/// The table's figures are of the upstream leg, so only the other one is named.
fn limited_by(analysis: &Analysis, plan: &Forecast) -> Cell {
    let text = limit(analysis, &plan.judgement);
    Cell::text(text.strip_prefix("upstream ").unwrap_or(&text))
}

/// An `ok` is not green if the plan is one that nobody should deploy.
pub(super) fn verdict_beside_safety(plan: &Forecast) -> Cell {
    let cell = verdict(plan.judgement.verdict);
    match cell.tone {
        Some(Tone::Good) if safety::is_bad(&plan.safety) => Cell::toned(cell.text, Tone::Neutral),
        _ => cell,
    }
}

/// The leg with most fragments, if they reach the threshold of `caution` under some plan.
fn fragmenting_leg(analysis: &Analysis) -> Option<Leg> {
    let most = |leg| {
        let shares = shown(analysis).into_iter().filter_map(|it| fragmented_share(it.1, leg));
        (leg, shares.fold(0.0, f64::max))
    };
    let worst = analysis.legs().into_iter().map(most).max_by(|a, b| a.1.total_cmp(&b.1));
    worst.filter(|it| it.1 > analysis.settings.thresholds.fragments.caution).map(|it| it.0)
}

fn fragmented_share(plan: &Forecast, leg: Leg) -> Option<f64> {
    let it = &plan.legs[leg];
    (it.exchanges > 0 && !it.is_unknown).then(|| it.fragmented as f64 / it.exchanges as f64)
}

fn fragments(plan: &Forecast, leg: Leg) -> Cell {
    let is_lower_bound = plan.judgement.limited_by == Some(Limit::PartialAnswers);
    Cell::maybe(fragmented_share(plan, leg), |share| {
        format!("{}{}", at_least(is_lower_bound), percent(share))
    })
}

/// Why lookups fail under each plan.
fn causes(analysis: &Analysis) -> Vec<String> {
    let mut causes: Vec<(String, Vec<&str>)> = Vec::new();
    for (label, plan) in shown(analysis) {
        for cause in plan.failures.causes.iter().map(ToString::to_string) {
            match causes.iter_mut().find(|known| known.0 == cause) {
                Some(known) => known.1.push(label),
                None => causes.push((cause, vec![label])),
            }
        }
    }
    causes.iter().map(|(cause, plans)| format!("{}: {cause}.", plans.join(", "))).collect()
}

/// Explains the columns that the first table has.
pub(super) fn legend(analysis: &Analysis) -> Option<String> {
    let leg = analysis.legs().first().copied()?;
    let exchanges = count(analysis.today.legs[leg].exchanges);
    let tcp = match is_server(analysis) {
        true => {
            format!("TCP: the share of {exchanges} queries to this server that fall back to it.")
        }
        false => {
            format!("TCP: the share of {exchanges} {} exchanges that fall back to it.", leg.name())
        }
    };
    let fragments = match fragmenting_leg(analysis).filter(|&other| other != leg) {
        Some(other) => format!("of {} exchanges ", other.name()),
        None => String::new(),
    };
    let fragments = format!("Fragments: the share {fragments}whose UDP response is fragmented.");
    let meanings = [
        ("Failed", "Failed: lookups that get no answer or SERVFAIL."),
        ("Latency", "Latency: the mean of all lookups."),
        ("TCP", &tcp),
        ("Fragments", &fragments),
        ("Bytes", "Bytes: those of responses, as a multiple of today's."),
        ("TCP open", "TCP open: the most connections at once."),
        ("Breaks at", "Breaks at: the multiple of today's traffic that meets the first limit."),
    ];
    let header = headline(analysis).header;
    let used = meanings.iter().filter(|it| header.iter().any(|title| title == it.0));
    let used = Vec::from_iter(used.map(|it| it.1)).join(" ");
    Some(match analysis.traffic.statistics {
        None => {
            format!("{used} Today's traffic is measured. Limits, CPU and all plans are inferred.")
        }
        Some(_) => format!("{used} All of these are inferred, and today's too."),
    })
}

/// The fallbacks and the bytes of each leg.
pub(super) fn messages(analysis: &Analysis) -> Table {
    let columns = analysis.legs().into_iter().flat_map(|leg| {
        let side = leg_title(analysis, leg);
        [
            column(&format!("{side} TCP"), move |it| tcp_and_bytes(it, leg).0),
            column(&format!("{side} bytes"), move |it| tcp_and_bytes(it, leg).1),
        ]
    });
    table(
        analysis,
        "The share that falls back to TCP, and bytes as a multiple of today's",
        columns.collect(),
    )
}

pub(super) fn tcp_and_bytes(plan: &Forecast, leg: Leg) -> (Cell, Cell) {
    let is_lower_bound = plan.judgement.limited_by == Some(Limit::PartialAnswers);
    servers::headline(&plan.legs[leg], is_lower_bound).into()
}

/// Whether some limit is taken from the software's defaults or from the capture.
pub(super) fn assumes_limits(analysis: &Analysis) -> bool {
    analysis.limits.iter().any(|it| it.basis != LimitBasis::Stated)
}

pub(super) fn about_limits(limits: &[LimitInUse]) -> Vec<String> {
    let sentence = |rows: &[LimitInUse]| {
        let (defaults, others): (Vec<_>, Vec<_>) =
            rows.iter().partition(|it| it.basis == LimitBasis::Default);
        let words = |it: &&LimitInUse| {
            let value =
                if it.setting.contains("size") { binary(it.value) } else { count(it.value) };
            match it.basis {
                LimitBasis::Stated => format!("{} {value} (stated)", it.setting),
                LimitBasis::Default => format!("{} {value}", it.setting),
                LimitBasis::Inferred => format!("{} about {value} (inferred)", it.setting),
                LimitBasis::AtLeast => {
                    format!("{} at least {value} (seen in the capture)", it.setting)
                }
            }
        };
        let [defaults, others] =
            [defaults, others].map(|it| Vec::from_iter(it.iter().map(words)).join(", "));
        let software = rows[0].software.title();
        match (others.is_empty(), defaults.is_empty()) {
            (true, _) => format!("The default limits of {software} are assumed: {defaults}."),
            (false, true) => format!("{software} has {others}."),
            (false, false) => format!(
                "{software} has {others}. Its other limits are taken to be its defaults: {defaults}."
            ),
        }
    };
    limits.chunk_by(|a, b| a.software == b.software).map(sentence).collect()
}

/// The details.
pub(super) fn section(analysis: &Analysis) -> Section {
    let (today, mut tables, mut notes) = (&analysis.today, Vec::new(), causes(analysis));
    if today.failures.share.is_some() {
        let mut columns = vec![
            column("Best estimate", |it| Cell::maybe(it.failures.share, percent)),
            column("At least", |it| Cell::maybe(it.failures.low, percent)),
            column("At most", |it| Cell::maybe(it.failures.high, percent)),
        ];
        if today.failures.cold_start.share.is_some() {
            columns.push(column("After a restart", |it| {
                Cell::maybe(it.failures.cold_start.share, percent)
            }));
            columns.push(column("A restart breaks at", |it| {
                Cell::number(
                    it.failures.cold_start.breaks_at_growth.map_or("no limit".into(), factor),
                )
            }));
            notes.push("A restart is taken to come at the busiest moment of the capture, with an empty cache. It \"breaks at\" the multiple of today's traffic that would then meet a limit.".into());
        }
        tables.push(table(analysis, "Lookups that fail", columns));
    }
    if today.latency_ms.mean.is_some() {
        tables.push(table(
            analysis,
            "Latency of lookups at the resolver",
            vec![
                column("Mean", |it| latency(it, it.latency_ms.mean)),
                column("Median", |it| latency(it, it.latency_ms.p50)),
                column("95% within", |it| latency(it, it.latency_ms.p95)),
                column("99% within", |it| latency(it, it.latency_ms.p99)),
            ],
        ));
        notes.push("≥ marks a lower bound. Such a latency leaves out the wait for a free connection, and for keys out of band.".into());
    }
    if today.cache.bytes.is_some() {
        tables.push(table(
            analysis,
            "Cache",
            vec![
                column("Room needed", |it| {
                    Cell::maybe(it.cache.bytes, |size| {
                        format!("{}{}", at_least(it.cache.is_lower_bound), bytes(size as f64))
                    })
                }),
                column("Hit ratio", |it| Cell::maybe(it.cache.hit_ratio, percent)),
                column("Upstream queries, times today's", |it| {
                    Cell::maybe(it.cache.exchanges_factor, |times| format!("{times:.2}×"))
                }),
            ],
        ));
    }
    let with_connections =
        analysis.legs().into_iter().filter(|&leg| today.legs[leg].packets.is_some());
    tables.extend(with_connections.map(|leg| transport(analysis, leg)));
    Section { tables, notes, ..Section::new("Consequences") }
}

fn transport(analysis: &Analysis, leg: Leg) -> Table {
    let title = match is_server(analysis) {
        true => "Connections and packets of queries to this server".into(),
        false => format!("{} connections and packets", leg_title(analysis, leg)),
    };
    table(
        analysis,
        &title,
        vec![
            column("Connections opened", move |it| {
                Cell::maybe(it.legs[leg].connections.opened, count)
            }),
            column("Most in a second", move |it| {
                Cell::maybe(it.legs[leg].connections.peak_per_second, decimal)
            }),
            column("Most open at once", move |it| open(it, leg)),
            column("Packets a second", move |it| {
                Cell::maybe(it.legs[leg].packets_per_second.mean, decimal)
            }),
            column("Mean rate, with headers", move |it| {
                Cell::maybe(it.legs[leg].bits_per_second.mean, |bits| bandwidth(bits / 8.0))
            }),
            column("Peak rate, with headers", move |it| {
                Cell::maybe(it.legs[leg].bits_per_second.peak, |bits| bandwidth(bits / 8.0))
            }),
        ],
    )
}

/// Near a cliff, or where the capture leaves much open, the estimate says less than the range.
pub(super) fn failed(failures: &Failures) -> Cell {
    match failures
        .low
        .zip(failures.high)
        .filter(|&(_, high)| failures.is_cliff || high > 0.01 + 4.0 * failures.share.unwrap_or(1.0))
    {
        Some((low, high)) if high > low => {
            Cell::number(format!("{}–{:.0}%", percent(low), (100.0 * high).ceil()))
        }
        _ => Cell::maybe(failures.share, percent),
    }
}

pub(super) fn latency(plan: &Forecast, milliseconds: Option<f64>) -> Cell {
    Cell::maybe(milliseconds, |it| {
        format!("{}{} ms", at_least(plan.latency_ms.is_lower_bound), decimal(it))
    })
}

pub(super) fn open(plan: &Forecast, leg: Leg) -> Cell {
    let it = plan.legs[leg].connections;
    let most = it.peak_open_at_most.filter(|&most| Some(most) > it.peak_open);
    let most = most.map(|most| format!("–{}", count(most))).unwrap_or_default();
    Cell::maybe(it.peak_open, |open| format!("{}{most}", count(open)))
}

pub(super) fn breaks_at(plan: &Forecast) -> Cell {
    let is_lower_bound = plan.first_limit.is_some_and(|it| it.is_lower_bound);
    Cell::maybe(plan.breaks_at_growth, |growth| match growth {
        0.0 => "any load".into(),
        _ => format!("{}{}", at_least(is_lower_bound), factor(growth)),
    })
}

fn at_least(is_lower_bound: bool) -> &'static str {
    if is_lower_bound { "≥" } else { "" }
}

/// A size in the units of configuration files.
fn binary(size: u64) -> String {
    match size as f64 / 1024.0 {
        kibibytes @ 1024.0.. => format!("{} MiB", decimal(kibibytes / 1024.0)),
        kibibytes => format!("{} KiB", decimal(kibibytes)),
    }
}
