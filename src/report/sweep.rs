//! A sweep as a sentence, a table, charts and rows of CSV.

use dnsgauge_forecast::{AdoptionStage, Analysis, Forecast, Sweep, SweepAxis, SweepPoint, Turn};
use dnsgauge_profile::Leg;
use dnsgauge_render::number::{count, factor, fine_percent, percent};
use dnsgauge_render::{Cell, Chart, Mark, Row, Scale, Section, Series, Table, Unit, labelled};
use serde_json::json;

use super::consequences::{breaks_at, failed, latency, open, tcp_and_bytes, verdict_beside_safety};
use super::labels::{is_server, leg_title, limit};
use super::{adoption, cpu};

/// Whether a column is shown, its heading, and its cell for each point.
type Column<'a> = (bool, &'a str, &'a dyn Fn(&Forecast) -> Cell);

/// Adds the sentence and the table to the first screen.
pub(super) fn add(analysis: &Analysis, first: &mut Section) {
    let Some(sweep) = &analysis.sweep else { return };
    first.text.push(sentence(analysis, sweep));
    first.tables.push(table(analysis, sweep));
    let zones = sweep.points.last().and_then(|point| point.adoption.as_ref());
    let caveat = zones.and_then(|it| adoption::caveat(analysis, it));
    first.notes.extend(caveat.filter(|it| !first.notes.contains(it)));
    first.notes.extend(
        match sweep.axis {
            SweepAxis::Adoption if analysis.settings.only.is_empty() => Some(
                "The root changes first, then every TLD, and then a growing share of the rest.",
            ),
            SweepAxis::Signature => Some(
                "Only the signature's size is varied. Keys and CPU costs stay those of the plan.",
            ),
            _ => None,
        }
        .map(String::from),
    );
}

fn sentence(analysis: &Analysis, sweep: &Sweep) -> String {
    let (Some(first), Some(last)) = (sweep.points.first(), sweep.points.last()) else {
        return String::new();
    };
    let [start, end] = [first, last].map(|it| place(sweep.axis, it.value, it.stage));
    let cause = |judgement: &_| match limit(analysis, judgement) {
        cause if cause.is_empty() => cause,
        cause => format!(" ({cause})"),
    };
    let judgement = &first.forecast.judgement;
    let opening = format!(
        "As {}, the verdict on {} is {}{}",
        match sweep.axis {
            SweepAxis::Adoption => "zones change",
            SweepAxis::Growth => "traffic grows",
            _ => "signatures grow",
        },
        sweep.plan,
        judgement.verdict.name(),
        cause(judgement),
    );
    if sweep.turns.is_empty() {
        return format!("{opening} {start}, and does not turn: it is the same {end}.");
    }
    let turn = |it: &Turn| {
        let at = place(sweep.axis, it.value, it.stage);
        format!("{} {at}{}", it.judgement.verdict.name(), cause(&it.judgement))
    };
    let turns = Vec::from_iter(sweep.turns.iter().map(turn));
    format!("{opening} {start}. It turns to {}.", turns.join(", and to "))
}

/// A point within a sentence.
fn place(axis: SweepAxis, value: f64, stage: Option<AdoptionStage>) -> String {
    let label = label(axis, value, stage);
    match (axis, stage) {
        (_, Some(AdoptionStage::Today)) => "before any does".into(),
        (_, Some(AdoptionStage::Root)) => "with the root".into(),
        (_, Some(AdoptionStage::Tlds)) => "with the TLDs".into(),
        (SweepAxis::Adoption, _) => format!("at {label} of the zones"),
        (SweepAxis::Growth, _) => format!("at {label} today's traffic"),
        _ => format!("at {label} bytes"),
    }
}

/// A point at the start of a row.
fn label(axis: SweepAxis, value: f64, stage: Option<AdoptionStage>) -> String {
    match (axis, stage) {
        (_, Some(AdoptionStage::Today)) => "none".into(),
        (_, Some(AdoptionStage::Root)) => "root".into(),
        (_, Some(AdoptionStage::Tlds)) => "TLDs".into(),
        (SweepAxis::Adoption, _) => fine_percent(value),
        (SweepAxis::Growth, _) => factor(value),
        _ => count(value as i64),
    }
}

fn title(analysis: &Analysis, sweep: &Sweep) -> String {
    let by = match (sweep.axis, sweep.points.last().and_then(|point| point.adoption.as_ref())) {
        (_, Some(zones)) => format!(
            "share of the {}{}{}",
            if zones.zones > 1 { format!("{} ", count(zones.zones)) } else { String::new() },
            adoption::kind_of_zone(analysis, zones),
            adoption::order(zones)
        ),
        (SweepAxis::Growth, _) => "multiple of today's traffic".into(),
        _ => "bytes of a signature".into(),
    };
    format!("{} by {by}", sweep.plan)
}

/// It has those columns of the table of plans that this capture can fill.
fn table(analysis: &Analysis, sweep: &Sweep) -> Table {
    let any =
        |is_known: fn(&Forecast) -> bool| sweep.points.iter().any(|it| is_known(&it.forecast));
    let leg = analysis.legs().first().copied().unwrap_or_default();
    let (has_legs, has_latency) =
        (!analysis.legs().is_empty(), any(|it| it.latency_ms.mean.is_some()));
    let has_connections = analysis.today.legs[leg].connections.peak_open.is_some();
    let has_limit = sweep.axis != SweepAxis::Growth && any(|it| it.breaks_at_growth.is_some());
    let columns: [Column<'_>; 10] = [
        (any(|it| it.failures.share.is_some()), "Failed", &|it| failed(&it.failures)),
        (has_latency, "Latency", &|it| latency(it, it.latency_ms.mean)),
        (has_legs, "TCP", &|it| tcp_and_bytes(it, leg).0),
        (has_legs && !has_latency, "Bytes", &|it| tcp_and_bytes(it, leg).1),
        (has_connections && !has_latency, "TCP open", &|it| open(it, leg)),
        (analysis.host.software.is_some(), "CPU", &|it| cpu::total(&it.cpu, it.cpu.judged_share())),
        (any(|it| it.link_share.is_some()), "Link", &|it| Cell::maybe(it.link_share, percent)),
        (has_limit, "Breaks at", &breaks_at),
        (true, "Verdict", &verdict_beside_safety),
        (true, "Limited by", &|it| Cell::text(limit(analysis, &it.judgement))),
    ];
    let columns = Vec::from_iter(columns.into_iter().filter(|it| it.0));
    let first = match sweep.axis {
        SweepAxis::Adoption => "Changed",
        SweepAxis::Growth => "Traffic",
        _ => "Signature",
    };
    let row = |point: &SweepPoint| {
        let cells = columns.iter().map(|column| column.2(&point.forecast));
        labelled(&label(sweep.axis, point.value, point.stage), cells)
    };
    let header = [first].into_iter().chain(columns.iter().map(|it| it.1));
    Table::new(title(analysis, sweep), header, sweep.points.iter().map(row))
}

/// The curves, each with a line where the verdict turns. A terminal leaves charts out.
pub(super) fn charts(analysis: &Analysis) -> Option<Section> {
    let sweep = analysis.sweep.as_ref()?;
    let series = |name: &str, colour, figure: &dyn Fn(&Forecast) -> Option<f64>| {
        let points = sweep.points.iter().filter_map(|it| Some((it.value, figure(&it.forecast)?)));
        Series { name: name.into(), colour, mark: Mark::Line, points: points.collect() }
    };
    let of_legs = |figure: fn(&Forecast, Leg) -> Option<f64>| {
        let of_leg =
            |leg| series(leg_title(analysis, leg), 1 + leg as usize, &|it| figure(it, leg));
        Vec::from_iter(analysis.legs().into_iter().map(of_leg))
    };
    let alone = |figure: fn(&Forecast) -> Option<f64>| vec![series("", 1, &figure)];
    let failing = if is_server(analysis) { "Queries that fail" } else { "Lookups that fail" };
    let mut charts = vec![
        (
            "Exchanges that fall back to TCP",
            Unit::Share,
            of_legs(|it, leg| it.legs[leg].tcp_fallback_share),
        ),
        (failing, Unit::Share, alone(|it| it.failures.share)),
        (
            "Mean latency in ms, with room for all connections",
            Unit::Plain,
            alone(|it| it.latency_ms.mean),
        ),
        ("CPU in the busiest second", Unit::Share, alone(|it| it.cpu.judged_share())),
        (
            "TCP connections open at once",
            Unit::Plain,
            of_legs(|it, leg| Some(it.legs[leg].connections.peak_open? as f64)),
        ),
    ];
    // Growth leaves the share of fallbacks as it is.
    charts.drain(..usize::from(sweep.axis == SweepAxis::Growth));
    charts.retain(|it| it.2.iter().flat_map(|series| &series.points).any(|point| point.1 > 0.0));

    let x = match sweep.axis {
        SweepAxis::Adoption => ("Share of the zones".to_owned(), Scale::Linear, Unit::Share),
        SweepAxis::Growth => ("Multiple of today's traffic".into(), Scale::Log, Unit::Plain),
        _ => ("Bytes of a signature".into(), Scale::Log, Unit::Plain),
    };
    let mut turns = Vec::from_iter(
        sweep.turns.iter().rev().map(|it| (it.value, it.judgement.verdict.name().into())),
    );
    // The root and the TLDs both lie at 0, where the later verdict holds.
    turns.dedup_by_key(|it| it.0);
    let chart = |(title, unit, series): (&str, Unit, Vec<Series>)| Chart {
        title: title.into(),
        x: x.clone(),
        y: (String::new(), Scale::Linear, unit),
        series,
        limits: turns.clone(),
    };
    let charts = Vec::from_iter(charts.into_iter().map(chart));
    (!charts.is_empty()).then(|| Section { charts, ..Section::new(title(analysis, sweep)) })
}

/// One row for each point and leg: the sweep's own columns, and then those that `of_forecast` gives.
pub(super) fn rows(
    sweep: &Sweep,
    legs: &[Leg],
    of_forecast: impl Fn(&Forecast, Leg) -> Row,
) -> Vec<Row> {
    let row = |point: &SweepPoint, leg| {
        let own = vec![
            ("axis", json!(sweep.axis)),
            ("value", json!(point.value)),
            ("stage", json!(point.stage)),
            ("turns_at", json!(sweep.turns_at)),
        ];
        [own, of_forecast(&point.forecast, leg)].concat()
    };
    sweep.points.iter().flat_map(|point| legs.iter().map(move |&leg| row(point, leg))).collect()
}
