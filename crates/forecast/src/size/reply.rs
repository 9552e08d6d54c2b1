//! What a server sends for an answer whose sizes under a plan are known.

use dnsgauge_profile::{Bytes, Delivery, Head, Kind, Layout};
use dnsgauge_software::{Part, Room, Rules, Truncation};

use super::rules::{Cause, Explanation, part, room};
use super::sk::Options;
use super::{Explained, Outcome};

/// The block that RFC 8467 §4.1 recommends for responses, and others that are in use.
const PADDING_BLOCKS: [u32; 5] = [468, 512, 256, 128, 64];
/// The code and the length of an EDNS option.
const OPTION_HEADER: Bytes = Bytes(4);

#[derive(Clone, Copy)]
pub(super) struct Reply<'a> {
    pub exchange: &'a Explained<'a>,
    pub parts: &'a [Part],
    pub options: Options,
    /// Replaces the limit that was observed.
    pub udp_limit: Option<Bytes>,
}

impl Reply<'_> {
    /// The rules that the estimate follows. None if the exchange stays as it was observed.
    #[inline]
    pub fn changed_way(&self) -> Option<Explanation> {
        let it = self.exchange;
        let is_same = !matches!(it.cause, Cause::SlipUnderPlan | Cause::NoSlipUnderPlan)
            && self.options == Options::default()
            && (it.layout.head.delivery == Delivery::Tcp
                || it.limit_with(self.udp_limit, it.limit) == it.limit)
            && it.rrsets.iter().map(part).eq(self.parts.iter().copied());
        it.likeliest.filter(|_| !is_same)
    }

    /// The outcome under one set of rules and one UDP limit.
    pub fn under(&self, Explanation { rules, limit }: Explanation) -> Outcome {
        let Self { exchange, parts, options, udp_limit } = *self;
        let Explained { layout, cause, ref observed, .. } = *exchange;
        let head = &layout.head;
        let mut room = room(head, exchange.limit_with(udp_limit, limit));
        room.trailer += options.reply;
        let (udp, fallback) = match (head.delivery, cause) {
            (Delivery::Tcp, _) => (None, false),
            // Without the zone its complete size is unknown, so nothing shows that it would ever fit.
            (Delivery::Truncated, _) if head.optional.is_none() => {
                (Some(still_truncated(rules, parts, room)), true)
            }
            (Delivery::Retried, Cause::RateLimit | Cause::Policy) => (observed.udp, true),
            (_, Cause::SlipUnderPlan) => (Some(room.empty_reply()), true),
            (Delivery::Udp | Delivery::Truncated | Delivery::Retried, _) => {
                let reply = rules.over_udp(parts, room);
                (Some(padded(layout, reply.size, room.limit)), reply.is_truncated)
            }
        };
        // A server splits a transfer into as many messages as it needs.
        let is_transfer = matches!(head.kind, Kind::Transfer | Kind::TransferPart);
        let complete = room.complete(parts);
        let whole =
            (complete > Bytes::MAX_MESSAGE && !is_transfer).then(|| rules.over_tcp(parts, room));
        let tcp = match head.delivery {
            Delivery::Truncated => None,
            Delivery::Udp | Delivery::Retried if !fallback => None,
            _ => {
                Some(padded(layout, whole.map_or(complete, |reply| reply.size), Bytes::MAX_MESSAGE))
            }
        };
        Outcome {
            complete: padded(layout, complete, Bytes::MAX_MESSAGE),
            query: observed.query + options.query,
            udp,
            tcp,
            fallback,
            undeliverable: whole.is_some_and(|reply| reply.is_truncated),
            changed: (udp, tcp) != (observed.udp, observed.tcp),
        }
    }
}

/// A reply that was seen truncated keeps as many of its records as fit.
fn still_truncated(rules: Rules, parts: &[Part], room: Room) -> Bytes {
    let truncation = match rules.truncation {
        Truncation::Empty => Truncation::WholeRrsets,
        other => other,
    };
    Rules { truncation, ..rules }.truncated_size(parts.iter(), room)
}

/// A padded response is padded anew, to a multiple of the block that today's size shows, and never
/// past the limit (RFC 7830 §4). Padding that follows no known block keeps its size.
#[inline]
fn padded(layout: &Layout, size: Bytes, limit: Bytes) -> Bytes {
    let Head { padding, .. } = layout.head;
    if padding == Bytes(0) {
        return size;
    }
    let fits =
        |block: &u32| layout.size().0.is_multiple_of(*block) && padding.0 < block + OPTION_HEADER.0;
    let wanted = match PADDING_BLOCKS.into_iter().find(fits) {
        Some(block) => Bytes((size + OPTION_HEADER).0.div_ceil(block).saturating_mul(block)),
        None => size + padding,
    };
    wanted.min(limit).max(size)
}
