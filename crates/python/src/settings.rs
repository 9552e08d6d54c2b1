//! The keywords that set up the library's `Analyzer`. Each has the name and the effect of a flag.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use dnsgauge::details::zone::text::parse_period;
use dnsgauge::{Analyzer, NameBuf, Order, Persistence, SweepAxis, TcpFirst};
use pyo3::prelude::*;

use crate::errors::wrong_value;
use crate::keywords::{Keywords, Setup};

/// The keywords that act only while a capture is read.
pub const OF_READING: [&str; 3] = ["port", "resolver_address", "independent"];

const ORDERS: [(&str, Order); 2] = [("uniform", Order::Uniform), ("popular", Order::Popular)];
const QUESTIONS: [(&str, TcpFirst); 2] = [("keys", TcpFirst::Keys), ("signed", TcpFirst::Signed)];
const CONNECTIONS: [(&str, Persistence); 2] =
    [("persistent", Persistence::Persistent), ("encrypted", Persistence::Encrypted)];
const AXES: [(&str, SweepAxis); 3] = [
    ("adoption", SweepAxis::Adoption),
    ("growth", SweepAxis::Growth),
    ("signature", SweepAxis::Signature),
];

/// Takes all keywords that are left. Each function's signature in Python says which it accepts.
///
/// The order matters: plans name algorithms, a limit wins over a file, and a sweep checks its plan.
pub fn setup(mut keywords: Keywords<'_>) -> PyResult<Setup> {
    keywords.each("algorithms", |it, file: PathBuf| it.algorithms(file))?;
    keywords.each("plans", |it, plan: String| it.plan(&plan))?;
    keywords.each("only", |it, zones: String| it.only(&zones))?;

    keywords.each("port", |it, port: NonZeroU16| Ok(it.port(port.get())))?;
    keywords.each("resolver_address", |it, address| Ok(it.resolver_address(address)))?;
    keywords.one("independent", |it, is_set| Ok(if is_set { it.independent() } else { it }))?;
    let origin = keywords.parsed("origin", str::parse::<NameBuf>)?;
    if origin.is_some() && !keywords.has("zone") {
        return Err(wrong_value("origin", "it names the zone of a file; add zone=FILE"));
    }
    keywords.each("zone", move |it, file: PathBuf| {
        it.zone_at(file, origin.as_ref().map(NameBuf::name))
    })?;
    keywords.one("sample_rate", Analyzer::sample_rate)?;

    keywords.one("resolver", |it, software: String| it.resolver(&software))?;
    keywords.one("server", |it, software: String| it.server(&software))?;
    keywords.one::<PathBuf>("host", Analyzer::host)?;
    keywords.one("cores", Analyzer::cores)?;
    keywords.one("link", |it, rate: String| it.link(&rate))?;
    keywords.each("config", |it, file: PathBuf| it.config(file))?;
    keywords.each("set", |it, limit: String| it.set(&limit))?;
    keywords.each("threshold", |it, threshold: String| it.threshold(&threshold))?;

    keywords.one("udp_limit", Analyzer::udp_limit)?;
    keywords.one("growth", Analyzer::growth)?;
    keywords.one("adoption", Analyzer::adoption)?;
    keywords.one("zone_size", Analyzer::zone_size)?;
    if let Some(seconds) = keywords.parsed("resign_interval", period)? {
        keywords.step(move |it| it.resign_interval(Duration::from_secs(seconds.into())));
    }
    if let Some(order) = keywords.choice("order", &ORDERS)? {
        keywords.step(move |it| Ok(it.order(order)));
    }
    if let Some(questions) = keywords.choice("tcp_first", &QUESTIONS)? {
        keywords.step(move |it| Ok(it.tcp_first(questions)));
    }
    if let Some(kind) = keywords.choice("connections", &CONNECTIONS)? {
        keywords.step(move |it| Ok(it.connections(kind)));
    }
    keywords.one("sweep_points", Analyzer::sweep_points)?;
    if let Some(axis) = keywords.choice("sweep", &AXES)? {
        keywords.step(move |it| it.sweep(axis));
    }
    keywords.finish()
}

/// Parses a length of time into seconds.
pub fn period(text: &str) -> Result<u32, &'static str> {
    parse_period(text.as_bytes())
        .filter(|&seconds| seconds < 1 << 30)
        .ok_or("give a timedelta, whole seconds or a time like 12h, of under 34 years")
}
