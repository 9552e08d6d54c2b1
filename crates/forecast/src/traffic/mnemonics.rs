//! Names for numbers on the wire.

use dnsgauge_algorithms::Catalogue;
use dnsgauge_profile::{Delivery, KeyType};
use dnsgauge_wire::{Rcode, Type};

/// The mnemonic of a query type, such as `AAAA`, or `TYPE` and its number (RFC 3597 §5).
///
/// These are keys in JSON and values in exports, so a type that is rare in queries keeps its
/// number even where its mnemonic is known.
pub fn rtype(number: u16) -> String {
    let is_named = matches!(
        number,
        1 | 2 | 5 | 6 | 10 | 12 | 13 | 15..=18 | 24 | 25 | 28 | 29 | 33 | 35 | 37..=39 | 43..=48
            | 50..=53 | 59..=65 | 99 | 249 | 251 | 252 | 255..=257 | 32769
    );
    let mnemonic = Type(number).mnemonic().filter(|_| is_named);
    mnemonic.map_or_else(|| format!("TYPE{number}"), String::from)
}

/// The mnemonic of a response code, such as `NXDOMAIN`.
pub fn rcode(number: u16) -> String {
    Rcode(number).to_string()
}

/// As JSON has it.
pub fn delivery(delivery: Delivery) -> &'static str {
    match delivery {
        Delivery::Udp => "udp",
        Delivery::Tcp => "tcp",
        Delivery::Truncated => "truncated",
        Delivery::Retried => "truncated_then_tcp",
    }
}

/// The IANA mnemonic, and for RSA the key size, which is a form that plans accept.
pub(crate) fn key_type(key: KeyType, catalogue: &Catalogue) -> String {
    let row = catalogue.rows().iter().find(|row| row.number == Some(key.algorithm));
    let name = row
        .and_then(|row| row.mnemonic.clone())
        .unwrap_or_else(|| format!("ALGORITHM{}", key.algorithm));
    if key.bits > 0 { format!("{name}-{}", key.bits) } else { name }
}
