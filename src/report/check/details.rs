//! The details of a check: each answer, each server and each query.

use dnsgauge_render::number::count;
use dnsgauge_render::{Cell, Chart, Scale, Section, Series, Table, Tone, Unit, labelled};
use dnsgauge_survey::Topic;

use super::summary::{shown, software};
use crate::check::{CheckedAnswer, CheckedZone, NameCheck};

/// Longer names are made only to provoke truncation, and are shortened in the list of queries.
const MOST_NAME_CHARACTERS: usize = 40;

/// One table for each address that was asked all questions.
pub(super) fn answers(check: &NameCheck, zone: &CheckedZone) -> Section {
    let plans = shown(zone);
    let indexed = Vec::from_iter(zone.today.answers.iter().enumerate());
    let tables = indexed.chunk_by(|a, b| a.1.server == b.1.server).map(|answers| {
        let rows = plans.iter().map(|(label, plan)| {
            labelled(label, answers.iter().filter_map(|it| plan.answers.get(it.0)).map(size))
        });
        let header = ["Plan".into()].into_iter().chain(answers.iter().map(|it| heading(it.1)));
        Table::new(format!("From {}", answers[0].1.server), header, rows)
    });
    let bars = |name, colour, of_keys| {
        Series::bars(name, colour, plans.iter().map(|it| it.1.largest(of_keys).map(f64::from)))
    };
    let mut chart = Chart::bars(
        "The size of answers",
        ("Bytes", Scale::Linear, Unit::Plain),
        plans.iter().map(|it| it.0),
        [bars("DNSKEY", 1, true), bars("The largest other", 2, false)],
    );
    chart.limits.push((check.udp_limit.into(), "UDP limit".into()));
    let host = zone.today.answers.iter().find(|it| it.topic == Topic::Host);
    let host =
        host.map(|it| format!(" \"Host\" is the address of {}", it.name)).unwrap_or_default();
    Section {
        charts: vec![chart],
        tables: tables.collect(),
        notes: vec![
            "These are the bytes of each whole answer. * marks one that is truncated over UDP, ? one \
             that may be, and ! one that fits no message. A server may send a larger answer over UDP \
             without its optional records."
                .into(),
            format!("\"No name\" and \"No type\" ask for what should not exist.{host}"),
        ],
        ..Section::new(format!("Answers of {}", zone.origin))
    }
}

pub(super) fn servers(zone: &CheckedZone) -> Section {
    let text = |text: Option<&str>| Cell::text(text.unwrap_or("unknown"));
    let servers = zone.servers.iter().map(|server| {
        let holds = server.truncation.map(|it| match it {
            "empty" => "nothing",
            "whole_rrsets" => "whole RRsets",
            _ => "what fitted",
        });
        let cells = [
            Cell::text(server.address.map(|it| it.to_string()).unwrap_or_default()),
            Cell::text(server.status.to_string()),
            Cell::yes_or_no(server.tcp_works),
            text(software(server).as_deref()),
            text(server.minimal_responses.map(|it| if it { "yes" } else { "no" })),
            text(holds),
        ];
        labelled(&server.name, cells)
    });
    let header = ["Server", "Address", "UDP", "TCP", "Looks like", "Minimal", "With TC, sends"];
    let keys = zone.keys.iter().flatten().map(|key| {
        let signs = match (key.signs_keys, key.signs_data) {
            (true, true) => "everything",
            (true, false) => "the keys",
            (false, true) => "the data",
            (false, false) => "nothing",
        };
        let algorithm =
            format!("{} ({})", key.algorithm.as_deref().unwrap_or("unknown"), key.number);
        let has_ds = text(key.has_ds.map(|it| if it { "yes" } else { "no" }));
        labelled(&key.tag.to_string(), [Cell::text(algorithm), Cell::text(signs), has_ds])
    });
    let alike = zone.servers.iter().filter_map(|server| {
        let (own, other) = server.address.zip(server.answers_from).filter(|it| it.0 != it.1)?;
        Some(format!("{own} began like {other}, so it is assumed to give the same answers."))
    });
    Section {
        tables: vec![
            Table::new("", header, servers),
            Table::new("", ["Key tag", "Algorithm", "Signs", "Has a DS"], keys),
        ],
        notes: alike.collect(),
        ..Section::new(format!("Servers and keys of {}", zone.origin))
    }
}

pub(super) fn failures(check: &NameCheck) -> Option<Section> {
    let text = Vec::from_iter(check.failures.iter().map(ToString::to_string));
    (!text.is_empty()).then(|| Section { text, ..Section::new("Names that could not be checked") })
}

pub(super) fn queries(check: &NameCheck) -> Section {
    let rows = check.queries.iter().map(|query| {
        let cut = query.name.len().saturating_sub(MOST_NAME_CHARACTERS);
        let name = match query.name.get(cut..) {
            Some(end) if cut > 0 && query.name.starts_with('x') => format!("…{end}"),
            _ => query.name.clone(),
        };
        let mark = if query.truncated == Some(true) { ", TC" } else { "" };
        let cells = [
            Cell::text(format!("{name} {}", query.rtype)),
            Cell::text(if query.over_tcp { "TCP" } else { "UDP" }),
            Cell::text(format!("{}{mark}", query.outcome)),
            Cell::number(query.bytes.map(|it| count(it as u64)).unwrap_or_default()),
        ];
        labelled(&query.server.to_string(), cells)
    });
    Section {
        text: vec![format!("Queries that were sent: {}.", count(check.queries.len() as u64))],
        tables: vec![Table::new("", ["To", "Question", "Over", "Response", "Bytes"], rows)],
        ..Section::new("Queries")
    }
}

fn heading(answer: &CheckedAnswer) -> String {
    match answer.topic {
        Topic::Host => "Host".into(),
        Topic::MissingName => "No name".into(),
        Topic::MissingType => "No type".into(),
        _ => answer.rtype.clone(),
    }
}

/// An unmarked size ends with a space, so that the digits of a column line up.
fn size(answer: &CheckedAnswer) -> Cell {
    let (mark, tone) = match answer.truncated {
        _ if answer.undeliverable => ('!', Tone::Bad),
        Some(true) => ('*', Tone::Doubtful),
        None => ('?', Tone::Doubtful),
        Some(false) => (' ', Tone::Neutral),
    };
    let bytes = answer.bytes.map_or("unknown".into(), count);
    let bound = if answer.is_lower_bound { "≥" } else { "" };
    Cell { tone: Some(tone), ..Cell::number(format!("{bound}{bytes}{mark}")) }
}
