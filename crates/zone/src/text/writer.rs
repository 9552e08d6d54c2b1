//! Writes records as text, one on each line and with absolute names.

use std::fmt::Write;
use std::net::{Ipv4Addr, Ipv6Addr};

use data_encoding::{BASE32_DNSSEC, BASE64, HEXUPPER};
use dnsgauge_wire::rdata::{Field, fields, is_well_formed};
use dnsgauge_wire::{Name, RrSet, Type, bitmap, types_in};

use super::location::location_text;
use super::service::service_text;
use super::values::{format_time, quoted};
use crate::Node;

/// Appends a node's records: the SOA first, and each RRset with its RRSIGs after it.
pub fn write_node(node: &Node, out: &mut String) {
    let mut sets: Vec<&RrSet> = node.sets().iter().collect();
    sets.sort_by_key(|set| {
        let subject = if set.rtype == Type::RRSIG { set.kind().1 } else { set.rtype };
        (subject != Type::SOA, subject, set.rtype == Type::RRSIG)
    });
    for set in sets {
        set.records().for_each(|data| write_record(node.name(), set.ttl, set.rtype, data, out));
    }
}

/// Appends one line. Data that has no other exact form is written as in RFC 3597 §5.
pub fn write_record(owner: Name<'_>, ttl: u32, rtype: Type, data: &[u8], out: &mut String) {
    write_name(owner, out);
    _ = write!(out, "\t{ttl}\tIN\t{rtype}\t");
    write_data(rtype, data, out);
    out.push('\n');
}

/// Appends the data of a record.
pub(crate) fn write_data(rtype: Type, data: &[u8], out: &mut String) {
    let start = out.len();
    let has_form =
        !rtype.fields().is_empty() && !rtype.is_written_by_number() && is_well_formed(rtype, data);
    let mut write = |(field, bytes)| write_field(field, bytes, out).map(|()| out.push(' '));
    if !has_form || fields(rtype, data).try_for_each(&mut write).is_none() {
        out.truncate(start);
        _ = write!(out, "\\# {} {}", data.len(), HEXUPPER.encode(data));
    }
    out.truncate(out.trim_end().len());
}

/// The number of characters in which a name is written.
pub(crate) fn name_length(name: Name<'_>) -> usize {
    // A dot takes the place of each length, and an escape takes three characters more.
    (name.wire().len() - 1).max(1) + 3 * escapes(name)
}

/// The number of characters in which a type is written.
pub(crate) fn type_length(rtype: Type) -> usize {
    let mnemonic = rtype.mnemonic().filter(|_| !rtype.is_written_by_number());
    mnemonic.map_or_else(|| rtype.to_string().len(), str::len)
}

/// Writes what a name displays, and is faster if nothing needs an escape.
fn write_name(name: Name<'_>, out: &mut String) {
    if name == Name::ROOT || escapes(name) > 0 {
        _ = write!(out, "{name}");
        return;
    }
    for label in labels(name) {
        out.push_str(str::from_utf8(label).unwrap_or_default());
        out.push('.');
    }
}

/// The number of bytes that a name displays as `\DDD`.
fn escapes(name: Name<'_>) -> usize {
    const IS_ESCAPED: [u8; 256] = {
        let (mut table, mut byte) = ([1; 256], 0u8);
        while byte < 128 {
            let is_plain =
                byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'*' | b'/');
            (table[byte as usize], byte) = (!is_plain as u8, byte + 1);
        }
        table
    };
    labels(name).flatten().map(|&byte| usize::from(IS_ESCAPED[usize::from(byte)])).sum()
}

fn labels(name: Name<'_>) -> impl Iterator<Item = &[u8]> {
    name.ancestors().map(Name::first_label).take_while(|label| !label.is_empty())
}

/// Writes one record without a TTL or a line ending, so that it can be pasted into any zone.
pub fn record_without_ttl(owner: Name<'_>, rtype: Type, data: &[u8]) -> String {
    let mut line = String::new();
    write_record(owner, 0, rtype, data, &mut line);
    line.trim_end().replacen("\t0\t", " ", 1).replace('\t', " ")
}

fn write_field(field: Field, bytes: &[u8], out: &mut String) -> Option<()> {
    let number = || bytes.iter().fold(0, |sum: u32, &byte| sum << 8 | u32::from(byte));
    match field {
        Field::U8
        | Field::U16
        | Field::U32
        | Field::Period
        | Field::Algorithm
        | Field::CertificateType => {
            write!(out, "{}", number()).ok()?;
        }
        Field::Rtype => write!(out, "{}", Type(number() as u16)).ok()?,
        Field::Time => out.push_str(&format_time(number())),
        Field::Ipv4 => write!(out, "{}", Ipv4Addr::from(number())).ok()?,
        Field::Ipv6 => write!(out, "{}", Ipv6Addr::from(*bytes.first_chunk::<16>()?)).ok()?,
        Field::Groups(_, length, between) => {
            let groups = Vec::from_iter(bytes.chunks(length).map(|group| HEXUPPER.encode(group)));
            out.push_str(&groups.join(&between.to_string()));
        }
        Field::CompressedName | Field::CaseInsensitiveName | Field::ExactName => {
            write_name(Name::split(bytes)?.0, out)
        }
        Field::Tag if bytes.len() > 1 && bytes[1..].iter().all(u8::is_ascii_alphanumeric) => {
            out.push_str(std::str::from_utf8(&bytes[1..]).ok()?);
        }
        Field::OptionalText if bytes.is_empty() => {}
        Field::OptionalText if bytes.len() != 1 + usize::from(bytes[0]) => return None,
        Field::Text | Field::OptionalText => out.push_str(&quoted(&bytes[1..])),
        Field::Texts if !bytes.is_empty() => {
            let (mut rest, mut texts) = (bytes, Vec::new());
            while let Some(&length) = rest.split_off_first() {
                texts.push(quoted(rest.split_off(..usize::from(length))?));
            }
            out.push_str(&texts.join(" "));
        }
        Field::LongText => out.push_str(&quoted(bytes)),
        Field::Salt if bytes.len() == 1 => out.push('-'),
        Field::Salt => HEXUPPER.encode_append(&bytes[1..], out),
        Field::Hash if bytes.len() > 1 => BASE32_DNSSEC.encode_append(&bytes[1..], out),
        Field::Base64 if !bytes.is_empty() => BASE64.encode_append(bytes, out),
        Field::Hex if !bytes.is_empty() => HEXUPPER.encode_append(bytes, out),
        Field::Bitmap => {
            let mut again = Vec::with_capacity(bytes.len());
            bitmap(types_in(bytes), &mut again);
            (again == bytes).then_some(())?;
            types_in(bytes).try_for_each(|rtype| write!(out, "{rtype} ")).ok()?;
        }
        Field::Location => out.push_str(&location_text(bytes)?),
        Field::ServiceParameters => out.push_str(&service_text(bytes)?),
        Field::Tag | Field::Texts | Field::Hash | Field::Base64 | Field::Hex | Field::Rare => {
            return None;
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_written_and_measured_as_it_displays() {
        let names =
            (0..=255).filter_map(|byte| Name::ROOT.child(&[byte, b'a'])?.name().child(b"b"));
        for name in names.chain([Name::ROOT.to_buf()]) {
            let mut text = String::new();
            write_name(name.name(), &mut text);
            assert_eq!((name_length(name.name()), &text), (text.len(), &name.to_string()));
        }
    }
}
