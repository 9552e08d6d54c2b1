//! Recognises a server's software from what its responses show.

use dnsgauge_profile::{Behaviour, Behaviours};

use crate::rules::{Glue, Overflow};
use crate::servers::{SERVERS, Server};

/// These come from a role or a setting, and so rule no software out.
const COMMON: Behaviours = Behaviours::of(&[
    Behaviour::Recursive,
    Behaviour::MinimalAnswers,
    Behaviour::RateLimits,
    Behaviour::TruncatesBelow1232,
    Behaviour::TruncatesBelowStatedLimit,
    Behaviour::SendsOver512,
    Behaviour::SendsOver1232,
    Behaviour::SendsOverStatedLimit,
]);

/// Rate limiting, or a limit below the stated one, empties replies that fit, and so imitates these.
const IMITATED_BY_RATE_LIMITS: Behaviours = Behaviours::of(&[
    Behaviour::EmptyTruncation,
    Behaviour::TruncatesForZoneServers,
    Behaviour::TruncatesForAdditional,
]);

/// The rows of the table that a server may be; at least one. The estimate follows the first, and
/// ranges span them all.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Candidates {
    first: usize,
    /// A bit for each row.
    rows: u32,
}

impl Candidates {
    /// The rows that agree with these behaviours. If none does, the server may follow any row's rules.
    pub fn of(behaviours: Behaviours) -> Self {
        let evidence = Self::evidence(behaviours);
        let of_role = || {
            let rows = SERVERS.iter().enumerate();
            let rows = rows.filter(|(_, server)| server.earlier.is_none());
            rows.filter(|(_, server)| server.is_recursive == behaviours.has(Behaviour::Recursive))
        };
        let disagreements = |server: &Server| evidence.without(server.behaviours).count();
        // Where the NS RRset decides whether an answer falls back, the estimate takes the worse case.
        let truncates = |server: &Server| {
            behaviours.has(Behaviour::SendsZoneServers)
                && server.rules.zone_servers == Some(Overflow::Truncate)
        };
        // If a rate-limited server sent only empty truncated replies, software that always does
        // so is the more likely.
        let in_doubt = |server: &Server| match behaviours.has(Behaviour::FilledTruncation) {
            true => 0,
            false => behaviours.without(server.behaviours).count(),
        };
        let rank = |server| (disagreements(server), in_doubt(server), !truncates(server));
        let best = of_role().min_by_key(|(_, server)| rank(server));
        let first = best.map_or(0, |(row, _)| row);
        let is_known = disagreements(&SERVERS[first]) == 0;
        let rows = of_role().filter(|(_, server)| !is_known || disagreements(server) == 0);
        Self { first, rows: rows.map(|(row, _)| 1 << row).sum() }
    }

    /// A single row.
    pub fn only(server: &Server) -> Self {
        let first = SERVERS.iter().position(|row| row == server).unwrap_or(0);
        Self { first, rows: 1 << first }
    }

    /// Adds the earlier releases of these programs that are still common. They differ in whether
    /// glue sets TC, so if the server's referrals show that, only the releases that agree stay.
    pub fn with_releases(self, truncates_for_glue: Option<bool>) -> Self {
        let mut all = self;
        let is_common = |row: &Server| row.earlier.as_ref().is_some_and(|it| it.are_common);
        for (earlier, release) in SERVERS.iter().enumerate().filter(|it| is_common(it.1)) {
            let Some(latest) = self.rows().find(|&row| SERVERS[row].is_same_program(release))
            else {
                continue;
            };
            match truncates_for_glue.map(|it| it == (release.rules.required_glue != Glue::None)) {
                None => all.rows |= 1 << earlier,
                Some(false) => {}
                Some(true) => {
                    all.rows = all.rows & !(1 << latest) | 1 << earlier;
                    all.first = if all.first == latest { earlier } else { all.first };
                }
            }
        }
        all
    }

    /// The behaviours that tell one software from another.
    pub fn evidence(behaviours: Behaviours) -> Behaviours {
        match behaviours.has(Behaviour::RateLimits) || behaviours.has(Behaviour::TruncatesBelow1232)
        {
            true => behaviours.without(COMMON).without(IMITATED_BY_RATE_LIMITS),
            false => behaviours.without(COMMON),
        }
    }

    /// The rows that pass a test, if any does.
    pub fn filter(self, mut passes: impl FnMut(&'static Server) -> bool) -> Option<Self> {
        let mut kept = self.rows().filter(|&row| passes(&SERVERS[row]));
        let first = kept.next()?;
        let rest = Self { first, rows: kept.fold(1 << first, |rows, row| rows | 1 << row) };
        // Another release of the likeliest program is likelier than another program.
        let same = rest.rows().find(|&row| SERVERS[row].is_same_program(self.first()));
        Some(Self { first: same.unwrap_or(first), ..rest })
    }

    /// The row that the estimate follows.
    pub fn first(self) -> &'static Server {
        &SERVERS[self.first]
    }

    /// All rows, starting with [`Self::first`].
    pub fn iter(self) -> impl Iterator<Item = &'static Server> {
        self.rows().map(|row| &SERVERS[row])
    }

    fn rows(self) -> impl Iterator<Item = usize> {
        let is_other = move |&row: &usize| row != self.first && self.rows >> row & 1 == 1;
        [self.first].into_iter().chain((0..SERVERS.len()).filter(is_other))
    }
}

#[cfg(test)]
mod tests {
    use Behaviour::*;

    use super::*;

    fn names(behaviours: &[Behaviour]) -> String {
        Vec::from_iter(Candidates::of(Behaviours::of(behaviours)).iter().map(|row| row.name))
            .join(" ")
    }

    #[test]
    fn behaviours_rule_software_out() {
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
    fn both_releases_of_bind_stay_unless_its_referrals_tell_them_apart() {
        let candidates = Candidates::of(Behaviours::of(&[SendsZoneServers]));
        let glue = |rows: Candidates| {
            assert_eq!(rows.first().name, "bind");
            Vec::from_iter(
                rows.iter().filter(|it| it.name == "bind").map(|it| it.rules.required_glue),
            )
        };
        assert_eq!(glue(candidates.with_releases(None)), [Glue::FirstInDomain, Glue::None]);
        assert_eq!(glue(candidates.with_releases(Some(true))), [Glue::FirstInDomain]);
        assert_eq!(glue(candidates.with_releases(Some(false))), [Glue::None]);
        let rest = candidates.with_releases(None).filter(|it| it != candidates.first());
        assert_eq!(glue(rest.unwrap()), [Glue::None]);
    }

    #[test]
    fn rate_limiting_does_not_hide_a_server() {
        assert_eq!(names(&[AuthoritySignaturesLast, EmptyTruncation, RateLimits]), "knot");
    }
}
