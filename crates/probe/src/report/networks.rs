//! Which country and which network an address is in, from the user's files.

use std::net::{IpAddr, Ipv4Addr};

use foldhash::HashMap;
use maxminddb::Reader;
use serde_json::Value;

/// What stands before the metadata of an MMDB file, within its last 128 KiB.
const MMDB_MARKER: &[u8] = b"\xab\xcd\xefMaxMind.com";

/// The network and the country of an address. A file may give only a part of this.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct NetworkInfo {
    /// Its autonomous system.
    pub number: Option<u32>,
    /// That system's name.
    pub name: Option<String>,
    /// Its country's code.
    pub country: Option<String>,
}

/// Databases of networks. The first that knows about an address is used.
#[derive(Default)]
pub struct Networks(Vec<Source>);

/// Why a file of networks cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum NetworksError {
    #[error("it is a damaged MMDB file ({0}); get it again")]
    DamagedMmdb(maxminddb::MaxMindDbError),
    #[error(
        "line {0}: it is no row of ip2asn; give the first and last address, the AS, the country and the name, or an MMDB file"
    )]
    BadRow(usize),
    #[error("it holds no network; give an ip2asn or an MMDB file")]
    Empty,
}

enum Source {
    Mmdb(Reader<Vec<u8>>),
    /// The first and the last address of each range, in order, with an index into the list.
    Table(Vec<(u128, u128, usize)>, Vec<NetworkInfo>),
}

fn number_of(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().into(),
        IpAddr::V6(address) => address.into(),
    }
}

/// Reads `15169` or `AS15169`.
pub fn system_number(text: &str) -> Option<u32> {
    text.trim().trim_start_matches(['A', 'S', 'a', 's']).parse().ok()
}

impl Networks {
    /// Whether the bytes are an MMDB file.
    pub fn is_mmdb(bytes: &[u8]) -> bool {
        bytes[bytes.len().saturating_sub(128 << 10)..]
            .windows(MMDB_MARKER.len())
            .any(|it| it == MMDB_MARKER)
    }

    /// Adds a database of countries, of networks, or of both.
    pub fn add_mmdb(&mut self, bytes: Vec<u8>) -> Result<(), NetworksError> {
        let reader = Reader::from_source(bytes).map_err(NetworksError::DamagedMmdb)?;
        self.0.push(Source::Mmdb(reader));
        Ok(())
    }

    /// Adds an ip2asn table: the first and last address, the AS, the country and the name.
    pub fn add_table(&mut self, text: &str) -> Result<(), NetworksError> {
        let (mut ranges, mut infos, mut known) = (Vec::new(), Vec::new(), HashMap::default());
        let ending = if text.contains('\n') { '\n' } else { '\r' };
        let lines = (1..)
            .zip(text.split(ending).map(str::trim))
            .filter(|it| !it.1.is_empty() && !it.1.starts_with('#'));
        for (at, (number, line)) in lines.enumerate() {
            let Some((first, last, info)) = row(line) else {
                // The first may be a header.
                if at == 0 && !line.contains(|it: char| it.is_ascii_digit()) {
                    continue;
                }
                return Err(NetworksError::BadRow(number));
            };
            let next = infos.len();
            let info = *known.entry(info).or_insert_with_key(|info| {
                infos.push(info.clone());
                next
            });
            ranges.push((first, last, info));
        }
        if ranges.is_empty() {
            return Err(NetworksError::Empty);
        }
        ranges.sort_unstable();
        self.0.push(Source::Table(ranges, infos));
        Ok(())
    }

    /// Whether there is no file.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn find(&self, address: IpAddr) -> NetworkInfo {
        let found = self.0.iter().filter_map(|source| source.find(address));
        found.fold(NetworkInfo::default(), |all, it| NetworkInfo {
            name: if all.number.is_some() { all.name } else { it.name },
            number: all.number.or(it.number),
            country: all.country.or(it.country),
        })
    }
}

fn row(line: &str) -> Option<(u128, u128, NetworkInfo)> {
    let mut rest = line;
    let mut field = || {
        let is_separator = |it: char| it.is_whitespace() || ",;\"".contains(it);
        let text = rest.trim_start_matches(is_separator);
        let field;
        (field, rest) = text.split_at(text.find(is_separator).unwrap_or(text.len()));
        field
    };
    let mut address = || {
        let text = field();
        text.parse()
            .ok()
            .or_else(|| Some(Ipv4Addr::from_bits(text.parse().ok()?).into()))
            .map(number_of)
    };
    let (first, last) = (address()?, address()?);
    // AS 0 is "not routed", in the country "None".
    let number = Some(system_number(field())?).filter(|&it| it != 0);
    let country = Some(field()).filter(|it| it.len() == 2).map(str::to_uppercase);
    let name = rest.trim_matches(|it: char| it.is_whitespace() || ",;\"".contains(it));
    let name = (number.is_some() && !name.is_empty()).then(|| name.into());
    (first <= last).then_some((first, last, NetworkInfo { number, name, country }))
}

impl Source {
    fn find(&self, address: IpAddr) -> Option<NetworkInfo> {
        match self {
            Self::Table(ranges, infos) => {
                let address = number_of(address);
                let range = ranges[..ranges.partition_point(|it| it.0 <= address)].last()?;
                (address <= range.1).then(|| infos[range.2].clone())
            }
            // The keys are those of MaxMind and DB-IP, and of IPinfo.
            Self::Mmdb(reader) => {
                let record: Value = reader.lookup(address).ok()?.decode().ok()??;
                let texts = |paths: &[&str]| {
                    Vec::from_iter(
                        paths
                            .iter()
                            .filter_map(|path| record.pointer(path)?.as_str())
                            .map(String::from),
                    )
                };
                let number =
                    ["/autonomous_system_number", "/traits/autonomous_system_number", "/asn"]
                        .iter()
                        .find_map(|path| {
                            let value = record.pointer(path)?;
                            value
                                .as_u64()
                                .and_then(|it| it.try_into().ok())
                                .or_else(|| system_number(value.as_str()?))
                        });
                let names = texts(&[
                    "/autonomous_system_organization",
                    "/traits/autonomous_system_organization",
                    "/as_name",
                    "/name",
                ]);
                let countries = texts(&[
                    "/country/iso_code",
                    "/country_code",
                    "/country",
                    "/registered_country/iso_code",
                ]);
                Some(NetworkInfo {
                    number,
                    name: names.into_iter().next(),
                    country: countries.into_iter().find(|it| it.len() == 2),
                })
            }
        }
    }
}
