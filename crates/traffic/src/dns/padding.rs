//! The EDNS Padding option (RFC 7830).

use dnsgauge_profile::Bytes;
use dnsgauge_wire::{edns_options, option};

/// The size of that option among the options of an OPT record, with its code and length.
#[cold]
pub(super) fn padding(options: &[u8]) -> Bytes {
    let padding = edns_options(options).find(|it| it.code == option::PADDING);
    padding.map_or(Bytes(0), |it| Bytes::of(4 + it.length))
}
