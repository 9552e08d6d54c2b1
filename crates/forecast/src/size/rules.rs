//! Which server's rules an exchange follows, and why its reply is truncated today.

use dnsgauge_profile::{
    Behaviour, Behaviours, Bytes, Delivery, Head, Layout, Leg, OptionalRecords, Profile,
    QuestionType, Resolver, RrSet, ServerKey,
};
use dnsgauge_software::{Candidates, Part, Program, Room, Rules, Server, StatedServer, Truncation};

use super::glue::GlueRules;
use crate::Settings;

/// What the user stated and what the capture shows of each server.
#[derive(Clone, Copy)]
pub struct ServerRules<'a> {
    pub(super) profile: &'a Profile,
    stated: Option<StatedServer>,
    resolver: Option<Resolver>,
    /// The behaviours of all listed authoritative servers together.
    authoritative: Behaviours,
    /// The UDP limit towards clients of the resolver release that the user named, if it is larger
    /// than the resolver advertises.
    unadvertised_limit: Option<Bytes>,
    glue: GlueRules,
}

/// Why a reply over UDP has TC set.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Cause {
    /// It is not truncated, or only for its size.
    Size,
    /// The server limits its rate, and sets TC on some replies whatever their size ("slip").
    RateLimit,
    /// The answer does not fit, and a rate limit would have given the same empty reply.
    SizeOrRateLimit,
    /// Something else that no plan changes, such as a rule for ANY.
    Policy,
    /// Whatever happens today, the rate limit truncates it under the plan.
    SlipUnderPlan,
    /// The rate limit truncates it today, and does not under the plan.
    NoSlipUnderPlan,
}

/// What is known of the largest reply over UDP.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub expected: Bytes,
    /// A smaller or larger one that the server's replies do not rule out.
    pub other: Option<Bytes>,
    /// Whether the server keeps to less than it states.
    is_lowered: bool,
}

/// A set of rules and a UDP limit that together explain today's reply.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Explanation {
    pub rules: Rules,
    pub limit: Bytes,
}

impl<'a> ServerRules<'a> {
    /// `resolver` is the software of the captured resolver, if it is known.
    pub fn new(profile: &'a Profile, settings: &Settings, resolver: Option<Resolver>) -> Self {
        let listed = profile
            .servers
            .listed
            .values()
            .filter(|behaviours| !behaviours.has(Behaviour::Recursive));
        let authoritative = listed.fold(Behaviours::default(), |all, &behaviours| all | behaviours);
        let release = resolver.and_then(Server::of_resolver).zip(settings.resolver_version);
        let unadvertised_limit = release
            .and_then(|(latest, version)| latest.at_version(version).rules.unadvertised_limit)
            .filter(|&limit| !truncates_to_clients_below(profile, limit));
        let glue = GlueRules::of(profile);
        Self { profile, stated: settings.server, resolver, authoritative, unadvertised_limit, glue }
    }

    pub(super) fn behaviours(&self, head: &Head) -> Behaviours {
        // Unsigned answers name no server. In a server's own capture, they come from the same ones.
        let is_unnamed =
            head.server == ServerKey::default() && head.leg == Leg::Upstream && !head.own_query;
        let mut behaviours = if is_unnamed {
            self.authoritative
        } else {
            self.profile.servers.behaviours(head.server)
        };
        behaviours.note(Behaviour::Recursive, head.leg == Leg::Client);
        // A server that sends such answers whole at other times did not truncate them for their size.
        let slips = behaviours.has(Behaviour::TruncatesBelow1232)
            && behaviours.has(Behaviour::SendsOver512);
        behaviours.note(Behaviour::RateLimits, slips);
        behaviours
    }

    /// The UDP limit of an exchange. BIND states `edns-udp-size` in its OPT record, and keeps to
    /// `max-udp-size` or `nocookie-udp-size`, which show only in what it truncates.
    pub(super) fn limits(&self, layout: &Layout) -> Limits {
        let (stated, behaviours) = (layout.udp_limit(), self.behaviours(&layout.head));
        let is_proven = |truncates, sends| {
            behaviours.has(truncates)
                && !behaviours.has(sends)
                && !behaviours.has(Behaviour::RateLimits)
        };
        let only = |limit: Bytes| Limits {
            expected: stated.min(limit),
            other: None,
            is_lowered: stated > limit,
        };
        if is_proven(Behaviour::TruncatesBelow1232, Behaviour::SendsOver512) {
            return only(Bytes::CLASSIC_UDP);
        } else if is_proven(Behaviour::TruncatesBelowStatedLimit, Behaviour::SendsOver1232) {
            return only(Bytes::DEFAULT_UDP);
        }
        let unadvertised = self.unadvertised_limit.filter(|_| layout.head.leg == Leg::Client);
        let by_default =
            unadvertised.zip(layout.head.edns_size).map(|(limit, size)| limit.min(size));
        if let Some(expected) = by_default.filter(|&limit| limit > stated) {
            // The operator may have lowered the default.
            return Limits { expected, other: Some(stated), is_lowered: false };
        }
        let may_be_lower = !behaviours.has(Behaviour::SendsOver1232)
            || behaviours.has(Behaviour::TruncatesBelowStatedLimit);
        let other = match layout.head.edns_size {
            Some(_) if may_be_lower && stated > layout.sure_udp_limit() => {
                Some(layout.sure_udp_limit())
            }
            Some(edns_size)
                if behaviours.has(Behaviour::SendsOverStatedLimit) && edns_size > stated =>
            {
                Some(edns_size)
            }
            _ => None,
        };
        Limits { expected: stated, other, is_lowered: false }
    }

    /// The server that the user named, unless this is one of the many that a resolver asks.
    pub(super) fn stated(&self, head: &Head) -> Option<StatedServer> {
        self.stated.filter(|_| head.leg == Leg::Upstream && !head.own_query)
    }

    /// The releases that the server may be, of every program that it may be.
    fn releases(&self, head: &Head) -> Candidates {
        match self.stated(head) {
            Some(stated) if stated.version().is_some() => self.candidates(head),
            _ => self.candidates(head).with_releases(self.glue.truncates(head)),
        }
    }

    /// The programs that the server may be, each with one row.
    pub(super) fn candidates(&self, head: &Head) -> Candidates {
        if let Some(stated) = self.stated(head) {
            return Candidates::only(stated.server);
        }
        let candidates = Candidates::of(self.behaviours(head));
        let resolver = self.resolver.filter(|_| head.leg == Leg::Client);
        let known = resolver.and_then(|_| candidates.filter(|row| row.resolver == resolver));
        known.unwrap_or(candidates)
    }

    /// Whether the server may be one whose rate limit counts empty replies as NODATA.
    pub(super) fn may_limit_as_nodata(&self, head: &Head) -> bool {
        self.candidates(head).iter().any(|row| row.rules.limits_empty_as_nodata)
    }

    /// The software of an exchange's server, if its replies leave only one.
    pub(crate) fn program(&self, head: &Head) -> Option<Program> {
        let mut programs = self.candidates(head).iter().map(Program::of_server);
        let first = programs.next()?;
        first.filter(|_| programs.all(|other| other == first))
    }

    pub(super) fn optional_records(&self, head: &Head) -> Option<&'a OptionalRecords> {
        self.profile.servers.optional.get(&head.optional?)
    }

    pub(super) fn cause(&self, layout: &Layout) -> Cause {
        let head = &layout.head;
        if head.delivery != Delivery::Retried {
            return Cause::Size;
        }
        let is_empty = head.truncated <= head.empty_reply();
        let sure_limit = layout.sure_udp_limit().min(self.limits(layout).expected);
        if layout.size() <= sure_limit {
            let is_slip = is_empty && head.question_type != QuestionType::Any && !head.partial;
            return if is_slip { Cause::RateLimit } else { Cause::Policy };
        }
        let behaviours = self.behaviours(head);
        if !is_empty || !behaviours.has(Behaviour::RateLimits) {
            return Cause::Size;
        }
        let parts = Vec::from_iter(layout.rrsets.iter().map(part));
        let rules = self.releases(head).first().rules;
        let reply = rules.over_udp(&parts, room(head, sure_limit));
        let would_hold_records = rules.truncation != Truncation::Empty
            && behaviours.has(Behaviour::FilledTruncation)
            && reply.size > head.empty_reply();
        if !reply.is_truncated || would_hold_records {
            Cause::RateLimit
        } else {
            Cause::SizeOrRateLimit
        }
    }

    /// Every combination of rules and limit under which the RRsets `today` give the observed reply.
    /// There is always at least one, and the estimate follows the first.
    pub(super) fn explanations(
        &self,
        layout: &Layout,
        today: &[Part],
        cause: Cause,
    ) -> impl Iterator<Item = Explanation> + use<> {
        let (head, candidates) = (&layout.head, self.releases(&layout.head));
        let Limits { expected, is_lowered, .. } = self.limits(layout);
        let sure = layout.sure_udp_limit().min(expected);
        // BIND's minimal responses follow the query's EDNS size, and not its own limit.
        let rules_of = move |row: &Server| Rules {
            is_minimal_at_512: row.rules.is_minimal_at_512 && !is_lowered,
            ..row.rules
        };
        let agreeing = |limit: Bytes| {
            let is_truncated =
                |rules: &Rules| rules.over_udp(today, room(head, limit)).is_truncated;
            let rows = match (head.delivery, cause) {
                (Delivery::Udp, _) if today.len() > layout.rrsets.len() => {
                    candidates.filter(|row| !is_truncated(&rules_of(row)))
                }
                (Delivery::Retried, Cause::Size | Cause::SizeOrRateLimit) => {
                    candidates.filter(|row| is_truncated(&rules_of(row)))
                }
                (Delivery::Truncated, _) if head.optional.is_some() => {
                    candidates.filter(|row| is_truncated(&rules_of(row))).or(Some(candidates))
                }
                _ => Some(candidates),
            };
            rows.map(|rows| (rows, limit))
        };
        let found = agreeing(expected).or_else(|| agreeing(sure));
        // No row gives this reply, so the server is more lenient than all of them, or stricter.
        let unlike_any = found.is_none().then(|| {
            let truncation = candidates.first().rules.truncation;
            let (rules, limit) = match head.delivery {
                Delivery::Retried if layout.size() > expected => (Rules::STRICT, expected),
                Delivery::Retried => (Rules::STRICT, sure),
                _ => (Rules::LENIENT, expected),
            };
            Explanation { rules: Rules { truncation, ..rules }, limit }
        });
        let found = found.into_iter().flat_map(move |(rows, limit)| {
            rows.iter().map(move |row| Explanation { rules: rules_of(row), limit })
        });
        found.chain(unlike_any)
    }
}

/// Whether a client got TC for an answer that was too large only for a UDP limit below `limit`.
fn truncates_to_clients_below(profile: &Profile, limit: Bytes) -> bool {
    profile.layouts.iter().any(|(layout, _)| {
        let Head { leg, delivery, edns_size, .. } = layout.head;
        let fits = edns_size.is_some_and(|size| layout.size() <= size.min(limit));
        leg == Leg::Client
            && delivery == Delivery::Retried
            && fits
            && layout.size() > layout.udp_limit()
    })
}

/// An RRset as it is today.
pub(super) fn part(set: &RrSet) -> Part {
    Part {
        purpose: set.purpose(),
        records: set.data + set.key_fields,
        signatures: set.signature_size(),
    }
}

/// Padding is left out, as it is added to whatever fits.
pub(super) fn room(head: &Head, limit: Bytes) -> Room {
    Room {
        question: head.question,
        trailer: head.trailer - head.padding,
        limit,
        is_ipv6: head.ipv6,
        asks_any: head.question_type == QuestionType::Any,
    }
}
