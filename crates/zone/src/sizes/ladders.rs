//! The sizes of a zone's answers under Merkle tree ladders, which depend on who asks.

use dnsgauge_algorithms::{Ladder, LadderMode, Plan};
use dnsgauge_profile::Bytes;
use dnsgauge_software::{Part, Room, Server};
use serde::Serialize;

use super::{AnswerSizes, Outline, ZoneSizes};
use crate::dnssec::Stripped;

/// A zone's ladder, and its answers to each kind of asker. Every RRset is taken to be in the tallest
/// rung, since the drafts leave the order of the leaves to the signer.
#[derive(Clone, Debug, Serialize)]
pub struct LadderSizes {
    /// The RRsets that the ZSK signs.
    pub leaves: u64,
    /// The number of rungs.
    pub rungs: u32,
    /// The height of the tallest.
    pub height: u32,
    /// The size of a condensed signature.
    pub condensed_bytes: u32,
    /// The size of a full one.
    pub full_bytes: u32,
    /// The answers to a resolver that sends SigTag and holds the ladder.
    pub held: Vec<AnswerSizes>,
    /// The answers to one that sends SigTag and does not hold it.
    pub not_held: Vec<AnswerSizes>,
    /// The answers to one that does not send SigTag.
    pub without_sigtag: Vec<AnswerSizes>,
}

/// What a response has once, however many signatures it holds.
#[derive(Clone, Copy, Default)]
pub(super) struct PerResponse {
    option: Bytes,
    ladder: Bytes,
}

impl PerResponse {
    /// The first signature carries the ladder.
    pub fn add_to(self, mut parts: Vec<Part>, mut room: Room) -> (Vec<Part>, Room) {
        room.trailer += self.option;
        if let Some(first) = parts.iter_mut().find(|part| part.signatures > Bytes(0)) {
            first.signatures += self.ladder;
        }
        (parts, room)
    }
}

impl Outline {
    /// As [`sizes`](Self::sizes). The zone itself holds full signatures, which any server can serve.
    pub(super) fn sizes_with_ladders(
        &self,
        (plan, mode): (&Plan, LadderMode),
        before: &Plan,
        stripped: &Stripped,
        udp_limit: u64,
        server: Option<&Server>,
    ) -> ZoneSizes {
        let leaves = self.totals.zsk_signatures.records;
        let ladder = Ladder::of(leaves);
        let (condensed_bytes, full_bytes) = (mode.condensed_bytes(ladder), mode.full_bytes(ladder));
        let [condensed, full] =
            [condensed_bytes, full_bytes].map(|it| plan.clone().with_ladder_signatures_of(it));
        let keys = self.keys(&condensed, stripped);
        let [held, not_held] = [0, mode.signed_ladder_bytes(ladder)].map(|ladder| {
            let once = PerResponse { option: Bytes(mode.option_bytes(0)), ladder: Bytes(ladder) };
            self.layouts.sizes(&keys, once, udp_limit, server)
        });
        let sizes = self.sizes_of_constant_signatures(&full, before, stripped, udp_limit, server);
        ZoneSizes {
            answers: if mode.has_sigtag { held.clone() } else { sizes.answers.clone() },
            ladder: Some(LadderSizes {
                leaves,
                rungs: ladder.rungs,
                height: ladder.height,
                condensed_bytes,
                full_bytes,
                held,
                not_held,
                without_sigtag: sizes.answers,
            }),
            ..sizes
        }
    }
}
