//! Zone files (RFC 1035 §5), as people write them and tools dump them.

mod data_reader;
mod date;
mod entry;
mod fields;
mod generate;
pub mod key_file;
mod lexer;
mod location;
mod pieces;
mod providers;
mod rare;
mod reader;
mod recognise;
mod service;
mod transfer;
mod values;
mod writer;

pub use self::date::parse_date;
pub use self::reader::{Includes, MoreText, NoIncludes, TextError, read_packed, read_records};
pub use self::recognise::{is_raw_zone, looks_like_zone};
pub use self::transfer::{TransferCheck, TransferError, check_transfer};
pub use self::values::{format_time, parse_period, parse_time};
pub(crate) use self::writer::{name_length, type_length, write_data};
pub use self::writer::{record_without_ttl, write_node, write_record};
