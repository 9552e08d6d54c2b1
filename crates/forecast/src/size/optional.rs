//! Giving an answer back the optional records that did not fit today.

use dnsgauge_profile::{
    Behaviour, Behaviours, Bytes, Content, Delivery, Kind, Layout, OptionalRecords, Purpose, RrSet,
    Section,
};

/// What an answer is assumed to lack at most: the NS RRset of four servers in the zone, and an A and
/// an AAAA record for each.
const ZONE_SERVERS: Bytes = Bytes(4 * 18);
const ADDRESSES: [u32; 8] = [16, 16, 16, 16, 28, 28, 28, 28];

/// What the capture shows of the optional records of one response.
#[derive(Clone, Copy)]
pub(super) struct Learned<'a> {
    /// The optional RRsets of the fullest similar response.
    rrsets: &'a [RrSet],
    /// Whether the response at hand may lack some.
    may_lack_records: bool,
    /// Whether the fullest response had room for all of them.
    is_complete: bool,
    /// Whether an RRset that it shows without RRSIGs really has none.
    shows_signatures: bool,
}

impl<'a> Learned<'a> {
    /// `limit` is the server's real UDP limit.
    pub fn new(layout: &Layout, fullest: Option<&'a OptionalRecords>, limit: Bytes) -> Self {
        // A limit of 512 bytes shows only with the first truncated response. Until then, responses
        // were taken to have had room, so only a list that is too large for UDP is surely complete.
        let is_lowered = limit == Bytes::CLASSIC_UDP && layout.udp_limit() > limit;
        let may_lack_records = layout.may_lack_optional_records_under(limit);
        let rrsets = fullest.map_or(&[][..], |it| &it.rrsets);
        let is_complete = fullest.is_some_and(|it| it.is_complete)
            && !(is_lowered && rrsets.iter().map(RrSet::size).sum::<Bytes>() <= limit);
        let shows_signatures = match fullest {
            Some(fullest) => fullest.is_signed && is_complete,
            None => !(is_lowered && may_lack_records),
        };
        Self { rrsets, may_lack_records, is_complete, shows_signatures }
    }
}

/// Fills `rrsets` with the response's own RRsets, and those that only a fuller response showed.
pub(super) fn restore(layout: &Layout, learned: Learned<'_>, rrsets: &mut Vec<RrSet>) {
    if layout.head.delivery == Delivery::Truncated && !learned.rrsets.is_empty() {
        // This list is the whole answer, as the zone has it.
        return learned.rrsets.clone_into(rrsets);
    }
    rrsets.clone_from(&layout.rrsets);
    let is_optional = |set: &&mut RrSet| set.purpose().is_optional();
    let own = rrsets.iter_mut().filter(is_optional).count();
    rrsets.extend(learned.rrsets.iter().skip(own));
    let answer = signed_answer(layout).filter(|_| !learned.shows_signatures);
    // Some servers keep addresses and drop their RRSIGs. Glue below a zone cut has none.
    for (index, set) in rrsets.iter_mut().filter(is_optional).enumerate() {
        let model = learned.rrsets.get(index).filter(|it| it.signatures.total() > 0).or(answer);
        if let Some(model) = model.filter(|_| set.signatures.total() == 0) {
            *set = signed_like(set, model);
        }
    }
}

/// Adds what an answer may lack although no response showed it. Returns whether it added any.
pub(super) fn add_unseen(
    layout: &Layout,
    learned: Learned<'_>,
    behaviours: Behaviours,
    rrsets: &mut Vec<RrSet>,
) -> bool {
    if learned.is_complete || !learned.may_lack_records || behaviours.has(Behaviour::Recursive) {
        return false;
    }
    if layout.head.kind == Kind::Referral {
        return add_unseen_glue(rrsets);
    }
    let Some(answer) = signed_answer(layout) else { return false };
    let count = |purpose| rrsets.iter().filter(|set| set.purpose() == purpose).count();
    let (servers, addresses) = (count(Purpose::ZoneServers), count(Purpose::Additional));
    let is_minimal =
        behaviours.has(Behaviour::MinimalAnswers) && !behaviours.has(Behaviour::SendsZoneServers);
    let stands_alone = answer.content != Content::Data || is_minimal;
    if stands_alone && servers + addresses == 0 {
        return false;
    }
    let before = rrsets.len();
    let unseen = |section, data| signed_like(&RrSet { section, data, ..RrSet::default() }, answer);
    if servers + addresses == 0 {
        rrsets.push(unseen(Section::Authority, ZONE_SERVERS));
    }
    let missing = ADDRESSES.into_iter().skip(addresses);
    rrsets.extend(missing.map(|size| unseen(Section::Additional, Bytes(size))));
    rrsets.len() > before
}

/// The glue that a referral lacks is signed if it is the parent zone's own data.
fn add_unseen_glue(rrsets: &mut Vec<RrSet>) -> bool {
    let (before, signed) =
        (rrsets.len(), rrsets.iter().rfind(|it| it.signatures.total() > 0).copied());
    let is_glue = |set: &&RrSet| set.purpose().is_glue();
    let has_signed_glue = rrsets.iter().filter(is_glue).any(|set| set.signatures.total() > 0);
    let missing = ADDRESSES.into_iter().skip(rrsets.iter().filter(is_glue).count());
    rrsets.extend(missing.map(|size| {
        let (content, section) = (Content::Glue, Section::Additional);
        let glue = RrSet { content, section, data: Bytes(size), ..RrSet::default() };
        signed.filter(|_| has_signed_glue).map_or(glue, |model| signed_like(&glue, &model))
    }));
    rrsets.len() > before
}

/// The last signed RRset of a positive answer, whose zone the optional records belong to.
fn signed_answer(layout: &Layout) -> Option<&RrSet> {
    let is_signed = |set: &&RrSet| set.purpose() == Purpose::Answer && set.signatures.total() > 0;
    layout.rrsets.iter().rfind(is_signed).filter(|_| layout.head.kind == Kind::Positive)
}

fn signed_like(set: &RrSet, model: &RrSet) -> RrSet {
    let RrSet { signer, signatures, signature_headers, signature_fields, .. } = *model;
    RrSet {
        signer,
        subject: signer,
        signatures,
        signature_headers,
        signature_fields,
        more_signature_algorithms: model.more_signature_algorithms,
        ..*set
    }
}
