//! The dated facts of `safety.toml`, and what they and the catalogue say of one algorithm.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::{Algorithm, Catalogue, PRIVATE_DNS, Status};

pub(super) static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    toml::from_str(include_str!("../../safety.toml")).expect("the built-in facts are tested")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Facts {
    pub as_of: String,
    pub root_algorithm: String,
    fact: Vec<Fact>,
}

/// What holds for some algorithm numbers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fact {
    numbers: Vec<u8>,
    /// The RFC that forbids signing with them.
    pub forbidden_by: Option<String>,
    validated_by: Option<Vec<String>>,
    remark: Option<String>,
    #[cfg_attr(not(test), expect(dead_code, reason = "they are for whoever checks the facts"))]
    sources: Vec<String>,
}

/// What is known of one algorithm.
pub(super) struct Known {
    pub name: String,
    pub quantum_safe: Option<bool>,
    pub status: Option<Status>,
    pub fact: Option<&'static Fact>,
}

impl Known {
    pub fn of(algorithm: &Algorithm) -> Self {
        // A user's row may claim anything, so only its admission that it is broken counts.
        let is_built_in = Catalogue::has_built_in(algorithm);
        let quantum_safe = match algorithm.status {
            Status::Broken => Some(false),
            _ if !is_built_in => None,
            // Nobody looks for attacks on these any more.
            Status::Superseded if algorithm.post_quantum => None,
            _ => Some(algorithm.post_quantum),
        };
        Self {
            name: algorithm.name.clone(),
            quantum_safe,
            status: Some(algorithm.status).filter(|&it| is_built_in || it == Status::Broken),
            fact: fact_of(algorithm.number_in_records()).filter(|_| is_built_in),
        }
    }

    /// An algorithm of which traffic shows only the number.
    pub fn of_number(number: u8) -> Self {
        let row = Catalogue::row_of_key(number, &[], 2048).filter(|_| number != PRIVATE_DNS);
        let name = format!("algorithm {number}");
        match row {
            Some(row) => Self { name, ..Self::of(&row) },
            None => Self { name, quantum_safe: None, status: None, fact: fact_of(Some(number)) },
        }
    }

    /// The released resolvers that validate it, if that is known.
    pub fn validators(&self) -> Option<&'static [String]> {
        self.fact?.validated_by.as_deref()
    }

    /// What else a user should know of it.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let status = match self.status {
            Some(Status::Experimental) => Some("is still being evaluated, and may yet be broken"),
            Some(Status::Candidate) => Some("may still change before it is a standard"),
            Some(Status::Deprecated) => Some("is too weak for new keys"),
            Some(Status::Superseded) => Some("has been replaced or dropped"),
            Some(Status::Standard | Status::Broken) | None => None,
        };
        let status = status.map(|it| format!("The scheme of {} {it}.", self.name));
        status.into_iter().chain(self.fact.and_then(|it| it.remark.clone()))
    }
}

fn fact_of(number: Option<u8>) -> Option<&'static Fact> {
    FACTS
        .fact
        .iter()
        .find(|fact| number.map_or(fact.numbers.is_empty(), |it| fact.numbers.contains(&it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_of_the_catalogue_has_one_fact_with_sources() {
        for number in Catalogue::builtin().rows().iter().filter_map(|row| row.number) {
            let facts = Vec::from_iter(FACTS.fact.iter().filter(|it| it.numbers.contains(&number)));
            assert!(matches!(facts[..], [fact] if !fact.sources.is_empty()), "{number}");
        }
    }
}
