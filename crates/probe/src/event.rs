//! One line of a campaign's log. docs/research/probe.md gives the format.
//!
//! Every line has its version and a checksum, so logs can be cut, joined and damaged anywhere.

use std::fmt::Write;

use dnsgauge_wire::Type;

use crate::names::is_case;
use crate::{Subject, TrialId};

/// What every line of every version starts with.
pub const LOG_START: &str = "probe/";
const VERSION: &str = "1";

/// Something that the server saw.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Event<'a> {
    /// The time, in milliseconds since 1970.
    pub milliseconds: u64,
    /// The trial that it belongs to.
    pub trial: TrialId,
    /// The network that it came from.
    pub client: &'a str,
    /// What happened.
    pub kind: EventKind<'a>,
}

/// The kinds of event.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum EventKind<'a> {
    /// A page began a trial with these cases, joined by commas.
    Start(&'a str),
    /// A resolver asked about a name.
    Dns {
        /// The name.
        subject: Subject<'a>,
        /// The query type.
        rtype: Type,
        /// Whether the query came over TCP.
        is_tcp: bool,
        /// The resolver's EDNS buffer size, or 0 without EDNS.
        edns_size: u16,
    },
    /// A browser reached a name.
    Web(Subject<'a>),
    /// The page has tried every name.
    Done,
    /// The server withheld a response because of a rate limit, so the trial does not count.
    Limited,
}

/// Why a line cannot be read.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum BadLine {
    /// It was cut or changed.
    Damaged,
    /// It is intact, but from a later version.
    Newer,
}

impl<'a> Event<'a> {
    /// Writes its line, including the newline.
    pub fn line(&self) -> String {
        let mut line =
            format!("{LOG_START}{VERSION} {} {} {} ", self.milliseconds, self.trial, self.client);
        _ = match self.kind {
            EventKind::Start(cases) => write!(line, "start {cases}"),
            EventKind::Dns { subject, rtype, is_tcp, edns_size } => {
                write!(
                    line,
                    "dns {subject} {} {} {edns_size}",
                    rtype.0,
                    if is_tcp { "tcp" } else { "udp" }
                )
            }
            EventKind::Web(subject) => write!(line, "web {subject}"),
            EventKind::Done => write!(line, "done"),
            EventKind::Limited => write!(line, "limited"),
        };
        _ = writeln!(line, " {:08x}", crc32fast::hash(line.as_bytes()));
        line
    }

    /// Reads a line that has no newline.
    pub fn parse(line: &'a str) -> Result<Self, BadLine> {
        let checked = line.rsplit_once(' ').filter(|(text, sum)| {
            u32::from_str_radix(sum, 16).is_ok_and(|sum| sum == crc32fast::hash(text.as_bytes()))
        });
        let text = checked.and_then(|it| it.0.strip_prefix(LOG_START)).ok_or(BadLine::Damaged)?;
        let mut fields = text.split_ascii_whitespace();
        match fields.next() {
            Some(VERSION) => Self::of_fields(fields).ok_or(BadLine::Damaged),
            _ => Err(BadLine::Newer),
        }
    }

    fn of_fields(mut fields: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut next = || fields.next();
        let (milliseconds, trial, client) =
            (next()?.parse().ok()?, TrialId::parse(next()?)?, next()?);
        let kind = match next()? {
            "start" => EventKind::Start(next().filter(|cases| cases.split(',').all(is_case))?),
            "dns" => EventKind::Dns {
                subject: Subject::parse(next()?)?,
                rtype: Type(next()?.parse().ok()?),
                is_tcp: next()? == "tcp",
                edns_size: next()?.parse().ok()?,
            },
            "web" => EventKind::Web(Subject::parse(next()?)?),
            "done" => EventKind::Done,
            "limited" => EventKind::Limited,
            _ => return None,
        };
        Some(Self { milliseconds, trial, client, kind })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_read_back_unless_it_is_cut_or_changed() {
        let subject = Subject::Bad("oob-uov1s");
        let dns = EventKind::Dns { subject, rtype: Type::DS, is_tcp: true, edns_size: 1232 };
        for kind in [
            EventKind::Start("a,b-2"),
            dns,
            EventKind::Web(Subject::Control),
            EventKind::Done,
            EventKind::Limited,
        ] {
            let event = Event { milliseconds: 1, trial: TrialId(7), client: "2001:db8::/48", kind };
            let line = event.line();
            let line = line.trim_end();
            assert_eq!(Event::parse(line), Ok(event));
            for at in 0..line.len() {
                assert_eq!(Event::parse(&line[..at]), Err(BadLine::Damaged));
                assert_eq!(
                    Event::parse(&format!("{}~{}", &line[..at], &line[at + 1..])),
                    Err(BadLine::Damaged)
                );
            }
        }
        let newer = format!("probe/2 x {:08x}", crc32fast::hash(b"probe/2 x"));
        assert_eq!(Event::parse(&newer), Err(BadLine::Newer));
    }
}
