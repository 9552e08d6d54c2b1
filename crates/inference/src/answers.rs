//! The answers that a zone gives, as sizes.

use std::collections::{BTreeMap, BTreeSet};

use dnsgauge_profile::{
    Bytes, Content, DomainName, KeyType, Kind, Level, Purpose, QuestionType, Roles, RrSet,
    ZoneClass,
};
use dnsgauge_wire::{MessageWriter, Name, NameBuf, Rrsig, Section, Type, key_tag};
use dnsgauge_zone::answer::{Authority, Ending, Item, Style};
use dnsgauge_zone::{Node, Status, Zone};

/// Of a larger zone, this many names are asked for.
const MOST_NAMES: usize = 20_000;

/// The names that do not exist and are asked for, and the length of their first label.
const MISSING_NAMES: usize = 400;
const MISSING_LABEL_BYTES: usize = 3;

/// The apex is asked for far more often than other names, and counts as this many.
const APEX_QUESTIONS: u64 = 100;

/// Flags, protocol and algorithm (RFC 4034 §2.1).
const DNSKEY_FIELDS: usize = 4;

/// The distinct answers of one zone. They hold sizes, and no records.
#[derive(Clone, Debug)]
pub struct ZoneAnswers {
    /// The name of the zone.
    pub origin: DomainName,
    /// How many of its RRsets are signed.
    pub signed_rrsets: u64,
    /// The algorithms that sign its SOA, and the size of those signatures together.
    pub(crate) algorithms: Vec<KeyType>,
    pub(crate) signature_bytes: Bytes,
    /// Each with the number of questions that got it.
    pub(crate) answers: Vec<(Answer, u64)>,
}

/// The sorts of answer whose shares of the traffic have nothing to do with each other.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Group {
    Referral,
    Ds,
    Positive,
    NoData,
    NxDomain,
    Dnskey,
    /// A response with an rcode such as REFUSED.
    Error,
    /// The name of the server (RFC 4892).
    Identity,
    /// An empty reply that a rate limit has truncated.
    Slip,
}

/// The fullest answer that any server gives to a question with the DO bit.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Answer {
    pub group: Group,
    /// The header and the shortest question that gets it.
    pub question: Bytes,
    /// Whether longer names get the same RRsets.
    pub is_for_longer_names: bool,
    pub question_type: QuestionType,
    /// Each RRset, with the first of the extras that include it.
    pub rrsets: Vec<(RrSet, Extras)>,
}

/// The optional records that a server adds to an answer. Each includes those before it.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Extras {
    /// Glue, and the addresses beside an answer of type NS.
    Minimal,
    /// The addresses of MX and SRV targets.
    Targets,
    /// The zone's NS RRset and its addresses.
    ZoneServers,
}

impl ZoneAnswers {
    /// Whether its SOA has a signature.
    pub fn is_signed(&self) -> bool {
        !self.algorithms.is_empty()
    }

    /// Asks for each name and type of a zone, and for some that it lacks.
    pub fn of(zone: Zone) -> Self {
        let over_soa = zone.apex().signatures(Type::SOA).into_iter();
        let over_soa = Vec::from_iter(over_soa.flat_map(|it| it.records()).filter_map(Rrsig::new));
        let algorithms = BTreeSet::from_iter(over_soa.iter().map(key_type)).into_iter().collect();
        let signature_bytes = over_soa.iter().map(|it| Bytes::of(it.signature.len())).sum();
        let all_sets = zone.nodes().iter().flat_map(Node::sets);
        let signed_rrsets = all_sets.filter(|set| set.rtype == Type::RRSIG).count() as u64;

        let authority = Authority::new(zone);
        let mut answers = BTreeMap::new();
        for (name, rtype) in questions(authority.zone()) {
            let is_apex = name.name() == authority.zone().origin();
            let answer = Answer::to(&authority, name.name(), rtype);
            *answers.entry(answer).or_default() += if is_apex { APEX_QUESTIONS } else { 1 };
        }
        Self {
            origin: DomainName::from_wire(authority.zone().origin().to_lowercase().name().wire()),
            signed_rrsets,
            algorithms,
            signature_bytes,
            answers: answers.into_iter().collect(),
        }
    }

    /// Its class in a Profile with these chosen zones.
    pub(crate) fn class(&self, chosen: &BTreeSet<DomainName>) -> ZoneClass {
        let origin = self.origin.name();
        ZoneClass { chosen: chosen.iter().any(|it| origin.is_within(it.name())), ..class(origin) }
    }
}

fn questions(zone: &Zone) -> Vec<(NameBuf, Type)> {
    let is_asked = |node: &&Node| node.status != Status::Occluded && !node.is_hashed();
    let nodes = Vec::from_iter(zone.nodes().iter().filter(is_asked));
    let mut questions = Vec::new();
    for node in nodes.iter().step_by(nodes.len().div_ceil(MOST_NAMES)) {
        let parent = node.name().parent().filter(|_| node.name().is_wildcard());
        let name = parent.and_then(|it| it.child(b"w-w")).unwrap_or_else(|| node.name().to_buf());
        let present = node.sets().iter().map(|set| set.rtype);
        let present = present.filter(|&it| !matches!(it, Type::RRSIG | Type::NSEC | Type::NSEC3));
        let absent = [Type::AAAA, Type::TXT, Type::HINFO].into_iter();
        let types = match node.status {
            Status::Delegation => vec![Type::A, Type::DS],
            _ => present.chain(absent.filter(|&it| node.get(it).is_none()).take(1)).collect(),
        };
        questions.extend(types.into_iter().map(|rtype| (name.clone(), rtype)));
    }
    // Digits and underscores sort before most names, where one NSEC record proves two things.
    const CHARACTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz019_";
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..MISSING_NAMES {
        let label = [0; MISSING_LABEL_BYTES].map(|_| CHARACTERS[random.usize(..CHARACTERS.len())]);
        questions.extend(zone.origin().child(&label).map(|name| (name, Type::A)));
    }
    questions
}

impl Answer {
    /// Measures an answer by encoding it, because only that shows how its names are compressed.
    fn to(authority: &Authority, name: Name<'_>, rtype: Type) -> Self {
        let origin = authority.zone().origin();
        let answer = authority.answer(name, rtype, Style { dnssec: true, minimal: false });
        let mut buffer = Vec::new();
        let mut writer = MessageWriter::new(&mut buffer, 0, 0, Some((name, rtype)));
        let question = Bytes::of(writer.size());
        // Servers add nothing to a CNAME that leaves the zone.
        let stays = answer.last_name.name().is_within(origin);
        let mut rrsets = Vec::new();
        for item in answer.items.iter().filter(|item| item.is_required || stays) {
            let mut write = |set| {
                let before = writer.size();
                writer.set(item.section, item.owner.name(), set, item.ttl);
                Bytes::of(writer.size() - before)
            };
            let sizes = [write(&item.set), item.signatures.as_deref().map_or(Bytes(0), write)];
            let set = measured(item, sizes, answer.ending, origin);
            let is_target = |it: &Item<'_>| it.section == Section::Answer && names(it, item);
            let extras = match set.purpose() {
                Purpose::Additional if rtype == Type::NS => Extras::Minimal,
                Purpose::Additional if answer.items.iter().any(is_target) => Extras::Targets,
                Purpose::Additional | Purpose::ZoneServers => Extras::ZoneServers,
                _ => Extras::Minimal,
            };
            rrsets.push((set, extras));
        }
        let group = match (answer.ending, rtype) {
            (Ending::Referral, _) => Group::Referral,
            (Ending::NxDomain, _) => Group::NxDomain,
            (Ending::NameTooLong, _) => Group::Error,
            (_, Type::DS) => Group::Ds,
            (Ending::NoData, _) => Group::NoData,
            (Ending::Positive, Type::DNSKEY) => Group::Dnskey,
            (Ending::Positive, _) => Group::Positive,
        };
        Self {
            group,
            question,
            is_for_longer_names: group == Group::Referral || authority.node(name).is_none(),
            question_type: if rtype == Type::NS { QuestionType::Ns } else { QuestionType::Other },
            rrsets,
        }
    }

    /// What a capture would call it.
    pub fn kind(&self) -> Kind {
        match self.group {
            Group::Referral => Kind::Referral,
            Group::Ds if self.rrsets.iter().all(|it| it.0.content != Content::Ds) => Kind::Negative,
            Group::Ds | Group::Positive | Group::Identity => Kind::Positive,
            Group::NoData | Group::NxDomain => Kind::Negative,
            Group::Dnskey => Kind::Dnskey,
            Group::Error | Group::Slip => Kind::Other,
        }
    }

    /// The RRsets that a server sends if it has room (RFC 4035 §3.1).
    pub fn sent(&self, dnssec_ok: bool, extras: Extras) -> impl Iterator<Item = RrSet> {
        let is_for_validators = |set: &RrSet| {
            set.purpose() == Purpose::Authority
                && matches!(set.content, Content::Denial | Content::Ds)
        };
        let sets = self.rrsets.iter().filter(move |it| it.1 <= extras).map(|it| it.0);
        sets.filter(move |set| dnssec_ok || !is_for_validators(set)).map(move |mut set| {
            if !dnssec_ok {
                (set.signatures, set.signature_headers, set.signature_fields) = Default::default();
                set.more_signature_algorithms = 0;
            }
            set
        })
    }
}

/// An RRset as a capture would record it, from the sizes of its records and of its RRSIGs.
fn measured(item: &Item<'_>, sizes: [Bytes; 2], ending: Ending, origin: Name<'_>) -> RrSet {
    let content = match item.set.rtype {
        Type::NSEC | Type::NSEC3 => Content::Denial,
        Type::DNSKEY => Content::Keys,
        Type::CDS | Type::CDNSKEY => Content::ChildKeys,
        Type::DS => Content::Ds,
        _ if ending == Ending::Referral && item.section == Section::Additional => Content::Glue,
        _ => Content::Data,
    };
    let rrsigs = item.signatures.iter().flat_map(|set| set.records()).filter_map(Rrsig::new);
    let signature_fields = rrsigs.clone().map(|it| Bytes::of(it.signature.len())).sum();
    let has_keys = matches!(item.set.rtype, Type::DNSKEY | Type::CDNSKEY);
    // Algorithm 0 asks for a DS to be removed, and holds no key (RFC 8078 §4).
    let keys = item.set.records().filter(|it| has_keys && it.len() > DNSKEY_FIELDS && it[3] != 0);
    let key_fields = keys.clone().map(|it| Bytes::of(it.len() - DNSKEY_FIELDS)).sum();
    // Without the SEP flag on any of them, the keys are combined ones (RFC 4034 §2.1.1).
    let is_ksk = |key: &&[u8]| key[1] & 1 == 1 || keys.clone().all(|it| it[1] & 1 == 0);
    let by_ksk =
        rrsigs.clone().filter(|it| keys.clone().filter(is_ksk).any(|k| key_tag(k) == it.tag()));
    let least_by_ksk = usize::from(matches!(content, Content::Keys | Content::ChildKeys));
    let roles = |ksk: usize, all: usize| Roles { ksk: ksk as u16, zsk: (all - ksk) as u16 };
    let count = rrsigs.clone().count();
    let of_ds = item.set.records().filter(|_| matches!(item.set.rtype, Type::DS | Type::CDS));
    let record_algorithms = of_ds.filter_map(|it| it.get(2)).chain(keys.clone().map(|it| &it[3]));
    RrSet {
        content,
        required: item.is_required,
        section: item.section.into(),
        signer: class(origin),
        subject: class(if content == Content::Ds { item.owner.name() } else { origin }),
        data: sizes[0] - key_fields,
        keys: roles(keys.clone().filter(is_ksk).count(), keys.clone().count()),
        key_fields,
        signatures: roles(by_ksk.count().max(least_by_ksk).min(count), count),
        signature_headers: sizes[1] - signature_fields,
        signature_fields,
        more_record_algorithms: beyond_the_first(record_algorithms.copied()),
        more_signature_algorithms: beyond_the_first(rrsigs.map(Rrsig::number)),
    }
}

/// Whether the data of some record of an RRset ends in the owner of another.
fn names(item: &Item<'_>, target: &Item<'_>) -> bool {
    let host = target.owner.name().wire();
    let ends_in_host =
        |data: &[u8]| data[data.len().saturating_sub(host.len())..].eq_ignore_ascii_case(host);
    item.set.records().any(ends_in_host)
}

fn beyond_the_first(algorithms: impl Iterator<Item = u8>) -> u8 {
    BTreeSet::from_iter(algorithms).len().saturating_sub(1) as u8
}

fn class(zone: Name<'_>) -> ZoneClass {
    ZoneClass { level: Level::of(zone.labels() as u8), chosen: false }
}

/// An RSA signature is as long as its modulus (RFC 3110 §3).
fn key_type(rrsig: &Rrsig<'_>) -> KeyType {
    let is_rsa = matches!(rrsig.number(), 1 | 5 | 7 | 8 | 10) && rrsig.signature.len() <= 512;
    let bits = if is_rsa { 8 * rrsig.signature.len() as u16 } else { 0 };
    KeyType { algorithm: rrsig.number(), bits }
}
