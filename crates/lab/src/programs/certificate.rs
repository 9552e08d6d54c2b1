//! The one certificate of a lab's web servers.

use std::fs;
use std::path::Path;

use super::key_server::HOST;
use super::probe::ZONE;
use crate::network::KEY_SERVER;
use crate::{Doing, LabError};

/// The file to trust, within the lab's folder.
pub const AUTHORITY: &str = "ca.pem";

/// What gives a server the certificate.
pub const TLS_FLAGS: [&str; 2] = ["--tls-certificate=tls.pem", "--tls-key=tls.key"];

/// Writes its files, unless they are there.
pub fn write_certificate(folder: &Path) -> Result<(), LabError> {
    if folder.join(AUTHORITY).exists() {
        return Ok(());
    }
    let issued = dnsgauge_web::issue(&[HOST, &KEY_SERVER.to_string(), ZONE, &format!("*.{ZONE}")]);
    let issued =
        issued.ok_or_else(|| LabError::Unusable("a certificate could not be made".into()))?;
    let files =
        [(AUTHORITY, issued.authority), ("tls.pem", issued.certificate), ("tls.key", issued.key)];
    files
        .into_iter()
        .try_for_each(|(name, text)| fs::write(folder.join(name), text))
        .doing("write its files")
}
