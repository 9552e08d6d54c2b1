//! The table of algorithms, which is read from `catalogue.toml` and from the user's files.

use std::sync::LazyLock;

use serde::Deserialize;
use toml::Spanned;

use crate::plan::ONLY_FORECAST;
use crate::position::position;
use crate::{Algorithm, Status};

/// The entries of the IANA registry that do not name a single signature algorithm, each with its
/// number, its mnemonic and the reason.
pub const NON_SIGNING: [(u8, &str, &str); 5] = [
    (0, "DELETE", "asks a parent to remove a DS"),
    (2, "DH", "is for key exchange and cannot sign"),
    (252, "INDIRECT", "is reserved"),
    (253, "PRIVATEDNS", "is shared by algorithms that a domain name tells apart"),
    (254, "PRIVATEOID", "is shared by algorithms that an OID tells apart"),
];

/// Words of the plan syntax, which no algorithm may take as its name.
const PLAN_KEYWORDS: [&str; 5] = ["current", "unsigned", "sk", "hybrid", "oob"];

/// The most rows that a catalogue holds.
const MAX_ROWS: usize = 1000;

static BUILTIN: LazyLock<Catalogue> = LazyLock::new(|| {
    let mut catalogue = Catalogue { rows: Vec::new() };
    catalogue.extend(include_str!("../catalogue.toml")).expect("the built-in catalogue is tested");
    catalogue
});

/// The algorithms that plans can name.
#[derive(Clone, Debug)]
pub struct Catalogue {
    rows: Vec<Algorithm>,
}

/// An error in a file of algorithms, with its position.
#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct CatalogueError {
    line: usize,
    column: usize,
    message: String,
}

/// A name that matches no algorithm in the catalogue.
#[derive(Debug, thiserror::Error)]
#[error("{reason}; `dnsgauge algorithms` lists the names")]
pub struct UnknownAlgorithm {
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, alias = "algorithms")]
    algorithm: Vec<Spanned<Algorithm>>,
}

impl Catalogue {
    /// The algorithms that ship with dnsgauge.
    pub fn builtin() -> Self {
        BUILTIN.clone()
    }

    /// The number of an IANA mnemonic, with or without its hyphens.
    pub fn number_of_mnemonic(mnemonic: &str) -> Option<u8> {
        let mnemonic = mnemonic.to_ascii_uppercase().replace('-', "");
        let other = NON_SIGNING.iter().find(|entry| entry.1 == mnemonic).map(|entry| entry.0);
        other.or_else(|| BUILTIN.find(&mnemonic).ok()?.number)
    }

    /// Finds the built-in row for a key with this algorithm number. For algorithm 253, the prefix
    /// of `key` decides. For RSA, the row has the size that is nearest to `rsa_bits`.
    pub fn row_of_key(number: u8, key: &[u8], rsa_bits: usize) -> Option<Algorithm> {
        let row = BUILTIN.rows.iter().find(|row| {
            let prefix = row.prefix_wire();
            row.number == Some(number)
                && key.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(&prefix))
        })?;
        let Some(mnemonic) = row.mnemonic.as_ref().filter(|_| row.modulus_bits.is_some()) else {
            return Some(row.clone());
        };
        let bits = ((rsa_bits + 64) / 128 * 128).clamp(1024, 4096);
        BUILTIN.find(&format!("{mnemonic}-{bits}")).ok()
    }

    /// Whether an algorithm is one that ships with dnsgauge, and not one that a user defined.
    pub(crate) fn has_built_in(algorithm: &Algorithm) -> bool {
        BUILTIN.find(&algorithm.name).is_ok_and(|row| {
            (row.number, &row.specification, row.post_quantum)
                == (algorithm.number, &algorithm.specification, algorithm.post_quantum)
        })
    }

    /// Adds the rows of a TOML file. If any row is invalid, none is added.
    pub fn extend(&mut self, text: &str) -> Result<(), CatalogueError> {
        let at = |offset: usize, message: String| {
            let (line, column) = position(text, offset);
            CatalogueError { line, column, message }
        };
        const FORM: &str = "each [[algorithm]] table needs name = \"…\", and whole numbers for \
                            public_key_bytes and signature_bytes";
        let file: File = toml::from_str(text).map_err(|error| {
            at(error.span().map_or(0, |span| span.start), format!("{}; {FORM}", error.message()))
        })?;
        if file.algorithm.is_empty() {
            return Err(at(0, format!("the file defines no algorithm; {FORM}")));
        }
        let mut grown = self.clone();
        for row in file.algorithm {
            let offset = row.span().start;
            grown.push(row.into_inner()).map_err(|message| at(offset, message))?;
        }
        *self = grown;
        Ok(())
    }

    /// Every row, in the order of definition.
    pub fn rows(&self) -> &[Algorithm] {
        &self.rows
    }

    /// Finds an algorithm by name, mnemonic or number, ignoring letter case, `-` and `_`.
    ///
    /// RSA takes any size that is a multiple of 128 bits, as in `rsa1536` or `rsasha512-4096`.
    pub fn find(&self, name: &str) -> Result<Algorithm, UnknownAlgorithm> {
        let wanted = normalised(name);
        let number = wanted.parse::<u8>().ok();
        let entry = NON_SIGNING.iter().find(|e| Some(e.0) == number || normalised(e.1) == wanted);
        if let Some((number, mnemonic, why)) = entry {
            return Err(UnknownAlgorithm {
                reason: format!("algorithm {number} ({mnemonic}) {why}"),
            });
        }
        if matches!(wanted.split_once(':'), Some(("mtl" | "mtlfull", _))) {
            return Err(UnknownAlgorithm { reason: format!("{name:?} {ONLY_FORECAST}") });
        }
        let by_number = || self.rows.iter().find(|row| number.is_some() && row.number == number);
        if let Some(row) = self.named(&wanted).or_else(by_number) {
            return Ok(row.clone());
        }
        self.sized_rsa(&wanted).unwrap_or_else(|| {
            Err(UnknownAlgorithm { reason: format!("no algorithm is called {name:?}") })
        })
    }

    fn named(&self, wanted: &str) -> Option<&Algorithm> {
        self.rows.iter().find(|row| {
            let mut names = row.aliases.iter().chain([&row.name]).chain(&row.mnemonic);
            names.any(|name| normalised(name) == wanted)
        })
    }

    fn sized_rsa(&self, wanted: &str) -> Option<Result<Algorithm, UnknownAlgorithm>> {
        let (family, digits) =
            match wanted.strip_prefix("rsa").filter(|rest| rest.parse::<u32>().is_ok()) {
                Some(digits) => ("rsa", digits),
                None => wanted.split_at_checked(wanted.len().checked_sub(4)?)?,
            };
        let bits: u32 = digits.parse().ok()?;
        let base = self.named(if family == "rsa" { "rsasha256" } else { family })?;
        base.modulus_bits?;
        if !(1024..=4096).contains(&bits) || !bits.is_multiple_of(128) {
            let reason =
                format!("RSA sizes are multiples of 128 from 1024 to 4096 bits, not {bits}");
            return Some(Err(UnknownAlgorithm { reason }));
        }
        let same = |row: &&Algorithm| row.number == base.number && row.modulus_bits == Some(bits);
        Some(Ok(self.rows.iter().find(same).cloned().unwrap_or_else(|| Algorithm {
            name: match base.number {
                Some(8) => format!("rsa{bits}"),
                _ => format!("{}-{bits}", base.name),
            },
            aliases: Vec::new(),
            modulus_bits: Some(bits),
            public_key_bytes: bits / 8 + 4,
            signature_bytes: bits / 8,
            status: match base.status {
                Status::Standard if bits < 2048 => Status::Deprecated,
                status => status,
            },
            default: false,
            ..base.clone()
        })))
    }

    fn push(&mut self, row: Algorithm) -> Result<(), String> {
        let row = row.checked()?;
        if self.rows.len() == MAX_ROWS {
            return Err(format!("a catalogue holds at most {MAX_ROWS} algorithms; remove some"));
        }
        for name in row.aliases.iter().chain([&row.name]) {
            let wanted = normalised(name);
            if PLAN_KEYWORDS.contains(&wanted.as_str()) || self.named(&wanted).is_some() {
                return Err(format!("the name {name:?} is taken; choose another"));
            }
        }
        self.rows.push(row);
        Ok(())
    }
}

fn normalised(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(['-', '_'], "")
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINE: &str =
        "[[algorithm]]\nname = \"Mine\"\npublic_key_bytes = 10\nsignature_bytes = 20\n";

    #[test]
    fn names_mnemonics_and_numbers_find_the_same_row() {
        let catalogue = Catalogue::builtin();
        for (written, name) in [
            ("ML-DSA-44", "mldsa44"),
            ("18", "mldsa44"),
            ("EcdsaP256Sha256", "ecdsap256"),
            ("8", "rsa2048"),
            ("RSASHA256", "rsa2048"),
            ("RSASHA256-4096", "rsa4096"),
            ("rsasha512-2048", "rsasha512"),
            ("rsasha1-1024", "rsasha1-1024"),
            ("rsa1536", "rsa1536"),
        ] {
            assert_eq!(catalogue.find(written).unwrap().name, name);
        }
        for wrong in ["253", "dh", "99", "rsa2000", "rsa8192", "ed255192048", "", "éééé"] {
            assert!(catalogue.find(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn every_signing_algorithm_of_the_iana_registry_has_a_row() {
        let catalogue = Catalogue::builtin();
        for number in [1, 3, 5, 6, 7, 8, 10, 12, 13, 14, 15, 16, 17, 18, 23] {
            assert_eq!(catalogue.find(&number.to_string()).unwrap().number, Some(number));
        }
    }

    #[test]
    fn a_prefix_counts_in_key_and_signature() {
        let falcon = Catalogue::builtin().find("falcon512").unwrap();
        assert_eq!((falcon.dnskey_field_bytes(), falcon.rrsig_field_bytes()), (900, 669));
    }

    #[test]
    fn a_users_row_is_a_default_unless_it_is_broken() {
        for (extra, default) in [("", true), ("status = \"broken\"\ndefault = true", false)] {
            let mut catalogue = Catalogue::builtin();
            catalogue.extend(&format!("{MINE}{extra}")).unwrap();
            assert_eq!(catalogue.find("mine").unwrap().default, default);
        }
    }

    #[test]
    fn a_bad_file_names_the_line_and_adds_nothing() {
        for (text, expected) in [
            (format!("{MINE}{MINE}"), "line 5, column 1: the name \"mine\" is taken"),
            (MINE.replace("20", "-1"), "line 4, column 19"),
            (MINE.replace("20", "0"), "signature_bytes is 0"),
            (MINE.replace("Mine", "current"), "is taken"),
            (MINE.replace("Mine", "a+b"), "cannot be written in a plan"),
            (format!("{MINE}number = 253"), "needs a prefix"),
            (format!("{MINE}colour = 1"), "line 5, column 1: unknown field `colour`"),
            (String::new(), "defines no algorithm"),
        ] {
            let mut catalogue = Catalogue::builtin();
            let message = catalogue.extend(&text).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
            assert!(catalogue.find("mine").is_err());
        }
    }
}
