//! From the words of a record's data to its bytes.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use data_encoding::{BASE32_DNSSEC, BASE64, Encoding, HEXUPPER_PERMISSIVE};
use dnsgauge_algorithms::Catalogue;
use dnsgauge_wire::rdata::{Field, is_well_formed};
use dnsgauge_wire::{Name, Type, bitmap};

use super::lexer::{Fault, Word};
use super::values::{parse_period, parse_time};

/// RFC 4398 §2.1
const CERTIFICATE_TYPES: [(&str, u16); 10] = [
    ("PKIX", 1),
    ("SPKI", 2),
    ("PGP", 3),
    ("IPKIX", 4),
    ("ISPKI", 5),
    ("IPGP", 6),
    ("ACPKIX", 7),
    ("IACPKIX", 8),
    ("URI", 253),
    ("OID", 254),
];

/// Reads the data of one record.
pub struct DataReader<'a> {
    pub words: &'a [Word<'a>],
    /// The word that was taken last.
    pub last: Word<'a>,
    pub origin: Option<Name<'a>>,
    pub out: Vec<u8>,
}

impl<'a> DataReader<'a> {
    pub fn read(mut self, rtype: Type) -> Result<Box<[u8]>, Fault> {
        let start = self.last;
        if self.words.first().is_some_and(|word| word.is(r"\#") && !word.is_quoted) {
            self.generic(rtype)?;
        } else if rtype.fields().is_empty() {
            return Err(
                start.fault(r"has no known form; write its data as \# LENGTH HEX (RFC 3597)")
            );
        } else {
            rtype.fields().iter().try_for_each(|&field| self.field(field, rtype))?;
        }
        match self.words.first() {
            Some(extra) => {
                Err(extra
                    .fault("is more than this record holds; remove it, or start a comment with ;"))
            }
            None if self.out.len() > usize::from(u16::MAX) => {
                Err(start.fault("has over 65,535 bytes of data; split it"))
            }
            None => Ok(self.out.into()),
        }
    }

    pub fn word(&mut self) -> Result<Word<'a>, Fault> {
        let lacking = || {
            self.last.fault(
                "ends the record too early; add the rest, in parentheses if it takes more lines",
            )
        };
        self.last = *self.words.split_off_first().ok_or_else(lacking)?;
        Ok(self.last)
    }

    /// Takes a word that must be `what`.
    pub fn take<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(Word<'a>) -> Option<T>,
    ) -> Result<T, Fault> {
        let word = self.word()?;
        read(word).ok_or_else(|| word.fault(&format!("is not {what}; correct it")))
    }

    pub fn value<T: FromStr>(&mut self, what: &str) -> Result<T, Fault> {
        self.take(what, Word::parse)
    }

    /// Decodes all the words that are left as one.
    pub fn rest(&mut self, what: &str, encoding: &Encoding) -> Result<Vec<u8>, Fault> {
        let words = std::mem::take(&mut self.words);
        let text = Vec::from_iter(words.iter().flat_map(|word| word.text).copied());
        encoding.decode(&text).map_err(|error| {
            let mut passed = 0;
            let holds = |word: &&Word<'_>| {
                passed += word.text.len();
                passed > error.position
            };
            words
                .iter()
                .find(holds)
                .unwrap_or(&self.last)
                .fault(&format!("is not {what}, or is cut; correct it"))
        })
    }

    fn generic(&mut self, rtype: Type) -> Result<(), Fault> {
        self.word()?;
        let length: u16 = self.value("a length")?;
        self.out = self.rest("hex", &HEXUPPER_PERMISSIVE)?;
        if self.out.len() != usize::from(length) {
            Err(self.last.fault(&format!(
                "is not the length of the data, which is {}; correct it",
                self.out.len()
            )))
        } else if length > 0 && !is_well_formed(rtype, &self.out) {
            // ldns dumps a record that came without data as `\# 0`, whatever its type.
            Err(self.last.fault(&format!("bytes follow, and are no {rtype} record; correct them")))
        } else {
            Ok(())
        }
    }

    pub fn field(&mut self, field: Field, rtype: Type) -> Result<(), Fault> {
        let bytes = match field {
            Field::U8 => vec![self.value("a number from 0 to 255")?],
            Field::U16 => self.value::<u16>("a number from 0 to 65535")?.to_be_bytes().into(),
            Field::U32 => self.value::<u32>("a number from 0 to 4294967295")?.to_be_bytes().into(),
            Field::Period => self
                .take("a time such as 3600 or 1h", |it| parse_period(it.text))?
                .to_be_bytes()
                .into(),
            Field::Algorithm => vec![self.take("an algorithm", |it| {
                it.parse().or_else(|| Catalogue::number_of_mnemonic(str::from_utf8(it.text).ok()?))
            })?],
            Field::CertificateType => {
                let named = |word: Word<'_>| {
                    CERTIFICATE_TYPES.iter().find(|row| word.is(row.0)).map(|row| row.1)
                };
                self.take("a certificate type", |it| it.parse().or(named(it)))?.to_be_bytes().into()
            }
            Field::Rtype => self.rtype()?.0.to_be_bytes().into(),
            Field::Time => self
                .take("a time as YYYYMMDDHHMMSS", |it| parse_time(it.text))?
                .to_be_bytes()
                .into(),
            Field::Ipv4 => self.value::<Ipv4Addr>("an IPv4 address")?.octets().into(),
            Field::Ipv6 => self.value::<Ipv6Addr>("an IPv6 address")?.octets().into(),
            Field::Groups(count, bytes, between) => {
                self.take(&format!("{count} groups of hex"), |word| {
                    let groups =
                        Vec::from_iter(std::str::from_utf8(word.text).ok()?.split(between));
                    let padded = String::from_iter(
                        groups.iter().map(|group| format!("{group:0>0$}", 2 * bytes)),
                    );
                    let all = HEXUPPER_PERMISSIVE.decode(padded.as_bytes()).ok()?;
                    (groups.len() == count && all.len() == count * bytes).then_some(all)
                })?
            }
            Field::CompressedName | Field::FoldedName | Field::ExactName => {
                let word = self.word()?;
                word.name(self.origin)?.name().wire().into()
            }
            Field::OptionalText if self.words.is_empty() => Vec::new(),
            Field::Text | Field::Tag | Field::OptionalText => {
                let text = self.text()?;
                self.counted(text)?
            }
            Field::Texts => {
                self.field(Field::Text, rtype)?;
                while !self.words.is_empty() {
                    self.field(Field::Text, rtype)?;
                }
                Vec::new()
            }
            Field::LongText => self.text()?,
            Field::Salt => {
                let salt = self.take("hex, or -", |it| {
                    if it.is("-") {
                        Some(Vec::new())
                    } else {
                        HEXUPPER_PERMISSIVE.decode(it.text).ok()
                    }
                })?;
                self.counted(salt)?
            }
            Field::Hash => {
                let hash = self.take("base32", |it| BASE32_DNSSEC.decode(it.text).ok())?;
                self.counted(hash)?
            }
            // RFC 8078 §4 first wrote the records that delete a DS with one digit.
            Field::Base64 | Field::Hex if matches!(self.words, [only] if only.is("0")) => {
                vec![self.value("0")?]
            }
            Field::Base64 | Field::Hex if self.words.is_empty() && rtype != Type::KEY => {
                return self.word().map(drop);
            }
            Field::Base64 => self.rest("base64", &BASE64)?,
            Field::Hex => self.rest("hex", &HEXUPPER_PERMISSIVE)?,
            Field::Bitmap => {
                let types =
                    (0..self.words.len()).map(|_| self.rtype()).collect::<Result<Vec<_>, _>>()?;
                bitmap(types, &mut self.out);
                Vec::new()
            }
            Field::Location => return self.location(),
            Field::ServiceParameters => return self.service_parameters(),
            Field::Rare => return self.rare(rtype),
        };
        self.out.extend(bytes);
        Ok(())
    }

    fn rtype(&mut self) -> Result<Type, Fault> {
        self.take("a type", |word| Type::parse(word.text))
    }

    fn text(&mut self) -> Result<Vec<u8>, Fault> {
        let word = self.word()?;
        word.unescaped()
    }

    /// Puts a length byte before some bytes.
    fn counted(&self, bytes: Vec<u8>) -> Result<Vec<u8>, Fault> {
        let too_long =
            |_| self.last.fault("is longer than 255 bytes; split it into several strings");
        Ok([&[u8::try_from(bytes.len()).map_err(too_long)?], &bytes[..]].concat())
    }
}
