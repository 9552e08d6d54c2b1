//! Fitting an answer into one message by a server's rules.

use dnsgauge_profile::{Bytes, Purpose};

use crate::rules::{Glue, Overflow, Rules, Truncation};

/// One RRset of a response, with its RRSIGs. An RRset of zero bytes is not sent.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Part {
    /// Why it is there.
    pub purpose: Purpose,
    /// The size of its records.
    pub records: Bytes,
    /// The size of its RRSIGs.
    pub signatures: Bytes,
}

/// The space that a response has, and what the query says about it.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Room {
    /// The header and the question.
    pub question: Bytes,
    /// OPT and TSIG.
    pub trailer: Bytes,
    /// The largest reply over UDP.
    pub limit: Bytes,
    /// Whether it travels over IPv6.
    pub is_ipv6: bool,
    /// Whether the question's type is ANY.
    pub asks_any: bool,
}

/// What a server sends.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Reply {
    /// Its size.
    pub size: Bytes,
    /// Whether something that the server requires did not fit.
    pub is_truncated: bool,
}

impl Part {
    /// Its size with its RRSIGs.
    pub fn size(&self) -> Bytes {
        self.records + self.signatures
    }
}

impl Room {
    /// The size of a reply without records.
    pub fn empty_reply(&self) -> Bytes {
        self.question + self.trailer
    }

    /// The size of a reply with all these RRsets.
    pub fn complete(&self, parts: &[Part]) -> Bytes {
        self.empty_reply() + parts.iter().map(Part::size).sum()
    }
}

impl Rules {
    /// The reply over UDP.
    pub fn over_udp(&self, parts: &[Part], room: Room) -> Reply {
        if self.truncates_any && room.asks_any {
            return Reply { size: room.empty_reply(), is_truncated: true };
        }
        let optional_up_to = self
            .optional_up_to
            .map_or(room.limit, |sizes| sizes[usize::from(room.is_ipv6)] + room.trailer);
        let (optional_up_to, size) = (optional_up_to.min(room.limit), room.complete(parts));
        if size <= optional_up_to && !self.is_minimal(room) {
            return Reply { size, is_truncated: false };
        }
        self.fit(self.sent_over_udp(parts, room), room, optional_up_to)
    }

    /// The reply over TCP. If it is truncated, the answer cannot be delivered at all.
    pub fn over_tcp(&self, parts: &[Part], room: Room) -> Reply {
        let room = Room { limit: Bytes::MAX_MESSAGE, ..room };
        self.fit(parts.iter().filter(|part| part.size() > Bytes(0)), room, room.limit)
    }

    /// The least UDP limit under which the reply is not truncated.
    pub fn required_size(&self, parts: &[Part], room: Room) -> Bytes {
        let required = self.with_required_sizes(self.sent_over_udp(parts, room));
        room.empty_reply() + required.map(|(_, size)| size).sum()
    }

    /// The size of a truncated reply that is filled from these RRsets.
    pub fn truncated_size<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part> + Clone,
        room: Room,
    ) -> Bytes {
        let start = room.empty_reply().min(room.limit);
        match self.truncation {
            Truncation::Empty => start,
            Truncation::WholeRrsets => fill(start, parts.map(Part::size), room.limit),
            Truncation::WhatFitted => {
                let sections = [0, 1, 2].into_iter().flat_map(|section| {
                    let parts = parts.clone().filter(move |part| section_of(part) == section);
                    parts.clone().map(|part| part.records).chain(parts.map(|part| part.signatures))
                });
                fill(start, sections, room.limit)
            }
        }
    }

    fn is_minimal(&self, room: Room) -> bool {
        let has_edns = room.trailer > Bytes(0);
        self.is_minimal_at_512 && has_edns && room.limit <= Bytes::CLASSIC_UDP
    }

    fn sent_over_udp<'a>(
        &self,
        parts: &'a [Part],
        room: Room,
    ) -> impl Iterator<Item = &'a Part> + Clone + use<'a> {
        let is_minimal = self.is_minimal(room);
        parts.iter().filter(move |part| {
            let is_extra = matches!(part.purpose, Purpose::ZoneServers | Purpose::Additional);
            part.size() > Bytes(0) && !(is_minimal && is_extra)
        })
    }

    fn fit<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part> + Clone,
        room: Room,
        optional_up_to: Bytes,
    ) -> Reply {
        let parts = self.with_required_sizes(parts);
        let required = room.empty_reply() + parts.clone().map(|(_, size)| size).sum();
        if required > room.limit {
            let wanted = parts.filter(|(_, size)| *size > Bytes(0)).map(|(part, _)| part);
            return Reply { size: self.truncated_size(wanted, room), is_truncated: true };
        }
        let deferred = |part: &Part| match self.defers_signatures(part) {
            true => part.signatures,
            false => Bytes(0),
        };
        let rest = parts.clone().map(|(part, required)| part.size() - deferred(part) - required);
        let optional = rest.chain(parts.map(|(part, _)| deferred(part)));
        Reply { size: fill(required, optional, optional_up_to), is_truncated: false }
    }

    /// Pairs each RRset with the number of its bytes that must fit to avoid TC.
    fn with_required_sizes<'a>(
        &self,
        parts: impl Iterator<Item = &'a Part> + Clone,
    ) -> impl Iterator<Item = (&'a Part, Bytes)> + Clone {
        parts.scan(false, move |has_glue, part| {
            let is_in_domain = part.purpose == Purpose::InDomainGlue;
            let is_required = match part.purpose {
                Purpose::Answer | Purpose::Authority => true,
                Purpose::ZoneServers => self.zone_servers == Some(Overflow::Truncate),
                Purpose::Additional => self.additional == Overflow::Truncate,
                Purpose::InDomainGlue | Purpose::SiblingGlue => match self.required_glue {
                    Glue::None => false,
                    Glue::First => !*has_glue,
                    Glue::FirstInDomain => is_in_domain && !*has_glue,
                    Glue::InDomain => is_in_domain,
                    Glue::All => true,
                },
            };
            *has_glue |= is_required && part.purpose.is_glue();
            let size = if self.defers_signatures(part) { part.records } else { part.size() };
            Some((part, if is_required { size } else { Bytes(0) }))
        })
    }

    fn defers_signatures(&self, part: &Part) -> bool {
        self.drops_signatures_first && section_of(part) == 2
    }
}

/// 0 for the answer section, 1 for the authority section and 2 for the additional section.
fn section_of(part: &Part) -> u8 {
    match part.purpose {
        Purpose::Answer => 0,
        Purpose::Authority | Purpose::ZoneServers => 1,
        Purpose::InDomainGlue | Purpose::SiblingGlue | Purpose::Additional => 2,
    }
}

/// Adds sizes in order, up to the first that does not fit.
fn fill(start: Bytes, mut sizes: impl Iterator<Item = Bytes>, limit: Bytes) -> Bytes {
    let fitted = sizes.try_fold(start, |sum, size| match sum + size {
        larger if larger <= limit => Ok(larger),
        _ => Err(sum),
    });
    fitted.unwrap_or_else(|sum| sum)
}

#[cfg(test)]
mod tests {
    use Purpose::*;

    use super::*;
    use crate::StatedServer;

    /// The size of each server's reply, negative if it is truncated.
    fn replies(question: u32, limit: u32, sets: &[(Purpose, u32, u32)]) -> [i64; 4] {
        let room = Room {
            question: Bytes(question),
            trailer: Bytes(11),
            limit: Bytes(limit),
            ..Room::default()
        };
        ["nsd", "knot", "bind", "pdns"].map(|name| {
            let rules = name.parse::<StatedServer>().unwrap().server.rules;
            let sets =
                sets.iter().filter(|set| set.0 != ZoneServers || rules.zone_servers.is_some());
            let parts = Vec::from_iter(sets.map(|&(purpose, records, signatures)| Part {
                purpose,
                records: Bytes(records),
                signatures: Bytes(signatures),
            }));
            let Reply { size, is_truncated } = rules.over_udp(&parts, room);
            i64::from(size.0) * if is_truncated { -1 } else { 1 }
        })
    }

    // The expected sizes are those that the four servers sent.

    #[test]
    fn only_bind_truncates_for_the_ns_rrset() {
        let answer = [(Answer, 32, 554), (ZoneServers, 54, 554)];
        assert_eq!(replies(35, 1232, &answer), [632, 632, -46, 632]);
    }

    #[test]
    fn each_server_has_its_own_way_with_additional_addresses() {
        let mut answer = vec![(Answer, 54, 554)];
        answer.extend([16, 16, 16, 28, 28, 28].map(|size| (Additional, size, 554)));
        assert_eq!(replies(28, 1232, &answer), [1217, 779, 779, -39]);
    }

    #[test]
    fn each_server_fills_a_truncated_reply_in_its_own_way() {
        let negative = [(Authority, 51, 554), (Authority, 41, 554)];
        assert_eq!(replies(41, 1232, &negative), [-657, -698, -52, -52]);
    }

    #[test]
    fn knot_needs_all_in_domain_glue_and_powerdns_all_glue() {
        let is_truncated = |glue| {
            let mut referral = vec![(Authority, 108, 0), (Authority, 48, 100)];
            referral.extend([[(glue, 16, 0); 6], [(glue, 28, 0); 6]].concat());
            replies(39, 512, &referral).map(|size| size < 0)
        };
        assert_eq!(is_truncated(InDomainGlue), [false, true, false, true]);
        assert_eq!(is_truncated(SiblingGlue), [false, false, false, true]);
    }
}
