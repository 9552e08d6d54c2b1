//! Tells apart the servers that wrote files of dnstap without an identity.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use dnsgauge_profile::Timestamp;

use crate::formats::CaptureFile;
use crate::logged::{LoggedMessage, Role};
use crate::warning::ReadWarning;

/// A server's threads write in batches, so its rotated files overlap a little.
const MAX_OVERLAP: Duration = Duration::from_secs(3);

/// The most servers that are told apart by their addresses, and the most addresses of each.
const MAX_SENDERS: usize = 250;
const MAX_ADDRESSES: usize = 256;

/// The addresses of each server so far. A server's number is its index.
#[derive(Default)]
pub struct Senders(Vec<BTreeSet<IpAddr>>);

impl Senders {
    /// Gives a file the number of the first server that can have written it: one that has an
    /// address in common with it, and is not writing another of the `open` files.
    pub fn assign<'a>(
        &mut self,
        file: &mut CaptureFile,
        open: impl Iterator<Item = &'a mut CaptureFile>,
    ) {
        let (Some(start), Some(new)) = (file.time(), Preview::of(file)) else { return };
        let mut busy = Vec::new();
        for other in open {
            if Preview::of(other).is_some_and(|it| it.overlaps(&new, start)) {
                busy.push(other.sender());
            }
        }
        let free = || (0..self.0.len()).filter(|number| !busy.contains(number));
        let may_be_unknown = new.addresses.is_empty() || self.0.len() >= MAX_SENDERS;
        let number = (free().find(|&it| !self.0[it].is_disjoint(&new.addresses)))
            .or_else(|| free().find(|&it| may_be_unknown || self.0[it].is_empty()))
            .unwrap_or(self.0.len());
        self.0.resize_with(self.0.len().max(number + 1), BTreeSet::new);
        let room = MAX_ADDRESSES.saturating_sub(self.0[number].len());
        self.0[number].extend(new.addresses.into_iter().take(room));
        file.set_sender(number);
    }

    /// Returns a warning if there was more than one server.
    pub fn warning(&self) -> Option<ReadWarning> {
        (self.0.len() > 1).then_some(ReadWarning::SendersWithoutIdentity(self.0.len()))
    }
}

/// What the next messages of a file show of the server that wrote it.
struct Preview {
    /// The addresses that a resolver listens on and sends queries from.
    addresses: BTreeSet<IpAddr>,
    /// Its roles in the responses. One server may have a file for each type of frame.
    roles: Vec<Role>,
    /// The time of the file's last message, if that is near.
    end: Option<Timestamp>,
}

impl Preview {
    /// Returns `None` unless the file is dnstap and has frames without an identity.
    fn of(file: &mut CaptureFile) -> Option<Self> {
        let (mut messages, is_all) = file.look_ahead()?;
        let end = messages.iter().map(|it| it.time).max().filter(|_| is_all);
        messages.retain(|it| !it.has_identity);
        let own_address = |it: &&LoggedMessage| match it.role {
            Role::Client => Some(it.client.ip()),
            Role::Server => Some(it.server.ip()),
            Role::Unknown => None,
        };
        let addresses = messages.iter().filter_map(own_address).filter(|it| !it.is_unspecified());
        let responds = |role: &Role| messages.iter().any(|it| it.role == *role && it.is_response());
        let roles = [Role::Client, Role::Server].into_iter().filter(responds).collect();
        (!messages.is_empty()).then(|| Self { addresses: addresses.collect(), roles, end })
    }

    /// Whether this file overlaps one that begins at `start` and has the same types of frame.
    fn overlaps(&self, other: &Self, start: Timestamp) -> bool {
        self.end.is_none_or(|end| end > start && end.distance(start) > MAX_OVERLAP)
            && self.roles.iter().any(|role| other.roles.contains(role))
    }
}
