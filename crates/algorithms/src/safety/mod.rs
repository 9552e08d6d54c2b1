//! What a plan protects against, whether the RFCs allow it, and who validates it.
//!
//! A verdict is about the service. Safety stands beside it, and never changes it.

mod facts;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::Serialize;

use self::facts::{FACTS, Known};
pub use self::rules::ZoneKey;
use crate::{KeyScheme, Plan};

/// How safe the zones are that follow a plan. What is not known is `None`.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Safety {
    /// Whether no known attack forges their answers, even with a quantum computer.
    pub quantum_safe: Option<bool>,
    /// Whether they break no rule of the RFCs, and need no change to the protocol.
    pub conforms: Option<bool>,
    /// The released resolvers that validate them.
    pub validated_by: Option<Vec<String>>,
    /// The reasons, in sentences.
    pub note: String,
    /// The year and month in which the facts were last checked.
    pub as_of: &'static str,
    /// What matters most of all this.
    #[serde(skip)]
    pub standing: Standing,
    #[serde(skip)]
    reasons: Reasons,
}

/// A plan's safety in one word. The first that applies is taken.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum Standing {
    /// There are no signatures.
    Unsigned,
    /// An algorithm can be forged without a quantum computer, or is weaker than it claims.
    Broken,
    /// It breaks a rule of the RFCs.
    Forbidden,
    /// It changes the protocol in a way that no RFC describes.
    NoRfc,
    /// One of the three facts is not known.
    Unknown,
    /// Released resolvers treat such a zone as unsigned.
    Ignored,
    /// Released resolvers validate it, and a quantum computer could forge it.
    Classical,
    /// Released resolvers validate it, and it is quantum-safe.
    QuantumSafe,
}

/// The parts of the note.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
struct Reasons {
    /// What follows the plan's name, such as "is quantum-safe".
    quantum: String,
    /// The clauses about the RFCs and about resolvers.
    clauses: Vec<String>,
    /// Whole sentences.
    remarks: Vec<String>,
}

impl Safety {
    /// The safety of a plan that every zone follows. That of `current` is unknown.
    pub fn of(plan: &Plan) -> Self {
        let keys = plan.schemes().iter().flat_map(ZoneKey::of_scheme);
        match plan {
            Plan::Current => Self::of_numbers([]),
            Plan::Symmetric(top) => Self::symmetric(top),
            _ => Self::of_keys(&Vec::from_iter(keys)),
        }
    }

    /// The safety of a plan, where `current` has that of `today`.
    pub fn of_or(plan: &Plan, today: &Self) -> Self {
        if *plan == Plan::Current { today.clone() } else { Self::of(plan) }
    }

    /// The safety of one zone with these keys.
    pub fn of_keys(keys: &[ZoneKey]) -> Self {
        if !keys.iter().any(|key| key.signs_data) {
            let reasons = Reasons {
                quantum: "has no signatures, so its answers can be forged today".into(),
                ..Reasons::default()
            };
            return Self::new((Some(false), Some(true), Some(Vec::new())), reasons)
                .at_best(Standing::Unsigned);
        }
        let known = Vec::from_iter(keys.iter().map(|key| Known::of(&key.algorithm)));
        let (quantum_safe, quantum) = rules::quantum_safety(&known, rules::why_weakest(keys));
        let (validated_by, validation) = rules::validation(keys, &known);
        let broken_rule = rules::forbidden_algorithm(&known).or_else(|| rules::broken_rule(keys));
        let extension = rules::extension(keys, &known);
        let conforms = match broken_rule.is_some() || extension.is_some() {
            true => Some(false),
            false => known.iter().all(|it| it.fact.is_some()).then_some(true),
        };
        let is_forbidden = broken_rule.is_some();
        let clauses = broken_rule.into_iter().chain(extension).chain([validation]).collect();
        let reasons = Reasons { quantum, clauses, remarks: remarks(&known) };
        Self::new((quantum_safe, conforms, validated_by), reasons).with_faults(&known, is_forbidden)
    }

    /// The safety of traffic whose signatures have these algorithm numbers.
    ///
    /// It does not show which of them sign the same zone. So a resolver is listed if it validates
    /// any, and the note names those that none validates.
    pub fn of_numbers(numbers: impl IntoIterator<Item = u8>) -> Self {
        let numbers = BTreeSet::from_iter(numbers);
        let all = Self::of_all_numbers(&numbers);
        // Most resolvers see a few zones with SHA-1. The note names them, and the word is for the rest.
        let is_sound = |&number: &u8| {
            Self::of_all_numbers(&BTreeSet::from([number])).standing > Standing::Forbidden
        };
        let sound = BTreeSet::from_iter(numbers.into_iter().filter(is_sound));
        let is_mostly_classical = all.standing <= Standing::Forbidden
            && Self::of_all_numbers(&sound).standing == Standing::Classical;
        if is_mostly_classical { Self { standing: Standing::Classical, ..all } } else { all }
    }

    fn of_all_numbers(numbers: &BTreeSet<u8>) -> Self {
        let known = Vec::from_iter(numbers.iter().copied().map(Known::of_number));
        if known.is_empty() {
            let quantum = "is of unknown safety, because the input shows no algorithm".into();
            return Self::new((None, None, None), Reasons { quantum, ..Reasons::default() });
        }
        let (quantum_safe, quantum) = rules::quantum_safety(&known, "");
        let (validated_by, validation) = rules::validation_of_any(&known);
        let forbidden = rules::forbidden_algorithm(&known);
        let is_forbidden = forbidden.is_some();
        let conforms =
            (is_forbidden || known.iter().all(|it| it.fact.is_some())).then_some(!is_forbidden);
        let seen = format!("Its signatures are of {}.", rules::names(known.iter()));
        let reasons = Reasons {
            quantum,
            clauses: forbidden.into_iter().chain([validation]).collect(),
            remarks: [seen].into_iter().chain(remarks(&known)).collect(),
        };
        Self::new((quantum_safe, conforms, validated_by), reasons).with_faults(&known, is_forbidden)
    }

    /// The same plan in zones whose parents keep today's keys. Whoever forges a parent's signature
    /// can replace the DS, and with it the whole zone.
    pub fn below_unchanged_parents(self) -> Self {
        if self.quantum_safe == Some(false) {
            return self;
        }
        let quantum = format!(
            "is not quantum-safe while the zones above keep their keys, as the root signs with {}",
            FACTS.root_algorithm
        );
        let (standing, reasons) = (self.standing, Reasons { quantum, ..self.reasons });
        Self::new((Some(false), self.conforms, self.validated_by), reasons).at_best(standing)
    }

    /// The same plan in a zone whose parents are not in view.
    pub fn below_unseen_parents(self) -> Self {
        let remark = format!(
            "The chain of trust is quantum-safe only once the zones above are too, and the root \
             signs with {}.",
            FACTS.root_algorithm
        );
        if self.quantum_safe == Some(true) { self.with_remark(remark) } else { self }
    }

    /// Adds a sentence to the note.
    pub fn with_remark(mut self, sentence: impl Into<String>) -> Self {
        self.reasons.remarks.push(sentence.into());
        Self { note: self.reasons.note(), ..self }
    }

    /// One plain sentence that starts with `subject`, such as the plan's name.
    pub fn sentence(&self, subject: &str) -> String {
        self.reasons.sentence(subject)
    }

    /// SK-DNSSEC, with the root and the TLDs signed by `top` if that has any keys.
    fn symmetric(top: &[KeyScheme]) -> Self {
        let keys = Vec::from_iter(top.iter().flat_map(ZoneKey::of_scheme));
        let top = (!keys.is_empty()).then(|| Self::of_keys(&keys));
        let reasons = Reasons {
            quantum: top.as_ref().map_or("is quantum-safe".into(), |it| it.reasons.quantum.clone()),
            clauses: vec![
                "no RFC describes SK-DNSSEC".into(),
                "released resolvers treat a zone that uses it as unsigned".into(),
            ],
            remarks: vec![
                "Its secrets are online, so any ancestor or secondary server can forge answers."
                    .into(),
            ],
        };
        let quantum_safe = top.as_ref().map_or(Some(true), |it| it.quantum_safe);
        let safety = Self::new((quantum_safe, Some(false), Some(Vec::new())), reasons);
        match top {
            Some(top) => safety
                .with_remark(top.sentence("The plan of the root and the TLDs"))
                .at_best(top.standing),
            None => safety,
        }
    }

    fn new(facts: (Option<bool>, Option<bool>, Option<Vec<String>>), reasons: Reasons) -> Self {
        let standing = match &facts {
            (_, Some(false), _) => Standing::NoRfc,
            (None, _, _) | (_, None, _) | (_, _, None) => Standing::Unknown,
            (_, _, Some(resolvers)) if resolvers.is_empty() => Standing::Ignored,
            (Some(false), _, _) => Standing::Classical,
            (Some(true), _, _) => Standing::QuantumSafe,
        };
        let ((quantum_safe, conforms, validated_by), note) = (facts, reasons.note());
        Self { quantum_safe, conforms, validated_by, note, as_of: &FACTS.as_of, standing, reasons }
    }

    fn with_faults(self, known: &[Known], is_forbidden: bool) -> Self {
        match known.iter().any(rules::is_broken) {
            true => self.at_best(Standing::Broken),
            false if is_forbidden => self.at_best(Standing::Forbidden),
            false => self,
        }
    }

    fn at_best(self, standing: Standing) -> Self {
        Self { standing: self.standing.min(standing), ..self }
    }
}

impl Reasons {
    fn sentence(&self, subject: &str) -> String {
        let clauses = String::from_iter(self.clauses.iter().map(|clause| format!("; {clause}")));
        format!("{subject} {}{clauses}.", self.quantum)
    }

    fn note(&self) -> String {
        [&[self.sentence("It")], &self.remarks[..]].concat().join(" ")
    }
}

fn remarks(known: &[Known]) -> Vec<String> {
    rules::distinct(known.iter().flat_map(Known::remarks))
}
