//! `openssl speed`: running it, and reading what it prints.

mod line;
mod program;
mod quick;
mod speed;

pub use program::{OpenSsl, OpenSslError};
pub use speed::{Imported, SpeedError, read_speed};

/// Names in the catalogue, with the name that `openssl speed` takes and any others that it prints.
const NAMES: [(&str, &[&str]); 14] = [
    ("rsa1024", &["rsa1024"]),
    ("rsa2048", &["rsa2048"]),
    ("rsa3072", &["rsa3072"]),
    ("rsa4096", &["rsa4096"]),
    ("ecdsap256", &["ecdsap256", "nistp256", "prime256v1", "secp256r1", "P-256"]),
    ("ecdsap384", &["ecdsap384", "nistp384", "secp384r1", "P-384"]),
    ("ed25519", &["ed25519"]),
    ("ed448", &["ed448"]),
    ("mldsa44", &["ML-DSA-44", "mldsa44"]),
    ("mldsa65", &["ML-DSA-65", "mldsa65"]),
    ("mldsa87", &["ML-DSA-87", "mldsa87"]),
    ("slhdsa128s", &["SLH-DSA-SHA2-128s"]),
    ("slhdsa128f", &["SLH-DSA-SHA2-128f"]),
    // From the OQS provider.
    ("falcon512", &["falconpadded512"]),
];

fn catalogue_name(printed: &str) -> Option<&'static str> {
    let is_it = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(printed));
    NAMES.iter().find(|row| is_it(row.1)).map(|row| row.0)
}
