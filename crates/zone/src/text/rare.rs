//! Types that few zones have, and whose text follows no common pattern.

use std::net::IpAddr;

use data_encoding::{BASE64, HEXUPPER_PERMISSIVE};
use dnsgauge_wire::Type;

use super::data_reader::DataReader;
use super::lexer::{Fault, Word};

const PROTOCOLS: [(&str, u16); 2] = [("tcp", 6), ("udp", 17)];

#[rustfmt::skip]
const SERVICES: [(&str, u16); 22] = [
    ("echo", 7), ("discard", 9), ("daytime", 13), ("ftp-data", 20), ("ftp", 21), ("ssh", 22),
    ("telnet", 23), ("smtp", 25), ("time", 37), ("domain", 53), ("tftp", 69), ("gopher", 70),
    ("finger", 79), ("http", 80), ("www", 80), ("pop3", 110), ("sunrpc", 111), ("nntp", 119),
    ("ntp", 123), ("imap", 143), ("snmp", 161), ("https", 443),
];

pub fn read_rare(data: &mut DataReader<'_>, rtype: Type) -> Result<(), Fault> {
    let bytes = match rtype {
        Type::WKS => read_well_known_services(data)?,
        // RFC 1706 §7
        Type::NSAP => data.take("0x and hex", |word| {
            let digits = Vec::from_iter(word.text.iter().copied().filter(|&byte| byte != b'.'));
            HEXUPPER_PERMISSIVE.decode(digits.to_ascii_lowercase().strip_prefix(b"0x")?).ok()
        })?,
        Type::APL => {
            let items =
                (0..data.words.len()).map(|_| data.take("a prefix like 1:192.0.2.0/24", prefix));
            items.collect::<Result<Vec<_>, _>>()?.concat()
        }
        // RFC 4025 §3.1
        Type::IPSECKEY => {
            (0..3).try_for_each(|_| data.copy_u8())?;
            let kind = data.out[1];
            read_gateway(data, kind)?;
            data.rest("base64", &BASE64)?
        }
        // RFC 8777 §4.3.1
        Type::AMTRELAY => {
            data.copy_u8()?;
            let is_optional = data.take("0 or 1", |it| it.parse::<u8>().filter(|&bit| bit < 2))?;
            let kind: u8 = data.value("a relay type")?;
            data.out.push(is_optional << 7 | kind);
            return read_gateway(data, kind);
        }
        Type::HIP => return read_host_identity(data),
        // RFC 9859 §2.2
        _ => {
            data.copy_rtype()?;
            let scheme = data.take("a scheme", |it| {
                u8::try_from(it.number_or_mnemonic(&[("NOTIFY", 1)])?).ok()
            })?;
            data.out.push(scheme);
            data.copy_u16()?;
            return data.copy_name();
        }
    };
    data.out.extend(bytes);
    Ok(())
}

fn read_gateway(data: &mut DataReader<'_>, kind: u8) -> Result<(), Fault> {
    match kind {
        1 => data.copy_ipv4(),
        2 => data.copy_ipv6(),
        3 => data.copy_name(),
        _ => data.take("the . of gateway type 0", |word| (kind == 0 && word.is(".")).then_some(())),
    }
}

/// RFC 1035 §3.4.2
fn read_well_known_services(data: &mut DataReader<'_>) -> Result<Vec<u8>, Fault> {
    data.copy_ipv4()?;
    let mut bytes =
        vec![data.take("a protocol", |it| u8::try_from(it.number_or_mnemonic(&PROTOCOLS)?).ok())?];
    while !data.words.is_empty() {
        let port = usize::from(data.take("a port number", |it| it.number_or_mnemonic(&SERVICES))?);
        bytes.resize(bytes.len().max(2 + port / 8), 0);
        bytes[1 + port / 8] |= 0x80 >> (port % 8);
    }
    Ok(bytes)
}

/// RFC 8005 §6
fn read_host_identity(data: &mut DataReader<'_>) -> Result<(), Fault> {
    let algorithm: u8 = data.value("an algorithm")?;
    let tag = data
        .take("hex", |it| HEXUPPER_PERMISSIVE.decode(it.text).ok().filter(|it| it.len() < 256))?;
    let key = data.take("base64", |it| BASE64.decode(it.text).ok())?;
    data.out =
        [&[tag.len() as u8, algorithm], &(key.len() as u16).to_be_bytes(), &tag[..], &key].concat();
    (0..data.words.len()).try_for_each(|_| data.copy_name())
}

/// RFC 3123 §5
fn prefix(word: Word<'_>) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(word.text).ok()?;
    let (family, rest) = text.trim_start_matches('!').split_once(':')?;
    let (address, bits) = rest.split_once('/')?;
    let (family, mut address, bits) = match (family, address.parse().ok()?, bits.parse().ok()?) {
        ("1", IpAddr::V4(address), bits @ ..=32) => (1, address.octets().to_vec(), bits),
        ("2", IpAddr::V6(address), bits @ ..=128) => (2, address.octets().to_vec(), bits),
        _ => return None,
    };
    while address.pop_if(|byte| *byte == 0).is_some() {}
    Some(
        [
            vec![0, family, bits, u8::from(text.starts_with('!')) << 7 | address.len() as u8],
            address,
        ]
        .concat(),
    )
}
