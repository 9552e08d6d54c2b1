//! The sizes of signatures in Merkle tree ladder (MTL) mode.
//!
//! Each RRset is a leaf of a Merkle tree, and the key signs only the ladder: the roots of the perfect
//! subtrees, which are its rungs. The fields are those of draft-kaizer-dnsop-ml-dsa-mtl-dnssec-03 and
//! draft-hdong-dnsop-ml-dsa-mtl-dnssec-sigtag-ext-01, as the ABHED project implements them.

use std::time::Duration;

use crate::{Algorithm, KeyScheme, Plan};

/// The type, the flags, the indexes of the leaf and of its rung's two ends, and the count of siblings.
const CONDENSED_FIELDS: u32 = 1 + 2 + 3 * 8 + 2;

/// The flags, the count of rungs and the length of the signature.
const LADDER_FIELDS: u32 = 2 + 2 + 4;

const INDEX: u32 = 8;

/// What a forecast of ladders must be told about the zones.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct LadderSettings {
    /// The signed RRsets of each zone, if that is known.
    pub zone_size: Option<u64>,
    /// How often a zone gets a new ladder.
    pub resign_interval: Duration,
}

impl Default for LadderSettings {
    fn default() -> Self {
        Self { zone_size: None, resign_interval: Duration::from_secs(86_400) }
    }
}

/// How an algorithm is used in MTL mode, and the sizes that follow.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct LadderMode {
    /// Whether resolvers name the ladders that they hold. Otherwise every signature is full.
    pub has_sigtag: bool,
    /// What is known of the zones.
    pub settings: LadderSettings,
    hash_bytes: u32,
    signature_bytes: u32,
}

/// The shape of one zone's ladder.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Ladder {
    /// There is a rung for each one-bit in the number of leaves.
    pub rungs: u32,
    /// The height of the tallest rung, which holds over half of the leaves.
    pub height: u32,
}

impl Ladder {
    /// The ladder over so many RRsets.
    pub fn of(leaves: u64) -> Self {
        let leaves = leaves.max(1);
        Self { rungs: leaves.count_ones(), height: leaves.ilog2() }
    }
}

impl LadderMode {
    /// The word before the colon in a plan.
    pub fn name(self) -> &'static str {
        if self.has_sigtag { "mtl" } else { "mtl-full" }
    }

    /// A condensed signature holds the series identifier, a randomizer, and a hash for each level.
    pub fn condensed_bytes(self, ladder: Ladder) -> u32 {
        CONDENSED_FIELDS + self.series_bytes() + (1 + ladder.height) * self.hash_bytes
    }

    /// What a full signature has beyond a condensed one: the ladder, and the signature over it.
    pub fn signed_ladder_bytes(self, ladder: Ladder) -> u32 {
        let rungs = ladder.rungs * (2 * INDEX + self.hash_bytes);
        LADDER_FIELDS + self.series_bytes() + rungs + self.signature_bytes
    }

    /// The size of a full signature.
    pub fn full_bytes(self, ladder: Ladder) -> u32 {
        self.condensed_bytes(ladder) + self.signed_ladder_bytes(ladder)
    }

    /// The size of the SigTag option with its code and length, if it names so many ladders.
    pub fn option_bytes(self, ladders: u32) -> u32 {
        4 + ladders * (self.series_bytes() + INDEX)
    }

    fn series_bytes(self) -> u32 {
        2 * self.hash_bytes
    }
}

impl Algorithm {
    /// Returns this algorithm in MTL mode, if the catalogue gives it one.
    pub(crate) fn in_ladders(self, has_sigtag: bool) -> Option<Self> {
        let mode = LadderMode {
            has_sigtag,
            settings: LadderSettings::default(),
            hash_bytes: self.ladder_hash_bytes?,
            signature_bytes: self.signature_bytes,
        };
        Some(Self { ladders: Some(mode), ..self })
    }
}

impl Plan {
    /// How it uses ladders, if it does. At most one of its schemes can.
    pub fn ladders(&self) -> Option<LadderMode> {
        self.algorithms().find_map(|algorithm| algorithm.ladders)
    }

    /// Returns this plan with these settings for its ladders.
    pub fn with_ladder_settings(self, settings: LadderSettings) -> Self {
        self.map_mode(|mode| LadderMode { settings, ..mode })
    }

    /// Returns this plan with or without the SigTag option for its ladders.
    pub fn with_sigtag(self, has_sigtag: bool) -> Self {
        self.map_mode(|mode| LadderMode { has_sigtag, ..mode })
    }

    /// Returns this plan with a ZSK whose signatures all have one size, in place of its ladders.
    pub fn with_ladder_signatures_of(self, signature_bytes: u32) -> Self {
        self.map_ladders(|ksk| {
            let (number, prefix, ladders) = Default::default();
            let zsk = Algorithm { signature_bytes, number, prefix, ladders, ..ksk.clone() };
            KeyScheme::Split { ksk: ksk.into(), zsk: zsk.into() }
        })
    }

    fn map_mode(self, change: impl Fn(LadderMode) -> LadderMode) -> Self {
        self.map_ladders(|it| {
            KeyScheme::Single(Algorithm { ladders: it.ladders.map(&change), ..it }.into())
        })
    }

    fn map_ladders(mut self, change: impl Fn(Algorithm) -> KeyScheme) -> Self {
        if let Self::Signed(schemes) = &mut self {
            for scheme in schemes.iter_mut().filter(|it| it.zsk().ladders.is_some()) {
                *scheme = change(scheme.zsk().clone());
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

    fn parse(text: &str) -> Result<Plan, String> {
        Plan::parse_any(text, &Catalogue::builtin()).map_err(|error| error.to_string())
    }

    #[test]
    fn sizes_follow_the_binary_digits_of_the_number_of_leaves() {
        let mode = parse("mtl:mldsa44").unwrap().ladders().unwrap();
        for (leaves, s, r) in [(0, 0, 1), (1, 0, 1), (7, 2, 3), (8, 3, 1), (20_011, 14, 8)] {
            assert_eq!(mode.condensed_bytes(Ladder::of(leaves)), 77 + 16 * s);
            assert_eq!(mode.full_bytes(Ladder::of(leaves)), 2537 + 16 * s + 32 * r);
        }
        assert_eq!([0, 1].map(|held| mode.option_bytes(held)), [4, 44]);
        let hash_based = parse("mtl:slhdsa128s").unwrap().ladders().unwrap();
        assert_eq!(hash_based.full_bytes(Ladder::of(1)), 2569 - 2420 + 7856);
    }

    #[test]
    fn plans_with_ladders_are_written_back_and_wrong_ones_refused() {
        for (written, canonical) in [
            ("MTL: 18", "mtl:mldsa44"),
            ("mtl-full:slhdsa128s", "mtl-full:slhdsa128s"),
            ("13+mtl:18", "ecdsap256+mtl:mldsa44"),
            ("mtl:18+13", "mtl:mldsa44+ecdsap256"),
        ] {
            assert_eq!(parse(written).unwrap().to_string(), canonical);
        }
        for (wrong, reason) in [
            ("mtl", "not understood"),
            ("mtl:", "not understood"),
            ("mtl:ecdsap256", "mtl:mldsa44 or mtl:slhdsa128s"),
            ("mtl:csk=mldsa44", "mtl:mldsa44 or mtl:slhdsa128s"),
            ("mtl:18+mtl:slhdsa128s", "only one"),
            ("hybrid:mtl:18", "only one"),
            ("mtl:18+oob:uov1s", "only one"),
            ("oob:uov1s+mtl:18", "only one"),
        ] {
            assert!(parse(wrong).unwrap_err().contains(reason), "{wrong}");
        }
    }
}
