//! Plans: what zones would be signed with.

use std::fmt;

use crate::{Algorithm, Catalogue, UnknownAlgorithm};

/// Words of the plan syntax, present and planned, which no algorithm may take as its name.
pub(crate) const KEYWORDS: [&str; 5] = ["current", "unsigned", "sk", "hybrid", "oob"];

/// The most algorithms that sign a zone at once.
const MAX_SCHEMES: usize = 4;

/// A target for a migration.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Plan {
    /// Nothing changes.
    Current,
    /// DNSSEC is turned off.
    Unsigned,
    /// Zones are signed with each of these schemes; with two, they are dual-signed.
    Signed(Vec<KeyScheme>),
}

/// One set of signing keys.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum KeyScheme {
    /// Every key changes to this algorithm, and zones keep the keys that they have.
    Single(Box<Algorithm>),
    /// The key-signing and the zone-signing key have an algorithm each.
    Split {
        /// Signs the DNSKEY set.
        ksk: Box<Algorithm>,
        /// Signs everything else.
        zsk: Box<Algorithm>,
    },
    /// One key signs everything.
    Combined(Box<Algorithm>),
}

/// Text that is no plan.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// The plan names an algorithm that the catalogue lacks.
    #[error("plan {0:?}: {1}")]
    Algorithm(String, UnknownAlgorithm),
    /// The plan has none of the known forms.
    #[error(
        "plan {0:?} is not understood; write ALGORITHM, ksk=ALGORITHM,zsk=ALGORITHM, \
         csk=ALGORITHM, up to {MAX_SCHEMES} of these joined by +, `current` or `unsigned`"
    )]
    Syntax(String),
    /// The plan signs twice in the same way.
    #[error("plan {0:?} names the same keys twice; join different algorithms with +")]
    Repeated(String),
}

impl Plan {
    /// Reads a plan such as `mldsa44`, `ksk=mldsa44,zsk=ecdsap256` or `ecdsap256+mldsa44`.
    pub fn parse(text: &str, catalogue: &Catalogue) -> Result<Self, PlanError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "current" => Ok(Self::Current),
            "unsigned" => Ok(Self::Unsigned),
            signed => {
                let mut schemes = Vec::new();
                for part in signed.split('+') {
                    let scheme = KeyScheme::parse(part, text, catalogue)?;
                    if schemes.contains(&scheme) {
                        return Err(PlanError::Repeated(text.into()));
                    } else if schemes.len() == MAX_SCHEMES {
                        return Err(PlanError::Syntax(text.into()));
                    }
                    schemes.push(scheme);
                }
                Ok(Self::Signed(schemes))
            }
        }
    }

    /// Today, each default algorithm, and the likeliest first step to post-quantum signatures.
    pub fn defaults(catalogue: &Catalogue) -> Vec<Self> {
        let mut rows: Vec<_> = catalogue.rows().iter().filter(|row| row.default).collect();
        rows.sort_by_key(|row| (row.post_quantum, row.signature_bytes));
        let singles = rows.into_iter().map(|row| Self::single(row.clone()));
        let dual = Self::parse("ecdsap256+mldsa44", catalogue);
        [Self::Current].into_iter().chain(singles).chain(dual).collect()
    }

    /// The plan that changes every key to one algorithm.
    pub fn single(algorithm: Algorithm) -> Self {
        Self::Signed(vec![KeyScheme::Single(Box::new(algorithm))])
    }

    /// The key schemes; none for `current` and `unsigned`.
    pub fn schemes(&self) -> &[KeyScheme] {
        match self {
            Self::Signed(schemes) => schemes,
            Self::Current | Self::Unsigned => &[],
        }
    }

    /// Every algorithm that the plan names, with repeats.
    pub fn algorithms(&self) -> impl Iterator<Item = &Algorithm> {
        self.schemes().iter().flat_map(|scheme| [scheme.ksk(), scheme.zsk()])
    }
}

impl KeyScheme {
    /// The algorithm that signs the DNSKEY set.
    pub fn ksk(&self) -> &Algorithm {
        let (Self::Single(ksk) | Self::Split { ksk, .. } | Self::Combined(ksk)) = self;
        ksk
    }

    /// The algorithm that signs everything else.
    pub fn zsk(&self) -> &Algorithm {
        let (Self::Single(zsk) | Self::Split { zsk, .. } | Self::Combined(zsk)) = self;
        zsk
    }

    fn parse(part: &str, plan: &str, catalogue: &Catalogue) -> Result<Self, PlanError> {
        let find = |name: &str| match catalogue.find(name) {
            Ok(algorithm) => Ok(Box::new(algorithm)),
            Err(error) => Err(PlanError::Algorithm(plan.into(), error)),
        };
        let fields: Vec<(Option<&str>, &str)> = part
            .split(',')
            .map(|field| field.split_once('=').map_or((None, field), |(r, n)| (Some(r.trim()), n)))
            .collect();
        match fields[..] {
            [(None, name)] if !name.trim().is_empty() => Ok(Self::Single(find(name)?)),
            [(Some("csk"), name)] => Ok(Self::Combined(find(name)?)),
            [(Some("ksk"), ksk), (Some("zsk"), zsk)] | [(Some("zsk"), zsk), (Some("ksk"), ksk)] => {
                Ok(Self::Split { ksk: find(ksk)?, zsk: find(zsk)? })
            }
            _ => Err(PlanError::Syntax(plan.into())),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Current => f.write_str("current"),
            Self::Unsigned => f.write_str("unsigned"),
            Self::Signed(schemes) => {
                f.write_str(&schemes.iter().map(KeyScheme::to_string).collect::<Vec<_>>().join("+"))
            }
        }
    }
}

impl fmt::Display for KeyScheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Single(algorithm) => f.write_str(&algorithm.name),
            Self::Split { ksk, zsk } => write!(f, "ksk={},zsk={}", ksk.name, zsk.name),
            Self::Combined(algorithm) => write!(f, "csk={}", algorithm.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Status;

    #[test]
    fn plans_are_written_back_in_one_form() {
        let catalogue = Catalogue::builtin();
        for (written, canonical) in [
            ("Current", "current"),
            ("unsigned", "unsigned"),
            ("18", "mldsa44"),
            ("ZSK=13, KSK=ML-DSA-44", "ksk=mldsa44,zsk=ecdsap256"),
            ("csk=ed25519", "csk=ed25519"),
            ("ecdsap256 + csk=mldsa44", "ecdsap256+csk=mldsa44"),
        ] {
            assert_eq!(Plan::parse(written, &catalogue).unwrap().to_string(), canonical);
        }
        for wrong in ["", "ksk=13", "13,15", "13+", "13+p256", "csk=13,zsk=13", "8+13+14+15+16"] {
            assert!(Plan::parse(wrong, &catalogue).is_err(), "{wrong}");
        }
    }

    #[test]
    fn default_plans_start_with_today_and_hold_nothing_broken() {
        let plans = Plan::defaults(&Catalogue::builtin());
        assert_eq!(plans[0], Plan::Current);
        assert!(plans.iter().any(|plan| plan.to_string() == "mldsa44"));
        assert!(plans.iter().flat_map(Plan::algorithms).all(|row| row.status != Status::Broken));
    }
}
