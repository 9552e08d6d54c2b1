//! The keys of an item and of its signature, which differ between RFC 8618 and the 0.5 draft.

use super::cbor::Value;
use crate::logged::Role;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Version {
    Draft,
    #[default]
    Rfc,
}

/// A query with its response (RFC 8618 §7.3.2.4).
pub struct Item<'a> {
    pub time: Option<i64>,
    pub client: Value<'a>,
    pub port: Option<i64>,
    pub id: Option<i64>,
    pub signature: Value<'a>,
    pub delay: Option<i64>,
    pub name: Value<'a>,
    /// The sizes of the query and of the response.
    pub sizes: [Option<i64>; 2],
    pub sections: [Value<'a>; 2],
}

/// The fields that many items share (§7.3.2.3.2).
pub struct Signature<'a> {
    pub server: Value<'a>,
    pub port: Option<i64>,
    pub is_ipv6: bool,
    /// 0 is UDP, 1 TCP, 2 TLS, 3 DTLS and 4 HTTPS.
    pub transport: i64,
    pub role: Role,
    /// Whether there is a query, and a response.
    pub has: Option<[bool; 2]>,
    pub has_question: [bool; 2],
    pub opcode: i64,
    pub dns_flags: i64,
    pub rcodes: [i64; 2],
    pub class_type: Value<'a>,
    pub udp_size: Option<i64>,
    pub may_have_edns: bool,
}

impl Version {
    pub fn item(self, value: Value<'_>) -> Item<'_> {
        let keys = if self == Self::Rfc {
            [0, 1, 2, 3, 4, 6, 7, 8, 9, 11, 12]
        } else {
            [0, 2, 3, 4, 5, 7, 9, 10, 11, 12, 13]
        };
        let all = value.fields::<14>();
        let [time, client, port, id, signature, delay, name, asked, answered, query, response] =
            keys.map(|key| all[key]);
        let [time, port, id, delay] = [time, port, id, delay].map(Value::int);
        Item {
            time,
            client,
            port,
            id,
            signature,
            delay,
            name,
            sizes: [asked.int(), answered.int()],
            sections: [query, response],
        }
    }

    /// Returns `None` if the flags that show truncation and TCP were not stored.
    pub fn signature(self, value: Value<'_>) -> Option<Signature<'_>> {
        let is_rfc = self == Self::Rfc;
        let keys = if is_rfc {
            [0, 1, 2, 4, 5, 6, 7, 8, 14, 16]
        } else {
            [0, 1, 2, 3, 4, 5, 6, 7, 13, 15]
        };
        let all = value.fields::<17>();
        let [
            server,
            port,
            transport,
            flags,
            opcode,
            dns_flags,
            asked,
            class_type,
            udp_size,
            answered,
        ] = keys.map(|key| all[key]);
        let (transport, dns_flags) = (transport.int()?, dns_flags.int()?);
        let [opcode, asked, answered] = [opcode, asked, answered].map(|it| it.int().unwrap_or(0));
        let has = |bit: u32| flags.int().map(|flags| flags >> bit & 1 == 1);
        let lacks = |bit| has(bit) != Some(true);
        Some(Signature {
            server,
            port: port.int(),
            is_ipv6: transport >> u8::from(!is_rfc) & 1 == 1,
            transport: if is_rfc { transport >> 1 & 15 } else { transport & 1 },
            // A resolver's or a forwarder's own query, or that of its client.
            role: match all[3].int().filter(|_| is_rfc) {
                Some(2 | 4) => Role::Client,
                Some(1) => Role::Server,
                _ => Role::Unknown,
            },
            has: has(0).zip(has(1)).map(Into::into),
            has_question: [if is_rfc { lacks(4) } else { has(2) != Some(false) }, lacks(5)],
            opcode,
            dns_flags,
            rcodes: [asked, answered],
            class_type,
            udp_size: udp_size.int(),
            may_have_edns: has(if is_rfc { 2 } else { 3 }) != Some(false),
        })
    }
}
