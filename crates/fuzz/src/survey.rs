//! What `check` reads: a pasted name, and a server's response.

use dnsgauge_survey::{Reply, read_name};
use dnsgauge_wire::{Query, Response, write_query};

pub fn spelling(bytes: &[u8]) -> bool {
    read_name(&String::from_utf8_lossy(bytes)).is_ok()
}

/// The query is made to match, as random bytes never would.
pub fn reply(bytes: &[u8]) -> bool {
    let Some(Response { id, question: Some((name, rtype)), .. }) = Response::read(bytes) else {
        return false;
    };
    let query = Query { id, flags: 0, name: name.name(), rtype, edns: None, sk: None };
    Reply::to(&write_query(&query), bytes).is_some_and(|it| !it.rrsets_in_order().is_empty())
}
