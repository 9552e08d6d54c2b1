//! Describing a machine.

use dnsgauge_algorithms::{Host, Source, TcpCost};
use dnsgauge_render::number::decimal;

/// The middle of the range that Unbound was measured to pay for a fallback on a new connection.
const USUAL_TCP_COST: TcpCost = TcpCost { seconds: 150e-6, source: Source::Assumed };

/// A Host without rates that describes this machine.
pub fn this_machine(name: &str) -> Host {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find(|line| line.starts_with("model name"));
    let model = model.and_then(|line| line.split_once(':')).map(|field| field.1.trim());
    let processor = model.unwrap_or(std::env::consts::ARCH);
    Host {
        name: name.into(),
        description: Some(format!("One core of a machine with {} ({processor}).", cores())),
        tcp_fallback: Some(USUAL_TCP_COST),
        ..Host::default()
    }
}

/// How many cores this process may use.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, Into::into)
}

/// One sentence on what a TCP fallback costs a Host.
pub fn fallback_cost(cost: Option<TcpCost>) -> String {
    cost.map_or("The cost of a TCP fallback is unknown.".into(), |cost| {
        format!("A TCP fallback costs {} µs ({}).", decimal(cost.seconds * 1e6), cost.source.name())
    })
}
