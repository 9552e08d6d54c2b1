//! What a trial says about its user's resolvers. docs/research/probe.md gives the rules as a table.

use serde::Serialize;

use self::Class::{Failing, Mixed, NotSupporting, Supporting, Unclear};
use crate::BASELINE;
use crate::names::control_of;
use crate::trial::{Seen, Trial};

/// How a user's resolvers treat one case. The first three classes are the paper's.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// All of the user's resolvers validate it.
    Supporting,
    /// One validates it, and another lets the badly signed name through.
    Mixed,
    /// The names are treated as unsigned.
    NotSupporting,
    /// The validly signed name was not reached.
    Failing,
    /// What was seen fits both validation and its absence.
    Unclear,
}

impl Class {
    /// Every class.
    pub const ALL: [Self; 5] = [Supporting, Mixed, NotSupporting, Failing, Unclear];

    /// The words used in reports.
    pub fn title(self) -> &'static str {
        ["supporting", "mixed", "not supporting", "failing", "unclear"][self as usize]
    }
}

/// A user's class, with the classes that a complete trial could have given.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Verdict {
    pub class: Class,
    /// Indexed by class.
    possible: [bool; 5],
}

impl Verdict {
    fn certain(class: Class) -> Self {
        Self::among(class, &[class])
    }

    fn among(class: Class, possible: &[Class]) -> Self {
        Self { class, possible: Class::ALL.map(|it| possible.contains(&it)) }
    }

    pub fn may_be(self, class: Class) -> bool {
        self.possible[class as usize]
    }

    pub fn must_be(self, class: Class) -> bool {
        self == Self::certain(class)
    }
}

/// Where a case, and those that it is judged with, are in the caller's list of cases.
#[derive(Clone, Copy, Debug)]
pub struct CaseIndex {
    pub at: usize,
    baseline: Option<usize>,
    control: Control,
}

/// The case with an unassigned algorithm that another is compared with.
#[derive(Clone, Copy, Debug)]
enum Control {
    /// Every validator knows P-256 (RFC 8624 §3.1).
    NotNeeded,
    At(usize),
    Missing,
}

impl CaseIndex {
    /// `index_of` finds a case in the list.
    pub fn find(case: &str, index_of: impl Fn(&str) -> Option<usize>) -> Option<Self> {
        let control = match control_of(case) {
            Some(control) => index_of(control).map_or(Control::Missing, Control::At),
            None => Control::NotNeeded,
        };
        Some(Self { at: index_of(case)?, baseline: index_of(BASELINE), control })
    }
}

impl Trial {
    /// Classifies the user. Returns `None` if the trial did not have this case.
    pub fn verdict(&self, case: CaseIndex) -> Option<Verdict> {
        let [good, bad] = self.seen(case.at);
        good.is_assigned.then(|| match (good.is_fetched, bad.is_fetched) {
            (true, true) => self.after_both_names(case),
            _ if !self.is_done() => self.after_leaving(case),
            (true, false) if self.fetched_keys(case.at) => Verdict::certain(Supporting),
            (true, false) => Verdict::certain(Unclear),
            (false, _) => Verdict::certain(Failing),
        })
    }

    /// Whether the user's resolvers fetch the keys of an algorithm that they cannot know, as Knot
    /// Resolver and PowerDNS Recursor do. Returns `None` if the control with that index does not
    /// show it.
    pub fn fetches_unknown_keys(&self, control: usize) -> Option<bool> {
        let names = self.seen(control);
        let has_fetched_keys = names.iter().any(|it| it.has_dnskey_query);
        (has_fetched_keys || names.iter().all(|it| it.is_fetched)).then_some(has_fetched_keys)
    }

    /// Whether a fetch of this case's keys shows that a resolver knows its algorithm.
    fn keys_show_support(&self, case: CaseIndex) -> Option<bool> {
        match case.control {
            Control::NotNeeded => Some(true),
            Control::At(control) => self.fetches_unknown_keys(control).map(|fetches| !fetches),
            Control::Missing => None,
        }
    }

    /// Some resolver let the badly signed name through. Did another one refuse it first?
    fn after_both_names(&self, case: CaseIndex) -> Verdict {
        if !self.fetched_keys(case.at) {
            return Verdict::certain(NotSupporting);
        }
        let is_baseline_mixed =
            case.baseline.is_some_and(|at| self.fetched_keys(at) && self.seen(at)[1].is_fetched);
        match self.keys_show_support(case) {
            Some(true) => Verdict::certain(Mixed),
            Some(false) if !was_asked_again(self.seen(case.at)) => Verdict::certain(NotSupporting),
            // A lost packet also causes a second query, so the baseline must be mixed too.
            Some(false) if is_baseline_mixed => Verdict::certain(Mixed),
            _ => Verdict::among(Unclear, &[Mixed, NotSupporting]),
        }
    }

    /// A name that was not reached when the user left might still have been.
    fn after_leaving(&self, case: CaseIndex) -> Verdict {
        let [good, bad] = self.seen(case.at);
        if !good.is_fetched {
            let class = if good.has_address_query() { Failing } else { Unclear };
            let possible: &[_] =
                if bad.is_fetched { &[Mixed, NotSupporting, Failing] } else { &Class::ALL };
            Verdict::among(class, possible)
        } else if self.fetched_keys(case.at) && self.keys_show_support(case) == Some(true) {
            Verdict::among(Supporting, &[Supporting, Mixed])
        } else {
            Verdict::among(Unclear, &[Supporting, Mixed, NotSupporting, Unclear])
        }
    }
}

/// After one resolver's SERVFAIL, the next asks for the badly signed name, but not for the other.
fn was_asked_again([good, bad]: [Seen; 2]) -> bool {
    // Where answers need TCP, its queries are the better count, as none is a retransmission.
    if good.tcp_address_queries > 0 && bad.tcp_address_queries > 0 {
        return bad.tcp_address_queries > good.tcp_address_queries;
    }
    let queries = |it: Seen| it.udp_address_queries.max(it.tcp_address_queries);
    queries(bad) > queries(good)
}

#[cfg(test)]
mod tests {
    use dnsgauge_wire::Type;

    use super::*;
    use crate::{EventKind, POST_QUANTUM, SetAside, Subject, UNASSIGNED};

    const CASES: [&str; 3] = [POST_QUANTUM, UNASSIGNED, BASELINE];

    fn index_of(case: &str) -> Option<usize> {
        CASES.iter().position(|&it| it == case)
    }

    /// Each word holds the events of one case, in the order of `CASES`. Each letter is an event of
    /// the good name, and in upper case of the bad one.
    fn trial(events: &str) -> Trial {
        let (mut trial, mut case, mut time) = (Trial::default(), 0, 0);
        let available = CASES[..events.split(' ').count()].join(",");
        for letter in events.chars() {
            time += if letter == '~' { 600_000 } else { 1 };
            case += usize::from(letter == ' ');
            let subject = if letter.is_uppercase() { Subject::Bad } else { Subject::Good };
            let subject = subject(CASES[case]);
            let dns = |rtype| EventKind::Dns { subject, rtype, is_tcp: false, edns_size: 0 };
            let kind = match letter.to_ascii_lowercase() {
                '<' => EventKind::Start(&available),
                '>' => EventKind::Done,
                '!' => EventKind::Limited,
                'c' => EventKind::Web(Subject::Control),
                'a' => dns(Type::A),
                'q' => dns(Type::AAAA),
                't' => EventKind::Dns { subject, rtype: Type::A, is_tcp: true, edns_size: 0 },
                'd' => dns(Type::DS),
                'k' => dns(Type::DNSKEY),
                'w' => EventKind::Web(subject),
                _ => continue,
            };
            trial.add(time, kind, index_of);
        }
        trial
    }

    fn verdict(events: &str) -> Verdict {
        let trial = trial(events);
        assert_eq!(trial.set_aside(), None, "{events}");
        trial.verdict(CaseIndex::find(POST_QUANTUM, index_of).unwrap()).unwrap()
    }

    #[test]
    fn users_are_classified_by_the_papers_rules() {
        for (events, class) in [
            ("<cadkwQDK>", Supporting),
            ("<cadkwADK>W", Supporting),
            ("<cadkwADKW adwADW>", Mixed),
            ("<cawAW>", NotSupporting),
            ("<cadwADW>", NotSupporting),
            ("<cadkwAW>", NotSupporting),
            ("<cadkADKW>", Failing),
            ("<cadkwAD>", Unclear),
        ] {
            assert_eq!(verdict(events), Verdict::certain(class), "{events}");
        }
        assert_eq!(trial("<cawAW>").verdict(CaseIndex::find(BASELINE, index_of).unwrap()), None);
        for (events, why) in [
            ("cadkwADK>", SetAside::NoVisit),
            ("<c!>", SetAside::Limited),
            ("<adkwADK>", SetAside::ControlFailed),
            ("<adkADK", SetAside::Unfinished),
        ] {
            assert_eq!(trial(events).set_aside(), Some(why));
        }
    }

    #[test]
    fn a_fetch_of_keys_is_no_support_where_the_control_has_one_too() {
        let either = Verdict::among(Unclear, &[Mixed, NotSupporting]);
        for (events, expected) in [
            ("<cadkwADKW adkwADKW adkwADK>", Verdict::certain(NotSupporting)),
            ("<catdkwAATDKW adkwADKW adkwADKAW>", Verdict::certain(NotSupporting)),
            ("<cadkwADK adkwADKW adkwADK>", Verdict::certain(Supporting)),
            ("<cadkwADKAW adkwADKW adkwADKAW>", Verdict::certain(Mixed)),
            ("<cadkwADKAW adkwADKW adkwADK>", either),
            // The control was not reached, or the campaign had none.
            ("<cadkwADKW aA>", either),
            ("<cadkwADKW>", either),
        ] {
            assert_eq!(verdict(events), expected, "{events}");
        }
    }

    #[test]
    fn users_who_leave_count_with_every_class_that_they_could_have() {
        for (events, class, possible) in [
            ("<caA", Failing, &Class::ALL[..]),
            ("<caA~wW", Failing, &Class::ALL),
            ("<caAW", Failing, &[Mixed, NotSupporting, Failing]),
            ("<c", Unclear, &Class::ALL),
            ("<cawAW", NotSupporting, &[NotSupporting]),
            ("<cadkwADK adwADW", Supporting, &[Supporting, Mixed]),
            ("<cadkwADK adkwADKW", Unclear, &[Supporting, Mixed, NotSupporting, Unclear]),
        ] {
            assert_eq!(verdict(events), Verdict::among(class, possible), "{events}");
        }
    }
}
