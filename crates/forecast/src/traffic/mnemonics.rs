//! Names for numbers on the wire.

use dnsgauge_algorithms::Catalogue;
use dnsgauge_profile::{Delivery, KeyType};

#[rustfmt::skip]
const TYPES: &[(u16, &str)] = &[
    (1, "A"), (2, "NS"), (5, "CNAME"), (6, "SOA"), (10, "NULL"), (12, "PTR"), (13, "HINFO"),
    (15, "MX"), (16, "TXT"), (17, "RP"), (18, "AFSDB"), (24, "SIG"), (25, "KEY"), (28, "AAAA"),
    (29, "LOC"), (33, "SRV"), (35, "NAPTR"), (37, "CERT"), (38, "A6"), (39, "DNAME"), (43, "DS"),
    (44, "SSHFP"), (45, "IPSECKEY"), (46, "RRSIG"), (47, "NSEC"), (48, "DNSKEY"), (50, "NSEC3"),
    (51, "NSEC3PARAM"), (52, "TLSA"), (53, "SMIMEA"), (59, "CDS"), (60, "CDNSKEY"),
    (61, "OPENPGPKEY"), (62, "CSYNC"), (63, "ZONEMD"), (64, "SVCB"), (65, "HTTPS"), (99, "SPF"),
    (249, "TKEY"), (251, "IXFR"), (252, "AXFR"), (255, "ANY"), (256, "URI"), (257, "CAA"),
    (32769, "DLV"),
];

#[rustfmt::skip]
const RCODES: &[(u16, &str)] = &[
    (0, "NOERROR"), (1, "FORMERR"), (2, "SERVFAIL"), (3, "NXDOMAIN"), (4, "NOTIMP"), (5, "REFUSED"),
    (6, "YXDOMAIN"), (7, "YXRRSET"), (8, "NXRRSET"), (9, "NOTAUTH"), (10, "NOTZONE"),
    (16, "BADVERS"), (23, "BADCOOKIE"),
];

/// Unknown numbers are written as in RFC 3597 §5.
fn lookup(table: &[(u16, &str)], prefix: &str, number: u16) -> String {
    table
        .iter()
        .find(|row| row.0 == number)
        .map_or_else(|| format!("{prefix}{number}"), |row| row.1.into())
}

/// Such as `AAAA`.
pub fn rtype(number: u16) -> String {
    lookup(TYPES, "TYPE", number)
}

/// Such as `NXDOMAIN`.
pub fn rcode(number: u16) -> String {
    lookup(RCODES, "RCODE", number)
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
