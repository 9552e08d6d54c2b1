//! The part of an analysis that says which software the servers run, and gives ranges where that
//! is not certain.

use dnsgauge_forecast::{Analysis, LegForecast, ServerGroup};
use dnsgauge_profile::Leg;
use dnsgauge_render::number::{count, factor, percent};
use dnsgauge_render::{Cell, Section, Table};

use super::labels::shown;

/// A range whose ends are closer than this share of its upper end is shown as one figure.
const NARROW: f64 = 0.05;

/// So is a range of fallbacks that spans less than this share of all exchanges.
const FEW: f64 = 0.001;

/// The share of fallbacks and the multiple of bytes, as ranges where the capture cannot tell.
pub(super) fn headline(leg: &LegForecast, is_lower_bound: bool) -> [Cell; 2] {
    let cell = |figure: Option<f64>, range: Option<[f64; 2]>, format: fn(f64) -> String| {
        Cell::maybe(figure, |figure| match range {
            _ if is_lower_bound => format!("≥{}", format(figure)),
            Some([low, high]) => format!("{}–{}", format(low), format(high)),
            None => format(figure),
        })
    };
    [
        cell(leg.tcp_fallback_share, share_range(leg), percent),
        cell(leg.bytes_factor, factor_range(leg), factor),
    ]
}

fn share_range(leg: &LegForecast) -> Option<[f64; 2]> {
    let [low, high] =
        leg.tcp_fallbacks_range.map(|end| (end as f64 / leg.exchanges as f64).min(1.0));
    (high - low > FEW.max(NARROW * high)).then_some([low, high])
}

fn factor_range(leg: &LegForecast) -> Option<[f64; 2]> {
    let [low, high] = leg.bytes_factor_range()?;
    (high - low > NARROW * high).then_some([low, high])
}

/// Says on the first screen what an authoritative server was taken for, and what ranges mean.
pub(super) fn add_summary(analysis: &Analysis, section: &mut Section) {
    let own = own_servers(analysis);
    if let Some(busiest) = own.first() {
        let subject = if own.len() > 1 { "Most answers are" } else { "Answers are" };
        section.text.push(format!("{subject} forecast by the rules of {}.", explained(busiest)));
    }
    let mut legs = shown(analysis).into_iter().flat_map(|it| Leg::ALL.map(|leg| &it.1.legs[leg]));
    if legs.any(|leg| share_range(leg).or(factor_range(leg)).is_some()) {
        let note = match analysis.traffic.statistics {
            None => {
                "A range covers cases that the capture cannot tell apart, such as the rules of \
                     several servers. The verdict is for the worst of those rules."
            }
            Some(_) => {
                "A range covers cases that the statistics cannot tell apart: other mixes of \
                        answers, other EDNS buffer sizes, and the rules of several servers. The \
                        verdict is for the worst of them."
            }
        };
        section.notes.push(note.into());
    }
}

/// Whether the capture is of an authoritative server whose software could not be recognised.
pub(super) fn is_software_unknown(analysis: &Analysis) -> bool {
    own_servers(analysis).first().is_some_and(|it| !it.is_stated && it.evidence.is_empty())
}

/// The authoritative servers whose traffic this is, the busiest first.
fn own_servers(analysis: &Analysis) -> Vec<&ServerGroup> {
    let upstream = analysis.servers.iter().filter(|group| group.leg == Leg::Upstream);
    upstream.filter(|_| !analysis.traffic.resolver_in_view).collect()
}

fn explained(group: &ServerGroup) -> String {
    let title = group.title();
    match (group.is_stated, group.evidence.is_empty()) {
        (true, _) => format!("{title}, as stated"),
        (false, true) => {
            format!("{title}, because the responses do not tell them apart")
        }
        (false, false) => {
            format!("{title}, because the responses show {}", group.evidence.join(", "))
        }
    }
}

/// Every group of servers. Statistics show none.
pub(super) fn section(analysis: &Analysis) -> Option<Section> {
    let header = ["Traffic", "Software", "Exchanges", "Rate-limited", "What the responses show"];
    let rows = analysis.servers.iter().map(|group| {
        vec![
            Cell::text(super::labels::leg_title(analysis, group.leg)),
            Cell::text(group.title() + if group.is_stated { " (stated)" } else { "" }),
            Cell::number(count(group.exchanges)),
            Cell::number(count(group.rate_limited)),
            Cell::text(group.evidence.join(", ")),
        ]
    });
    (!analysis.servers.is_empty() && analysis.traffic.statistics.is_none()).then(|| Section {
        tables: vec![Table::new("", header, rows)],
        notes: vec![
            "The software is inferred. Only the exchanges that are truncated today, or that a \
             plan would change, are counted."
                .into(),
        ],
        ..Section::new("Servers")
    })
}
