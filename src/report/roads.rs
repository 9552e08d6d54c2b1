//! The part of an analysis that sets other ways of asking servers beside today's.

use dnsgauge_forecast::{Analysis, Asking, Persistence, TcpFirst};
use dnsgauge_render::number::{count, decimal};
use dnsgauge_render::{Cell, Section, Table, labelled};

use super::opening::focus;

pub(super) fn connections(persistence: Persistence) -> &'static str {
    match persistence {
        Persistence::Persistent => "persistent connections",
        Persistence::Encrypted => "TLS for every query",
    }
}

fn title(asking: Asking) -> String {
    let tcp_first = asking.tcp_first.map(|it| match it {
        TcpFirst::Keys => "TCP first for keys",
        TcpFirst::Signed => "TCP first for signed answers",
    });
    let parts = Vec::from_iter(tcp_first.into_iter().chain(asking.connections.map(connections)));
    if parts.is_empty() { "UDP first, as today".into() } else { parts.join(", ") }
}

pub(super) fn section(analysis: &Analysis) -> Option<Section> {
    let plan = focus(analysis).filter(|it| !it.roads.is_empty())?;
    let rows = plan.roads.iter().map(|road| {
        let time = |it| Cell::maybe(it, |it| format!("{} ms", decimal(it)));
        let cells = [
            time(road.latency_ms.mean),
            time(road.latency_ms.p95),
            Cell::maybe(road.connections_opened, count),
            Cell::maybe(road.peak_open, count),
        ];
        labelled(&title(road.asking), cells)
    });
    let header = [
        "The resolver asks with",
        "Mean latency",
        "95% within",
        "Connections opened",
        "Most open at once",
    ];
    Some(Section {
        tables: vec![Table::new(format!("Under {}, with slots for all connections", plan.plan), header, rows)],
        notes: vec![
            "These need the resolver's software to offer them. Persistent connections and TLS also need \
             every server to keep a connection open for ten minutes."
                .into(),
        ],
        ..Section::new("Other ways to ask servers")
    })
}
