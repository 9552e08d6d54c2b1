//! The sizes and the transport of one exchange, as observed or as forecast.

use dnsgauge_profile::{Bytes, Delivery, Kind, Layout, Tally};

/// The largest UDP payloads that fit an MTU of 1500 bytes, over IPv4 and IPv6.
const UNFRAGMENTED: [Bytes; 2] = [Bytes(1500 - 20 - 8), Bytes(1500 - 40 - 8)];

/// The responses that one exchange gets.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Outcome {
    /// The size of the answer with all its RRsets.
    pub complete: Bytes,
    /// The size of each query. One that was not captured is taken to have the reply's OPT record.
    pub query: Bytes,
    /// The reply over UDP, if there is one.
    pub udp: Option<Bytes>,
    /// The reply over TCP, if there is one.
    pub tcp: Option<Bytes>,
    /// Whether the reply over UDP is truncated.
    pub fallback: bool,
    /// Whether the required RRsets overflow the largest DNS message.
    pub undeliverable: bool,
    /// Whether the replies differ from what was observed.
    pub changed: bool,
}

/// Why an outcome other than the expected one cannot be ruled out.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Case {
    /// The server may just as well do this.
    Alternative,
    /// It would happen if a query that was not captured had the smallest EDNS buffer size.
    SmallestEdnsSize,
}

impl Outcome {
    /// Whether it cannot be answered without TCP.
    pub(crate) fn needs_tcp(&self) -> bool {
        self.fallback || self.tcp.is_some()
    }

    /// The bytes of all replies in a tally.
    pub fn bytes(&self, tally: Tally) -> u64 {
        let each = self.udp.unwrap_or_default() + self.tcp.unwrap_or_default();
        if self.changed { each.count().saturating_mul(tally.count) } else { tally.bytes }
    }

    /// The bytes of all queries in a tally. A retry over TCP repeats the query.
    pub fn query_bytes(&self, tally: Tally) -> u64 {
        let queries = self.udp.iter().chain(&self.tcp).count() as u64;
        (self.query.count() * queries).saturating_mul(tally.count)
    }

    pub(super) fn observed(layout: &Layout) -> Self {
        let (head, size) = (&layout.head, layout.size());
        let (udp, tcp) = match head.delivery {
            Delivery::Udp | Delivery::Truncated => (Some(size), None),
            Delivery::Tcp => (None, Some(size)),
            Delivery::Retried => (Some(head.truncated), Some(size)),
        };
        let query = match head.kind {
            Kind::TransferPart => Bytes(0),
            _ if head.partial => head.query.unwrap_or(head.question),
            _ => head.query.unwrap_or(head.empty_reply() - head.padding),
        };
        let fallback = head.delivery.is_fallback();
        Self { complete: size, query, udp, tcp, fallback, ..Self::default() }
    }
}

/// Whether an MTU of 1500 bytes splits the reply over UDP.
pub(super) fn is_fragmented(layout: &Layout, outcome: &Outcome) -> bool {
    outcome.udp > Some(UNFRAGMENTED[usize::from(layout.head.ipv6)])
}

/// The number of exchanges in a tally. The later messages of a zone transfer do not count.
pub(crate) fn exchanges(layout: &Layout, tally: Tally) -> u64 {
    if layout.head.kind == Kind::TransferPart { 0 } else { tally.count }
}
