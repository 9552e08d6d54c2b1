//! The formats of keys that are published out of band, which means outside the DNSKEY record.
//!
//! docs/research/out-of-band-format.md specifies them.

mod chunks;
mod reference;

pub use self::chunks::{CHUNK_BYTES, chunk_name, chunk_records, read_chunk};
pub use self::reference::{
    Hosting, Location, MAX_FOLDER_BYTES, MAX_HINTS, MAX_KEY_BYTES, MAX_LOCATIONS, Reference,
    key_file_name,
};
