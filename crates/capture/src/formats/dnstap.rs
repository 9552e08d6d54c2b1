//! dnstap: protocol buffers in Frame Streams, from a file or a socket.

use std::io::{self, Read, Write};

use dnsgauge_profile::Timestamp;
use dnsgauge_wire::HEADER_BYTES;
use prost::Message as _;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::buffer::Buffer;
use super::reader::{MessageReader, Stop, fill_header};
use crate::error::ReadErrorKind;
use crate::logged::{LoggedMessage, Role, socket_address};
use crate::payload::Metadata;
use crate::warning::FileFault;

const CONTENT_TYPE: &[u8] = b"protobuf:dnstap.Dnstap";

/// The kinds of control frame.
const ACCEPT: u32 = 1;
const START: u32 = 2;
const STOP: u32 = 3;
const READY: u32 = 4;
const FINISH: u32 = 5;

/// This is far more than a query and a response of the largest size need.
const MAX_FRAME: usize = 1 << 20;
const MAX_CONTROL_FRAME: usize = 512;

/// The types of query that a resolver sends or receives. Each response is the next number.
const RESOLVER_QUERY: i32 = 3;
const CLIENT_QUERY: i32 = 5;
const FORWARDER_QUERY: i32 = 7;

const INET6: i32 = 2;
const TCP: i32 = 2;
/// UDP, and DNSCrypt over it.
const DATAGRAMS: [i32; 2] = [1, 5];

#[derive(prost::Message)]
struct Frame {
    #[prost(bytes, tag = "1")]
    identity: Vec<u8>,
    #[prost(bytes, tag = "2")]
    version: Vec<u8>,
    #[prost(message, optional, tag = "14")]
    message: Option<Message>,
}

#[derive(prost::Message)]
struct Message {
    #[prost(int32, tag = "1")]
    kind: i32,
    #[prost(int32, tag = "2")]
    family: i32,
    #[prost(int32, optional, tag = "3")]
    protocol: Option<i32>,
    #[prost(bytes, tag = "4")]
    query_address: Vec<u8>,
    #[prost(bytes, tag = "5")]
    response_address: Vec<u8>,
    #[prost(uint32, tag = "6")]
    query_port: u32,
    #[prost(uint32, tag = "7")]
    response_port: u32,
    #[prost(uint64, optional, tag = "8")]
    query_second: Option<u64>,
    #[prost(fixed32, tag = "9")]
    query_nanoseconds: u32,
    #[prost(bytes, optional, tag = "10")]
    query: Option<Vec<u8>>,
    #[prost(uint64, optional, tag = "12")]
    response_second: Option<u64>,
    #[prost(fixed32, tag = "13")]
    response_nanoseconds: u32,
    #[prost(bytes, optional, tag = "14")]
    response: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Dnstap {
    /// The time of the last frame, which a frame without a time also gets.
    last: Timestamp,
    /// Whether a message has come since the last control frame.
    has_given_message: bool,
    damaged: u64,
    /// Sound frames that say who asked and when, but hold no message.
    empty: u64,
}

enum Item {
    Control(u32),
    Message(LoggedMessage),
    Unusable,
}

fn word(bytes: &[u8], at: usize) -> usize {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&it| u32::from_be_bytes(it) as usize)
}

impl Dnstap {
    pub fn is_at(start: &[u8]) -> bool {
        let is_control = word(start, 0) == 0 && (4..=MAX_CONTROL_FRAME).contains(&word(start, 4));
        // The content type may be left out, but if it is there it must name dnstap.
        is_control
            && word(start, 8) == START as usize
            && (word(start, 4) == 4 || start.windows(6).any(|it| it == b"dnstap"))
    }

    fn item(&mut self, buffer: &mut Buffer) -> Result<Item, Stop> {
        fill_header(buffer, 4)?;
        let (header, limit) =
            if word(buffer.unread(), 0) == 0 { (8, MAX_CONTROL_FRAME) } else { (4, MAX_FRAME) };
        fill_header(buffer, header)?;
        let length = word(buffer.unread(), header - 4);
        if !(1..=limit).contains(&length) {
            return Err(Stop::Damaged("a frame is empty, or claims more than the limit of 1 MiB"));
        }
        fill_header(buffer, header + length)?;
        let start = buffer.consume(header + length) + header;
        let frame = buffer.consumed(start..start + length);
        Ok(if header == 8 {
            self.has_given_message = false;
            Item::Control(word(frame, 0) as u32)
        } else {
            self.decode(frame).map_or(Item::Unusable, Item::Message)
        })
    }

    fn decode(&mut self, frame: &[u8]) -> Option<LoggedMessage> {
        let Ok(Frame { identity, version, message: Some(it @ Message { kind: 1.., .. }) }) =
            Frame::decode(frame)
        else {
            self.damaged += 1;
            return None;
        };
        let time = |second: Option<u64>, nanoseconds: u32| {
            Some(Timestamp::new(second?, (nanoseconds / 1000).into()))
        };
        let (asked, answered) = (
            time(it.query_second, it.query_nanoseconds),
            time(it.response_second, it.response_nanoseconds),
        );
        let (data, time, query) = match it.kind % 2 {
            1 => (it.query, asked.or(answered), None),
            _ => (it.response, answered.or(asked), it.query),
        };
        let Some(data) = data else {
            self.empty += 1;
            return None;
        };
        if data.len() > u16::MAX.into() {
            self.damaged += 1;
            return None;
        }
        // Some writers put the response in both fields.
        let query = query.filter(|query| {
            (HEADER_BYTES..=u16::MAX.into()).contains(&query.len()) && query[2] & 0x80 == 0
        });
        self.last = time.unwrap_or(self.last);
        let role = match (it.kind - 1) | 1 {
            RESOLVER_QUERY | FORWARDER_QUERY => Role::Client,
            CLIENT_QUERY => Role::Server,
            _ => Role::Unknown,
        };
        let over_stream = it.protocol.is_some_and(|protocol| !DATAGRAMS.contains(&protocol));
        // A resolver may log its query before it has a port.
        let port = if role == Role::Client { 0 } else { it.query_port as u16 };
        Some(LoggedMessage {
            time: self.last,
            client: socket_address(&it.query_address, it.family == INET6, port),
            server: socket_address(
                &it.response_address,
                it.family == INET6,
                it.response_port as u16,
            ),
            // The identity is the host's name by default, which two programs may share.
            sender: xxh3_64_with_seed(&identity, xxh3_64(&version)) as u32,
            has_identity: !identity.is_empty(),
            role,
            over_stream,
            metadata: Metadata {
                is_logged: true,
                is_encrypted: it.protocol > Some(TCP),
                ..Metadata::default()
            },
            length: data.len(),
            data,
            query: query.map(|query| (asked.unwrap_or(self.last), query)),
            starts_file: !std::mem::replace(&mut self.has_given_message, true),
        })
    }
}

impl MessageReader for Dnstap {
    /// Goes on past STOP, as files are often joined by `cat`.
    fn next(&mut self, buffer: &mut Buffer) -> Result<LoggedMessage, Stop> {
        loop {
            match self.item(buffer)? {
                Item::Message(message) => return Ok(message),
                Item::Control(_) | Item::Unusable => {}
            }
        }
    }

    fn warning(&self) -> Option<FileFault> {
        let skipped = self.damaged + self.empty;
        (skipped > 0).then_some(FileFault::SkippedFrames(skipped))
    }

    fn why_empty(&self) -> Option<ReadErrorKind> {
        (self.empty > self.damaged)
            .then_some(ReadErrorKind::DnstapWithoutMessages { frames: self.empty })
    }

    fn names_senders(&self) -> bool {
        true
    }
}

/// Receives the messages of one connection, with or without the handshake, until its sender stops.
/// `each` gets `None` for a frame that holds no message.
pub fn receive_dnstap(
    source: impl Read + Send + 'static,
    mut replies: impl Write,
    mut each: impl FnMut(Option<LoggedMessage>),
) -> io::Result<()> {
    let (mut buffer, mut dnstap, mut has_started) =
        (Buffer::new(Box::new(source)), Dnstap::default(), false);
    let control = |words: &[u32], text: &[u8]| {
        let start = [0, (4 * words.len() + text.len()) as u32];
        Vec::from_iter(
            start.iter().chain(words).flat_map(|it| it.to_be_bytes()).chain(text.iter().copied()),
        )
    };
    loop {
        match dnstap.item(&mut buffer) {
            Ok(Item::Control(READY)) => replies
                .write_all(&control(&[ACCEPT, 1, CONTENT_TYPE.len() as u32], CONTENT_TYPE))?,
            Ok(Item::Control(STOP)) => {
                // A sender without the handshake has gone by now.
                _ = replies.write_all(&control(&[FINISH], &[]));
                return Ok(());
            }
            Ok(Item::Control(kind)) => has_started |= kind == START,
            Ok(_) if !has_started => return Err(io::Error::other("it sent data before START")),
            Ok(Item::Message(message)) => each(Some(message)),
            Ok(Item::Unusable) => each(None),
            Err(Stop::End) => return Ok(()),
            Err(Stop::Cut) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(Stop::Damaged(why)) => return Err(io::Error::other(why)),
            Err(Stop::Unreadable(error)) => return Err(error),
        }
    }
}
