//! Recognising a private or secret key by its content.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use dnsgauge_capture::{Input, Sniffed, sniff};

use crate::text::decode_text;

/// How much of a file is searched. A PEM key may follow a long chain of certificates.
const SEARCHED_BYTES: u64 = 1 << 20;

/// The start of the object identifiers of PKCS #5 and PKCS #12, which encrypt keys.
const PKCS: [u8; 7] = [0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01];

/// Whether a file holds a key, plain or compressed. Fails if it cannot be opened.
pub fn is_in_file(path: &Path) -> io::Result<bool> {
    File::open(path)?;
    let mut start = Vec::new();
    if let Ok(Sniffed::Other(bytes)) = sniff(Input::Path(path.into())) {
        // If the file is damaged, the part before the damage is still searched.
        _ = bytes.take(SEARCHED_BYTES).read_to_end(&mut start);
    }
    Ok(is_der_key(&start) || is_text_key(&decode_text(&start)))
}

/// Marks count only at the start of a line, so that a zone or a report that quotes one can still
/// be replaced.
fn is_text_key(text: &str) -> bool {
    let has_line = |test: &dyn Fn(&str) -> bool| text.lines().map(str::trim).any(test);
    let starts = |marks: &[&str]| has_line(&|line| marks.iter().any(|it| line.starts_with(it)));
    let is_json = text.trim_start().starts_with('{');

    // The key files of BIND (which ldns and PowerDNS write too), of PuTTY and of age.
    starts(&["Private-key-format:", "PuTTY-User-Key-File-", "AGE-SECRET-KEY-"])
        // PEM (RFC 7468), with the forms of OpenSSL, OpenSSH and OpenPGP.
        || has_line(&|line| line.starts_with("-----BEGIN ") && line.contains("PRIVATE KEY"))
        || has_line(&|line| line.starts_with("schema") && line.contains("dnsgauge.sk-key/"))
        // A TSIG key in the configuration of BIND, or of Knot and NSD.
        || starts(&["secret \"", "secret:"])
        || has_line(&|line| line.starts_with("key ") && line.contains("secret \""))
        // A JSON Web Key with its private part (RFC 7518 §6), as ACME clients store them.
        || is_json && text.contains("\"kty\"") && text.contains("\"d\"")
}

/// PKCS #1, #8 and #12 and SEC 1 are one SEQUENCE that starts with a small version number, or with
/// the algorithm that encrypts the rest. A certificate starts with neither.
fn is_der_key(bytes: &[u8]) -> bool {
    match sequence_content(bytes) {
        Some([0x02, 1, 0 | 1 | 3, 0x02 | 0x04 | 0x30, ..]) => true,
        Some(content) => match sequence_content(content) {
            Some([0x06, _, name @ ..]) => matches!(name.strip_prefix(&PKCS), Some([5 | 12, ..])),
            _ => false,
        },
        None => false,
    }
}

/// What follows the tag and the length of a DER SEQUENCE.
fn sequence_content(bytes: &[u8]) -> Option<&[u8]> {
    match *bytes {
        [0x30, 0..=0x80, ..] => bytes.get(2..),
        [0x30, length @ 0x81..=0x83, ..] => bytes.get(2 + usize::from(length - 0x80)..),
        _ => None,
    }
}
