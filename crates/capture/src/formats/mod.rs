//! The file formats that hold DNS traffic.
//!
//! To add a format:
//!
//! 1. Write a module in this folder. Implement [`PacketReader`](reader::PacketReader) if the format
//!    holds packets, as `pcapng` does, or [`MessageReader`](reader::MessageReader) if it holds DNS
//!    messages, as `dnstap` does.
//! 2. Add a row to `FORMATS` in `table.rs`.
//! 3. Add a target and a sample to `crates/fuzz`.
//! 4. Name it in the help of `analyze` and `export`, and in docs/captures.md.
//!
//! Every command then reads the format, compressed or not, from files, folders and pipes.

mod buffer;
mod cdns;
mod dnstap;
mod file;
mod pcap;
mod pcapng;
mod reader;
mod table;

pub use buffer::Buffer;
pub use dnstap::receive_dnstap;
pub use file::CaptureFile;
pub use table::Format;
