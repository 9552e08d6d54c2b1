//! The one certificate of a lab's web servers.

use std::fs;
use std::path::Path;

use crate::LabError;
use crate::error::Doing;
use crate::names::{KEY_HOST, KEY_SERVER, PROBE_ZONE};

/// The CA certificate for clients to trust, within the lab's folder.
pub const AUTHORITY: &str = "ca.pem";

/// The arguments that give a server its certificate and key.
pub const TLS_FLAGS: [&str; 2] = ["--tls-certificate=tls.pem", "--tls-key=tls.key"];

/// Writes the certificates and the key, unless they exist.
pub fn write_certificate(folder: &Path) -> Result<(), LabError> {
    if folder.join(AUTHORITY).exists() {
        return Ok(());
    }
    let issued = dnsgauge_web::issue(&[
        KEY_HOST,
        &KEY_SERVER.to_string(),
        PROBE_ZONE,
        &format!("*.{PROBE_ZONE}"),
    ]);
    let issued = issued.ok_or(LabError::CannotMake("a certificate"))?;
    let files =
        [(AUTHORITY, issued.authority), ("tls.pem", issued.certificate), ("tls.key", issued.key)];
    files
        .into_iter()
        .try_for_each(|(name, text)| fs::write(folder.join(name), text))
        .doing("write its files")
}
