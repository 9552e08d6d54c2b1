//! Evidence from packets that were not read, to explain a capture that shows no DNS.

use dnsgauge_profile::{Counts, Damage, Reading};

use super::recognise::looks_like_dns;
use crate::address::Route;
use crate::error::{NoDnsReason, ReadErrorKind};

/// Only this many packets on other ports are searched for DNS.
const PACKETS_SEARCHED: u64 = 100_000;

/// Multicast DNS is known by its port, as its messages often hold several questions or none
/// (RFC 6762 §5.3).
const MULTICAST_DNS: u16 = 5353;

/// What the packets that were not read have shown.
#[derive(Default)]
pub struct Unrecognised {
    pub unknown_link_type: Option<u32>,
    /// The messages on other ports that look like DNS, by the server's port.
    other_ports: Counts<u16>,
    searched: u64,
}

impl Unrecognised {
    /// Checks whether a payload on another port looks like DNS.
    pub fn search(&mut self, route: Route, data: &[u8], length: usize) {
        self.searched += 1;
        if self.searched > PACKETS_SEARCHED {
            return;
        }
        if route.destination_port == MULTICAST_DNS {
            self.other_ports.add(MULTICAST_DNS, 1);
        } else if looks_like_dns(data, length) == Some(true) {
            let is_response = data[2] & 0x80 != 0;
            let port = if is_response { route.source_port } else { route.destination_port };
            self.other_ports.add(port, 1);
        }
    }

    /// Returns the most likely reason why no DNS was found on `ports`.
    pub fn explain(&self, reading: &Reading, ports: &[u16]) -> ReadErrorKind {
        let busiest =
            self.other_ports.iter().max_by_key(|&(port, count)| (port != MULTICAST_DNS, count));
        let cut = reading.damage.get(Damage::BadHeader) + reading.damage.get(Damage::ShortMessage);
        let reason = match (self.unknown_link_type, busiest) {
            (Some(link_type), None) => return ReadErrorKind::UnknownLinkType(link_type),
            _ if reading.packets == 0 => {
                let notes = reading.notes().map(|note| note.1).take(2).reduce(|a, b| a + "; " + &b);
                return notes.map_or(ReadErrorKind::NoPackets, ReadErrorKind::NothingUsable);
            }
            (_, Some((MULTICAST_DNS, _))) => NoDnsReason::Multicast,
            (_, Some((port, _))) => NoDnsReason::OtherPort(port),
            _ if cut * 2 > reading.packets => NoDnsReason::ShortSnapLength,
            _ if reading.damage.get(Damage::IncompleteFragments) > 0 => {
                NoDnsReason::OnlyFirstFragments
            }
            _ => NoDnsReason::Unknown,
        };
        let warning = reading.notes().map(|note| note.1).next();
        ReadErrorKind::NoDns { ports: ports.into(), packets: reading.packets, reason, warning }
    }
}
