//! From files, folders and readers to packets and messages in time order.

mod compression;
mod discover;
mod location;
mod merge;
mod meter;
mod open;
mod senders;
mod sniff;

pub use discover::{Discovered, Source, discover, files_below};
pub use location::{Input, SharedReader};
pub use merge::read_in_time_order;
pub use meter::{Meter, Progress};
pub use open::read_profile;
pub use sniff::{Sniffed, is_capture, sniff};
