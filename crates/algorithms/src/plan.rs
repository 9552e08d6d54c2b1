//! Plans: what zones would be signed with.

use std::fmt;

use crate::{ASSUMED_LOCATION_BYTES, Algorithm, Catalogue, UnknownAlgorithm};

/// The most algorithms that sign a zone at once.
const MAX_SCHEMES: usize = 4;

/// Why most commands refuse a plan with Merkle tree ladders.
pub(crate) const ONLY_FORECAST: &str = "follows drafts, so only `analyze`, `watch`, `export` and \
    `zone forecast` take it, and nothing is signed or timed with it; name an algorithm";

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
    /// Every key changes to this algorithm, and each zone keeps its number of KSKs and ZSKs.
    Single(Box<Algorithm>),
    /// The key-signing and the zone-signing key have an algorithm each.
    Split {
        /// The algorithm that signs the DNSKEY RRset.
        ksk: Box<Algorithm>,
        /// The algorithm that signs everything else.
        zsk: Box<Algorithm>,
    },
    /// One key signs everything.
    Combined(Box<Algorithm>),
}

/// Why some text is not a usable plan.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// The plan names an algorithm that the catalogue lacks.
    #[error("plan {0:?}: {1}")]
    Algorithm(String, UnknownAlgorithm),
    /// The plan has none of the known forms.
    #[error(
        "plan {0:?} is not understood; write ALGORITHM, ksk=ALGORITHM,zsk=ALGORITHM, \
         csk=ALGORITHM, up to {MAX_SCHEMES} of these joined by +, `current`, `unsigned`, \
         `sk`, hybrid:PLAN, oob:PLAN or mtl:ALGORITHM"
    )]
    Syntax(String),
    /// The plan signs twice in the same way.
    #[error("plan {0:?} names the same keys twice; join different algorithms with +")]
    Repeated(String),
    /// The plan is valid only for other commands, which the second field names.
    #[error("plan {0:?} is for {1} only; name algorithms")]
    Elsewhere(String, &'static str),
    /// The plan has Merkle tree ladders, and the command does more than forecast sizes.
    #[error("plan {0:?} {ONLY_FORECAST}")]
    OnlyForecast(String),
    /// The plan has ladders in a way that no draft describes.
    #[error(
        "plan {0:?} has ladders that cannot be forecast; write mtl:mldsa44 or mtl:slhdsa128s, only \
         one of them, and join it with + to nothing but algorithms"
    )]
    Ladders(String),
}

impl Plan {
    /// Reads a plan such as `mldsa44`, `ksk=mldsa44,zsk=ecdsap256` or `ecdsap256+mldsa44`.
    ///
    /// Every scheme after `oob:` has its keys out of band.
    pub fn parse(text: &str, catalogue: &Catalogue) -> Result<Self, PlanError> {
        match Self::parse_any(text, catalogue)? {
            Self::Symmetric(_) => Err(PlanError::Elsewhere(text.into(), "`analyze` and the lab")),
            plan if plan.ladders().is_some() => Err(PlanError::OnlyForecast(text.into())),
            plan => Ok(plan),
        }
    }

    /// Like [`parse`](Self::parse), but also accepts SK-DNSSEC plans such as `sk` and
    /// `hybrid:ecdsap256`, and Merkle tree ladders such as `mtl:mldsa44`.
    pub fn parse_any(text: &str, catalogue: &Catalogue) -> Result<Self, PlanError> {
        let schemes = |joined: &str| {
            let (mut schemes, mut is_out_of_band) = (Vec::new(), false);
            for mut part in joined.split('+') {
                let mut has_sigtag = None;
                if let Some((word, rest)) = part.split_once(':') {
                    match word.trim() {
                        "oob" => is_out_of_band = true,
                        word @ ("mtl" | "mtl-full") => has_sigtag = Some(word == "mtl"),
                        _ => return Err(PlanError::Syntax(text.into())),
                    }
                    part = rest;
                }
                let mut scheme = KeyScheme::parse(part, text, catalogue)?;
                if let Some(has_sigtag) = has_sigtag {
                    scheme =
                        scheme.in_ladders(has_sigtag).ok_or(PlanError::Ladders(text.into()))?;
                }
                if is_out_of_band {
                    scheme = scheme.out_of_band(ASSUMED_LOCATION_BYTES);
                }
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
        let plan = match lower
            .split_once(':')
            .map_or((None, &lower[..]), |it| (Some(it.0.trim()), it.1))
        {
            (None, "current") => Ok(Self::Current),
            (None, "unsigned") => Ok(Self::Unsigned),
            (None, "sk") => Ok(Self::Symmetric(Vec::new())),
            (None, "hybrid" | "oob" | "mtl" | "mtl-full") => Err(PlanError::Syntax(text.into())),
            (Some("hybrid"), top) => schemes(top).map(Self::Symmetric),
            _ => schemes(&lower).map(Self::Signed),
        }?;
        let ladders = plan.schemes().iter().filter(|it| it.zsk().ladders.is_some()).count();
        let is_plain = matches!(plan, Self::Signed(_)) && !plan.has_keys_out_of_band();
        if ladders > usize::from(is_plain) {
            Err(PlanError::Ladders(text.into()))
        } else {
            Ok(plan)
        }
    }

    /// The plans that are forecast when none is named: `current`, each default algorithm, and dual
    /// signing with ECDSA P-256 and ML-DSA-44, as the likeliest first step to post-quantum
    /// signatures.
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

    /// Whether a zone whose name has this many labels uses SK-DNSSEC in place of signatures.
    pub fn is_symmetric_at(&self, labels: usize) -> bool {
        matches!(self, Self::Symmetric(top) if top.is_empty() || labels >= 2)
    }

    /// Whether some of its keys are out of band.
    pub fn has_keys_out_of_band(&self) -> bool {
        self.algorithms().any(Algorithm::is_out_of_band)
    }

    /// Returns this plan with locations of this size in each reference to an out-of-band key.
    pub fn with_location_bytes(mut self, bytes: u32) -> Self {
        if let Self::Signed(schemes) | Self::Symmetric(schemes) = &mut self {
            for scheme in schemes.iter_mut().filter(|it| it.ksk().is_out_of_band()) {
                *scheme = scheme.clone().out_of_band(bytes);
            }
        }
        self
    }

    /// The size of each out-of-band key that one zone has.
    pub fn keys_out_of_band(&self) -> impl Iterator<Item = u32> {
        let keys = self.schemes().iter().flat_map(|scheme| {
            let count = if matches!(scheme, KeyScheme::Combined(_)) { 1 } else { 2 };
            [scheme.ksk(), scheme.zsk()].into_iter().take(count)
        });
        keys.filter(|it| it.is_out_of_band()).map(|it| it.public_key_bytes)
    }

    /// The key schemes. The plans `current`, `unsigned` and `sk` have none.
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
    /// The algorithm that signs the DNSKEY RRset.
    pub fn ksk(&self) -> &Algorithm {
        let (Self::Single(ksk) | Self::Split { ksk, .. } | Self::Combined(ksk)) = self;
        ksk
    }

    /// The algorithm that signs everything else.
    pub fn zsk(&self) -> &Algorithm {
        let (Self::Single(zsk) | Self::Split { zsk, .. } | Self::Combined(zsk)) = self;
        zsk
    }

    /// Moves the keys out of band. Each key then costs a fetch, so a plan that names only an
    /// algorithm gets a combined key.
    fn out_of_band(self, location_bytes: u32) -> Self {
        let moved = |it: Box<Algorithm>| Box::new(it.out_of_band(location_bytes));
        match self {
            Self::Single(it) | Self::Combined(it) => Self::Combined(moved(it)),
            Self::Split { ksk, zsk } => Self::Split { ksk: moved(ksk), zsk: moved(zsk) },
        }
    }

    /// A KSK and a ZSK, which each sign a ladder of their own.
    fn in_ladders(self, has_sigtag: bool) -> Option<Self> {
        let Self::Single(algorithm) = self else { return None };
        Some(Self::Single(algorithm.in_ladders(has_sigtag)?.into()))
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
        let joined = |start: &str, is_out_of_band| {
            let all =
                self.schemes().iter().filter(|it| it.ksk().is_out_of_band() == is_out_of_band);
            let all = Vec::from_iter(all.map(KeyScheme::to_string));
            (!all.is_empty()).then(|| format!("{start}{}", all.join("+")))
        };
        let parts = [joined("", false), joined("oob:", true)];
        f.write_str(&Vec::from_iter(parts.into_iter().flatten()).join("+"))
    }
}

impl fmt::Display for KeyScheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(mode) = self.zsk().ladders {
            write!(f, "{}:", mode.name())?;
        }
        match self {
            Self::Single(it) if !it.is_out_of_band() => f.write_str(&it.name),
            Self::Combined(it) if it.is_out_of_band() => f.write_str(&it.name),
            Self::Combined(it) => write!(f, "csk={}", it.name),
            _ => write!(f, "ksk={},zsk={}", self.ksk().name, self.zsk().name),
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
            ("OOB: csk=UOV-Is", "oob:uov1s"),
            ("oob:ksk=uov1s,zsk=uov1s", "oob:ksk=uov1s,zsk=uov1s"),
            ("13+oob:uov1s+oob:18", "ecdsap256+oob:uov1s+mldsa44"),
        ] {
            assert_eq!(Plan::parse_any(written, &catalogue).unwrap().to_string(), canonical);
        }
        for wrong in ["", "ksk=13", "13,15", "13+", "13+p256", "csk=13,zsk=13", "8+13+14+15+16"] {
            assert!(Plan::parse(wrong, &catalogue).is_err(), "{wrong}");
        }
        for wrong in ["hybrid", "hybrid:", "hybrid:sk", "hybrid:unsigned", "sk+13", "sk:13"] {
            assert!(Plan::parse_any(wrong, &catalogue).is_err(), "{wrong}");
        }
        for wrong in ["oob", "oob:", "oob:sk", "oob:current", "oob:oob:13", "13oob:13"] {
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
