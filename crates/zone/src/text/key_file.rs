//! The names and the text of BIND's `.key` and `.private` files.

use data_encoding::BASE64;
use dnsgauge_algorithms::Algorithm;
use dnsgauge_wire::{Name, Type, key_tag};

use super::values::format_time;
use super::writer::record_without_ttl;
use crate::dnssec::Role;

/// The field of a `.private` file that holds the published file of an out-of-band key.
pub const PUBLIC_KEY: &str = "PublicKey";

/// The start of the names of a zone's key files. It is escaped, so it cannot lead out of the
/// folder.
pub fn file_prefix(origin: Name<'_>) -> String {
    let byte = |byte: &u8| match byte.to_ascii_lowercase() {
        plain @ (b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_') => char::from(plain).into(),
        other => format!("%{other:02X}"),
    };
    let labels = origin.ancestors().take(origin.labels());
    let labels =
        Vec::from_iter(labels.map(|name| String::from_iter(name.first_label().iter().map(byte))));
    format!("K{}.+", labels.join("."))
}

/// The text of the `.key` file for the data of a DNSKEY record.
pub fn public_text(origin: Name<'_>, role: Role, dnskey: &[u8], algorithm: &str) -> String {
    let (role, tag) = (role.name(), key_tag(dnskey));
    let record = record_without_ttl(origin, Type::DNSKEY, dnskey);
    format!("; A {role} of {origin}, made for {algorithm}, with key tag {tag}.\n{record}\n")
}

/// The text of the `.private` file of a key that is active from `now`.
pub fn private_text(algorithm: &Algorithm, fields: &[(String, Vec<u8>)], now: u32) -> String {
    let (number, now) = (algorithm.number_in_records().unwrap_or_default(), format_time(now));
    let mnemonic = algorithm.mnemonic.as_deref().filter(|_| !algorithm.is_out_of_band());
    let mnemonic = mnemonic.unwrap_or("PRIVATEDNS");
    let fields = String::from_iter(
        fields.iter().map(|(name, value)| format!("{name}: {}\n", BASE64.encode(value))),
    );
    format!(
        "Private-key-format: v1.3\nAlgorithm: {number} ({mnemonic})\n{fields}\
         Created: {now}\nPublish: {now}\nActivate: {now}\n"
    )
}

/// The size of a `.private` file, if the size of the algorithm's private keys is known.
pub fn private_bytes(algorithm: &Algorithm) -> Option<u64> {
    let mut sizes = algorithm.private_key_fields()?;
    if algorithm.is_out_of_band() {
        sizes.push((PUBLIC_KEY, algorithm.public_key_bytes as usize));
    }
    let fields = sizes.into_iter().map(|(name, bytes)| (name.into(), vec![0; bytes]));
    Some(private_text(algorithm, &Vec::from_iter(fields), 0).len() as u64)
}
