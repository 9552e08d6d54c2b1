//! The resolver's side: the option that it sends, and the check of the response.

use dnsgauge_wire::{Name, NameBuf};

use crate::bootstrap::{BootstrapId, encapsulate, id_of};
use crate::certificate::{Certificate, Terms, Ticket};
use crate::option::{Nonce, kind, status};
use crate::suite::{MAC_BYTES, Secret, Suite};

/// What a response says about the child that it refers to, or whose DS RRset was asked for.
#[derive(Clone)]
pub enum ChildStatus {
    /// There is no zone cut.
    NoCut,
    /// The child does not use SK-DNSSEC.
    PlainChild,
    /// The child uses SK-DNSSEC, and this is a ticket for it. The response to a request has the
    /// ticket for the zone itself.
    Grant(Ticket),
}

/// What a query is sent with: a certificate or a request, and the key that checks the response.
pub struct Credential {
    /// The zone that must answer.
    pub zone: NameBuf,
    suite: Suite,
    key: Secret,
    /// The bootstrap key that a request is encrypted to. It is `None` for a certificate.
    bootstrap: Option<BootstrapId>,
    body: Vec<u8>,
}

impl Credential {
    /// Makes the credential of a ticket.
    pub fn of(Ticket { certificate, key }: Ticket) -> Option<Self> {
        let Terms { suite, zone, .. } = Certificate::split(&certificate)?.0.terms;
        Some(Self { zone: zone.to_buf(), suite, key, bootstrap: None, body: certificate })
    }

    /// Makes a request for a ticket, from the data of a zone's bootstrap DNSKEY.
    pub fn request(zone: Name<'_>, dnskey: &[u8]) -> Option<Self> {
        let (suite, key, body) = encapsulate(dnskey)?;
        Some(Self { zone: zone.to_lowercase(), suite, key, bootstrap: Some(id_of(dnskey)?), body })
    }

    /// Whether it is a request.
    pub fn is_request(&self) -> bool {
        self.bootstrap.is_some()
    }

    /// The data of a query's option.
    pub fn option(&self, nonce: Nonce) -> Vec<u8> {
        match &self.bootstrap {
            None => [&[kind::CERTIFICATE], &nonce[..], &self.body].concat(),
            // The key's ID takes half of the nonce. The rest is enough, since the temporary key
            // serves only one request.
            Some(id) => [&[kind::REQUEST], &id[..], &nonce[id.len()..], &self.body].concat(),
        }
    }

    /// Returns `None` unless the MAC shows that the zone sent this response to this query.
    pub fn check(&self, query: &[u8], response: &[u8], option: &[u8]) -> Option<ChildStatus> {
        self.suite.verify(&self.key, self.zone.name(), query, response)?;
        match option.split_last_chunk::<MAC_BYTES>()?.0 {
            [kind::RESPONSE, status::NO_CUT] => Some(ChildStatus::NoCut),
            [kind::RESPONSE, status::PLAIN_CHILD] => Some(ChildStatus::PlainChild),
            [kind::RESPONSE, status::GRANT, grant @ ..] => {
                let (certificate, sealed) = Certificate::split(grant)?;
                let key = self.suite.open(&self.key, certificate.clear, sealed)?;
                Some(ChildStatus::Grant(Ticket { certificate: certificate.bytes.into(), key }))
            }
            _ => None,
        }
    }
}
