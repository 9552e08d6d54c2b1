//! The parts of an analysis that say whose traffic it is.

use dnsgauge_forecast::{Analysis, ResolverSummary, SoftwareBasis, Vantage};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{count, decimal};
use dnsgauge_render::{Cell, Section, Table};

/// Rows beyond these are only in the JSON.
const MOST_ROWS: usize = 12;

/// Whose traffic this is, as in "the traffic of a resolver".
pub(super) fn vantage(analysis: &Analysis) -> String {
    let (resolvers, servers) = (analysis.resolvers.len(), analysis.traffic.servers.unwrap_or(1));
    let (number, one, many) = match analysis.traffic.vantage {
        Vantage::Resolver => (resolvers, "a resolver", "resolvers"),
        Vantage::Forwarder => (resolvers, "a forwarder", "forwarders"),
        Vantage::Authoritative => (servers, "an authoritative server", "authoritative servers"),
        Vantage::Clients => return "clients and their resolver".into(),
        Vantage::Mixed => return "mixed servers".into(),
    };
    if number > 1 { format!("{} {many}", count(number as u64)) } else { one.into() }
}

/// Adds what was recognised and why, and a row for each resolver if there are several.
pub(super) fn add(analysis: &Analysis, section: &mut Section) {
    if let Some(servers @ 2..) = analysis.traffic.servers {
        section.text.push(format!(
            "The captures are of {} servers. Their rates are added up, as if all had been captured at once.",
            count(servers as u64)
        ));
    }
    match &analysis.resolvers[..] {
        [] => {}
        [only] => section.text.extend(sentence(only)),
        all => {
            section.tables.push(table(all));
            let mut reasons = Vec::from_iter(all.iter().take(MOST_ROWS).filter_map(reason));
            reasons.sort();
            reasons.dedup();
            section.notes.extend(reasons);
        }
    }
}

fn sentence(resolver: &ResolverSummary) -> Option<String> {
    let evidence = resolver.evidence.join(", ");
    match resolver.software_basis {
        _ if resolver.is_proxy => {
            Some("It does not validate: many of its queries lack the DO bit.".into())
        }
        SoftwareBasis::Recognised => {
            Some(format!("It is recognised as {}: it {evidence}.", resolver.candidate_titles()))
        }
        SoftwareBasis::Unknown if !evidence.is_empty() => {
            Some(format!("It may be {}: it {evidence}.", resolver.candidate_titles()))
        }
        SoftwareBasis::Unknown | SoftwareBasis::Stated => None,
    }
}

fn reason(resolver: &ResolverSummary) -> Option<String> {
    (resolver.software_basis == SoftwareBasis::Recognised).then(|| {
        let (title, evidence) = (resolver.candidate_titles(), resolver.evidence.join(", "));
        format!("A resolver is recognised as {title} because it {evidence}.")
    })
}

fn table(resolvers: &[ResolverSummary]) -> Table {
    let rows = (1..).zip(resolvers).take(MOST_ROWS).map(|(number, resolver): (u32, _)| {
        let software = match resolver.software {
            _ if resolver.is_proxy => "does not validate",
            Some(software) => software.title(),
            None => "unknown",
        };
        let role = if resolver.is_forwarder == Some(true) { ", forwarding" } else { "" };
        let cells = [
            Cell::text(format!("{software}{role}")),
            Cell::number(count(resolver.exchanges)),
            Cell::maybe(resolver.verifications, count),
            Cell::maybe(resolver.peak_verifications_per_second, decimal),
        ];
        labelled(&number.to_string(), cells)
    });
    let title = match resolvers.len() {
        ..=MOST_ROWS => "Resolvers in the capture".to_owned(),
        all => format!("The busiest {MOST_ROWS} of {} resolvers in the capture", count(all as u64)),
    };
    Table::new(title, ["Resolver", "Software", "Exchanges", "Verifications", "Peak a second"], rows)
}
