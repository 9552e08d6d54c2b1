//! Describing a machine.

use dnsgauge_algorithms::{Host, TcpCost};
use dnsgauge_render::number::decimal;

/// A Host without rates that describes this machine.
pub fn this_machine(name: &str) -> Host {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find(|line| line.starts_with("model name"));
    let model = model.and_then(|line| line.split_once(':')).map(|field| field.1.trim());
    let processor = model.unwrap_or(std::env::consts::ARCH);
    let cores = if cores() == 1 { "1 core".into() } else { format!("{} cores", cores()) };
    Host {
        name: name.into(),
        description: Some(format!("One core of a machine with {cores} ({processor}).")),
        ..Host::default()
    }
}

/// How many cores this process may use.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, Into::into)
}

/// One sentence on what a TCP fallback costs a Host.
pub fn fallback_cost(cost: Option<TcpCost>) -> String {
    let Some(cost) = cost else { return "The Host states no cost for a TCP fallback.".into() };
    let micros = decimal(cost.seconds * 1e6);
    match cost == TcpCost::DEFAULT {
        true => format!("Capacity models assume {micros} µs for a TCP fallback."),
        false => format!("A TCP fallback costs {micros} µs ({}).", cost.source.name()),
    }
}
