//! The parameters of SVCB and HTTPS (RFC 9460 §2.1 and appendix A).

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use data_encoding::BASE64;
use dnsgauge_wire::unescaped;

use super::data_reader::DataReader;
use super::lexer::Fault;
use super::values::quoted;

const KEYS: [&str; 9] = [
    "mandatory",
    "alpn",
    "no-default-alpn",
    "port",
    "ipv4hint",
    "ech",
    "ipv6hint",
    "dohpath",
    "ohttp",
];

fn key_number(name: &[u8]) -> Option<u16> {
    let named = KEYS.iter().position(|key| key.as_bytes().eq_ignore_ascii_case(name));
    named.map(|at| at as u16).or_else(|| parsed(name.strip_prefix(b"key")?))
}

fn parsed<T: FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok()?.parse().ok()
}

/// Splits a value at the commas that are not escaped.
fn items(value: &[u8]) -> Vec<Vec<u8>> {
    let (mut items, mut item, mut bytes) = (Vec::new(), Vec::new(), value.iter());
    while let Some(&byte) = bytes.next() {
        match byte {
            b',' => items.push(std::mem::take(&mut item)),
            b'\\' => item.extend(bytes.next()),
            _ => item.push(byte),
        }
    }
    items.push(item);
    items
}

fn value_bytes(key: u16, value: Vec<u8>) -> Option<Vec<u8>> {
    let each = |read: fn(&[u8]) -> Option<Vec<u8>>| {
        items(&value).iter().map(|it| read(it)).collect::<Option<Vec<_>>>()
    };
    Some(match key {
        0 => {
            let mut keys = each(|name| Some(key_number(name)?.to_be_bytes().into()))?;
            keys.sort();
            keys.concat()
        }
        1 => each(|id| Some([&[u8::try_from(id.len()).ok().filter(|&n| n > 0)?], id].concat()))?
            .concat(),
        2 | 8 => value.is_empty().then_some(value)?,
        3 => parsed::<u16>(&value)?.to_be_bytes().into(),
        4 => each(|text| Some(parsed::<Ipv4Addr>(text)?.octets().into()))?.concat(),
        5 => BASE64.decode(&value).ok()?,
        6 => each(|text| Some(parsed::<Ipv6Addr>(text)?.octets().into()))?.concat(),
        _ => value,
    })
}

pub fn read_service_parameters(data: &mut DataReader<'_>) -> Result<(), Fault> {
    let mut parameters = BTreeMap::new();
    while !data.words.is_empty() {
        data.take("a service parameter, or is given twice", |word| {
            let mut parts = word.text.splitn(2, |&byte| byte == b'=');
            let (name, value) = (parts.next()?, parts.next().unwrap_or_default());
            let bare = value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
            let (key, value) = (key_number(name)?, unescaped(bare.unwrap_or(value)).ok()?);
            let value = if name.starts_with(b"key") { value } else { value_bytes(key, value)? };
            parameters.insert(key, value).is_none().then_some(())
        })?;
    }
    for (key, value) in parameters {
        data.out.extend([key, value.len() as u16].map(u16::to_be_bytes).as_flattened());
        data.out.extend(value);
    }
    Ok(())
}

/// Writes the parameters as text. Returns `None` if reading the text would not give the same bytes.
pub fn service_text(mut data: &[u8]) -> Option<String> {
    // Older tools know the later keys only by number.
    let name = |key: u16| {
        KEYS[..7].get(usize::from(key)).map_or(format!("key{key}"), |name| name.to_string())
    };
    let (mut words, mut last) = (Vec::new(), None);
    while let Some((&[a, b, c, d], rest)) = data.split_first_chunk() {
        let (key, value);
        (key, (value, data)) =
            (u16::from_be_bytes([a, b]), rest.split_at_checked(u16::from_be_bytes([c, d]).into())?);
        let text = match key {
            0 => list(value, |bytes| name(u16::from_be_bytes(bytes))),
            1 => {
                let mut ids = String::from_utf8(value.get(1..)?.to_vec()).ok()?;
                ids = ids.replace(|c: char| c.is_ascii_control(), ",");
                ids.bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b",-./".contains(&byte))
                    .then_some(ids)?
            }
            3 => list(value, |bytes| u16::from_be_bytes(bytes).to_string()),
            4 => list(value, |bytes: [u8; 4]| Ipv4Addr::from(bytes).to_string()),
            5 => BASE64.encode(value),
            6 => list(value, |bytes: [u8; 16]| Ipv6Addr::from(bytes).to_string()),
            _ if value.is_empty() => String::new(),
            _ => quoted(value),
        };
        let comes_back =
            key > 6 || value_bytes(key, text.clone().into()).is_some_and(|it| it == value);
        if !comes_back || last.replace(key) >= Some(key) {
            return None;
        }
        words.push(if text.is_empty() { name(key) } else { format!("{}={text}", name(key)) });
    }
    data.is_empty().then(|| words.join(" "))
}

fn list<const N: usize>(value: &[u8], text: impl Fn([u8; N]) -> String) -> String {
    Vec::from_iter(value.as_chunks::<N>().0.iter().copied().map(text)).join(",")
}
