//! Hosting and fetching out-of-band keys.
//!
//! The DNSKEY record of such a key holds only a *reference*: the key's digest and length, and the
//! *locations* of its file. A resolver fetches the file over HTTP or FTP, or as *chunks* in TXT
//! records, and checks it against the digest. docs/research/out-of-band-format.md has the formats.
//!
//! The reference itself is `dnsgauge_zone::out_of_band`, because reading a zone and forecasting its
//! sizes must work without the network. The resolver calls this crate from its own `out_of_band`.

mod addresses;
mod chunks;
mod fetch;
mod hosting;
mod in_flight;
mod store;

pub use self::chunks::{CHUNK_BYTES, chunk_name, chunk_records, chunks_as_zone_text, read_chunk};
pub use self::fetch::KeyNetwork;
pub use self::hosting::KeyFiles;
pub use self::in_flight::FetchResult;
pub use self::store::{KeyStore, PendingFetch};
