//! What the campaign's zone and the zones of its trials hold. Nothing is stored for any of them.
//!
//! One server has parent and child, so it sends no referral, and a validator must ask for each DS.

use std::net::IpAddr;

use dnsgauge_net::server::compact_nsec;
use dnsgauge_wire::{Name, NameBuf, Query, Rcode, RrSet, Section, Type};

use super::cases::Case;
use crate::names::is_control;
use crate::{Label, Subject};

const TTL: u32 = 3600;
const TRIAL_TTL: u32 = 60;

pub struct Zones {
    pub origin: NameBuf,
    pub name_server: NameBuf,
    pub addresses: Vec<IpAddr>,
    /// The TXT records of `_acme-challenge`.
    pub challenges: Vec<String>,
    /// Signs the campaign's zone.
    pub own: Case,
    pub cases: Vec<Case>,
}

/// An answer without its signatures.
pub struct UnsignedAnswer<'a> {
    pub zone: Name<'a>,
    /// Is `None` in an unsigned zone.
    pub signer: Option<&'a Case>,
    pub is_badly_signed: bool,
    pub rcode: Rcode,
    pub sets: Vec<(Section, Name<'a>, RrSet)>,
}

/// One record for each string, which is cut to fit.
fn text(strings: impl IntoIterator<Item = impl AsRef<str>>) -> RrSet {
    let record = |text: &[u8]| [&[text.len() as u8], text].concat();
    let records =
        strings.into_iter().filter_map(|it| it.as_ref().as_bytes().chunks(255).next().map(record));
    RrSet::new(Type::TXT, TRIAL_TTL, records)
}

impl Zones {
    pub fn index_of(&self, case: &str) -> Option<usize> {
        self.cases.iter().position(|it| it.name == case)
    }

    /// The ancestor of a name that is one label below the origin.
    pub fn child<'a>(&self, name: Name<'a>) -> Option<Name<'a>> {
        name.ancestors().find(|it| it.parent() == Some(self.origin.name()))
    }

    /// Reads a label in lower case, if it names a trial and one of these cases.
    pub fn label<'a>(&self, text: &'a str) -> Option<Label<'a>> {
        Label::parse(text)
            .filter(|label| label.1.case().is_none_or(|case| self.index_of(case).is_some()))
    }

    pub fn address_sets(&self, ttl: u32) -> impl Iterator<Item = RrSet> {
        let octets = self.addresses.iter().map(|address| match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        let sets = [(Type::A, 4), (Type::AAAA, 16)].into_iter();
        sets.map(move |(rtype, length)| {
            RrSet::new(rtype, ttl, octets.clone().filter(|it| it.len() == length))
        })
        .filter(|set| !set.first().is_empty())
    }

    fn soa(&self, ttl: u32) -> RrSet {
        let times = [1, TTL, TTL, 24 * TTL, TRIAL_TTL].map(u32::to_be_bytes);
        RrSet::new(
            Type::SOA,
            ttl,
            [[self.name_server.name().wire(), self.origin.name().wire(), times.as_flattened()]
                .concat()],
        )
    }

    pub fn servers(&self, ttl: u32) -> RrSet {
        RrSet::new(Type::NS, ttl, [self.name_server.name().wire()])
    }

    fn apex(&self, signer: Option<&Case>, ttl: u32) -> Vec<RrSet> {
        let keys = signer.map(|case| case.dnskeys(ttl));
        [self.soa(ttl), self.servers(ttl)]
            .into_iter()
            .chain(self.address_sets(ttl))
            .chain(keys)
            .collect()
    }

    /// Answers a question within the origin. `trial` is what its child's label says.
    pub fn unsigned_answer<'a>(
        &'a self,
        query: &Query<'a>,
        trial: Option<Subject<'_>>,
        seen: impl FnOnce() -> Vec<String>,
    ) -> UnsignedAnswer<'a> {
        let (name, origin) = (query.name, self.origin.name());
        let child = self.child(name).unwrap_or(origin);
        let case = trial.and_then(|it| self.cases.get(self.index_of(it.case()?)?));
        let is_of_child = trial.is_some() && !(name == child && query.rtype == Type::DS);
        let (zone, signer) = if is_of_child { (child, case) } else { (origin, Some(&self.own)) };
        let mut sets = match trial {
            Some(_) if name != child => Vec::new(),
            Some(_) if is_of_child => self.apex(signer, TRIAL_TTL),
            Some(_) => [self.servers(TRIAL_TTL)]
                .into_iter()
                .chain(case.map(|it| it.ds(child, TRIAL_TTL)))
                .collect(),
            None if name == origin => self.apex(signer, TTL),
            None if name == self.name_server.name() => self.address_sets(TTL).collect(),
            None if name == child
                && !self.challenges.is_empty()
                && name.first_label().eq_ignore_ascii_case(b"_acme-challenge") =>
            {
                vec![text(&self.challenges)]
            }
            None => Vec::new(),
        };
        match trial.filter(|_| name == child && query.rtype == Type::TXT) {
            Some(Subject::Control) => {
                let tested = self.cases.iter().filter(|it| !is_control(&it.name));
                sets.push(text(tested.map(|it| format!("case {}", it.name))))
            }
            Some(Subject::Seen) => sets.push(text(seen())),
            _ => {}
        }
        let is_badly_signed = is_of_child && matches!(trial, Some(Subject::Bad(_)));
        let mut answer = UnsignedAnswer {
            zone,
            signer,
            is_badly_signed,
            rcode: Rcode::NOERROR,
            sets: Vec::new(),
        };
        let types = if sets.is_empty() {
            vec![Type::NXNAME]
        } else {
            sets.iter().map(|set| set.rtype).collect()
        };
        let nsec = signer
            .filter(|_| query.dnssec_ok())
            .map(|_| compact_nsec(name, zone, types, TRIAL_TTL));
        // ANY gets one RRset (RFC 8482 §4.1).
        let is_asked = |set: &&RrSet| set.rtype == query.rtype || query.rtype == Type::ANY;
        if let Some(set) = sets.iter().chain(&nsec).find(is_asked) {
            answer.sets.push((Section::Answer, name, set.clone()));
            return answer;
        } else if sets.is_empty() && nsec.is_none() {
            answer.rcode = Rcode::NXDOMAIN;
        }
        answer.sets.push((Section::Authority, zone, self.soa(TRIAL_TTL)));
        answer.sets.extend(nsec.map(|nsec| (Section::Authority, name, nsec)));
        answer
    }
}
