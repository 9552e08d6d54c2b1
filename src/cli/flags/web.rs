//! The flags of commands that serve over HTTP or FTP.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;
use dnsgauge_files as files;
use dnsgauge_net::sockets::ListenError;
use dnsgauge_web::{Identity, Listener, Scheme, TlsError};

use crate::error::Error;
use crate::keys::permissions;

pub const MAX_PEM_MIB: u64 = 4;

#[derive(Args)]
pub struct Tls {
    /// The certificate for HTTPS and HTTP/3, followed by its chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_certificate: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    tls_key: Option<PathBuf>,
}

impl Tls {
    /// Listens on an address, with the certificate if the scheme needs it.
    pub fn bind(&self, scheme: Scheme, address: SocketAddr) -> Result<Listener, Error> {
        let identity = match (&self.tls_certificate, &self.tls_key) {
            (Some(chain), Some(key)) => {
                permissions::warn_if_exposed(key);
                let texts =
                    (files::read_text(chain, MAX_PEM_MIB)?, files::read_text(key, MAX_PEM_MIB)?);
                Some(Identity::new(&texts.0, &texts.1).map_err(|error| match error {
                    TlsError::Certificate => Error::about(chain, error),
                    _ => Error::about(key, error),
                })?)
            }
            _ if scheme.has_tls() => {
                return Err(Error::Usage(
                    "HTTPS and HTTP/3 need a certificate; add --tls-certificate and --tls-key",
                ));
            }
            _ => None,
        };
        bind(scheme, address, identity.as_ref())
    }
}

pub fn bind(
    scheme: Scheme,
    address: SocketAddr,
    identity: Option<&Identity>,
) -> Result<Listener, Error> {
    Listener::bind(scheme, address, identity)
        .map_err(|error| Error::Listen(ListenError(address, error)))
}
