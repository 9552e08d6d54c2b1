//! Runs in the log of Knot DNS.
//!
//! Knot logs `signing started` and `successfully signed` around every pass over a zone, however
//! little it signs. Only the line that `knotc zone-sign` causes shows that a pass kept no signature.
//!
//! The time of the next signing is no evidence. It follows from the oldest signature and from a
//! policy that the log does not show, so a restart can give the same lines as a first signing.

use std::collections::HashMap;

use dnsgauge_profile::SignerRun;

use super::runs::{MAX_RUNS, Runs, SignerLogFormat, number_after, zone_name};
use crate::clock::LogClock;

/// A line about one zone that bears on its signing.
pub struct Line<'a> {
    prefix: &'a str,
    zone: &'a str,
    message: &'a str,
    event: Event,
}

#[derive(Clone, Copy, PartialEq)]
enum Event {
    /// `knotc zone-sign`, which keeps no signature.
    Forced,
    /// Whatever pass was announced or under way is over, and made no run.
    Reset,
    Started,
    Signed,
    SignedChanges,
}

#[derive(Default)]
pub struct KnotLog(HashMap<String, ZoneState>);

#[derive(Default)]
struct ZoneState {
    is_next_forced: bool,
    pass: Option<Pass>,
}

struct Pass {
    started_at: f64,
    is_forced: bool,
}

impl<'a> Line<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let (before, message) = line.split_once(".] ")?;
        let (prefix, zone) = before.rsplit_once('[')?;
        let event = [
            ("zone will be loaded", Event::Reset),
            ("zone file parsed", Event::Reset),
            ("zone file loaded", Event::Reset),
            ("DNSSEC, signing zone", Event::Reset),
            ("DNSSEC, zone is up-to-date", Event::Reset),
            ("zone event 're-sign' failed", Event::Reset),
            ("zone event 'DNSSEC re-sign' failed", Event::Reset),
            ("DNSSEC, dropping previous signatures", Event::Forced),
            ("DNSSEC, signing started", Event::Started),
            ("DNSSEC, successfully signed", Event::Signed),
            ("DNSSEC, incrementally signed", Event::SignedChanges),
        ]
        .into_iter()
        .find_map(|(start, event)| message.starts_with(start).then_some(event))?;
        Some(Self { prefix, zone, message, event })
    }
}

impl KnotLog {
    /// None if the line is about a run, and cannot be used.
    pub fn add(&mut self, line: &Line<'_>, clock: &mut LogClock, runs: &mut Runs) -> Option<()> {
        let name = zone_name(line.zone);
        if self.0.len() >= MAX_RUNS && !self.0.contains_key(&name) {
            return None;
        }
        let zone = self.0.entry(name.clone()).or_default();
        let time = clock.read(&Vec::from_iter(line.prefix.split_whitespace()));
        let signatures = number_after(line.message, "new RRSIGs").map(|count| count as u64);
        let run = SignerRun { zone: Some(name), time, signatures, ..SignerRun::default() };
        match line.event {
            Event::Forced => *zone = ZoneState { is_next_forced: true, pass: None },
            Event::Reset => *zone = ZoneState::default(),
            Event::Started => {
                let is_forced = std::mem::take(zone).is_next_forced;
                zone.pass = Some(Pass { started_at: time?, is_forced });
            }
            // No line marks the start of such a run.
            Event::SignedChanges => runs.push((SignerLogFormat::Knot, run)),
            Event::Signed => return zone.end_pass(run, clock, runs),
        }
        Some(())
    }
}

impl ZoneState {
    fn end_pass(&mut self, mut run: SignerRun, clock: &LogClock, runs: &mut Runs) -> Option<()> {
        let pass = std::mem::take(self).pass;
        let seconds =
            pass.as_ref().zip(run.time).map(|(pass, end)| clock.between(pass.started_at, end));
        run.signing_seconds = seconds.filter(|&seconds| seconds > 0.0);
        run.reused = pass.is_some_and(|pass| pass.is_forced).then_some(0);
        runs.push((SignerLogFormat::Knot, run));
        seconds.map(drop)
    }
}
