//! What the server saw of one trial.

use dnsgauge_wire::Type;
use serde::Serialize;

use crate::{EventKind, Subject};

/// The script gives up after 15 seconds, so much later events come from scanners.
const MAX_TRIAL_MILLISECONDS: u64 = 120_000;

/// Why a trial is not counted.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SetAside {
    /// No page began it: it is from `probe resolver`, a scan, or a log that is missing.
    NoVisit,
    /// The server withheld a response because of a rate limit.
    Limited,
    /// The unsigned name was not reached.
    ControlFailed,
    /// The user left before even the unsigned name was reached.
    Unfinished,
}

/// What the server saw of one name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    /// The name was assigned to the page.
    pub is_assigned: bool,
    /// The browser made its HTTP request to the name.
    pub is_fetched: bool,
    pub has_dnskey_query: bool,
    has_ds_query: bool,
    has_tcp_query: bool,
    /// Queries for A or AAAA.
    pub udp_address_queries: u8,
    pub tcp_address_queries: u8,
}

impl Seen {
    fn add_query(&mut self, rtype: Type, is_tcp: bool) {
        self.has_tcp_query |= is_tcp;
        self.has_ds_query |= rtype == Type::DS;
        self.has_dnskey_query |= rtype == Type::DNSKEY;
        let count =
            if is_tcp { &mut self.tcp_address_queries } else { &mut self.udp_address_queries };
        *count = count.saturating_add(matches!(rtype, Type::A | Type::AAAA).into());
    }

    pub fn has_address_query(self) -> bool {
        self.udp_address_queries > 0 || self.tcp_address_queries > 0
    }
}

/// What the server saw of one trial. Cases are indexes into a list that the caller keeps.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// For the good and the bad name of each case.
    names: Vec<[Seen; 2]>,
    control: Seen,
    is_limited: bool,
    is_done: bool,
    /// Events after this time, in milliseconds, are ignored.
    end: Option<u64>,
    /// The largest EDNS buffer size that a resolver advertised.
    pub edns_size: u16,
}

impl Trial {
    /// Adds an event. `index_of` finds a case in the caller's list.
    pub fn add(
        &mut self,
        milliseconds: u64,
        kind: EventKind<'_>,
        mut index_of: impl FnMut(&str) -> Option<usize>,
    ) {
        // Scanners fetch URLs again later, through resolvers of their own.
        if self.end.is_some_and(|end| milliseconds > end) {
            return;
        }
        match kind {
            EventKind::Start(cases) => {
                self.control.is_assigned = true;
                self.end.get_or_insert(milliseconds.saturating_add(MAX_TRIAL_MILLISECONDS));
                for at in cases.split(',').filter_map(index_of) {
                    self.case(at)[0].is_assigned = true;
                }
            }
            EventKind::Done => (self.is_done, self.end) = (true, Some(milliseconds)),
            EventKind::Limited => self.is_limited = true,
            EventKind::Web(subject) => {
                if let Some(seen) = self.name(subject, &mut index_of) {
                    seen.is_fetched = true;
                }
            }
            EventKind::Dns { subject, rtype, is_tcp, edns_size } => {
                self.edns_size = self.edns_size.max(edns_size);
                if let Some(seen) = self.name(subject, &mut index_of) {
                    seen.add_query(rtype, is_tcp);
                }
            }
        }
    }

    fn name(
        &mut self,
        subject: Subject<'_>,
        index_of: impl FnOnce(&str) -> Option<usize>,
    ) -> Option<&mut Seen> {
        match subject {
            Subject::Control => Some(&mut self.control),
            Subject::Seen => None,
            Subject::Good(case) => Some(&mut self.case(index_of(case)?)[0]),
            Subject::Bad(case) => Some(&mut self.case(index_of(case)?)[1]),
        }
    }

    fn case(&mut self, at: usize) -> &mut [Seen; 2] {
        self.names.resize(self.names.len().max(at + 1), Default::default());
        &mut self.names[at]
    }

    /// The validly and the badly signed name of a case.
    pub fn seen(&self, case: usize) -> [Seen; 2] {
        self.names.get(case).copied().unwrap_or_default()
    }

    /// Whether the page has tried every name.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    pub fn is_limited(&self) -> bool {
        self.is_limited
    }

    /// Why the trial is not counted, if it is not. A user who left after the unsigned name still
    /// counts, since users whose names hang are the likeliest to leave.
    pub fn set_aside(&self) -> Option<SetAside> {
        let reasons = [
            (!self.control.is_assigned, SetAside::NoVisit),
            (self.is_limited, SetAside::Limited),
            (!self.control.is_fetched && self.is_done, SetAside::ControlFailed),
            (!self.control.is_fetched, SetAside::Unfinished),
        ];
        reasons.into_iter().find(|it| it.0).map(|it| it.1)
    }

    /// Whether the address, the DS and the DNSKEY of both names were asked for.
    pub fn fetched_keys(&self, case: usize) -> bool {
        let is_complete =
            |it: &Seen| it.has_address_query() && it.has_ds_query && it.has_dnskey_query;
        self.seen(case).iter().all(is_complete)
    }

    pub fn used_tcp(&self, case: usize) -> bool {
        self.seen(case).iter().any(|seen| seen.has_tcp_query)
    }
}
