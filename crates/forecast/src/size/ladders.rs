//! Sizes under Merkle tree ladders, which depend on the zone's size and on what the resolver holds.

use std::time::Duration;

use dnsgauge_algorithms::{Ladder, LadderMode, Plan};
use dnsgauge_profile::{
    Bytes, Content, Head, Indicator, Kind, LastAnswer, Layout, Leg, Level, Profile, RrSet,
};
use dnsgauge_software::Part;

use super::resize::{of_one_algorithm, resized};
use super::sk::Options;
use crate::Scope;

/// The signed RRsets of a zone of unknown size, at each [`End`]. The root has two for each of about
/// 1,400 TLDs. The high ends are one less than a power of two, which gives the most rungs.
pub const ASSUMED_ZONE_SIZES: [(Level, [u64; 3]); 3] = [
    (Level::Root, [2048, 2800, 4095]),
    (Level::Tld, [16, 1_000_000, (1 << 25) - 1]),
    (Level::Lower, [8, 100, (1 << 20) - 1]),
];

/// How to decide what the capture leaves open: the sizes of zones, and the ladders that are held.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum End {
    Low,
    #[default]
    Estimate,
    High,
}

/// One plan's ladders on one Profile.
#[derive(Clone, Copy)]
pub(crate) struct LadderModel {
    pub mode: LadderMode,
    end: End,
    /// Whether the captured resolvers started with empty caches, and so held no ladder before.
    starts_cold: bool,
}

impl LadderModel {
    /// None for a plan without ladders.
    pub fn new(plan: &Plan, profile: &Profile) -> Option<Self> {
        let count = |indicator| profile.verifications.indicators.get(indicator);
        let starts_cold = count(Indicator::Rrsets) > 0 && count(Indicator::WarmCaptures) == 0;
        Some(Self { mode: plan.ladders()?, end: End::Estimate, starts_cold })
    }

    /// The same model at one end of its range.
    pub fn at(self, end: End) -> Self {
        Self { end, ..self }
    }

    /// The longest period that a Profile follows and that is no longer than the re-signing interval.
    pub fn period(self) -> Duration {
        let lengths = LastAnswer::PERIODS.map(|it| it.1);
        let fitting = lengths.into_iter().rfind(|&it| it <= self.mode.settings.resign_interval);
        fitting.unwrap_or(lengths[0])
    }

    /// Whether the asker holds the zone's latest ladder.
    pub fn is_held(self, head: &Head) -> bool {
        let is_low = self.end == End::Low;
        match head.last_answer {
            LastAnswer::Recent => true,
            LastAnswer::ToNeighbour => self.end != End::High,
            LastAnswer::Never => is_low && !(self.starts_cold && head.own_query),
            LastAnswer::Unrecorded => is_low && head.kind != Kind::Dnskey,
            last if is_low => last.period() < Some(self.mode.settings.resign_interval),
            last => last.period() < Some(self.period()),
        }
    }

    /// What the SigTag option adds to an exchange.
    pub(super) fn options(self, layout: &Layout, scope: Scope) -> Options {
        let is_signed = |set: &RrSet| set.signatures.total() > 0 && scope.covers(set.signer);
        if !self.has_sigtag(&layout.head) || !layout.rrsets.iter().any(is_signed) {
            return Options::default();
        }
        // A resolver cannot know that its ladder is out of date, and names it too.
        let named = self.is_held(&layout.head) || layout.head.last_answer.period().is_some();
        let [query, reply] = [named.into(), 0].map(|it| Bytes(self.mode.option_bytes(it)));
        Options { query, reply, ..Options::default() }
    }

    /// Gives each signature of a response its form. `parts` are the `rrsets` as [`resized`] sizes them.
    pub(super) fn apply(self, head: &Head, scope: Scope, rrsets: &[RrSet], parts: &mut [Part]) {
        let (mode, mut lacks_ladder) = (self.mode, !self.is_held(head));
        for (set, part) in rrsets.iter().zip(parts).filter(|it| is_leaf(it.0, scope)) {
            let count = of_one_algorithm(set).signatures.zsk;
            let ladder = ladder_of(mode, set.signer.level, self.end);
            let ladders = match self.has_sigtag(head) {
                true => std::mem::take(&mut lacks_ladder).into(),
                false => count,
            };
            part.signatures = part.signatures - usual_signature(mode, set.signer.level) * count
                + Bytes(mode.condensed_bytes(ladder)) * count
                + Bytes(mode.signed_ladder_bytes(ladder)) * ladders;
        }
    }

    /// Stubs hold no ladder, and a secondary server gets the zone's records as they were signed.
    fn has_sigtag(self, head: &Head) -> bool {
        self.mode.has_sigtag
            && head.leg == Leg::Upstream
            && !matches!(head.kind, Kind::Transfer | Kind::TransferPart)
    }
}

/// Whether an RRset is a leaf of its zone's ladder. Keys that only a KSK signs are not.
pub(crate) fn is_leaf(set: &RrSet, scope: Scope) -> bool {
    set.signatures.zsk > 0 && scope.covers(set.signer)
}

/// The ladder of a zone. Which rung an RRset is in depends on the signer, so each is taken to be in
/// the tallest. The mean height is at most one less, which is the low end.
pub(crate) fn ladder_of(mode: LadderMode, level: Level, end: End) -> Ladder {
    let assumed = ASSUMED_ZONE_SIZES[level as usize].1[end as usize];
    let ladder = Ladder::of(mode.settings.zone_size.unwrap_or(assumed));
    let is_lower = end == End::Low && ladder.rungs > 1;
    Ladder { height: ladder.height - u32::from(is_lower), ..ladder }
}

/// The size of a ZSK's signature once a resolver has the ladder.
pub(super) fn usual_signature(mode: LadderMode, level: Level) -> Bytes {
    let ladder = ladder_of(mode, level, End::Estimate);
    Bytes(if mode.has_sigtag { mode.condensed_bytes(ladder) } else { mode.full_bytes(ladder) })
}

/// An RRset as a cache holds it. A zone's ladder is kept once, and is counted with the zone's keys.
pub(crate) fn cached(set: &RrSet, plan: &Plan, scope: Scope) -> Part {
    let mut part = resized(set, plan, scope);
    if let Some(mode) = plan.ladders().filter(|mode| mode.has_sigtag)
        && set.content == Content::Keys
        && set.signatures.total() > 0
        && scope.covers(set.signer)
    {
        let ladder = ladder_of(mode, set.signer.level, End::Estimate);
        part.signatures += Bytes(mode.signed_ladder_bytes(ladder));
    }
    part
}
