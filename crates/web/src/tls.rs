//! Certificates: those that are trusted, and a server's own.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, ServerConfig,
    SignatureScheme,
};

/// A PEM file that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// There is no certificate.
    #[error("it holds no usable certificate; give a PEM file with BEGIN CERTIFICATE")]
    Certificate,
    /// There is no key.
    #[error("it holds no private key; give a PEM file with a key that has no password")]
    Key,
    /// The key does not belong to the certificate.
    #[error("the key and the certificate cannot be used together ({0}); give a matching pair")]
    Pair(Error),
}

fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}

/// Removes the indentation and the line endings that editors and mail programs add.
fn tidy(pem: &str) -> Vec<u8> {
    let lines = pem.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect::<String>().into()
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&tidy(pem)).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or(TlsError::Certificate)
}

/// The certificates that a client trusts.
#[derive(Clone, Debug, Default)]
pub struct Roots(Vec<CertificateDer<'static>>);

impl Roots {
    /// The system's certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
    pub fn of_system() -> Self {
        Self(rustls_native_certs::load_native_certs().certs)
    }

    /// Adds the certificates of a PEM file.
    pub fn add(&mut self, pem: &str) -> Result<(), TlsError> {
        let added = certificates(pem)?;
        match RootCertStore::empty().add_parsable_certificates(added.clone()) {
            (0, _) => return Err(TlsError::Certificate),
            _ => self.0.extend(added),
        }
        Ok(())
    }

    /// Returns `None` if no certificate is trusted.
    pub(crate) fn config(&self) -> Option<ClientConfig> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(self.0.clone());
        let usual =
            WebPkiServerVerifier::builder_with_provider(store.into(), provider()).build().ok()?;
        let verifier = Arc::new(Verifier { usual, roots: self.clone() });
        let builder =
            ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        Some(
            builder
                .ok()?
                .dangerous()
                .with_custom_certificate_verifier(verifier)
                .with_no_client_auth(),
        )
    }
}

/// Makes the usual checks. Like curl, it also accepts a server that presents one of the trusted
/// certificates itself.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    roots: Roots,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(shown, chain, name, ocsp, now) {
            // `openssl req -x509` marks a certificate as a CA's. The usual verifier refuses that
            // only after it has checked the dates, so just the name is left to check.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.roots.0.contains(shown) =>
            {
                verify_server_name(&ParsedCertificate::try_from(shown)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

/// A server's certificate and key.
#[derive(Clone)]
pub struct Identity(ServerConfig);

impl Identity {
    /// Reads a chain of certificates and its key, as PEM.
    pub fn new(chain: &str, key: &str) -> Result<Self, TlsError> {
        let chain = certificates(chain)?;
        let key = PrivateKeyDer::from_pem_slice(&tidy(key)).map_err(|_| TlsError::Key)?;
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        builder
            .and_then(|it| it.with_no_client_auth().with_single_cert(chain, key))
            .map(Self)
            .map_err(TlsError::Pair)
    }

    pub(crate) fn config(&self, protocol: &[u8]) -> Arc<ServerConfig> {
        let mut config = self.0.clone();
        config.alpn_protocols = vec![protocol.into()];
        config.into()
    }
}

/// A new authority and a certificate from it, as PEM.
pub struct Issued {
    /// The authority's certificate, for clients to trust. Its private key is not kept.
    pub authority: String,
    /// The server's certificate.
    pub certificate: String,
    /// The server's key.
    pub key: String,
}

/// Makes a certificate for some names or addresses, under an authority of its own.
pub fn issue(names: &[&str]) -> Option<Issued> {
    let (own, key) = (KeyPair::generate().ok()?, KeyPair::generate().ok()?);
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.distinguished_name.push(DnType::CommonName, "dnsgauge lab");
    let server = CertificateParams::new(Vec::from_iter(names.iter().map(|&it| it.into()))).ok()?;
    Some(Issued {
        authority: authority.self_signed(&own).ok()?.pem(),
        certificate: server.signed_by(&key, &Issuer::new(authority, own)).ok()?.pem(),
        key: key.serialize_pem(),
    })
}
