//! Messages on a byte stream, each of which follows its length in two bytes (RFC 1035 §4.2.2).
//!
//! Nothing here waits or owns a socket, so captures, blocking sockets and async code share it.

/// The size of the length that precedes each message.
pub const LENGTH_BYTES: usize = 2;

/// Puts the length before a message of at most 65,535 bytes, so that one write sends both
/// (RFC 7766 §8).
pub fn frame(message: &[u8]) -> Vec<u8> {
    debug_assert!(message.len() <= u16::MAX.into());
    [&(message.len() as u16).to_be_bytes(), message].concat()
}

/// Returns the length of the first message, and all the bytes after that length.
#[inline]
pub fn split_length(stream: &[u8]) -> Option<(usize, &[u8])> {
    let (length, rest) = stream.split_first_chunk::<LENGTH_BYTES>()?;
    Some((u16::from_be_bytes(*length).into(), rest))
}

/// Returns the first message and the bytes after it, or `None` if the message is not complete.
#[inline]
pub fn split_message(stream: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = split_length(stream)?;
    rest.split_at_checked(length)
}

/// Collects the bytes of a stream as they arrive, and hands out each complete message.
#[derive(Debug, Default)]
pub struct Deframer {
    bytes: Vec<u8>,
    /// How many of the bytes belong to messages that were handed out.
    taken: usize,
}

impl Deframer {
    /// Adds the next bytes of the stream.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer().extend_from_slice(bytes);
    }

    /// The buffer, for a caller that appends to it straight from a socket.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        &mut self.bytes
    }

    /// Takes the next message, if all of it has arrived.
    pub fn next_message(&mut self) -> Option<&[u8]> {
        let (message, _) = split_message(self.bytes.get(self.taken..)?)?;
        self.taken += LENGTH_BYTES + message.len();
        Some(message)
    }

    /// Whether every byte so far has been handed out.
    pub fn is_empty(&self) -> bool {
        self.taken == self.bytes.len()
    }
}
