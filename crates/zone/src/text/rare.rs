//! Types that few zones have, and whose text follows no common pattern.

use std::net::IpAddr;

use data_encoding::{BASE64, HEXUPPER_PERMISSIVE};
use dnsgauge_wire::Type;
use dnsgauge_wire::rdata::Field;

use super::fields::DataReader;
use super::lexer::{Fault, Word};

const PROTOCOLS: [(&str, u16); 2] = [("tcp", 6), ("udp", 17)];

#[rustfmt::skip]
const SERVICES: [(&str, u16); 22] = [
    ("echo", 7), ("discard", 9), ("daytime", 13), ("ftp-data", 20), ("ftp", 21), ("ssh", 22),
    ("telnet", 23), ("smtp", 25), ("time", 37), ("domain", 53), ("tftp", 69), ("gopher", 70),
    ("finger", 79), ("http", 80), ("www", 80), ("pop3", 110), ("sunrpc", 111), ("nntp", 119),
    ("ntp", 123), ("imap", 143), ("snmp", 161), ("https", 443),
];

fn named(table: &[(&str, u16)], word: Word<'_>) -> Option<u16> {
    word.parse().or_else(|| table.iter().find(|row| word.is(row.0)).map(|row| row.1))
}

impl DataReader<'_> {
    pub(super) fn rare(&mut self, rtype: Type) -> Result<(), Fault> {
        let bytes = match rtype {
            Type::WKS => self.well_known_services()?,
            // RFC 1706 §7
            Type::NSAP => self.take("0x and hex", |word| {
                let digits = Vec::from_iter(word.text.iter().copied().filter(|&byte| byte != b'.'));
                HEXUPPER_PERMISSIVE.decode(digits.to_ascii_lowercase().strip_prefix(b"0x")?).ok()
            })?,
            Type::APL => {
                let items = (0..self.words.len())
                    .map(|_| self.take("a prefix like 1:192.0.2.0/24", prefix));
                items.collect::<Result<Vec<_>, _>>()?.concat()
            }
            // RFC 4025 §3.1
            Type::IPSECKEY => {
                (0..3).try_for_each(|_| self.field(Field::U8, rtype))?;
                self.gateway(self.out[1], rtype)?;
                self.rest("base64", &BASE64)?
            }
            // RFC 8777 §4.3.1
            Type::AMTRELAY => {
                self.field(Field::U8, rtype)?;
                let is_optional =
                    self.take("0 or 1", |it| it.parse::<u8>().filter(|&bit| bit < 2))?;
                let kind: u8 = self.value("a relay type")?;
                self.out.push(is_optional << 7 | kind);
                return self.gateway(kind, rtype);
            }
            Type::HIP => return self.host_identity(),
            // RFC 9859 §2.2
            _ => {
                self.field(Field::Rtype, rtype)?;
                let scheme =
                    self.take("a scheme", |it| u8::try_from(named(&[("NOTIFY", 1)], it)?).ok())?;
                self.out.push(scheme);
                return [Field::U16, Field::ExactName]
                    .iter()
                    .try_for_each(|&it| self.field(it, rtype));
            }
        };
        self.out.extend(bytes);
        Ok(())
    }

    fn gateway(&mut self, kind: u8, rtype: Type) -> Result<(), Fault> {
        match kind {
            1 => self.field(Field::Ipv4, rtype),
            2 => self.field(Field::Ipv6, rtype),
            3 => self.field(Field::ExactName, rtype),
            _ => self
                .take("the . of gateway type 0", |word| (kind == 0 && word.is(".")).then_some(())),
        }
    }

    /// RFC 1035 §3.4.2
    fn well_known_services(&mut self) -> Result<Vec<u8>, Fault> {
        self.field(Field::Ipv4, Type::WKS)?;
        let mut bytes =
            vec![self.take("a protocol", |it| u8::try_from(named(&PROTOCOLS, it)?).ok())?];
        while !self.words.is_empty() {
            let port = usize::from(self.take("a port number", |it| named(&SERVICES, it))?);
            bytes.resize(bytes.len().max(2 + port / 8), 0);
            bytes[1 + port / 8] |= 0x80 >> (port % 8);
        }
        Ok(bytes)
    }

    /// RFC 8005 §6
    fn host_identity(&mut self) -> Result<(), Fault> {
        let algorithm: u8 = self.value("an algorithm")?;
        let tag = self.take("hex", |it| {
            HEXUPPER_PERMISSIVE.decode(it.text).ok().filter(|it| it.len() < 256)
        })?;
        let key = self.take("base64", |it| BASE64.decode(it.text).ok())?;
        self.out =
            [&[tag.len() as u8, algorithm], &(key.len() as u16).to_be_bytes(), &tag[..], &key]
                .concat();
        (0..self.words.len()).try_for_each(|_| self.field(Field::ExactName, Type::HIP))
    }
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
