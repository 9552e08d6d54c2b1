//! The parts of an analysis that are about CPU, and about a resolver's verifications.

use dnsgauge_algorithms::Rate;
use dnsgauge_forecast::{Analysis, Cpu, Forecast, HostInUse, Part, Range, Verifications};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{cores, count, decimal, factor, fine_percent, percent};
use dnsgauge_render::{Cell, Chart, Scale, Section, Series, Table, Unit};

use super::figures::time_chart;
use super::labels::shown;
use crate::hosts::fallback_cost;
use crate::words::machine;

/// Says what the CPU shares rest on.
pub(super) fn basis(analysis: &Analysis) -> Option<String> {
    let (host, software) = (&analysis.host, analysis.host.software?.title());
    let verifications = analysis.verifications.as_ref().map(|today| {
        let Range { estimate, low, high } = today.range;
        let [estimate, low, high] = [estimate, low, high].map(count);
        format!(
            ", and the {estimate} verifications ({low} to {high}) that are inferred for {}",
            verifier(analysis, today)
        )
    });
    Some(format!(
        "CPU is a share of {} of {}, in the busiest second{}. It covers what {software} spends on \
         queries and on TCP{}.",
        cores(host.cores),
        machine(&host.name),
        analysis.today.cpu.busiest_resolver.map_or("", |_| " of the busiest resolver"),
        verifications.unwrap_or_default(),
    ))
}

/// Who made the verifications.
fn verifier(analysis: &Analysis, today: &Verifications) -> String {
    match &analysis.resolvers[..] {
        [_, _, ..] => format!("{} resolvers together", count(analysis.resolvers.len() as u64)),
        [only] if only.is_proxy => "the forwarder".into(),
        _ if today.resolver_is_assumed => {
            format!("{} (the possible software that verifies most)", today.resolver.title())
        }
        _ => today.resolver.title().into(),
    }
}

/// A share of the CPU that holds all parts.
pub(super) fn total(cpu: &Cpu, share: Option<f64>) -> Cell {
    Cell::maybe(share, |share| {
        format!("{}{}", if cpu.is_lower_bound { "≥" } else { "" }, fine_percent(share))
    })
}

/// Who measured a rate, and how.
pub(super) fn origin(rate: &Rate) -> String {
    format!(
        "{}{}",
        rate.source.name(),
        if rate.key_kept { ", with the key already decoded" } else { "" }
    )
}

pub(super) fn rate_table(host: &HostInUse) -> Table {
    let rates = host.verify_rates.iter().map(|used| {
        let cells = [
            Cell::number(decimal(used.rate.per_second)),
            Cell::text(&used.rate.implementation),
            Cell::text(origin(&used.rate)),
        ];
        labelled(&used.algorithm, cells)
    });
    let header = ["Algorithm", "Rate", "Implementation", "Source"];
    Table::new("Verifications per second on one core", header, rates)
}

pub(super) fn forecast(analysis: &Analysis) -> Section {
    let (plans, host, today) = (shown(analysis), &analysis.host, analysis.verifications.as_ref());
    let lines = plans.iter().enumerate().filter(|(_, plan)| plan.1.cpu.peak_share.is_some());
    let lines = lines.map(|(colour, &(label, plan))| {
        let shares = analysis.traffic.over_time.iter().map(|window| {
            let parts = plan.cpu.share_among(today, &plan.legs, &window.totals);
            Some(parts.iter().sum::<f64>() / window.seconds as f64)
        });
        (label, colour, shares.collect())
    });
    let mut section = Section {
        text: basis(analysis).into_iter().chain(host.description.clone()).collect(),
        charts: vec![
            peaks(&plans),
            time_chart(analysis, "CPU over time (estimates)", ("share", Unit::Share), lines),
        ],
        tables: vec![shares(&plans)],
        notes: vec![
            "Peak is the busiest second, wherever it begins. Room to grow is the multiple of \
             today's traffic that would fill the cores in it. Cores needed is what that second would take without \
             a moment of idling: a busy program spends less on each query."
                .into(),
        ],
        ..Section::new(if today.is_some() {
            "Resolver CPU forecast"
        } else {
            "Server CPU forecast"
        })
    };
    if today.is_some() {
        section.tables.extend([verifications(&plans), rate_table(host)]);
        section.notes.extend(host.tcp_fallback.map(|cost| fallback_cost(Some(cost))));
        section.notes.push(
            "One key in place of a KSK and a ZSK could save at most the verifications of KSKs below the \
             TLDs. No plan subtracts that saving, because all four resolvers verify a DNSKEY RRset even when \
             it holds only one key."
                .into(),
        );
    }
    section
}

fn peaks(plans: &[(&str, &Forecast)]) -> Chart {
    let series = |name, colour, share: fn(&Cpu) -> Option<f64>| {
        Series::bars(name, colour, plans.iter().map(|plan| share(&plan.1.cpu)))
    };
    let name = |(label, plan): &(&str, &Forecast)| match plan.cpu.peak_share {
        Some(_) => label.to_string(),
        None => format!("{label} (unknown)"),
    };
    Chart::bars(
        "CPU in the busiest second",
        ("share of all cores", Scale::Linear, Unit::Share),
        plans.iter().map(name),
        [
            series("verification", 1, |cpu| cpu.verification.peak_share),
            series("TCP fallback", 2, |cpu| cpu.tcp_fallback.peak_share),
            series("all other work", 3, |cpu| cpu.ordinary.peak_share),
        ],
    )
}

fn shares(plans: &[(&str, &Forecast)]) -> Table {
    let header = [
        "Plan",
        "Mean",
        "Of it, verifying",
        "Of it, TCP",
        "Of it, the rest",
        "Peak",
        "Cores needed",
        "Room to grow",
    ];
    let rows = plans.iter().map(|(label, Forecast { cpu, .. })| {
        let part = |share| Cell::maybe(share, fine_percent);
        let headroom = match (cpu.headroom, cpu.is_lower_bound) {
            (None, false) if cpu.peak_share.is_some() => Cell::number("no limit"),
            (headroom, true) => Cell::maybe(headroom, |times| format!("≤{}", factor(times))),
            (headroom, false) => Cell::maybe(headroom, factor),
        };
        let cells = [
            total(cpu, cpu.mean_share),
            part(cpu.verification.mean_share),
            part(cpu.tcp_fallback.mean_share),
            part(cpu.ordinary.mean_share),
            total(cpu, cpu.judged_share()),
            Cell::maybe(cpu.cores_needed, |cores| format!("{cores:.2}")),
            headroom,
        ];
        labelled(label, cells)
    });
    Table::new("Share of CPU", header, rows)
}

fn verifications(plans: &[(&str, &Forecast)]) -> Table {
    let header = [
        "Plan",
        "Verifications",
        "Cost, times today's",
        "Of KSKs below the TLDs",
        "Their share of the cost",
    ];
    let rows = plans.iter().map(|(label, plan)| {
        let saving = plan.cpu.combined_key_saving;
        let cells = [
            Cell::maybe(plan.verifications, count),
            Cell::maybe(plan.cpu.verification_factor, factor),
            Cell::maybe(saving, |saving| format!("≤{}", count(saving.verifications))),
            Cell::maybe(saving.and_then(|saving| saving.share_of_verification_cost), |share| {
                format!("≤{}", percent(share))
            }),
        ];
        labelled(label, cells)
    });
    Table::new("Cost of verifications", header, rows)
}

pub(super) fn today(analysis: &Analysis, today: &Verifications) -> Section {
    let parts = |title: &str, what: &str, parts: &[Part]| {
        let rows = parts.iter().map(|part| {
            let cells = [
                Cell::number(count(part.estimate.round() as u64)),
                Cell::maybe(part.share, percent),
                Cell::number(count(part.all_signatures)),
            ];
            labelled(&part.name, cells)
        });
        Table::new(title, [what, "Verified", "Share", "RRSIGs received"], rows)
    };
    let resolvers = today.by_resolver.iter().map(|(resolver, range)| {
        labelled(
            resolver.title(),
            [range.estimate, range.low, range.high].map(count).map(Cell::number),
        )
    });
    let windows = &analysis.traffic.over_time;
    let received = windows.iter().map(|window| {
        let rates = &window.legs.upstream;
        Some(
            rates.signed_responses_per_second * rates.signatures_per_signed_response.unwrap_or(0.0),
        )
    });
    let lines = [
        ("verified (inferred)", 0, today.per_second.iter().copied().map(Some).collect()),
        ("RRSIGs received (measured)", 1, received.collect()),
    ];
    Section {
        text: vec![format!(
            "Of the {} RRSIGs that were received, {} verified about {} (inferred). That is {} a \
             second on average, and {} in the busiest second.",
            count(today.all_signatures),
            verifier(analysis, today),
            count(today.range.estimate),
            decimal(today.mean_per_second),
            decimal(today.peak_per_second),
        )],
        charts: vec![time_chart(
            analysis,
            "Verifications over time",
            ("per second", Unit::Plain),
            lines.into_iter(),
        )],
        tables: vec![
            Table::new(
                "If each software had been the resolver",
                ["Software", "Estimate", "Low", "High"],
                resolvers,
            ),
            parts("By zone", "Zone", &today.by_level),
            parts("By key", "Key", &today.by_role),
            parts("By zone and key", "Signer", &today.by_level_and_role),
            parts("By algorithm", "Algorithm", &today.by_algorithm),
        ],
        ..Section::new("Verifications today")
    }
}
