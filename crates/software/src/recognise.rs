//! Which rows of the table a server can be.

use std::str::FromStr;

use dnsgauge_profile::{Habit, Habits};

use crate::{Overflow, SERVERS, Server, Version};

/// These come from a role or a setting, and so rule no software out.
const COMMON: Habits = Habits::of(&[
    Habit::Recursive,
    Habit::MinimalAnswers,
    Habit::RateLimits,
    Habit::TruncatesBelow1232,
    Habit::TruncatesBelowStatedLimit,
    Habit::SendsOver512,
    Habit::SendsOver1232,
    Habit::SendsOverStatedLimit,
]);

/// Rate limiting, or a limit below the stated one, empties replies that fit, and so imitates these.
const IMITATED_BY_RATE_LIMITS: Habits = Habits::of(&[
    Habit::EmptyTruncation,
    Habit::TruncatesForZoneServers,
    Habit::TruncatesForAdditional,
]);

/// Some rows of the table, of which one gives the single figure. It is never empty.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Candidates {
    first: usize,
    /// A bit for each row.
    rows: u32,
}

impl Candidates {
    /// The rows that agree with these habits. If none does, the server may follow any row's rules.
    pub fn of(habits: Habits) -> Self {
        let evidence = Self::evidence(habits);
        let of_role = || {
            let rows = SERVERS.iter().enumerate();
            let rows = rows.filter(|(_, server)| server.earlier.is_none());
            rows.filter(|(_, server)| server.is_recursive == habits.has(Habit::Recursive))
        };
        let disagreements = |server: &Server| evidence.without(server.habits).count();
        // Where the NS RRset decides whether an answer falls back, the figure takes the worse case.
        let truncates = |server: &Server| {
            habits.has(Habit::SendsZoneServers)
                && server.rules.zone_servers == Some(Overflow::Truncate)
        };
        // A server that rate-limits and never fills a truncated reply most likely never does.
        let in_doubt = |server: &Server| match habits.has(Habit::FilledTruncation) {
            true => 0,
            false => habits.without(server.habits).count(),
        };
        let rank = |server| (disagreements(server), in_doubt(server), !truncates(server));
        let best = of_role().min_by_key(|(_, server)| rank(server));
        let first = best.map_or(0, |(row, _)| row);
        let is_known = disagreements(&SERVERS[first]) == 0;
        let rows = of_role().filter(|(_, server)| !is_known || disagreements(server) == 0);
        Self { first, rows: rows.map(|(row, _)| 1 << row).sum() }
    }

    /// That row alone.
    pub fn only(server: &Server) -> Self {
        let first = SERVERS.iter().position(|row| row == server).unwrap_or(0);
        Self { first, rows: 1 << first }
    }

    /// The habits that tell one software from another.
    pub fn evidence(habits: Habits) -> Habits {
        match habits.has(Habit::RateLimits) || habits.has(Habit::TruncatesBelow1232) {
            true => habits.without(COMMON).without(IMITATED_BY_RATE_LIMITS),
            false => habits.without(COMMON),
        }
    }

    /// Those that pass a test, if any does.
    pub fn filter(self, mut passes: impl FnMut(&'static Server) -> bool) -> Option<Self> {
        let mut kept = self.rows().filter(|&row| passes(&SERVERS[row]));
        let first = kept.next()?;
        Some(Self { first, rows: kept.fold(1 << first, |rows, row| rows | 1 << row) })
    }

    /// The row that gives the single figure.
    pub fn first(self) -> &'static Server {
        &SERVERS[self.first]
    }

    /// That row, and then the others.
    pub fn iter(self) -> impl Iterator<Item = &'static Server> {
        self.rows().map(|row| &SERVERS[row])
    }

    fn rows(self) -> impl Iterator<Item = usize> {
        let is_other = move |&row: &usize| row != self.first && self.rows >> row & 1 == 1;
        [self.first].into_iter().chain((0..SERVERS.len()).filter(is_other))
    }
}

/// An authoritative server that the user named, as `NAME` or `NAME:VERSION`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct StatedServer {
    /// Its row.
    pub server: &'static Server,
    version: Option<Version>,
}

/// Text that names no server.
#[derive(Debug, thiserror::Error)]
#[error(
    "no server is called {0:?}; the choices are nsd, knot, bind and pdns, with or without a \
     version, as in bind:9.18"
)]
pub struct UnknownServer(String);

impl StatedServer {
    /// Says which rules the stated version gets, unless they are simply the measured ones.
    pub fn about_version(&self) -> Option<String> {
        let (title, stated) = (self.server.title, self.version?);
        if self.server.earlier.is_some() {
            return self.server.about_earlier_release(stated);
        }
        let [major, minor] = self.server.version.filter(|&it| !stated.is_in_series(it))?;
        Some(format!(
            "{title} {stated} follows the newest rules that are known; {title} {major}.{minor} was \
             measured."
        ))
    }
}

impl FromStr for StatedServer {
    type Err = UnknownServer;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let unknown = || UnknownServer(text.into());
        let (name, version) = text.split_once(':').map_or((text, None), |it| (it.0, Some(it.1)));
        let latest = Server::authoritative().find(|row| row.name.eq_ignore_ascii_case(name.trim()));
        let latest = latest.ok_or_else(unknown)?;
        let version = version.map(str::parse).transpose().map_err(|_| unknown())?;
        Ok(Self { server: version.map_or(latest, |it| latest.at_version(it)), version })
    }
}

#[cfg(test)]
mod tests {
    use Habit::*;

    use super::*;
    use crate::Glue;

    fn names(habits: &[Habit]) -> String {
        Vec::from_iter(Candidates::of(Habits::of(habits)).iter().map(|row| row.name)).join(" ")
    }

    #[test]
    fn habits_rule_software_out() {
        assert_eq!(names(&[]), "other nsd knot bind pdns");
        assert_eq!(names(&[SendsZoneServers]), "bind other nsd");
        assert_eq!(names(&[SendsZoneServers, SoaAfterProofs]), "nsd");
        assert_eq!(names(&[SoaBeforeProofs, InlineSignatures, EmptyTruncation]), "bind pdns");
        assert_eq!(names(&[Recursive, FilledTruncation]), "unbound knot");
    }

    #[test]
    fn a_server_that_agrees_with_no_row_may_follow_any() {
        let mixed = [SoaAfterProofs, AuthoritySignaturesLast, PartialTruncation];
        assert_eq!(names(&mixed), "knot other nsd bind pdns");
    }

    #[test]
    fn rate_limiting_does_not_hide_a_server() {
        assert_eq!(names(&[AuthoritySignaturesLast, EmptyTruncation, RateLimits]), "knot");
    }

    #[test]
    fn a_stated_version_selects_the_rules_of_its_release() {
        let rules = |text: &str| text.parse::<StatedServer>().unwrap().server.rules;
        for (text, glue) in [
            ("bind", Glue::FirstInDomain),
            ("bind:9.20", Glue::FirstInDomain),
            ("bind:9.18.49-1~deb12u1", Glue::None),
            ("nsd:4.1.9", Glue::None),
            ("nsd:4.1.10", Glue::First),
            ("knot:2.2.0", Glue::None),
            ("knot:2.2", Glue::All),
            ("knot:2.3.0", Glue::InDomain),
        ] {
            assert_eq!(rules(text).required_glue, glue, "{text}");
        }
        let sizes = ["nsd:4.1.26", "nsd:4.1", "nsd:4.3.3", "nsd:4.3"]
            .map(|text| rules(text).optional_up_to.unwrap()[0].0);
        assert_eq!(sizes, [1480, 1460, 1460, 1232]);
        assert!(rules("pdns:4.0").truncates_any && !rules("pdns:4.0.1").truncates_any);
    }

    #[test]
    fn a_stated_server_may_have_a_version() {
        let about = |text: &str| text.parse::<StatedServer>().map(|it| it.about_version());
        for text in ["BIND", "bind:9", " nsd : 4.6.1-1"] {
            assert_eq!(about(text).unwrap(), None, "{text}");
        }
        assert!(about("bind:9.1").unwrap().unwrap().starts_with("BIND 9.1 follows"));
        for text in ["other", "unbound", "bind:", "bind:x", "bind:9.x", ""] {
            assert!(about(text).is_err(), "{text}");
        }
    }
}
