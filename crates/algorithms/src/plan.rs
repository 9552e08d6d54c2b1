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
    /// SK-DNSSEC. With schemes, the root and the TLDs are signed with those instead.
    Symmetric(Vec<KeyScheme>),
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
         csk=ALGORITHM, up to {MAX_SCHEMES} of these joined by +, `current`, `unsigned`, \
         `sk` or hybrid:PLAN"
    )]
    Syntax(String),
    /// The plan signs twice in the same way.
    #[error("plan {0:?} names the same keys twice; join different algorithms with +")]
    Repeated(String),
    /// The plan is of no use to this command.
    #[error("plan {0:?} is for {1} only; name algorithms")]
    Elsewhere(String, &'static str),
}

impl Plan {
    /// Reads a plan such as `mldsa44`, `ksk=mldsa44,zsk=ecdsap256` or `ecdsap256+mldsa44`.
    pub fn parse(text: &str, catalogue: &Catalogue) -> Result<Self, PlanError> {
        match Self::parse_any(text, catalogue)? {
            Self::Symmetric(_) => Err(PlanError::Elsewhere(text.into(), "`analyze` and the lab")),
            plan => Ok(plan),
        }
    }

    /// The same, and `sk` or `hybrid:ecdsap256`.
    pub fn parse_any(text: &str, catalogue: &Catalogue) -> Result<Self, PlanError> {
        let schemes = |joined: &str| {
            let mut schemes = Vec::new();
            for part in joined.split('+') {
                let scheme = KeyScheme::parse(part, text, catalogue)?;
                if schemes.contains(&scheme) {
                    return Err(PlanError::Repeated(text.into()));
                } else if schemes.len() == MAX_SCHEMES {
                    return Err(PlanError::Syntax(text.into()));
                }
                schemes.push(scheme);
            }
            Ok(schemes)
        };
        let lower = text.trim().to_ascii_lowercase();
        match lower.split_once(':').map_or((None, &lower[..]), |it| (Some(it.0.trim()), it.1)) {
            (None, "current") => Ok(Self::Current),
            (None, "unsigned") => Ok(Self::Unsigned),
            (None, "sk") => Ok(Self::Symmetric(Vec::new())),
            (None, "hybrid" | "oob") => Err(PlanError::Syntax(text.into())),
            (None, signed) => schemes(signed).map(Self::Signed),
            (Some("hybrid"), top) => schemes(top).map(Self::Symmetric),
            _ => Err(PlanError::Syntax(text.into())),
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

    /// Whether a zone with so many labels has SK-DNSSEC in place of signatures.
    pub fn is_symmetric_at(&self, labels: usize) -> bool {
        matches!(self, Self::Symmetric(top) if top.is_empty() || labels >= 2)
    }

    /// The key schemes; none for `current`, `unsigned` and `sk`.
    pub fn schemes(&self) -> &[KeyScheme] {
        match self {
            Self::Signed(schemes) | Self::Symmetric(schemes) => schemes,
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
        f.write_str(match self {
            Self::Current => "current",
            Self::Unsigned => "unsigned",
            Self::Signed(_) => "",
            Self::Symmetric(top) if top.is_empty() => "sk",
            Self::Symmetric(_) => "hybrid:",
        })?;
        f.write_str(&Vec::from_iter(self.schemes().iter().map(KeyScheme::to_string)).join("+"))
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
            ("SK", "sk"),
            ("Hybrid: csk=13", "hybrid:csk=ecdsap256"),
        ] {
            assert_eq!(Plan::parse_any(written, &catalogue).unwrap().to_string(), canonical);
        }
        for wrong in ["", "ksk=13", "13,15", "13+", "13+p256", "csk=13,zsk=13", "8+13+14+15+16"] {
            assert!(Plan::parse(wrong, &catalogue).is_err(), "{wrong}");
        }
        for wrong in ["hybrid", "hybrid:", "hybrid:sk", "hybrid:unsigned", "sk+13", "sk:13"] {
            assert!(Plan::parse_any(wrong, &catalogue).is_err(), "{wrong}");
        }
        assert!(Plan::parse("sk", &catalogue).is_err());
    }

    #[test]
    fn default_plans_start_with_today_and_hold_nothing_broken() {
        let plans = Plan::defaults(&Catalogue::builtin());
        assert_eq!(plans[0], Plan::Current);
        assert!(plans.iter().any(|plan| plan.to_string() == "mldsa44"));
        assert!(plans.iter().flat_map(Plan::algorithms).all(|row| row.status != Status::Broken));
    }
}
