//! One open file of any format, read one packet or message at a time.

use std::collections::VecDeque;

use dnsgauge_profile::Timestamp;

use super::buffer::Buffer;
use super::reader::{PacketRecord, Stop};
use super::table::{Format, Reader};
use crate::captured::{Captured, Packet};
use crate::error::ReadErrorKind;
use crate::logged::LoggedMessage;
use crate::warning::{EarlyEnd, FileFault};

/// How far a dnstap file is read ahead, to see which server wrote it.
const FRAMES_AHEAD: usize = 4096;
const BYTES_AHEAD: usize = 1 << 20;

/// A capture or a log, positioned at a packet or message, or at its end.
pub struct CaptureFile {
    buffer: Buffer,
    reader: Reader,
    /// The current packet. For a message, only the time is set.
    current: PacketRecord,
    /// The current message, if the format holds messages.
    message: Option<LoggedMessage>,
    /// The messages after the current one that have been read ahead.
    ahead: VecDeque<Result<LoggedMessage, Stop>>,
    stop: Option<Stop>,
    records_read: u64,
    /// Which of the servers without an identity wrote the file.
    sender: usize,
    /// Its number among the files that are read together.
    pub number: u16,
}

impl CaptureFile {
    /// Reads the file header and goes to the first packet.
    pub fn open(format: &Format, mut buffer: Buffer) -> Result<Self, ReadErrorKind> {
        let mut file = Self {
            reader: (format.open)(&mut buffer)?,
            buffer,
            current: PacketRecord::default(),
            message: None,
            ahead: VecDeque::new(),
            stop: None,
            records_read: 0,
            sender: 0,
            number: 0,
        };
        file.current = PacketRecord { starts_file: true, ..file.next().unwrap_or_default() };
        if file.buffer.offset() == 0 {
            return Err(ReadErrorKind::BadFileHeader);
        } else if let (Reader::Messages(reader), Some(Stop::End | Stop::Cut)) =
            (&file.reader, &file.stop)
            && let Some(reason) = reader.why_empty()
        {
            return Err(reason);
        }
        Ok(file)
    }

    /// The time of the current packet, unless the file has ended.
    #[inline]
    pub fn time(&self) -> Option<Timestamp> {
        self.stop.is_none().then_some(self.current.time)
    }

    /// Passes on packets from the current one, and stops at the first that is later than `until`.
    pub fn read_until(&mut self, until: Timestamp, mut each: impl FnMut(Captured<'_>)) {
        let mut next = self.stop.is_none().then(|| std::mem::take(&mut self.current));
        while let Some(record) = next {
            if record.time > until {
                self.current = record;
                return;
            }
            let PacketRecord { time, link_type, data, length, starts_file } = record;
            let data = self.buffer.consumed(data);
            each(match &mut self.message {
                Some(message) => {
                    message.metadata.file = self.number;
                    Captured::Message(message)
                }
                None => Captured::Packet(Packet {
                    time,
                    link_type,
                    data,
                    length: length.max(data.len()),
                    starts_file,
                    file: self.number,
                    chunk: Some(self.buffer.chunk()),
                }),
            });
            next = self.next();
        }
    }

    /// Returns the next messages without consuming them, and whether the file ends after them.
    /// Returns `None` unless the format names the senders of its messages.
    pub fn look_ahead(&mut self) -> Option<(Vec<&LoggedMessage>, bool)> {
        let (Reader::Messages(reader), Some(current)) = (&mut self.reader, &self.message) else {
            return None;
        };
        if !reader.names_senders() || self.stop.is_some() {
            return None;
        }
        let mut bytes: usize = self.ahead.iter().flatten().map(LoggedMessage::bytes).sum();
        let has_ended = |ahead: &VecDeque<_>| matches!(ahead.back(), Some(Err(_)));
        while self.ahead.len() < FRAMES_AHEAD && bytes < BYTES_AHEAD && !has_ended(&self.ahead) {
            let next = reader.next(&mut self.buffer);
            bytes += next.as_ref().map_or(0, LoggedMessage::bytes);
            self.ahead.push_back(next);
        }
        let messages = std::iter::once(current).chain(self.ahead.iter().flatten());
        Some((messages.collect(), has_ended(&self.ahead)))
    }

    /// Which of the servers without an identity wrote the file.
    pub fn sender(&self) -> usize {
        self.sender
    }

    /// Sets that server's number. Call this before any message is passed on.
    pub fn set_sender(&mut self, number: usize) {
        self.sender = number;
        self.message.iter_mut().for_each(|current| current.set_sender_number(number));
    }

    #[inline(always)]
    fn next(&mut self) -> Option<PacketRecord> {
        let next = match &mut self.reader {
            Reader::Pcap(pcap) => pcap.next(&mut self.buffer),
            Reader::Packets(reader) => reader.next(&mut self.buffer),
            Reader::Messages(reader) => {
                let next = self.ahead.pop_front().unwrap_or_else(|| reader.next(&mut self.buffer));
                next.map(|message| {
                    let message = self.message.insert(message);
                    message.set_sender_number(self.sender);
                    PacketRecord { time: message.time, ..PacketRecord::default() }
                })
            }
        };
        self.records_read += u64::from(next.is_ok());
        next.map_err(|stop| self.stop = Some(stop)).ok()
    }

    /// Returns what was wrong with the contents of the file, and with how it ended.
    pub fn into_faults(self) -> impl Iterator<Item = FileFault> {
        let (about_contents, unit) = match &self.reader {
            Reader::Messages(reader) => (reader.warning(), "message"),
            _ => (None, "packet"),
        };
        let cause = match self.stop {
            None | Some(Stop::End) => None,
            Some(Stop::Cut) => Some(EarlyEnd::Cut(unit)),
            Some(Stop::Damaged(why)) => Some(EarlyEnd::Damaged(why)),
            Some(Stop::Unreadable(error)) => Some(EarlyEnd::Unreadable(error)),
        };
        let (offset, records) = (self.buffer.offset(), self.records_read);
        let about_end = cause.map(|cause| FileFault::EndsEarly { cause, offset, records, unit });
        about_contents.into_iter().chain(about_end)
    }
}
