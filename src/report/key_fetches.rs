//! The part of an analysis about keys out of band.

use dnsgauge_forecast::{Analysis, Better, Fetches, Forecast, KeyFetches, Side};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{bandwidth, bytes, count, decimal, percent};
use dnsgauge_render::{Cell, Section, Table};

/// Adds the key fetches to the summary, and compares each such plan with Falcon in band.
pub(super) fn add(analysis: &Analysis, section: &mut Section) {
    fn with_keys(it: &Forecast) -> Option<(&str, &KeyFetches)> {
        Some((&it.plan, it.key_fetches.as_ref()?))
    }
    let plans = Vec::from_iter(analysis.forecasts.iter().filter_map(with_keys));
    let Some(&(_, first)) = plans.first() else { return };
    let rows = plans.iter().map(|(plan, keys)| {
        let rates = |it: Fetches| [decimal(it.per_second), bandwidth(it.bytes_per_second)];
        let cells = [count(keys.estimate.fetches)]
            .into_iter()
            .chain(rates(keys.estimate))
            .chain(rates(keys.high));
        labelled(
            plan,
            cells.map(Cell::number).chain([Cell::maybe(keys.cache_bytes, |it| bytes(it as f64))]),
        )
    });
    let header = [
        "Plan",
        "Fetches",
        "Fetches a second",
        "Bandwidth",
        "Most fetches a second",
        "Most bandwidth",
        "Key cache",
    ];
    section.tables.push(Table::new("Keys out of band", header, rows));
    let how = match first.is_upper_bound {
        true => {
            "Key fetches are an upper bound. The capture cannot show which resolvers would already \
             hold a key, so each DNSKEY answer counts as one fetch."
        }
        false => {
            "Keys are fetched once for each zone whose DNSKEY RRset was asked for. They are most \
             if there is a new fetch for each DNSKEY answer."
        }
    };
    section.notes.push(format!(
        "{how} Fetches count in the upstream bytes and the CPU, at an assumed cost for HTTPS."
    ));

    let compared =
        Vec::from_iter(plans.iter().filter_map(|it| Some((it.0, it.1.against_falcon.as_ref()?))));
    let row = |plan: &str, side: Side| {
        let numbers = [bytes(side.bytes as f64), count(side.detours)].map(Cell::number);
        let rest =
            [Cell::maybe(side.cpu_peak_share, percent), super::labels::verdict(side.verdict)];
        labelled(plan, numbers.into_iter().chain(rest))
    };
    let Some((_, first)) = compared.first() else { return };
    let rows = compared
        .iter()
        .map(|it| row(it.0, it.1.out_of_band))
        .chain([row("falcon512", first.in_band)]);
    let header =
        ["Plan", "Bytes, with key fetches", "TCP fallbacks and fetches", "Peak CPU", "Verdict"];
    section.tables.push(Table::new("Out of band, or Falcon?", header, rows));
    section.notes.extend(compared.iter().map(|(plan, it)| {
        let answer = match it.better {
            Better::OutOfBand => format!("{plan} is better than Falcon in band"),
            Better::InBand => format!("Falcon in band is better than {plan}"),
            Better::Unknown => format!("whether {plan} beats Falcon in band depends on a CPU cost or a number of fetches \
                 that is not known"),
            Better::Depends => format!("neither Falcon in band nor {plan} is better in every way"),
        };
        format!(
            "For this capture, {answer}. Keys out of band take fewer bytes as long as there are at most {} fetches.",
            count(it.break_even_fetches)
        )
    }));
}
