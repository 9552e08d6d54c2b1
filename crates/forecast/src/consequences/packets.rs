//! The IP packets and the bits of one leg.

use dnsgauge_profile::Transport;

use super::connections::anchored;
use crate::size::OnTheWire;
use crate::{Basis, LegForecast, Rate};

/// The handshake, a FIN from each side, and the last acknowledgement.
const SEGMENTS_PER_CONNECTION: f64 = 6.0;

/// The headers of UDP, and of TCP with timestamps.
const UDP_HEADER: f64 = 8.0;
const TCP_HEADER: f64 = 32.0;

/// With this many exchanges over TCP, the capture shows how often its peers acknowledge.
const LEAST_EXCHANGES: f64 = 20.0;

/// On a new connection Linux acknowledges each segment of data. Later it acknowledges at least every
/// second one (RFC 5681 §4.2), and so three of four are assumed.
fn segments(wire: &OnTheWire, opened: f64) -> f64 {
    let on_new = (opened / wire.tcp_exchanges.max(1.0)).min(1.0);
    let acknowledged = on_new + (1.0 - on_new) * 0.75;
    SEGMENTS_PER_CONNECTION * opened
        + (1.0 + acknowledged) * (wire.tcp_exchanges + wire.response_segments)
}

/// What today's traffic shows of one leg's packets.
#[derive(Clone, Copy)]
pub(super) struct PacketModel {
    /// The segments that the model gives for today, and those that were captured.
    today: Option<[f64; 2]>,
    /// The captured ones as a multiple of the model's.
    correction: f64,
    /// The queries that got no response.
    unanswered: f64,
}

impl PacketModel {
    /// `transport` is given if it was measured.
    pub fn new(
        today: &OnTheWire,
        opened: f64,
        transport: Option<&Transport>,
        unanswered: u64,
    ) -> Self {
        let both = transport.map(|it| [segments(today, opened), it.segments as f64]);
        let known = both.filter(|_| today.tcp_exchanges >= LEAST_EXCHANGES);
        // Beyond these bounds, the difference is that of scans and failed connections.
        let correction = known.map_or(1.0, |[model, seen]| (seen / model).clamp(0.7, 1.2));
        Self { today: both, correction, unanswered: unanswered as f64 }
    }

    /// Adds the packets and bits to a leg whose connections are known. Returns the bits of its busiest
    /// second, towards the clients and towards the server.
    pub fn add_to(&self, leg: &mut LegForecast) -> Option<[f64; 2]> {
        let wire = leg.wire;
        let opened = leg.connections.opened.map_or(wire.tcp_exchanges, |it| it as f64);
        let model = segments(&wire, opened) * self.correction;
        let tcp = self
            .today
            .map_or(model, |[today, seen]| anchored(model, today * self.correction, seen));
        let udp_queries = wire.udp_queries + self.unanswered * leg.scale;
        let packets = udp_queries + wire.datagrams + tcp;
        leg.packets = Some(packets.round() as u64);

        // All of these rise and fall with the bytes of responses.
        let (bytes, of_bytes) = (leg.response_bytes as f64, leg.response_bytes_per_second);
        let rate = |total: f64| {
            let of = |rate: Option<f64>| Some(rate? * total / bytes.max(1.0));
            Rate { mean: of(of_bytes.mean), peak: of(of_bytes.peak), peak_basis: Basis::Estimated }
        };
        let ip_header = wire.ip_header_bytes / wire.exchanges.max(1.0);
        let bits = |payload: u64, datagrams: f64| {
            let headers =
                datagrams * (ip_header + UDP_HEADER) + tcp / 2.0 * (ip_header + TCP_HEADER);
            rate(8.0 * (payload as f64 + headers))
        };
        let downloads = leg.total_bytes.saturating_sub(leg.query_bytes);
        let (responses, queries) =
            (bits(downloads, wire.datagrams), bits(leg.query_bytes, udp_queries));
        (leg.packets_per_second, leg.bits_per_second) = (rate(packets), responses);
        leg.connections.mean_per_second =
            leg.connections.opened.and_then(|it| rate(it as f64).mean);
        Some([responses.peak?, queries.peak?])
    }
}
