//! Supplies, from its zones, the records that a server's capture lacks.
//!
//! A Profile has no names, so a reply is matched to the zone's answers by the sizes of its RRsets.
//! One that matches none stays as it is.

use std::collections::{BTreeMap, HashMap, HashSet};

use dnsgauge_profile::{
    Behaviour, Behaviours, Bytes, Delivery, Head, Kind, Layout, Leg, OptionalKey, Profile, Purpose,
    QuestionType, RrSet,
};
use dnsgauge_software::{Candidates, Room, Server};

use crate::Mismatch;
use crate::answers::{Answer, Extras, ZoneAnswers};
use crate::layouts::{Lists, chosen_if, parts, usual_extras};

/// The zones are all that the server answers for if others sign at most one answer in this many.
const STRAY_ONE_IN: u64 = 100;

/// What the zones added to a Profile.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Supplied {
    /// The truncated replies without a retry whose answers were found.
    pub truncated: u64,
    /// The replies over UDP whose optional records were found.
    pub optional: u64,
    /// Whether the zones sign nearly all signed answers.
    pub has_all_zones: bool,
}

/// The answers of all zones, each with whether its zone is chosen.
struct Index<'a> {
    all: Vec<(&'a Answer, bool)>,
    /// By the size of the records of each RRset that is not optional.
    by_size: HashMap<Bytes, Vec<(&'a Answer, bool)>>,
}

/// What is known of the server that sent a reply.
#[derive(Clone, Copy)]
struct Sender {
    behaviours: Behaviours,
    candidates: Candidates,
}

/// Gives layouts the lists of the RRsets that they lack. `server` is the software, if it was named.
pub fn supply(
    profile: &mut Profile,
    zones: &[&ZoneAnswers],
    server: Option<&'static Server>,
) -> Result<Supplied, Mismatch> {
    let is_asked = |head: &Head| head.leg == Leg::Upstream && !head.own_query;
    if !profile.layouts.iter().any(|row| is_asked(&row.0.head)) {
        return Err(Mismatch::NotAServer);
    }
    zones.iter().try_for_each(|zone| check(profile, zone))?;
    let of_others =
        profile.zones.iter().filter(|row| zones.iter().all(|it| it.origin != row.0.zone));
    let by_others: u64 = of_others.clone().map(|row| row.1.count).sum();
    let of_others = HashSet::<&Layout>::from_iter(of_others.map(|row| &row.0.layout));
    let has_all_zones = by_others <= profile.zones.total().count / STRAY_ONE_IN;

    let (index, mut lists) = (Index::of(zones, profile), Lists::default());
    let mut supplied = Supplied { has_all_zones, ..Supplied::default() };
    let (mut found, mut keys) = (BTreeMap::new(), HashMap::<Layout, OptionalKey>::new());
    let rows = profile.layouts.iter().filter(|row| is_asked(&row.0.head) && !row.0.head.partial);
    // A saved Profile holds its layouts in this order, and must give the same result.
    let mut rows = Vec::from_iter(rows.filter(|row| !of_others.contains(row.0)));
    rows.sort_unstable_by_key(|row| row.0);
    for (layout, tally) in rows {
        let behaviours = profile.servers.behaviours(layout.head.server);
        let candidates = server.map_or(Candidates::of(behaviours), Candidates::only);
        let sender = Sender { behaviours, candidates: candidates.with_releases(None) };
        let is_truncated = layout.head.delivery == Delivery::Truncated;
        // A reply without a signature may be from any zone, and an empty one from a rate limit.
        let is_of_zone = layout.signatures() > 0 || has_all_zones;
        let may_be_slip = layout.rrsets.is_empty() && behaviours.has(Behaviour::RateLimits);
        let known = layout.head.optional.and_then(|key| profile.servers.optional.get(&key));
        let lacks_optional = layout.signatures() > 0
            && layout.may_lack_optional_records()
            && !known.is_some_and(|it| it.is_complete && it.is_signed);
        if !(is_truncated && is_of_zone && !may_be_slip || lacks_optional) {
            continue;
        }
        let Head { kind, question, question_type, trailer, server, ipv6, .. } = layout.head;
        let alike = (
            kind,
            question,
            question_type,
            trailer,
            server,
            ipv6,
            layout.udp_limit(),
            is_truncated,
        );
        let rrsets = found.entry((&layout.rrsets, alike)).or_insert_with(|| match is_truncated {
            true => index.whole_answer(layout, sender),
            false => index.optional_records(layout, sender),
        });
        let is_fuller = |it: &&Vec<RrSet>| known.is_none_or(|known| it.len() >= known.rrsets.len());
        if let Some(rrsets) = rrsets.as_ref().filter(is_fuller) {
            keys.insert(layout.clone(), lists.key(rrsets.clone()));
            *(if is_truncated { &mut supplied.truncated } else { &mut supplied.optional }) +=
                tally.count;
        }
    }
    let refer = |layout: &mut Layout| {
        let key = keys.get(layout).copied();
        layout.head.optional = key.or(layout.head.optional);
        key.is_some()
    };
    profile.layouts.rewrite(refer);
    profile.zones.rewrite(|row| refer(&mut row.layout));
    profile.service.trace.layouts_mut().for_each(|layout| _ = refer(layout));
    lists.add_to(&mut profile.servers);
    Ok(supplied)
}

/// Fails unless the traffic has answers of the zone, with signatures of its size.
fn check(profile: &Profile, zone: &ZoneAnswers) -> Result<(), Mismatch> {
    let rows = profile.zones.iter().filter(|row| row.0.zone == zone.origin);
    let sets = rows.flat_map(|row| &row.0.layout.rrsets).filter(|set| set.signatures.total() > 0);
    if !zone.is_signed() {
        return sets.clone().next().map_or(Ok(()), |_| Err(Mismatch::Unsigned));
    }
    let name = format!("\"{}\"", zone.origin);
    // Without records, or with only empty truncated replies, the traffic names no zone at all.
    if sets.clone().next().is_none() && profile.zones.total().count > 0 {
        return Err(Mismatch::NotServed(name));
    }
    let sizes = sets.filter(|set| set.signatures.ksk == 0).map(|set| set.signature_fields.0);
    let in_zone = zone.signature_bytes.0;
    // The signatures of some algorithms vary a little in size.
    match sizes.min_by_key(|size| size.abs_diff(in_zone)) {
        Some(in_traffic) if in_traffic.abs_diff(in_zone) > in_zone / 20 => {
            Err(Mismatch::OtherKeys { zone: name, in_zone, in_traffic })
        }
        _ => Ok(()),
    }
}

impl<'a> Index<'a> {
    fn of(zones: &[&'a ZoneAnswers], profile: &Profile) -> Self {
        let mut index = Self { all: Vec::new(), by_size: HashMap::new() };
        for zone in zones {
            let is_chosen = zone.class(&profile.chosen_zones).chosen;
            for (answer, _) in &zone.answers {
                index.all.push((answer, is_chosen));
                for (set, _) in answer.rrsets.iter().filter(|it| !it.0.purpose().is_optional()) {
                    index.by_size.entry(records(set)).or_default().push((answer, is_chosen));
                }
            }
        }
        index
    }

    /// The RRsets of each answer that a reply may be the start of, beginning with the reply's own.
    fn matches(
        &self,
        layout: &Layout,
        dnssec_ok: bool,
        extras: Extras,
    ) -> impl Iterator<Item = Vec<RrSet>> {
        let Head { kind, question, question_type, .. } = layout.head;
        let answers = match layout.rrsets.first() {
            Some(first) => self.by_size.get(&records(first)).map_or(&[][..], Vec::as_slice),
            None => &self.all,
        };
        let is_alike = move |(answer, _): &&(&Answer, bool)| {
            let is_open = answer.is_for_longer_names
                && (question > answer.question || answer.kind() == Kind::Negative);
            // No answer here is for ANY, to which each server gives one of its own.
            let is_of_type = question_type == answer.question_type
                || question_type == QuestionType::Ns && answer.kind() != Kind::Positive;
            (kind == Kind::Other || kind == answer.kind())
                && (question == answer.question || is_open)
                && is_of_type
        };
        answers.iter().filter(is_alike).filter_map(move |&(answer, is_chosen)| {
            let sent = answer.sent(dnssec_ok, extras).map(|set| chosen_if(is_chosen, set));
            let mut rrsets = Vec::from_iter(sent);
            for (index, own) in layout.rrsets.iter().enumerate() {
                let offset = rrsets.get(index..)?.iter().position(|it| is_same(own, it))?;
                rrsets[index..=index + offset].rotate_right(1);
            }
            Some(rrsets)
        })
    }

    /// The largest answer that the server would have cut down to this very reply.
    fn whole_answer(&self, layout: &Layout, sender: Sender) -> Option<Vec<RrSet>> {
        let Head { question, trailer, ipv6, .. } = layout.head;
        let room =
            Room { question, trailer, limit: layout.udp_limit(), is_ipv6: ipv6, asks_any: false };
        // A reply shows that DO was set only if it has a signature.
        let bits = [(true, trailer > Bytes(0)), (false, layout.signatures() == 0)];
        let mut matches = Vec::new();
        for server in sender.candidates.iter() {
            let extras =
                sender.extras().unwrap_or(Extras::ZoneServers).min(usual_extras(&server.rules));
            for (dnssec_ok, _) in bits.into_iter().filter(|it| it.1) {
                matches.extend(self.matches(layout, dnssec_ok, extras).filter_map(|rrsets| {
                    let (parts, rules) = (parts(&rrsets), server.rules);
                    let reply = rules.over_udp(&parts, room);
                    let is_alike = reply.is_truncated && reply.size == layout.size();
                    is_alike.then(|| (rules.required_size(&parts, room), rrsets))
                }));
            }
        }
        matches.into_iter().max().map(|it| it.1)
    }

    /// All optional RRsets of a reply, if every answer that it matches has the same.
    fn optional_records(&self, layout: &Layout, sender: Sender) -> Option<Vec<RrSet>> {
        let extras =
            if layout.head.kind == Kind::Referral { Extras::Minimal } else { sender.extras()? };
        let is_optional = |set: &RrSet| set.purpose().is_optional();
        let mut matches = self
            .matches(layout, true, extras)
            .filter(|rrsets| rrsets[layout.rrsets.len()..].iter().all(is_optional))
            .map(|rrsets| Vec::from_iter(rrsets.into_iter().filter(is_optional)));
        let first = matches.next()?;
        let sizes = |rrsets: &[RrSet]| Vec::from_iter(rrsets.iter().map(RrSet::size));
        matches.all(|other| sizes(&other) == sizes(&first)).then_some(first)
    }
}

impl Sender {
    /// The optional records that it adds to answers, if the capture shows that.
    fn extras(self) -> Option<Extras> {
        let shown = [Behaviour::SendsZoneServers, Behaviour::MinimalAnswers];
        let all_add = |extras| self.candidates.iter().all(|it| usual_extras(&it.rules) == extras);
        match shown.map(|it| self.behaviours.has(it)) {
            [true, false] => Some(Extras::ZoneServers),
            [false, _] if all_add(Extras::Targets) => Some(Extras::Targets),
            [false, true] if all_add(Extras::ZoneServers) => Some(Extras::Minimal),
            _ => None,
        }
    }
}

/// Whether a captured RRset is the zone's. Some servers send one without its RRSIGs for lack of room.
fn is_same(captured: &RrSet, of_zone: &RrSet) -> bool {
    let purpose =
        |set: &RrSet| if set.purpose().is_glue() { Purpose::SiblingGlue } else { set.purpose() };
    (captured.content, purpose(captured), records(captured))
        == (of_zone.content, purpose(of_zone), records(of_zone))
        && [Bytes(0), of_zone.signature_size()].contains(&captured.signature_size())
}

fn records(set: &RrSet) -> Bytes {
    set.size() - set.signature_size()
}
