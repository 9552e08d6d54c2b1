//! Cuts an ordered byte stream into DNS messages (RFC 1035 §4.2.2).

use dnsgauge_profile::{Damage, Timestamp};
use dnsgauge_wire::HEADER_BYTES;
use dnsgauge_wire::tcp::{LENGTH_BYTES, split_length};

use super::proxy::ProxyHeader;
use super::recognise::{looks_like_dns, surely_is_dns};
use crate::address::{Address, Route};
use crate::payload::{Metadata, Payload, Sink};

/// Why bytes of a stream are missing.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Loss {
    /// The segment was captured, but not to its end. Its message still counts.
    SnapLength,
    /// The segment was not captured.
    Gap,
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Framing {
    /// Every length has been followed from the SYN.
    Certain,
    /// A message is expected next, but must look like one.
    Presumed,
    /// The last bytes were no message.
    Searching,
}

pub struct Framer {
    framing: Framing,
    /// The start of a message whose end is yet to come.
    partial: Vec<u8>,
    /// What is left of a message that lost bytes.
    discard: usize,
    /// The client that a PROXY header named.
    proxied_client: Option<Address>,
}

impl Framer {
    pub fn new(from_syn: bool) -> Self {
        let framing = if from_syn { Framing::Certain } else { Framing::Presumed };
        Self { framing, partial: Vec::new(), discard: 0, proxied_client: None }
    }

    /// Whether the stream is at the end of a message.
    pub fn is_between_messages(&self) -> bool {
        self.partial.is_empty() && self.discard == 0
    }

    /// The memory that is held.
    pub fn bytes(&self) -> usize {
        self.partial.capacity()
    }

    /// Takes the next bytes of the stream.
    pub fn feed(&mut self, route: Route, time: Timestamp, data: &[u8], sink: &mut impl Sink) {
        let dropped = self.discard.min(data.len());
        self.discard -= dropped;
        let data = &data[dropped..];
        let mut partial = std::mem::take(&mut self.partial);
        if partial.is_empty() {
            self.partial = self.cut(route, time, data, sink).to_vec();
        } else {
            partial.extend_from_slice(data);
            let rest = self.cut(route, time, &partial, sink);
            self.partial = if rest.len() == partial.len() { partial } else { rest.to_vec() };
        }
    }

    /// Passes over bytes that are missing.
    pub fn lose(
        &mut self,
        route: Route,
        time: Timestamp,
        missing: usize,
        loss: Loss,
        sink: &mut impl Sink,
    ) {
        let partial = std::mem::take(&mut self.partial);
        if let Some((length, data)) =
            split_length(&partial).filter(|_| self.framing != Framing::Searching)
        {
            self.discard = length.saturating_sub(data.len());
            if loss == Loss::SnapLength && data.len() >= HEADER_BYTES {
                sink.payload(Payload {
                    time,
                    route,
                    over_tcp: true,
                    data,
                    length,
                    metadata: self.metadata(),
                });
            } else {
                sink.damage(Damage::IncompleteTcpMessage);
            }
        }
        if missing > self.discard {
            self.framing = Framing::Presumed;
            if loss == Loss::SnapLength {
                sink.damage(Damage::IncompleteTcpMessage);
            }
        }
        self.discard = self.discard.saturating_sub(missing);
    }

    /// Ends the stream.
    pub fn close(&mut self, sink: &mut impl Sink) {
        if self.partial.len() >= LENGTH_BYTES && self.framing != Framing::Searching {
            sink.damage(Damage::IncompleteTcpMessage);
        }
    }

    /// Passes on the whole messages in `data`, and returns what is left.
    fn cut<'a>(
        &mut self,
        route: Route,
        time: Timestamp,
        mut data: &'a [u8],
        sink: &mut impl Sink,
    ) -> &'a [u8] {
        while let Some((length, rest)) = split_length(data) {
            if ProxyHeader::is_at(data) {
                let Some(header) = ProxyHeader::read(data) else { break };
                self.proxied_client = header.client.map(Address::from);
                data = &data[header.length..];
                continue;
            }
            if self.framing != Framing::Certain {
                let is_bare = self.framing == Framing::Presumed && lacks_question(rest, length);
                let test =
                    if self.framing == Framing::Presumed { looks_like_dns } else { surely_is_dns };
                match test(rest, length) {
                    None => break,
                    Some(false) if !is_bare => {
                        if std::mem::replace(&mut self.framing, Framing::Searching)
                            == Framing::Presumed
                        {
                            sink.damage(Damage::UnframedTcpData);
                        }
                        data = &data[1..];
                        continue;
                    }
                    Some(_) => self.framing = Framing::Presumed,
                }
            }
            let Some((message, rest)) = rest.split_at_checked(length) else { break };
            sink.payload(Payload {
                time,
                route,
                over_tcp: true,
                data: message,
                length,
                metadata: self.metadata(),
            });
            data = rest;
        }
        data
    }

    fn metadata(&self) -> Metadata {
        Metadata { proxied_client: self.proxied_client, ..Metadata::default() }
    }
}

/// Whether this is a response without a question: an error, or a later part of a zone transfer
/// (RFC 5936 §2.2.2). That is too little to search for, but enough where a message is expected.
fn lacks_question(data: &[u8], length: usize) -> bool {
    match data {
        [_, _, 0x80..=0x87, _, 0, 0, high, low, 0, 0, 0, 0..=2, ..] => {
            let answers = usize::from(u16::from_be_bytes([*high, *low]));
            length >= HEADER_BYTES + 11 * answers && (answers > 0 || length < 512)
        }
        _ => false,
    }
}
