//! Fits a zone's RRsets into replies, and keeps those that a reply lacks.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use dnsgauge_profile::{OptionalKey, OptionalRecords, RrSet, Servers};
use dnsgauge_software::{Part, Rules};

use crate::answers::Extras;

/// The sizes of RRsets, as the rules of a server take them.
pub(crate) fn parts(rrsets: &[RrSet]) -> Vec<Part> {
    let part = |set: &RrSet| Part {
        purpose: set.purpose(),
        records: set.size() - set.signature_size(),
        signatures: set.signature_size(),
    };
    rrsets.iter().map(part).collect()
}

/// What a server with these rules adds to answers, unless it is set to send minimal responses.
pub(crate) fn usual_extras(rules: &Rules) -> Extras {
    if rules.zone_servers.is_some() { Extras::ZoneServers } else { Extras::Targets }
}

/// Puts a zone's RRsets into the chosen zones, if the zone is.
pub(crate) fn chosen_if(is_chosen: bool, mut set: RrSet) -> RrSet {
    (set.signer.chosen, set.subject.chosen) = (is_chosen, is_chosen);
    set
}

/// Lists of RRsets for layouts to refer to. That of a reply over UDP holds all its optional RRsets.
/// That of a truncated reply without a retry holds the whole answer.
#[derive(Default)]
pub(crate) struct Lists(BTreeMap<Vec<RrSet>, OptionalKey>);

impl Lists {
    /// The key of a list. The keys of a capture are hashes, so these small numbers are free.
    pub fn key(&mut self, rrsets: Vec<RrSet>) -> OptionalKey {
        let next = OptionalKey(NonZeroU64::MIN.saturating_add(self.0.len() as u64));
        *self.0.entry(rrsets).or_insert(next)
    }

    pub fn add_to(self, servers: &mut Servers) {
        let complete = |rrsets| OptionalRecords { is_complete: true, is_signed: true, rrsets };
        servers.optional.extend(self.0.into_iter().map(|(rrsets, key)| (key, complete(rrsets))));
    }
}
