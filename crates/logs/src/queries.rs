//! Queries per second, from the logs of dnsmasq, Pi-hole, Unbound and BIND.
//!
//! Lines are recognised by their words, never by their columns, which change between versions.

use std::collections::BTreeMap;
use std::io::{self, Read};

use dnsgauge_profile::{Bucket, Counter, Leg, Metric, Timeline, Timestamp};

use crate::clock::LogClock;
use crate::lines::for_each_line;

/// Lines come a little out of order, so this many seconds stay open.
const OPEN_SECONDS: usize = 600;

const PROGRAMS: [&str; 4] = ["dnsmasq", "pihole-FTL", "unbound", "named"];

/// The client queries in some logs.
#[derive(Default)]
pub struct QueryLog {
    /// The queries of each second, on the client leg.
    pub timeline: Timeline,
    clock: LogClock,
}

/// What the lines of one log were.
#[derive(Clone, Debug, Default)]
pub struct LineCounts {
    /// The queries that were counted.
    pub queries: u64,
    /// Queries without a time, which cannot be.
    pub without_time: u64,
    /// Lines of no known program.
    pub not_understood: u64,
    /// The number of the first line of either kind.
    pub first_problem: Option<usize>,
}

#[derive(Debug, PartialEq)]
enum Line {
    /// With the number of words before the message.
    Query(usize),
    /// Unbound's line for an answer, which stands for the query where those are not logged.
    Reply(usize),
    /// Something else that these programs log.
    Other,
    Unknown,
}

#[derive(Default)]
struct Tally {
    open: BTreeMap<u64, u64>,
    closed: Timeline,
    counts: [u64; 2],
}

impl QueryLog {
    /// Adds one log.
    pub fn read(&mut self, source: impl Read) -> io::Result<LineCounts> {
        let (mut lines, mut queries, mut replies) = <(LineCounts, Tally, Tally)>::default();
        self.clock.start_file();
        for_each_line(source, |number, line| {
            let words: Vec<&str> = line.split_whitespace().collect();
            let (tally, prefix) = match Line::of(&words) {
                Line::Query(prefix) => (&mut queries, prefix),
                Line::Reply(prefix) => (&mut replies, prefix),
                Line::Other => return,
                Line::Unknown => {
                    lines.not_understood += 1;
                    lines.first_problem.get_or_insert(number);
                    return;
                }
            };
            let time = self.clock.read(&words[..prefix]);
            tally.add(time);
            lines.first_problem = lines.first_problem.or(time.is_none().then_some(number));
        })?;
        let mut tally = if queries.counts == [0; 2] { replies } else { queries };
        tally.close(0);
        self.timeline.merge(&tally.closed);
        [lines.queries, lines.without_time] = tally.counts;
        Ok(lines)
    }

    /// A second of the timeline as the logs write it, if they have no years.
    pub fn without_year(&self, second: u64) -> Option<String> {
        self.clock.without_year(second)
    }

    /// How often the clock was put back an hour. Later times are an hour ahead for each.
    pub fn hours_repeated(&self) -> u64 {
        self.clock.hours_repeated
    }
}

impl Tally {
    fn add(&mut self, time: Option<f64>) {
        self.counts[usize::from(time.is_none())] += 1;
        if let Some(time) = time {
            *self.open.entry(time as u64).or_default() += 1;
            self.close(OPEN_SECONDS);
        }
    }

    /// Closes all but the latest seconds, many at a time.
    fn close(&mut self, keep: usize) {
        if self.open.len() <= 2 * keep {
            return;
        }
        while self.open.len() > keep
            && let Some((second, count)) = self.open.pop_first()
        {
            let mut bucket = Bucket::at(Timestamp::new(second, 0));
            bucket.sum[Counter::On(Leg::Client, Metric::Queries)] = count;
            self.closed.add(bucket);
        }
    }
}

impl Line {
    fn of(words: &[&str]) -> Self {
        let is_class = |word: &str| {
            matches!(word, "IN" | "CH" | "HS" | "ANY" | "NONE") || word.starts_with("CLASS")
        };
        for at in 0..words.len() {
            match words[at..] {
                [query, _, "from", _, ..] if query.starts_with("query[") => return Self::Query(at),
                ["query:", _, class, _, flags, ..]
                    if is_class(class) && flags.starts_with(['+', '-']) =>
                {
                    return Self::Query(at);
                }
                ["info:" | "query:" | "reply:", client, name, _, class, ref rest @ ..]
                    if is_class(class) && name.ends_with('.') && is_address(client) =>
                {
                    let is_reply = words[at] == "reply:" || rest.len() >= 4;
                    return if is_reply { Self::Reply(at) } else { Self::Query(at) };
                }
                _ => {}
            }
        }
        let is_program = |word: &&str| {
            PROGRAMS.iter().any(|name| {
                word.strip_prefix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', ':', '-']))
            })
        };
        // BIND's own files name no program, but a client or a severity.
        let is_bind =
            |word: &&str| matches!(*word, "client" | "info:" | "notice:" | "warning:" | "error:");
        if words.iter().take(8).any(|word| is_program(word) || is_bind(word)) {
            Self::Other
        } else {
            Self::Unknown
        }
    }
}

fn is_address(word: &str) -> bool {
    word.split(['@', '%', '#'])
        .next()
        .is_some_and(|address| address.parse::<std::net::IpAddr>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (u64, u64, u64) {
        let lines = QueryLog::default().read(text.as_bytes()).unwrap();
        (lines.queries, lines.without_time, lines.not_understood)
    }

    #[test]
    fn only_client_queries_count() {
        for query in [
            "Nov  4 11:57:47 dnsmasq[973]: query[A] a.example from 192.0.2.1",
            "Nov 24 11:57:47 pi dnsmasq[9]: UDP 17 192.0.2.1/5353 query[type=65] a.example from 192.0.2.1",
            "[1798193045] unbound[7:0] info: 2001:db8::1 a.example. TYPE65 IN",
            "<30>Nov 24 11:57:47 unbound[7]: [7:0] query: 192.0.2.1 . NS IN",
            "<30>1 2026-12-25T11:04:05+01:00 gate unbound 7 - [meta sequenceId=\"1\"] [7:0] info: 192.0.2.1 a. A IN",
            "20-Sep-2016 11:26:15.510 query: info: client 192.0.2.1#6: view a: query: a.example IN AAAA +",
            "Nov 24 11:57:47 ns named[1]: client @0x7f ::1#6 (a): query: a IN A -E(0)DC (::1) [ECS 192.0.2.0/24/0]",
        ] {
            assert_eq!(read(query), (1, 0, 0), "{query}");
        }
        for other in [
            "Nov 24 11:57:47 dnsmasq[973]: dnssec-query[DS] example to 192.0.2.1",
            "Nov 24 11:57:47 dnsmasq[973]: forwarded a.example to 127.0.0.1#5335",
            "Nov 24 11:57:47 dnsmasq-dhcp[973]: DHCPACK(eth0) 192.0.2.9",
            "[1798193045] unbound[7:0] info: resolving a.example. A IN",
            "[1798193045] unbound[7:0] info: 192.0.2.1 - - - FORMERR - - -",
            "20-Sep-2016 11:26:15.510 client 192.0.2.1#6 (a): query (cache) 'a/A/IN' denied",
        ] {
            assert_eq!(read(other), (0, 0, 0), "{other}");
        }
        assert_eq!(read("client ::1#6 (a): query: a IN A + (::1)\nhello"), (0, 1, 1));
    }

    #[test]
    fn unbounds_two_lines_are_one_lookup() {
        let query = "[1798193045] unbound[7:0] info: 192.0.2.1 a.example. A IN\n";
        let reply = query.replace('\n', " NOERROR 0.01 0 54\n");
        assert_eq!([read(&(query.to_owned() + &reply)), read(&reply)], [(1, 0, 0); 2]);
    }
}
