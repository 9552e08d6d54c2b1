//! The parts of the reports about Merkle tree ladders.

use dnsgauge_forecast::{ASSUMED_ZONE_SIZES, Analysis, LadderSide, LadderUse};
use dnsgauge_render::number::{count, duration, factor, percent};
use dnsgauge_render::{Cell, Row, Section, Table, labelled};
use dnsgauge_zone::sizes::{AnswerSizes, LadderSizes};
use serde_json::json;

use crate::setting::Setting;
use crate::zone::ZoneForecast;

const TITLE: &str = "Merkle tree ladders (a forecast of drafts)";

fn uses(analysis: &Analysis) -> impl Iterator<Item = &LadderUse> {
    analysis.forecasts.iter().filter_map(|forecast| forecast.ladders.as_ref())
}

/// Shows each plan that has ladders with and without SigTag.
pub(super) fn add(analysis: &Analysis, section: &mut Section) {
    let Some(first) = uses(analysis).next() else { return };
    let mut sides: Vec<(&str, &LadderSide)> = Vec::new();
    for it in uses(analysis) {
        if sides.iter().all(|known| known.1.plan != it.with_sigtag.plan) {
            sides.extend([("yes", &it.with_sigtag), ("no", &it.without_sigtag)]);
        }
    }
    let rows = sides.into_iter().map(|(has_sigtag, side)| {
        let cells = [
            Cell::text(has_sigtag),
            super::labels::verdict(side.verdict),
            Cell::maybe(side.tcp_fallback_share, percent),
            Cell::maybe(side.tcp_fallback_share_range, range),
            Cell::maybe(side.bytes_factor, factor),
        ];
        labelled(&side.plan, cells)
    });
    let header = ["Plan", "SigTag", "Verdict", "Retried over TCP", "Range", "Response bytes"];
    section.tables.push(Table::new(TITLE, header, rows));

    let lacking = first.share_without_ladder.map(|share| {
        format!(
            " If each zone is re-signed every {}, {} of signed answers go to a resolver that lacks \
             the ladder.",
            duration(first.resign_interval_seconds as f64),
            percent(share)
        )
    });
    section.notes.push(format!(
        "A resolver names the ladders that it holds in the SigTag option, and gets short signatures \
         for them. Without the option, as from a stub, every signature carries the ladder.{} {}",
        lacking.unwrap_or_default(),
        about_zone_size(first.zone_size)
    ));
}

fn about_zone_size(stated: Option<u64>) -> String {
    if let Some(size) = stated {
        return format!("Each zone is taken to have {} signed RRsets.", count(size));
    }
    let [root, tld, lower] = ASSUMED_ZONE_SIZES.map(|(_, sizes)| count(sizes[2]));
    format!(
        "The capture does not show the sizes of zones, so the verdict allows for {root} signed \
         RRsets in the root, {tld} in a TLD and {lower} in a zone below it."
    )
}

fn range([low, high]: [f64; 2]) -> String {
    if low == high { percent(low) } else { format!("{} to {}", percent(low), percent(high)) }
}

/// The settings that the forecasts of ladders rest on.
pub(super) fn assumed_settings(analysis: &Analysis) -> Vec<Setting> {
    let Some(first) = uses(analysis).next() else { return Vec::new() };
    let size = first.zone_size.is_none().then_some(Setting::ZoneSize);
    size.into_iter().chain([Setting::ResignInterval]).collect()
}

/// The columns of an analysis as CSV.
pub(super) fn columns(ladders: Option<&LadderUse>) -> Row {
    let without = ladders.map(|it| &it.without_sigtag);
    vec![
        ("share_without_ladder", json!(ladders.map(|it| it.share_without_ladder))),
        ("verdict_without_sigtag", json!(without.map(|it| it.verdict))),
        ("tcp_fallback_share_without_sigtag", json!(without.map(|it| it.tcp_fallback_share))),
    ]
}

/// The columns of a zone forecast as CSV.
pub(super) fn zone_columns(ladder: Option<&LadderSizes>) -> Row {
    vec![
        ("condensed_signature_bytes", json!(ladder.map(|it| it.condensed_bytes))),
        ("full_signature_bytes", json!(ladder.map(|it| it.full_bytes))),
    ]
}

/// Shows the largest answers to each kind of asker. `cell` marks those that are truncated.
pub(super) fn add_to_zone(
    forecast: &ZoneForecast,
    cell: impl Fn(&AnswerSizes) -> Cell,
    section: &mut Section,
) {
    let plans = forecast.forecasts.iter();
    let plans = Vec::from_iter(plans.filter_map(|it| Some((&it.plan, it.sizes.ladder.as_ref()?))));
    let Some((_, first)) = plans.first() else { return };
    let mut rows = Vec::new();
    for (plan, it) in &plans {
        let kinds = it.held.iter().zip(&it.not_held).zip(&it.without_sigtag);
        rows.extend(kinds.enumerate().map(|(at, ((held, not_held), without))| {
            let cells = [Cell::text(held.kind), cell(held), cell(not_held), cell(without)];
            labelled(if at == 0 { plan } else { "" }, cells)
        }));
    }
    let header = ["Plan", "Kind", "Ladder held", "Not held", "No SigTag"];
    section.tables.push(Table::new(TITLE, header, rows));
    section.notes.push(format!(
        "The ladder covers {} RRsets, and a condensed signature takes up to {} bytes. A resolver gets \
         those if it names the ladder in the SigTag option, which the first table assumes for mtl: \
         plans. Its first answer after each re-signing brings the ladder.",
        count(first.leaves),
        count(first.condensed_bytes)
    ));
}
