//! What was seen of one trial, and what that says of its user.

use dnsgauge_zone::Type;
use serde::Serialize;

use crate::{Subject, What};

/// What was seen of one name.
const ADDRESS: u8 = 1;
const DS: u8 = 2;
const DNSKEY: u8 = 4;
const FETCHED: u8 = 8;
const TCP: u8 = 16;
/// The page was given it.
const OFFERED: u8 = 32;

const VALIDATION: u8 = ADDRESS | DS | DNSKEY;

/// A user under one case. The first three are the paper's.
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
    /// Only the validly signed name was reached, without the queries that validation takes.
    Unclear,
}

impl Class {
    /// Every class.
    pub const ALL: [Self; 5] =
        [Self::Supporting, Self::Mixed, Self::NotSupporting, Self::Failing, Self::Unclear];

    /// The words used in reports.
    pub fn title(self) -> &'static str {
        ["supporting", "mixed", "not supporting", "failing", "unclear"][self as usize]
    }
}

/// Why a trial says nothing.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SetAside {
    /// No page began it: it is from `probe resolver`, a scan, or a log that is missing.
    NoVisit,
    /// The server held back a reply.
    Limited,
    /// The unsigned name was not reached.
    ControlFailed,
    /// The user left early, which could pass for validation.
    Unfinished,
}

/// Cases go by their place in a list that the caller keeps.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// For the good and the bad name of each case.
    names: Vec<[u8; 2]>,
    control: u8,
    is_limited: bool,
    done: Option<u64>,
    /// The largest that a resolver offered.
    pub edns_size: u16,
}

impl Trial {
    /// `place` finds a case, if it is known.
    pub fn add(
        &mut self,
        milliseconds: u64,
        what: What<'_>,
        mut place: impl FnMut(&str) -> Option<usize>,
    ) {
        // Scanners fetch URLs again later, through resolvers of their own.
        if self.done.is_some_and(|done| milliseconds > done) {
            return;
        }
        let (subject, seen) = match what {
            What::Start(cases) => {
                self.control |= OFFERED;
                return cases
                    .split(',')
                    .filter_map(place)
                    .for_each(|at| self.case(at)[0] |= OFFERED);
            }
            What::Done => return self.done = Some(milliseconds),
            What::Limited => return self.is_limited = true,
            What::Web(subject) => (subject, FETCHED),
            What::Dns { subject, rtype, is_tcp, edns_size } => {
                self.edns_size = self.edns_size.max(edns_size);
                let asked = match rtype {
                    Type::A | Type::AAAA => ADDRESS,
                    Type::DS => DS,
                    Type::DNSKEY => DNSKEY,
                    _ => 0,
                };
                (subject, asked | if is_tcp { TCP } else { 0 })
            }
        };
        if subject == Subject::Control {
            self.control |= seen;
        } else if let Some(at) = subject.case().and_then(&mut place) {
            self.case(at)[usize::from(matches!(subject, Subject::Bad(_)))] |= seen;
        }
    }

    fn case(&mut self, at: usize) -> &mut [u8; 2] {
        self.names.resize(self.names.len().max(at + 1), [0; 2]);
        &mut self.names[at]
    }

    fn seen(&self, case: usize) -> [u8; 2] {
        self.names.get(case).copied().unwrap_or_default()
    }

    pub fn is_done(&self) -> bool {
        self.done.is_some()
    }

    pub fn is_limited(&self) -> bool {
        self.is_limited
    }

    pub fn set_aside(&self) -> Option<SetAside> {
        let reasons = [
            (self.control & OFFERED == 0, SetAside::NoVisit),
            (self.is_limited, SetAside::Limited),
            (self.done.is_none(), SetAside::Unfinished),
            (self.control & FETCHED == 0, SetAside::ControlFailed),
        ];
        reasons.into_iter().find(|it| it.0).map(|it| it.1)
    }

    /// None if the trial did not have this case.
    pub fn class(&self, case: usize) -> Option<Class> {
        let [good, bad] = self.seen(case);
        (good & OFFERED != 0).then(|| {
            match (good & FETCHED != 0, bad & FETCHED != 0, self.was_validated(case)) {
                (false, ..) => Class::Failing,
                (true, false, true) => Class::Supporting,
                (true, false, false) => Class::Unclear,
                (true, true, true) => Class::Mixed,
                (true, true, false) => Class::NotSupporting,
            }
        })
    }

    /// Whether the address, the DS and the DNSKEY of both names were asked for.
    pub fn was_validated(&self, case: usize) -> bool {
        self.seen(case).iter().all(|seen| seen & VALIDATION == VALIDATION)
    }

    pub fn used_tcp(&self, case: usize) -> bool {
        self.seen(case).iter().any(|seen| seen & TCP != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is an event of the good name, and in upper case of the bad one.
    fn trial(events: &str) -> Trial {
        let mut trial = Trial::default();
        for (time, letter) in (0..).zip(events.chars()) {
            let subject =
                if letter.is_uppercase() { Subject::Bad("x") } else { Subject::Good("x") };
            let dns = |rtype| What::Dns { subject, rtype, is_tcp: false, edns_size: 0 };
            let what = match letter.to_ascii_lowercase() {
                '<' => What::Start("x"),
                '>' => What::Done,
                '!' => What::Limited,
                'c' => What::Web(Subject::Control),
                'a' => dns(Type::A),
                '6' | 'q' => dns(Type::AAAA),
                'd' => dns(Type::DS),
                'k' => dns(Type::DNSKEY),
                _ => What::Web(subject),
            };
            trial.add(time, what, |_| Some(0));
        }
        trial
    }

    #[test]
    fn users_are_classified_by_the_papers_rules() {
        for (events, class) in [
            ("<cadkwQDK>", Class::Supporting),
            ("<cadkwADK>W", Class::Supporting),
            ("<cadkwADKW>", Class::Mixed),
            ("<cawAW>", Class::NotSupporting),
            ("<cadwADW>", Class::NotSupporting),
            ("<cadkwAW>", Class::NotSupporting),
            ("<cadkADKW>", Class::Failing),
            ("<cadkwAD>", Class::Unclear),
        ] {
            let trial = trial(events);
            assert_eq!(
                (trial.set_aside(), trial.class(0), trial.class(1)),
                (None, Some(class), None),
                "{events}"
            );
        }
        for (events, why) in [
            ("cadkwADK>", SetAside::NoVisit),
            ("<c!>", SetAside::Limited),
            ("<adkwADK>", SetAside::ControlFailed),
            ("<cadkwADK", SetAside::Unfinished),
        ] {
            assert_eq!(trial(events).set_aside(), Some(why));
        }
    }
}
