//! Turns bytes into DNS messages. It never knows what the messages mean.
//!
//! ```text
//! input ─► formats ─► Captured ─► Decoder (tap, packets, logs) ─► Payload ─► Sink
//! ```
//!
//! | Module | Its job |
//! |---|---|
//! | `input` | Finds files, decompresses them, and merges several in time order |
//! | `formats` | Reads pcap, pcapng, dnstap and C-DNS. **Add an input format here.** |
//! | `layers` | Removes link, tunnel and IP headers. Add a link type or a tunnel here. |
//! | `packets` | Reassembles IP fragments and TCP streams |
//! | `logs` | Turns what a server logged into the messages that it sent and received |
//! | `tap` | Repairs faults of the tap: clock steps, duplicates and disorder |

mod address;
mod captured;
mod chunk;
mod decoder;
mod error;
mod exchanged;
mod expiring;
mod formats;
mod input;
mod layers;
mod logged;
mod logs;
mod messages;
mod packets;
mod payload;
mod recent;
mod tap;
mod warning;

pub use address::{Address, AddressBook, AddressEntry, Route};
pub use captured::{Captured, Packet};
pub use chunk::Chunk;
pub use decoder::{Decoder, Ports};
pub use error::{NoDnsReason, ReadError, ReadErrorKind};
pub use expiring::Expiring;
pub use formats::receive_dnstap;
pub use input::{
    Discovered, Input, Meter, Progress, SharedReader, Sniffed, Source, discover, files_below,
    is_capture, read_in_time_order, read_profile, sniff,
};
pub use logged::{LoggedMessage, MAX_CONNECTION_NUMBER};
pub use messages::{RawMessage, read_messages};
pub use payload::{Metadata, Payload, Sink, TcpSegment, question_hash};
pub use warning::{ClockStep, EarlyEnd, FileFault, ReadWarning};
