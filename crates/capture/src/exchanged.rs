//! Messages that this program sent and received itself.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use dnsgauge_profile::Timestamp;

use crate::logged::{LoggedMessage, Role};
use crate::payload::Metadata;

impl LoggedMessage {
    /// A response of `server` with its query. Each exchange of a series needs its own `number`, in
    /// ascending order, from which it gets a time and a port.
    pub fn exchanged(
        number: u16,
        server: IpAddr,
        over_tcp: bool,
        query: &[u8],
        response: &[u8],
    ) -> Self {
        let time = Timestamp::new(1, u64::from(number) * 1000);
        let client: IpAddr = if server.is_ipv6() {
            Ipv6Addr::UNSPECIFIED.into()
        } else {
            Ipv4Addr::UNSPECIFIED.into()
        };
        Self {
            time,
            client: (client, number.wrapping_add(1024)).into(),
            server: (server, 53).into(),
            sender: 0,
            has_identity: true,
            role: Role::Unknown,
            over_stream: over_tcp,
            metadata: Metadata { is_logged: true, ..Metadata::default() },
            data: response.into(),
            length: response.len(),
            query: Some((time, query.into())),
            starts_file: false,
        }
    }
}
