//! Parsers for the values of flags.

use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::time::{SystemTime, UNIX_EPOCH};

use dnsgauge_algorithms::{Catalogue, Plan, PlanError};
use dnsgauge_zone::text::{parse_date, parse_period, parse_time};
use ipnet::IpNet;

use crate::error::Error;

/// Parses a plan that zones can be signed with.
pub fn parse_plan(text: &str) -> Result<Plan, Error> {
    Plan::parse(text, &Catalogue::builtin())?;
    parse_lab_plan(text)
}

/// Parses a plan for the lab's whole hierarchy, which may also be SK-DNSSEC.
pub fn parse_lab_plan(text: &str) -> Result<Plan, Error> {
    match Plan::parse_any(text, &Catalogue::builtin())? {
        Plan::Current => Err(Error::Usage("the plan `current` names no keys; name an algorithm")),
        plan if plan.ladders().is_some() => Err(PlanError::OnlyForecast(text.into()).into()),
        plan => Ok(plan),
    }
}

/// Parses a flag that takes a number within a range.
pub fn number_from(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| match text.trim().parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(format!("give a number from {} to {}", range.start(), range.end())),
    }
}

/// Parses a flag that takes a share, as 0.25 or 25%.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let number = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    };
    number
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a share from 0 to 1, or from 0% to 100%")
}

/// Parses a length of time into seconds.
pub fn period(text: &str) -> Result<u32, &'static str> {
    let seconds = parse_period(text.as_bytes()).filter(|&seconds| seconds < 1 << 30);
    seconds.ok_or("give seconds, or a time like 30m, 12h or 14d, of under 34 years")
}

/// Parses a moment into seconds since 1970.
pub fn time(text: &str) -> Result<u32, &'static str> {
    // A date alone would pass for seconds since 1970.
    parse_time(text.as_bytes())
        .filter(|_| text.len() > 8)
        .ok_or("give YYYYMMDDHHMMSS in UTC, or seconds since 1970")
}

/// Parses a date as people type it.
pub fn date(text: &str) -> Result<SystemTime, &'static str> {
    let time = parse_date(text, jiff::Timestamp::now());
    time.map(|time| UNIX_EPOCH + time.as_duration().unsigned_abs()).ok_or(
        "give a date such as 2027-03-01, \"2027-03-01 09:00\" or \"1 March 2027\", or `now` or \
         `tomorrow`; times are in UTC unless an offset such as +01:00 follows",
    )
}

/// Parses an address, which has port 53 unless it names one.
pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let bare = || text.trim_matches(['[', ']']).parse().map(|ip: IpAddr| (ip, 53).into());
    text.parse()
        .or_else(|_| bare())
        .map_err(|_| "give an address and port, as 127.0.0.1:5300 or [::1]:5300")
}

/// Parses a network, or one address.
pub fn network(text: &str) -> Result<IpNet, &'static str> {
    let single = || text.parse::<IpAddr>().map(Into::into);
    text.parse()
        .or_else(|_| single())
        .map_err(|_| "give an address, or a network such as 192.0.2.0/24")
}
