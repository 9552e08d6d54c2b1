//! What a resolver holds, sends and checks.

use dnsgauge_wire::{Name, NameBuf};

use super::bootstrap::{BootstrapId, encapsulate, id_of};
use super::{Certificate, MAC_BYTES, Nonce, Random, Secret, Suite, Terms, kind, status};

/// A certificate, and the key that is sealed in it.
#[derive(Clone)]
pub struct Ticket {
    pub(super) certificate: Vec<u8>,
    pub(super) key: Secret,
}

impl Ticket {
    /// What its certificate says.
    pub fn terms(&self) -> Option<Terms<'_>> {
        Certificate::split(&self.certificate).map(|it| it.0.terms)
    }

    /// Appends the certificate, and the key for the holder of `under` alone.
    pub(crate) fn grant(
        &self,
        suite: Suite,
        under: &Secret,
        random: Random,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        out.extend_from_slice(&self.certificate);
        suite.seal(under, Certificate::split(&self.certificate)?.0.clear, &self.key, random, out)
    }
}

/// What a server says, under its MAC, of the name that it refers to or whose DS it was asked for.
#[derive(Clone)]
pub enum Word {
    /// There is no zone cut.
    NoCut,
    /// The child does not speak the protocol.
    PlainChild,
    /// It does. In the reply to a request, this is the zone's own ticket.
    Grant(Ticket),
}

/// What a query is sent with.
pub struct Credential {
    /// The zone that must answer.
    pub zone: NameBuf,
    suite: Suite,
    key: Secret,
    /// The key that a request is under. A certificate has none.
    bootstrap: Option<BootstrapId>,
    body: Vec<u8>,
}

impl Credential {
    /// That of a ticket.
    pub fn of(Ticket { certificate, key }: Ticket) -> Option<Self> {
        let Terms { suite, zone, .. } = Certificate::split(&certificate)?.0.terms;
        Some(Self { zone: zone.to_buf(), suite, key, bootstrap: None, body: certificate })
    }

    /// A request for a ticket, under the data of a zone's bootstrap DNSKEY.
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
            // Half a nonce is plenty beside a temporary key that serves one request.
            Some(id) => [&[kind::REQUEST], &id[..], &nonce[id.len()..], &self.body].concat(),
        }
    }

    /// None unless the zone sent this very reply, with this option, to this very query.
    pub fn check(&self, query: &[u8], reply: &[u8], option: &[u8]) -> Option<Word> {
        self.suite.verify(&self.key, self.zone.name(), query, reply)?;
        match option.split_last_chunk::<MAC_BYTES>()?.0 {
            [kind::REPLY, status::NO_CUT] => Some(Word::NoCut),
            [kind::REPLY, status::PLAIN_CHILD] => Some(Word::PlainChild),
            [kind::REPLY, status::GRANT, grant @ ..] => {
                let (certificate, sealed) = Certificate::split(grant)?;
                let key = self.suite.open(&self.key, certificate.clear, sealed)?;
                Some(Word::Grant(Ticket { certificate: certificate.bytes.into(), key }))
            }
            _ => None,
        }
    }
}
