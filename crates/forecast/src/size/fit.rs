//! The rules by which an answer fits in UDP, is truncated, or cannot be sent at all.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Delivery, Head, Kind, Leg, Profile, Resolver, Shape, Tally};
use serde::Serialize;

use super::resize::resized;
use super::{Remedy, symmetric};
use crate::Scope;

/// What a truncated reply holds.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Truncation {
    /// The whole RRsets that fit, as NSD, Knot and Unbound send.
    #[default]
    WholeRrsets,
    /// Only the question, as BIND sends.
    Empty,
}

/// One RRset under a plan.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub size: Bytes,
    pub required: bool,
}

/// What becomes of one exchange.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Outcome {
    /// The size of the answer with all its RRsets.
    pub complete: Bytes,
    /// The reply over UDP, if there is one.
    pub udp: Option<Bytes>,
    /// The reply over TCP, if there is one.
    pub tcp: Option<Bytes>,
    /// Whether the reply over UDP is truncated.
    pub fallback: bool,
    /// Whether the required RRsets overflow the largest DNS message.
    pub undeliverable: bool,
    /// Whether it differs from what was observed.
    pub changed: bool,
}

/// Works out the outcome of exchanges under one plan.
#[derive(Clone)]
pub struct SizeModel<'a> {
    plan: &'a Plan,
    scope: Scope,
    udp_limit: Option<Bytes>,
    truncation: Truncation,
    remedy: Option<Remedy>,
    parts: Vec<Part>,
}

impl Outcome {
    /// The bytes that the exchanges of a tally take.
    pub fn bytes(&self, tally: Tally) -> u64 {
        let each = self.udp.unwrap_or_default() + self.tcp.unwrap_or_default();
        if self.changed { each.count().saturating_mul(tally.count) } else { tally.bytes }
    }
}

impl Truncation {
    /// What they are taken to hold where the capture does not show it.
    pub fn assumed(leg: Leg, resolver: Option<Resolver>) -> Self {
        match (leg, resolver) {
            (Leg::Client, Some(Resolver::Bind)) => Self::Empty,
            _ => Self::WholeRrsets,
        }
    }

    /// What most truncated replies on a leg held, where any could have held an RRset.
    pub fn observed(profile: &Profile, leg: Leg) -> Option<Self> {
        let (mut empty, mut filled) = (0, 0);
        for (shape, tally) in profile.shapes.iter().filter(|row| row.0.head.leg == leg) {
            let (head, Some(first)) = (&shape.head, shape.rrsets.first()) else { continue };
            let with_first = head.question + head.trailer + first.size();
            match head.delivery {
                Delivery::Truncated => filled += tally.count,
                Delivery::Retried if head.truncated >= with_first => filled += tally.count,
                // Rate limiting empties replies that would have fitted, whatever the server.
                Delivery::Retried if (with_first..shape.size()).contains(&limit(shape, None)) => {
                    empty += tally.count;
                }
                _ => {}
            }
        }
        (empty + filled > 0).then_some(if empty > filled { Self::Empty } else { Self::WholeRrsets })
    }
}

impl<'a> SizeModel<'a> {
    /// A model of `plan` in `scope`. `udp_limit` replaces the limits that were observed.
    pub fn new(
        plan: &'a Plan,
        scope: Scope,
        udp_limit: Option<Bytes>,
        truncation: Truncation,
    ) -> Self {
        Self { plan, scope, udp_limit, truncation, remedy: None, parts: Vec::new() }
    }

    /// The same model with a remedy applied.
    pub(super) fn with(&self, remedy: Remedy) -> Self {
        let udp_limit = remedy.udp_limit().or(self.udp_limit);
        Self { udp_limit, remedy: Some(remedy), ..self.clone() }
    }

    pub(super) fn udp_limit(&self) -> Option<Bytes> {
        self.udp_limit
    }

    /// What becomes of an exchange.
    pub fn outcome(&mut self, shape: &Shape) -> Outcome {
        let Some(option) = symmetric::option(shape, self.plan, self.scope) else {
            let (complete, udp, tcp) = (frame(&shape.head), None, None);
            return Outcome {
                complete,
                udp,
                tcp,
                fallback: false,
                undeliverable: false,
                changed: true,
            };
        };
        let head = &Head { trailer: shape.head.trailer + option, ..shape.head };
        self.parts.clear();
        self.parts.extend(
            shape.rrsets.iter().map(|set| Part {
                size: resized(set, self.plan, self.scope),
                required: set.required,
            }),
        );
        if let Some(remedy) = self.remedy {
            remedy.apply(shape, &mut self.parts);
        }
        let same_size =
            self.parts.iter().zip(&shape.rrsets).all(|(part, set)| part.size == set.size());
        let (old_limit, limit) = (limit(shape, None), limit(shape, self.udp_limit));
        let complete = frame(head) + self.parts.iter().map(|part| part.size).sum();
        let required = frame(head) + required_size(self.parts.iter().copied());

        let fallback = match head.delivery {
            Delivery::Tcp => false,
            Delivery::Udp => required > limit,
            // Its complete size is unknown, so nothing shows that it would ever fit.
            Delivery::Truncated => true,
            Delivery::Retried => {
                let today = shape
                    .rrsets
                    .iter()
                    .map(|set| Part { size: set.size(), required: set.required });
                let has_more_room =
                    required < frame(head) + required_size(today) || limit > old_limit;
                // A reply that was truncated although it fitted was rate-limited, and stays so.
                required > limit || !has_more_room || shape.size() <= old_limit
            }
        };
        let udp = match head.delivery {
            Delivery::Tcp => None,
            Delivery::Retried if fallback && same_size && limit == old_limit => {
                Some(head.truncated)
            }
            Delivery::Retried
                if fallback && shape.size() <= old_limit && head.truncated <= frame(head) =>
            {
                Some(head.truncated)
            }
            Delivery::Truncated => Some(self.leading(head, limit)),
            _ if fallback && self.truncation == Truncation::Empty => Some(frame(head).min(limit)),
            _ if fallback => Some(self.leading(head, limit).min(self.before_last_required(head))),
            _ => Some(self.filled(required, limit)),
        };
        // A server splits a transfer into as many messages as it needs.
        let is_transfer = matches!(head.kind, Kind::Transfer | Kind::TransferPart);
        let undeliverable = required > Bytes::MAX_MESSAGE && !is_transfer;
        let tcp = match head.delivery {
            Delivery::Truncated => None,
            Delivery::Udp | Delivery::Retried if !fallback => None,
            _ if is_transfer => Some(complete),
            _ if undeliverable => Some(self.leading(head, Bytes::MAX_MESSAGE)),
            _ => Some(self.filled(required, Bytes::MAX_MESSAGE)),
        };
        let sent = udp.unwrap_or_default() + tcp.unwrap_or_default();
        let changed = !same_size || sent != shape.size() + head.truncated;
        Outcome { complete, udp, tcp, fallback, undeliverable, changed }
    }

    /// The required RRsets, and then the optional ones in order while they fit.
    fn filled(&self, required: Bytes, limit: Bytes) -> Bytes {
        grow(required, self.parts.iter().filter(|part| !part.required), limit)
    }

    /// The RRsets in order while they fit.
    fn leading(&self, head: &Head, limit: Bytes) -> Bytes {
        grow(frame(head).min(limit), self.parts.iter(), limit)
    }

    /// A truncated reply lacks at least one required RRset.
    fn before_last_required(&self, head: &Head) -> Bytes {
        let last = self.parts.iter().rposition(|part| part.required && part.size > Bytes(0));
        frame(head) + self.parts[..last.unwrap_or(0)].iter().map(|part| part.size).sum()
    }
}

/// The largest reply that may be sent over UDP.
///
/// A set limit replaces the server's, and the offer of the operator's own resolver unless that
/// asked for no more than 512 bytes. Other clients keep the size that they offered.
pub(super) fn limit(shape: &Shape, set_limit: Option<Bytes>) -> Bytes {
    let head = &shape.head;
    // What did get through was evidently allowed.
    let sent = if head.delivery == Delivery::Retried { head.truncated } else { shape.size() };
    let offer = head.offer.map_or(Bytes::MAX_MESSAGE, |offer| offer.max(sent));
    let limit = match set_limit {
        None => offer.min(head.server_limit.max(sent)),
        Some(limit) if head.own_query && offer > Bytes::CLASSIC_UDP => limit,
        Some(limit) => offer.min(limit),
    };
    limit.max(Bytes::CLASSIC_UDP)
}

/// What even an empty reply holds.
fn frame(head: &Head) -> Bytes {
    head.question + head.trailer
}

fn required_size(parts: impl Iterator<Item = Part>) -> Bytes {
    parts.filter(|part| part.required).map(|part| part.size).sum()
}

fn grow<'a>(start: Bytes, mut parts: impl Iterator<Item = &'a Part>, limit: Bytes) -> Bytes {
    let fitted = parts.try_fold(start, |size, part| match size + part.size {
        larger if larger <= limit => Ok(larger),
        _ => Err(size),
    });
    fitted.unwrap_or_else(|size| size)
}

#[cfg(test)]
mod tests {
    use dnsgauge_algorithms::Catalogue;
    use dnsgauge_profile::{Roles, RrSet};

    use super::*;

    /// An RRset of 100 bytes, and a signature of the given size.
    fn set(required: bool, signature: u32) -> RrSet {
        let signatures = Roles { ksk: 0, zsk: 1 };
        RrSet {
            required,
            data: Bytes(100),
            signatures,
            signature_fields: Bytes(signature),
            ..RrSet::default()
        }
    }

    fn shape(delivery: Delivery, rrsets: &[RrSet]) -> Shape {
        let head = Head {
            delivery,
            offer: Some(Bytes(1232)),
            server_limit: Bytes(4096),
            question: Bytes(29),
            trailer: Bytes(11),
            truncated: Bytes(if delivery == Delivery::Retried { 40 } else { 0 }),
            ..Head::default()
        };
        Shape { head, rrsets: rrsets.to_vec() }
    }

    /// The sizes over UDP and TCP, and whether the exchange falls back.
    fn sent(shape: &Shape, plan: &str, udp_limit: Option<u32>) -> (Option<u32>, Option<u32>, bool) {
        let plan = Plan::parse(plan, &Catalogue::builtin()).unwrap();
        let mut model =
            SizeModel::new(&plan, Scope::default(), udp_limit.map(Bytes), Truncation::WholeRrsets);
        let outcome = model.outcome(shape);
        (outcome.udp.map(|size| size.0), outcome.tcp.map(|size| size.0), outcome.fallback)
    }

    #[test]
    fn optional_rrsets_are_dropped_without_truncation() {
        let answer = shape(Delivery::Udp, &[set(true, 64), set(false, 64), set(false, 64)]);
        assert_eq!(sent(&answer, "rsa2048", None), (Some(40 + 3 * 356), None, false));
        assert_eq!(sent(&answer, "rsa3072", None), (Some(40 + 2 * 484), None, false));
        assert_eq!(sent(&answer, "mldsa44", None), (Some(40), Some(40 + 3 * 2520), true));
    }

    #[test]
    fn a_truncated_reply_keeps_the_rrsets_that_fit_unless_the_server_sends_none() {
        let denial = shape(Delivery::Udp, &[set(true, 64), set(true, 64)]);
        assert_eq!(sent(&denial, "rsa4096", None), (Some(40 + 612), Some(40 + 2 * 612), true));
        let plan = Plan::parse("rsa4096", &Catalogue::builtin()).unwrap();
        let mut model = SizeModel::new(&plan, Scope::default(), None, Truncation::Empty);
        assert_eq!(model.outcome(&denial).udp, Some(Bytes(40)));
    }

    #[test]
    fn lone_exchanges_keep_their_transport() {
        assert_eq!(
            sent(&shape(Delivery::Tcp, &[set(true, 64)]), "mldsa44", None),
            (None, Some(2560), false)
        );
        let truncated = shape(Delivery::Truncated, &[set(true, 256)]);
        assert_eq!(sent(&truncated, "ecdsap256", None), (Some(204), None, true));
        assert_eq!(sent(&truncated, "mldsa44", None), (Some(40), None, true));
    }

    #[test]
    fn a_retry_ends_only_if_size_caused_it() {
        let large = shape(Delivery::Retried, &[set(true, 512), set(true, 512)]);
        assert_eq!(sent(&large, "current", None), (Some(40), Some(1264), true));
        assert_eq!(sent(&large, "ecdsap256", None), (Some(368), None, false));
        let rate_limited = shape(Delivery::Retried, &[set(true, 256), set(true, 256)]);
        assert_eq!(sent(&rate_limited, "ecdsap256", None), (Some(40), Some(368), true));
    }

    #[test]
    fn a_set_limit_raises_only_the_offer_of_the_resolver_in_view() {
        let mut answer = shape(Delivery::Udp, &[set(true, 64)]);
        assert_eq!(sent(&answer, "mldsa44", Some(4096)), (Some(40), Some(2560), true));
        assert_eq!(sent(&answer, "falcon512", Some(512)), (Some(40), Some(809), true));
        answer.head.own_query = true;
        assert_eq!(sent(&answer, "mldsa44", Some(4096)), (Some(2560), None, false));
    }

    #[test]
    fn only_required_rrsets_make_an_answer_undeliverable() {
        let plan = Plan::parse("picnic", &Catalogue::builtin()).unwrap();
        let mut model = SizeModel::new(&plan, Scope::default(), None, Truncation::WholeRrsets);
        for required in [false, true] {
            let outcome = model.outcome(&shape(Delivery::Udp, &[set(true, 64), set(required, 64)]));
            assert_eq!((outcome.complete, outcome.tcp), (Bytes(68_240), Some(Bytes(34_140))));
            assert_eq!(outcome.undeliverable, required);
        }
    }
}
