//! The DNS wire format: names, record types, records and messages.
//!
//! Names and record data stay in uncompressed wire format, and one table, in `types.rs`, says what
//! each type is called and what it holds. This crate knows nothing of zones, cryptography, sockets
//! or the clock.

mod bitmap;
mod edns;
mod escape;
mod header;
mod key_tag;
mod name;
mod query;
pub mod rdata;
mod reader;
mod record;
mod respond;
mod response;
mod rrsig;
pub mod tcp;
mod types;
mod writer;

pub use bitmap::{bitmap, types_in};
pub use edns::{Edns, EdnsOption, ExtendedError, OPT_BYTES, USUAL_UDP_LIMIT, edns_options, option};
pub use escape::{BadEscape, unescaped};
pub use header::{CLASS_IN, HEADER_BYTES, Rcode, Section, flag};
pub use key_tag::key_tag;
pub use name::{Name, NameBuf, NameError};
pub use query::{Query, RejectedQuery, write_query};
pub use reader::{read_data, read_name, read_u16, skip_name};
pub use record::{RECORD_FIELDS_BYTES, Record, RrSet};
pub use respond::{OutgoingRrSet, ResponseWriter, Transport};
pub use response::{ReceivedRrSet, Response};
pub use rrsig::{Rrsig, SignatureFault, Validity, rrsig_header};
pub use types::Type;
pub use writer::MessageWriter;
