//! Converts the words of a record's data to wire format, by the fields that its type has.

use data_encoding::{BASE32_DNSSEC, BASE64, HEXUPPER_PERMISSIVE};
use dnsgauge_algorithms::Catalogue;
use dnsgauge_wire::rdata::{Field, is_well_formed};
use dnsgauge_wire::{Type, bitmap};

use super::data_reader::DataReader;
use super::lexer::{Fault, Word};
use super::location::read_location;
use super::rare::read_rare;
use super::service::read_service_parameters;
use super::values::{parse_period, parse_time};

/// The mnemonics of the CERT record (RFC 4398 §2.1).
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

/// Reads all the data of one record. The reader's last word is the type.
pub fn read_data(mut data: DataReader<'_>, rtype: Type) -> Result<Vec<u8>, Fault> {
    let type_word = data.last;
    if data.words.first().is_some_and(|word| word.is(r"\#") && !word.is_quoted) {
        read_generic(&mut data, rtype)?;
    } else if rtype.fields().is_empty() {
        return Err(
            type_word.fault(r"has no known form; write its data as \# LENGTH HEX (RFC 3597)")
        );
    } else {
        rtype.fields().iter().try_for_each(|&field| read_field(&mut data, field, rtype))?;
    }
    if let Some(extra) = data.words.first() {
        Err(extra.fault("is more than this record holds; remove it, or start a comment with ;"))
    } else if data.out.len() > usize::from(u16::MAX) {
        Err(type_word.fault("has over 65,535 bytes of data; split it"))
    } else {
        Ok(data.out)
    }
}

/// Reads `\# LENGTH HEX`, which any type may use (RFC 3597 §5).
fn read_generic(data: &mut DataReader<'_>, rtype: Type) -> Result<(), Fault> {
    data.word()?;
    let length: u16 = data.value("a length")?;
    data.out = data.rest("hex", &HEXUPPER_PERMISSIVE)?;
    let found = data.out.len();
    if found != usize::from(length) {
        Err(data
            .last
            .fault(&format!("is not the length of the data, which is {found}; correct it")))
    } else if length > 0 && !is_well_formed(rtype, &data.out) {
        // ldns dumps a record that came without data as `\# 0`, whatever its type.
        Err(data
            .last
            .fault(&format!("bytes follow, and are not a valid {rtype} record; correct them")))
    } else {
        Ok(())
    }
}

fn read_field(data: &mut DataReader<'_>, field: Field, rtype: Type) -> Result<(), Fault> {
    match field {
        Field::U8 => data.copy_u8(),
        Field::U16 => data.copy_u16(),
        Field::U32 => data
            .value("a number from 0 to 4294967295")
            .map(|number: u32| data.append(number.to_be_bytes())),
        Field::Period => data
            .take("a time such as 3600 or 1h", |word| parse_period(word.text))
            .map(|seconds| data.append(seconds.to_be_bytes())),
        Field::Time => data
            .take("a time as YYYYMMDDHHMMSS", |word| parse_time(word.text))
            .map(|time| data.append(time.to_be_bytes())),
        Field::Algorithm => {
            data.take("an algorithm", algorithm).map(|number| data.append([number]))
        }
        Field::CertificateType => data
            .take("a certificate type", |word| word.number_or_mnemonic(&CERTIFICATE_TYPES))
            .map(|number| data.append(number.to_be_bytes())),
        Field::Rtype => data.copy_rtype(),
        Field::Ipv4 => data.copy_ipv4(),
        Field::Ipv6 => data.copy_ipv6(),
        Field::Groups(count, bytes, separator) => data
            .take(&format!("{count} groups of hex"), |word| {
                hex_groups(word, count, bytes, separator)
            })
            .map(|bytes| data.append(bytes)),
        Field::CompressedName | Field::CaseInsensitiveName | Field::ExactName => data.copy_name(),
        Field::OptionalText if data.words.is_empty() => Ok(()),
        Field::Text | Field::Tag | Field::OptionalText => data.copy_string(),
        Field::Texts => (0..data.words.len().max(1)).try_for_each(|_| data.copy_string()),
        Field::LongText => data.word()?.unescaped().map(|text| data.append(text)),
        Field::Salt => {
            let salt = data.take("hex, or -", |word| match word.text {
                b"-" => Some(Vec::new()),
                hex => HEXUPPER_PERMISSIVE.decode(hex).ok(),
            })?;
            data.append_with_length(&salt)
        }
        Field::Hash => {
            let hash = data.take("base32", |word| BASE32_DNSSEC.decode(word.text).ok())?;
            data.append_with_length(&hash)
        }
        // RFC 8078 §4 first wrote the records that delete a DS with a single zero.
        Field::Base64 | Field::Hex if matches!(data.words, [only] if only.is("0")) => {
            data.copy_u8()
        }
        // Only a KEY record may lack its key. Asking for a word reports that the record is cut.
        Field::Base64 | Field::Hex if data.words.is_empty() && rtype != Type::KEY => {
            data.word().map(drop)
        }
        Field::Base64 => data.rest("base64", &BASE64).map(|bytes| data.append(bytes)),
        Field::Hex => data.rest("hex", &HEXUPPER_PERMISSIVE).map(|bytes| data.append(bytes)),
        Field::Bitmap => {
            let types: Result<Vec<_>, _> = (0..data.words.len()).map(|_| data.rtype()).collect();
            types.map(|types| bitmap(types, &mut data.out))
        }
        Field::Location => read_location(data),
        Field::ServiceParameters => read_service_parameters(data),
        Field::Rare => read_rare(data, rtype),
    }
}

fn algorithm(word: Word<'_>) -> Option<u8> {
    word.parse().or_else(|| Catalogue::number_of_mnemonic(str::from_utf8(word.text).ok()?))
}

/// Reads `count` groups of `bytes` bytes each. A group may leave out its leading zeros.
fn hex_groups(word: Word<'_>, count: usize, bytes: usize, separator: char) -> Option<Vec<u8>> {
    let groups = Vec::from_iter(str::from_utf8(word.text).ok()?.split(separator));
    let padded = String::from_iter(groups.iter().map(|group| format!("{group:0>0$}", 2 * bytes)));
    let decoded = HEXUPPER_PERMISSIVE.decode(padded.as_bytes()).ok()?;
    (groups.len() == count && decoded.len() == count * bytes).then_some(decoded)
}
