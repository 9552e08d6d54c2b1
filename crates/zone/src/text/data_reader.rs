//! Takes the words of a record's data one by one, and collects the bytes that they stand for.

use std::borrow::Cow;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use data_encoding::Encoding;
use dnsgauge_wire::{Name, Type};

use super::lexer::{Fault, Word};

/// Reads the data of one record. Each `copy_` method takes one word, and appends its wire format.
pub struct DataReader<'a> {
    pub words: &'a [Word<'a>],
    /// The word that was taken last.
    pub last: Word<'a>,
    pub origin: Option<Name<'a>>,
    pub out: Vec<u8>,
}

impl<'a> DataReader<'a> {
    /// Takes the next word.
    pub fn word(&mut self) -> Result<Word<'a>, Fault> {
        let lacking = || {
            self.last.fault(
                "ends the record too early; add the rest, in parentheses if it takes more lines",
            )
        };
        self.last = *self.words.split_off_first().ok_or_else(lacking)?;
        Ok(self.last)
    }

    /// Takes the next word and converts it. If that fails, the error says that it is not `what`.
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

    /// Joins all the remaining words and decodes them.
    pub fn rest(&mut self, what: &str, encoding: &Encoding) -> Result<Vec<u8>, Fault> {
        let words = std::mem::take(&mut self.words);
        let text = match words {
            [only] => Cow::Borrowed(only.text),
            _ => Cow::Owned(Vec::from_iter(words.iter().map(|word| word.text)).concat()),
        };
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
                .fault(&format!("is not {what}, or is cut short; correct it"))
        })
    }

    /// Takes the mnemonic or the generic name of a type.
    pub fn rtype(&mut self) -> Result<Type, Fault> {
        self.take("a type", |word| Type::parse(word.text))
    }

    /// Appends bytes to the data.
    pub fn append(&mut self, bytes: impl AsRef<[u8]>) {
        self.out.extend_from_slice(bytes.as_ref());
    }

    /// Appends bytes after a byte that gives their length.
    pub fn append_with_length(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        let too_long =
            |_| self.last.fault("is longer than 255 bytes; split it into several strings");
        self.append([u8::try_from(bytes.len()).map_err(too_long)?]);
        self.append(bytes);
        Ok(())
    }

    pub fn copy_u8(&mut self) -> Result<(), Fault> {
        self.value("a number from 0 to 255").map(|number: u8| self.append([number]))
    }

    pub fn copy_u16(&mut self) -> Result<(), Fault> {
        self.value("a number from 0 to 65535").map(|number: u16| self.append(number.to_be_bytes()))
    }

    pub fn copy_rtype(&mut self) -> Result<(), Fault> {
        self.rtype().map(|rtype| self.append(rtype.0.to_be_bytes()))
    }

    pub fn copy_ipv4(&mut self) -> Result<(), Fault> {
        self.value("an IPv4 address").map(|address: Ipv4Addr| self.append(address.octets()))
    }

    pub fn copy_ipv6(&mut self) -> Result<(), Fault> {
        self.value("an IPv6 address").map(|address: Ipv6Addr| self.append(address.octets()))
    }

    pub fn copy_name(&mut self) -> Result<(), Fault> {
        self.word()?.append_name(self.origin, &mut self.out)
    }

    pub fn copy_string(&mut self) -> Result<(), Fault> {
        let string = self.word()?.unescaped()?;
        self.append_with_length(&string)
    }
}
