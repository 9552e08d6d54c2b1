//! From the bytes of DNS messages to summaries of them.
//!
//! This is a second reader beside that of `dnsgauge-wire`. It needs only sizes and a few fields, and
//! a full parser is six times slower.

mod keys;
mod message;
mod name;
mod padding;
mod record;
mod sections;
mod style;
mod walk;

pub use dnsgauge_profile::name_key;
pub use message::{Batch, Edns, Material, Message, Question, Records};
pub use name::BatchName;
pub use style::QueryStyle;
pub use walk::{Walker, is_response};
