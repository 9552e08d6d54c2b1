//! Every exchange that a zone's traffic may hold, with the share that it is assumed to have before
//! the statistics are looked at.

use std::collections::{BTreeMap, BTreeSet};

use dnsgauge_logs::rssac002::{BIN_BYTES, Statistics};
use dnsgauge_profile::{Behaviour, Bytes, DomainName, QuestionType, RrSet, Section};
use dnsgauge_software::{Reply, Room, Server};
use dnsgauge_wire::{HEADER_BYTES, OPT_BYTES};

use crate::answers::{Answer, Extras, Group, ZoneAnswers};
use crate::layouts::{chosen_if, parts};

/// Answers whose sizes are this close are taken as one, so that no zone has more than `MOST_ANSWERS`.
const FINEST_STEP: u32 = 8;
const MOST_ANSWERS: usize = 500;

/// The bytes that a name may have beyond the shortest that gets its answer. With EDNS options and
/// any length prefix of TCP, they are all that varies among the responses with one answer.
pub(crate) const LONGER_BY: [u32; 18] =
    [0, 5, 10, 16, 22, 30, 40, 52, 66, 82, 98, 114, 130, 146, 162, 180, 200, 225];

/// A length that a smaller share of the requests has is left out.
const LEAST_SHARE_OF_A_LENGTH: f64 = 0.001;

/// A COOKIE option in a response (RFC 9018), and the share of responses that have one.
const COOKIE: (Bytes, f64) = (Bytes(28), 0.15);

/// How a client asks.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Client {
    WithoutEdns,
    WithoutDo,
    /// With the DO bit, and this EDNS buffer size.
    Do512,
    Do1232,
    Do4096,
}

/// The class of a response's rcode.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Outcome {
    NoError,
    NxDomain,
    Error,
}

/// An answer that stands for all of nearly the same size.
pub(crate) struct Typical<'a> {
    pub answer: Answer,
    /// None for a response that comes from no zone.
    pub zone: Option<&'a ZoneAnswers>,
    pub is_chosen: bool,
    pub outcome: Outcome,
    share: f64,
}

/// How the servers are taken to answer.
#[derive(Clone, Copy)]
pub(crate) struct Answering {
    pub server: &'static Server,
    pub extras: Extras,
    pub udp_limit: Bytes,
}

/// One answer to one sort of client, for a name of one length.
#[derive(Clone, Copy)]
pub(crate) struct Exchange {
    /// The index of its [`Typical`] answer.
    pub answer: usize,
    pub group: Group,
    pub outcome: Outcome,
    pub client: Client,
    /// Numbers the lengths of names that exist, those of names that do not, and the use of a cookie.
    pub length: usize,
    pub room: Room,
    pub udp: Reply,
    pub complete: Bytes,
    /// The signed RRsets of the complete answer.
    pub signed_rrsets: usize,
    pub assumed_share: f64,
}

impl Client {
    pub const ALL: [(Self, f64); 5] = [
        (Self::WithoutEdns, 0.1),
        (Self::WithoutDo, 0.1),
        (Self::Do512, 0.04),
        (Self::Do1232, 0.38),
        (Self::Do4096, 0.38),
    ];

    pub fn dnssec_ok(self) -> bool {
        self >= Self::Do512
    }

    pub fn edns_size(self) -> Bytes {
        match self {
            Self::WithoutEdns | Self::Do512 => Bytes::CLASSIC_UDP,
            Self::Do1232 => Bytes::DEFAULT_UDP,
            Self::WithoutDo | Self::Do4096 => Bytes(4096),
        }
    }
}

impl Group {
    /// Its weight among a zone's answers. Few of those of a zone with delegations are positive.
    fn assumed_weight(self, has_delegations: bool) -> f64 {
        match self {
            Self::Referral => 0.5,
            Self::NxDomain => 0.25,
            Self::Positive if !has_delegations => 0.6,
            Self::NoData if !has_delegations => 0.1,
            Self::Ds | Self::Positive => 0.04,
            Self::NoData | Self::Dnskey | Self::Error => 0.01,
            Self::Identity | Self::Slip => 0.002,
        }
    }
}

impl<'a> Typical<'a> {
    /// The typical answers of all zones, and the responses that any server sends besides.
    pub fn all(zones: &[&'a ZoneAnswers], chosen: &BTreeSet<DomainName>) -> Vec<Self> {
        let mut all = Vec::new();
        for &zone in zones {
            let (answers, is_chosen) = (representatives(zone), zone.class(chosen).chosen);
            let questions = |group| {
                let of_group = answers.iter().filter(|it| it.0.group == group);
                of_group.map(|it| it.1).sum::<f64>()
            };
            let has_delegations = questions(Group::Referral) > questions(Group::Positive);
            all.extend(answers.iter().map(|&(answer, weight)| Self {
                answer: answer.clone(),
                zone: Some(zone),
                is_chosen,
                outcome: match answer.group {
                    Group::NxDomain => Outcome::NxDomain,
                    Group::Error => Outcome::Error,
                    _ => Outcome::NoError,
                },
                share: answer.group.assumed_weight(has_delegations) * weight
                    / questions(answer.group)
                    / zones.len() as f64,
            }));
        }
        let identity =
            RrSet { required: true, section: Section::Answer, data: Bytes(30), ..RrSet::default() };
        let others = [
            (Group::Error, Outcome::Error, 0, None),
            (Group::Error, Outcome::Error, 10, None),
            (Group::Identity, Outcome::NoError, 15, Some(identity)),
            (Group::Slip, Outcome::NoError, 10, None),
            (Group::Slip, Outcome::NxDomain, 10, None),
        ];
        all.extend(others.map(|(group, outcome, question, rrset)| Self {
            answer: Answer {
                group,
                question: Bytes::of(HEADER_BYTES + question),
                is_for_longer_names: question > 0 && group != Group::Identity,
                question_type: QuestionType::Other,
                rrsets: rrset.map(|set| (set, Extras::Minimal)).into_iter().collect(),
            },
            zone: None,
            is_chosen: false,
            outcome,
            share: group.assumed_weight(true),
        }));
        all
    }

    /// The RRsets that a client is sent if there is room.
    pub fn rrsets(&self, client: Client, answering: &Answering) -> Vec<RrSet> {
        let sent = self.answer.sent(client.dnssec_ok(), answering.extras);
        let mut rrsets = Vec::from_iter(sent.map(|set| chosen_if(self.is_chosen, set)));
        let has_soa_last = answering.server.behaviours.has(Behaviour::SoaAfterProofs);
        if self.answer.group == Group::NxDomain && has_soa_last && !rrsets.is_empty() {
            rrsets.rotate_left(1);
        }
        rrsets
    }
}

/// One answer for each step of size, with a weight. A few names draw most queries, whatever their
/// sizes, so the weight grows only with the square root of the number of names.
fn representatives(zone: &ZoneAnswers) -> Vec<(&Answer, f64)> {
    let mut step = FINEST_STEP;
    loop {
        let mut alike: BTreeMap<_, (&Answer, u64, u64)> = BTreeMap::new();
        for (answer, questions) in &zone.answers {
            let sets = || answer.rrsets.iter().map(|it| it.0);
            let size = |sum: Bytes| (answer.question + sum).0 / step;
            let key = (
                (answer.group, answer.is_for_longer_names),
                sets().filter(|set| set.required && set.signatures.total() > 0).count(),
                size(sets().filter(|set| !set.purpose().is_optional()).map(|it| it.size()).sum())
                    / 2,
                [Extras::Minimal, Extras::Targets, Extras::ZoneServers]
                    .map(|extras| size(answer.sent(true, extras).map(|set| set.size()).sum())),
                sets().any(|set| set.required && set.purpose().is_glue()),
            );
            let (commonest, most, all) = alike.entry(key).or_insert((answer, 0, 0));
            if questions > most {
                (*commonest, *most) = (answer, *questions);
            }
            *all += questions;
        }
        if alike.len() <= MOST_ANSWERS || step > Bytes::MAX_MESSAGE.0 {
            return alike.into_values().map(|it| (it.0, (it.2 as f64).sqrt())).collect();
        }
        step += step / 2;
    }
}

impl Exchange {
    /// The number of values that `length` can have.
    pub const LENGTHS: usize = 2 * LONGER_BY.len() + 2;

    /// All exchanges with these answers.
    pub fn all(
        answers: &[Typical<'_>],
        answering: &Answering,
        statistics: &Statistics,
    ) -> Vec<Self> {
        let mut all = Vec::new();
        for (index, typical) in answers.iter().enumerate() {
            let Typical { answer, outcome, .. } = typical;
            for (client, client_share) in Client::ALL {
                let parts = parts(&typical.rrsets(client, answering));
                let has_edns = client != Client::WithoutEdns;
                let shortest = Room {
                    question: answer.question,
                    trailer: Bytes::of(if has_edns { OPT_BYTES } else { 0 }),
                    limit: client.edns_size().min(answering.udp_limit),
                    ..Room::default()
                };
                for (length, room, share) in lengths(answer, shortest, &statistics.requests) {
                    let mut udp = answering.server.rules.over_udp(&parts, room);
                    udp.is_truncated |= answer.group == Group::Slip;
                    all.push(Self {
                        answer: index,
                        group: answer.group,
                        outcome: *outcome,
                        client,
                        length,
                        room,
                        udp,
                        complete: room.complete(&parts),
                        signed_rrsets: parts.iter().filter(|it| it.signatures > Bytes(0)).count(),
                        assumed_share: typical.share * client_share * share,
                    });
                }
            }
        }
        all.retain(|it| it.complete <= Bytes::MAX_MESSAGE);
        all
    }
}

/// The ways in which the responses with one answer differ in size, each with its number and share.
/// Names are as long as the sizes of requests suggest, and without those mostly short.
fn lengths(answer: &Answer, shortest: Room, requests: &[u64]) -> Vec<(usize, Room, f64)> {
    let mut lengths = Vec::new();
    if answer.is_for_longer_names {
        let first = if answer.group == Group::NxDomain { LONGER_BY.len() } else { 0 };
        let all_requests: f64 = requests.iter().map(|&it| it as f64).sum();
        for (index, longer_by) in LONGER_BY.into_iter().enumerate() {
            let room = Room { question: shortest.question + Bytes(longer_by), ..shortest };
            let bin = (room.question.0 as usize + OPT_BYTES) / usize::from(BIN_BYTES);
            let by_requests =
                requests.get(bin).map_or(0.0, |&it| it as f64 / all_requests.max(1.0));
            let by_default = (-f64::from(longer_by) / 16.0).exp();
            let share =
                if all_requests > 0.0 { by_requests + 0.1 * by_default } else { by_default };
            lengths.extend((share > LEAST_SHARE_OF_A_LENGTH).then_some((
                first + index,
                room,
                share,
            )));
        }
    } else {
        let with_cookie = Room { trailer: shortest.trailer + COOKIE.0, ..shortest };
        lengths.push((Exchange::LENGTHS - 2, shortest, 1.0 - COOKIE.1));
        let has_edns = shortest.trailer > Bytes(0);
        lengths.extend(has_edns.then_some((Exchange::LENGTHS - 1, with_cookie, COOKIE.1)));
    }
    let sum: f64 = lengths.iter().map(|it| it.2).sum();
    lengths.iter_mut().for_each(|it| it.2 /= sum);
    lengths
}
