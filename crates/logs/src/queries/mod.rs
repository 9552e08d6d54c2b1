//! Queries per second, from the logs of dnsmasq, Pi-hole, Unbound and BIND.

mod line;
mod programs;

use std::io::Read;

use dnsgauge_profile::Timeline;

use self::line::{Line, Program, Query, repeated_lines};
use self::programs::Programs;
use crate::clock::{LogClock, refuse_unknown_month};
use crate::lines::search_log;
use crate::{LogWarning, TextError};

/// The client queries in some logs.
#[derive(Default)]
pub struct QueryLog {
    programs: Programs,
    clock: LogClock,
    /// The most repeats that syslog combined into one line, which may have come over several seconds.
    most_repeats_over_time: u64,
}

/// What the lines of one log were.
#[derive(Clone, Debug, Default)]
pub struct LineCounts {
    /// The queries with a time.
    pub queries: u64,
    /// Queries without a time, which cannot be counted.
    pub without_time: u64,
    /// Whether some of those are BIND's, whose own files have no times by default.
    pub bind_lacks_times: bool,
    /// Lines of no known program.
    pub not_understood: u64,
    /// The number of the first line of either kind.
    pub first_problem: Option<usize>,
}

impl QueryLog {
    /// Adds one log.
    pub fn read(&mut self, source: impl Read) -> Result<LineCounts, TextError> {
        // Unbound's lines for answers are counted apart, and used if it logs no queries.
        let (mut lines, mut replies) = <(LineCounts, LineCounts)>::default();
        let (mut answered, mut has_unbound_queries) = (Programs::default(), false);
        let mut previous: Option<(Query, Option<f64>)> = None;
        self.clock.start_file();
        search_log(source, "query", |number, line| {
            let words: Vec<&str> = line.split_whitespace().collect();
            let (before, repeated) = (previous.take(), repeated_lines(&words));
            let (prefix, query) = match (Line::of(&words), repeated, before) {
                (Line::Query(prefix, query), _, _) => (prefix, query),
                (_, Some(repeated), Some((query, _))) if repeated.is_bare => {
                    (repeated.prefix, query)
                }
                (Line::Forwarded(server), _, _) => {
                    self.programs.add_forwarding(server);
                    return Ok(false);
                }
                (Line::Other, _, _) | (_, Some(_), _) => return Ok(false),
                (Line::Unknown, None, _) => {
                    lines.not_understood += 1;
                    lines.first_problem.get_or_insert(number);
                    return Ok(false);
                }
            };
            let (time, count) =
                (self.clock.read(&words[..prefix]), repeated.map_or(1, |repeated| repeated.count));
            let (counts, programs) = match query.is_reply {
                true => (&mut replies, &mut answered),
                false => (&mut lines, &mut self.programs),
            };
            has_unbound_queries |= query.program == Program::Unbound && !query.is_reply;
            if let Some(time) = time {
                counts.queries += count;
                programs.add(query, time as u64, count);
                if count > 1 && before.and_then(|it| it.1).map(f64::floor) != Some(time.floor()) {
                    self.most_repeats_over_time = self.most_repeats_over_time.max(count);
                }
            } else {
                refuse_unknown_month(number, &words)?;
                counts.without_time += count;
                lines.bind_lacks_times |= query.program == Program::Bind;
                lines.first_problem.get_or_insert(number);
            }
            previous = Some((query, time));
            Ok(time.is_some())
        })?;
        if !has_unbound_queries {
            lines.queries += replies.queries;
            lines.without_time += replies.without_time;
            self.programs.merge(answered);
        }
        Ok(lines)
    }

    /// Takes the queries of each second, on the client leg, with the warnings about them.
    pub fn take_timeline(&mut self) -> (Timeline, Vec<LogWarning>) {
        let (timeline, mut warnings) = std::mem::take(&mut self.programs).into_timeline();
        if let times @ 1.. = self.clock.hours_repeated {
            warnings.push(LogWarning::ClockWentBack { times });
        }
        if let most @ 1.. = self.most_repeats_over_time {
            warnings.push(LogWarning::RepeatsWithoutTimes { most });
        }
        (timeline, warnings)
    }

    /// A second of the timeline as the logs write it, if they have no years.
    pub fn without_year(&self, second: u64) -> Option<String> {
        self.clock.without_year(second)
    }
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
