//! What every part of the recorder is told about one response.

use dnsgauge_profile::Leg;

use crate::dns::{Batch, Message, Records};
use crate::pairing::Query;

/// A response, with all that is known about it.
pub struct Response<'a> {
    pub message: &'a Message,
    pub records: &'a [Records],
    pub batch: &'a Batch,
    pub query: Option<&'a Query>,
    pub leg: Leg,
    /// Whether the asker is already known to be a resolver that the capture is of.
    pub own_query: bool,
}
