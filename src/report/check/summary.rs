//! The first screen of a check: what each zone is, what the plan that matters does, and what to do.

use std::cmp::Reverse;

use dnsgauge_algorithms::Safety;
use dnsgauge_forecast::Verdict;
use dnsgauge_render::number::count;
use dnsgauge_render::{Cell, Section, Table, labelled};
use dnsgauge_software::SERVERS;

use crate::check::{CheckedServer, CheckedZone, CheckedZoneForecast, NameCheck};
use crate::report::{labels, safety};

/// Today and each plan, with their labels. `current` would repeat today.
pub(super) fn shown(zone: &CheckedZone) -> Vec<(&str, &CheckedZoneForecast)> {
    let plans = zone.forecasts.iter().filter(|it| it.plan != "current");
    [("today", &zone.today)].into_iter().chain(plans.map(|it| (&it.plan[..], it))).collect()
}

pub(super) fn safeties(zone: &CheckedZone) -> Vec<(&str, &Safety)> {
    shown(zone).into_iter().map(|(label, plan)| (label, &plan.safety)).collect()
}

pub(super) fn of_zone(check: &NameCheck, zone: &CheckedZone, title: &str) -> Section {
    let focus = zone.forecasts.get(check.focus).unwrap_or(&zone.today);
    let decision = |plan: &CheckedZoneForecast| {
        format!("{} the verdict is {}. {}", when(plan), plan.finding.verdict().name(), plan.reason)
    };
    let mut text = vec![format!("{} {}", about_signing(zone), about_servers(zone))];
    if focus.plan != "current" && zone.today.finding.verdict() == Verdict::Critical {
        text.push(decision(&zone.today));
    }
    text.extend([decision(focus), focus.next_step.clone()]);
    text.push(focus.safety.sentence(if focus.plan == "current" {
        "The zone"
    } else {
        &focus.plan
    }));

    let rows = shown(zone).into_iter().map(|(label, plan)| {
        let [all, surely, possibly] = plan.truncated_questions();
        let range = if surely == possibly { String::new() } else { format!("-{possibly}") };
        let cells = [
            labels::verdict(plan.finding.verdict()),
            safety::cell(&plan.safety),
            largest(plan, true),
            largest(plan, false),
            Cell::number(format!("{surely}{range} of {all}")),
            limit(plan),
        ];
        labelled(label, cells)
    });
    let header = [
        "Plan",
        "Verdict",
        safety::HEADING,
        "DNSKEY answer",
        "Largest other",
        "Truncated",
        "Limited by",
    ];
    let basis = match zone.is_signed {
        true => "Today's are measured, and those of the plans are inferred from them.",
        false => "Today's are measured. The plans' are assumed, for a KSK, a ZSK and NSEC.",
    };
    let mut section = Section {
        text,
        tables: vec![Table::new("", header, rows)],
        notes: vec![format!(
            "Sizes are the bytes of whole answers. {basis} Over UDP a resolver takes {}, and a server \
             may leave out optional records to fit that.",
            count(check.udp_limit)
        )],
        ..Section::new(title)
    };
    safety::add_legend(&mut section, &safeties(zone));
    section
}

/// Several zones under the plan that matters, the worst first, and then each plan over all zones.
pub(super) fn of_zones(check: &NameCheck) -> Section {
    let zones =
        check.zones.iter().filter_map(|zone| Some((zone, zone.forecasts.get(check.focus)?)));
    let mut zones = Vec::from_iter(zones);
    zones.sort_by_key(|it| Reverse(it.1.finding.verdict()));
    let Some(&(worst, focus)) = zones.first() else { return Section::new("Summary") };
    let verdicts = tally(zones.iter().map(|it| it.1));
    let mut text = vec![
        format!(
            "{} zones were checked. {}, the verdicts are: {verdicts}.",
            zones.len(),
            when(focus)
        ),
        format!("The zone {} is among those that fare worst. {}", worst.origin, focus.reason),
        focus.next_step.clone(),
    ];
    text.extend((focus.plan != "current").then(|| focus.safety.sentence(&focus.plan)));

    let by_zone = zones.iter().map(|(zone, plan)| {
        let with_tcp = zone.servers.iter().filter(|it| it.tcp_works == Some(true)).count();
        let cells = [
            Cell::text(zone.current_plan.as_deref().unwrap_or("unknown")),
            Cell::number(format!("{with_tcp} of {}", zone.servers.len())),
            labels::verdict(plan.finding.verdict()),
            limit(plan),
        ];
        labelled(&zone.origin, cells)
    });
    let plans = worst.forecasts.iter().enumerate().filter(|it| it.1.plan != "current");
    let by_plan = plans.map(|(index, plan)| {
        let all = check.zones.iter().filter_map(|zone| zone.forecasts.get(index));
        let worst = all.clone().map(|it| it.finding.verdict()).max().unwrap_or(Verdict::Unknown);
        let cells = [labels::verdict(worst), safety::cell(&plan.safety), Cell::text(tally(all))];
        labelled(&plan.plan, cells)
    });
    let tables = vec![
        Table::new(when(focus), ["Zone", "Today", "TCP works", "Verdict", "Limited by"], by_zone),
        Table::new("", ["Plan", "Worst verdict", safety::HEADING, "Zones"], by_plan),
    ];
    let mut section = Section { text, tables, ..Section::new("Summary") };
    if check.zones.iter().any(|zone| !zone.is_signed) {
        section.notes.push("Unsigned zones are assumed to get a KSK, a ZSK and NSEC.".into());
    }
    safety::add_legend(&mut section, &safeties(worst)[1..]);
    section
}

pub(super) fn about_failures(check: &NameCheck) -> Option<String> {
    let names = Vec::from_iter(check.failures.iter().map(|it| format!("{:?}", it.name)));
    (!names.is_empty()).then(|| format!("{} could not be checked.", names.join(", ")))
}

/// The software that a server may be, in words.
pub(super) fn software(server: &CheckedServer) -> Option<String> {
    let title = |name: &&str| Some(SERVERS.iter().find(|row| row.name == *name)?.title);
    match &Vec::from_iter(server.candidates.iter().filter_map(title))[..] {
        [] => None,
        titles @ ([_] | [_, _]) => Some(titles.join(" or ")),
        _ => Some("several programs".into()),
    }
}

fn largest(plan: &CheckedZoneForecast, of_keys: bool) -> Cell {
    let mark = if plan.is_largest_a_lower_bound(of_keys) { "≥" } else { "" };
    Cell::maybe(plan.largest(of_keys), |bytes| format!("{mark}{}", count(bytes)))
}

fn when(plan: &CheckedZoneForecast) -> String {
    if plan.plan == "current" { "Today".into() } else { format!("Under {}", plan.plan) }
}

fn limit(plan: &CheckedZoneForecast) -> Cell {
    Cell::text(plan.finding.limit().map_or("", |it| it.1))
}

/// As in "1 critical, 2 ok".
fn tally<'a>(forecasts: impl Iterator<Item = &'a CheckedZoneForecast>) -> String {
    let mut verdicts = Vec::from_iter(forecasts.map(|it| Reverse(it.finding.verdict())));
    verdicts.sort();
    let alike = verdicts.chunk_by(PartialEq::eq);
    Vec::from_iter(alike.map(|same| format!("{} {}", same.len(), same[0].0.name()))).join(", ")
}

fn about_signing(zone: &CheckedZone) -> String {
    let subject = match zone.names.iter().find(|name| **name != zone.origin) {
        Some(name) => format!("{name} is in the zone {}, which", zone.origin),
        None => format!("The zone {}", zone.origin),
    };
    if !zone.is_signed {
        return format!("{subject} is not signed, so it is forecast as if it were.");
    }
    let keys = match (&zone.current_plan, &zone.keys) {
        (Some(plan), _) => plan,
        (None, Some(_)) => "an unknown algorithm",
        (None, None) => "keys that could not be fetched",
    };
    let denial = match zone.denial {
        Some("compact") => " and compact denial".into(),
        Some(denial) => format!(" and {}", denial.to_uppercase()),
        None => String::new(),
    };
    let validation = match zone.is_validated {
        Some(true) => ", and the resolver validates it",
        Some(false) => ", but the resolver does not validate it",
        None => "",
    };
    format!("{subject} is signed with {keys}{denial}{validation}.")
}

fn about_servers(zone: &CheckedZone) -> String {
    let with_tcp = |works| zone.servers.iter().filter(|it| it.tcp_works == Some(works)).count();
    let tcp = match (with_tcp(true), with_tcp(false), zone.servers.len()) {
        (1, _, 1) => "TCP works on its one address".into(),
        (_, 1, 1) => "TCP fails on its one address".into(),
        (2, _, 2) => "TCP works on both of its addresses".into(),
        (works, _, all) if works == all => format!("TCP works on all {all} of its addresses"),
        (works, 0, all) => format!("TCP works on {works} of its {all} addresses"),
        (works, fails, all) => {
            format!("TCP works on {works} of its {all} addresses and fails on {fails}")
        }
    };
    let known = zone
        .servers
        .iter()
        .filter(|it| !it.candidates.contains(&"other") && it.candidates.len() < 3);
    let mut programs = Vec::from_iter(known.filter_map(software));
    programs.sort();
    programs.dedup();
    match programs.is_empty() {
        true => format!("{tcp}."),
        false => format!("{tcp}. Its responses look like those of {}.", programs.join(", and of ")),
    }
}
