//! The Profile itself, and merging.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::{
    Counts, DomainName, Fleet, Head, Histogram, KeyType, Layout, Leg, NameCounts, PerLeg, Reading,
    ServerKey, Servers, Service, Signers, Timeline, TopNames, Ttls, Verifications, ZoneLayout,
};

/// The largest count that a Profile holds. It leaves room for sums and products in 64 bits.
pub(crate) const MAX_COUNT: u64 = 1 << 56;

/// Everything that a forecast needs from traffic. It holds no client's address.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Profile {
    /// The zones that were chosen when reading, each with all below it.
    pub chosen_zones: BTreeSet<DomainName>,
    /// Counts of messages and records.
    pub observed: Observed,
    /// The observed bytes less those of the layouts. It is zero except for intervals that `watch`
    /// saved as version 1, which counted a truncated reply in one file and its layout in a later one.
    #[serde(default, rename = "bytes_without_shapes")]
    pub bytes_without_layouts: i64,
    /// What went wrong while reading.
    pub reading: Reading,
    /// The traffic of each leg.
    pub legs: PerLeg<LegTraffic>,
    /// The layouts of all exchanges.
    #[serde(rename = "shapes")]
    pub layouts: Histogram<Layout>,
    /// The layouts of signed exchanges, by zone.
    pub zones: Histogram<ZoneLayout>,
    /// A sample of the zones that signed anything.
    #[serde(default)]
    pub signers: Signers,
    /// The servers that the layouts refer to.
    #[serde(default)]
    pub servers: Servers,
    /// Counters over time.
    pub timeline: Timeline,
    /// What the captured resolvers verified.
    pub verifications: Verifications,
    /// The servers and resolvers that were captured.
    #[serde(default)]
    pub fleet: Fleet,
    /// The evidence about connections, lookups and caches.
    #[serde(default)]
    pub service: Service,
    /// Set if all of the above was worked out from statistics.
    #[serde(skip)]
    pub inferred: Option<Box<crate::Inferred>>,
}

/// Counts of DNS messages and their records, over both legs.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Observed {
    /// Messages with QR clear.
    pub queries: u64,
    /// Messages with QR set.
    pub responses: u64,
    /// Responses over TCP.
    pub responses_tcp: u64,
    /// Responses with TC set.
    pub responses_tc: u64,
    /// Responses with at least one RRSIG.
    pub responses_with_rrsig: u64,
    /// RRSIG records in responses.
    pub rrsig_records: u64,
    /// DNSKEY records in responses.
    pub dnskey_records: u64,
    /// Bytes of responses, without IP, UDP and TCP framing.
    pub response_bytes: u64,
}

/// What was asked and answered on one leg.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct LegTraffic {
    /// Queries by type.
    pub query_types: Counts<u16>,
    /// Queries with EDNS, by their buffer size.
    pub edns_sizes: Counts<u16>,
    /// Queries with the DO bit.
    pub dnssec_ok: u64,
    /// Queries that no response was matched to.
    pub unanswered: u64,
    /// Those of them that were sent so shortly before the capture ended that theirs may have followed.
    #[serde(default)]
    pub in_flight: u64,
    /// Responses by extended rcode.
    pub rcodes: Counts<u16>,
    /// RRSIG records by algorithm.
    pub signatures: Counts<KeyType>,
    /// DNSKEY records by algorithm.
    pub keys: Counts<KeyType>,
    /// The names in most exchanges.
    pub top_names: TopNames,
    /// A sample of all names, with their exchanges.
    pub names: NameCounts,
    /// A sample of RRsets, with their TTLs.
    pub ttls: Ttls,
}

/// Profiles that cannot be joined.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// They were read with different chosen zones.
    #[error(
        "it was read with {1}, and the others with {0}; save them all with the same zones selected"
    )]
    Zones(String, String),
    /// Their sum would overflow.
    #[error("the joined counts would pass the limit of 2^56; merge fewer Profiles")]
    TooLarge,
    /// One of them was inferred from statistics.
    #[error("what is inferred from statistics cannot be merged; read all their files together")]
    Inferred,
}

impl Profile {
    /// Adds `other`: counts exactly, sketches within their bounds.
    pub fn merge(&mut self, other: &Self) -> Result<(), MergeError> {
        if self.inferred.is_some() || other.inferred.is_some() {
            return Err(MergeError::Inferred);
        } else if self.chosen_zones != other.chosen_zones {
            return Err(MergeError::Zones(self.chosen_zones_text(), other.chosen_zones_text()));
        } else if self.largest_count().saturating_add(other.largest_count()) > MAX_COUNT {
            return Err(MergeError::TooLarge);
        }
        self.observed.merge(&other.observed);
        self.bytes_without_layouts += other.bytes_without_layouts;
        self.reading.merge(&other.reading);
        Leg::ALL.into_iter().for_each(|leg| self.legs[leg].merge(&other.legs[leg]));
        self.layouts.merge(&other.layouts);
        self.zones.merge(&other.zones);
        self.signers.merge(&other.signers);
        self.service.merge(&other.service);
        self.merge_servers(&other.servers);
        self.timeline.merge(&other.timeline);
        self.verifications.merge(&other.verifications);
        self.fleet.merge(&other.fleet);
        Ok(())
    }

    /// The traffic that this is a sample of, if one packet in `rate` was captured. The counts of
    /// what was read stay as they are, and so does the evidence about the service.
    pub fn scaled(&self, rate: NonZeroU32) -> Result<Self, MergeError> {
        // Doubling by merges keeps every table consistent with the others.
        let one = Self { service: Service::default(), ..self.clone() };
        let mut sum = one.clone();
        for bit in (0..rate.ilog2()).rev() {
            sum.merge(&sum.clone())?;
            if rate.get() >> bit & 1 == 1 {
                sum.merge(&one)?;
            }
        }
        let (reading, service) = (self.reading.clone(), self.service.clone());
        Ok(Self { observed: self.observed, reading, service, ..sum })
    }

    /// The evidence about the service, unless a Profile of version 1 is part of the traffic.
    pub fn whole_service(&self) -> Option<&Service> {
        let is_whole = self.service.responses >= self.observed.responses;
        Some(&self.service).filter(|_| is_whole)
    }

    /// The chosen zones in words, for messages.
    pub fn chosen_zones_text(&self) -> String {
        match &Vec::from_iter(self.chosen_zones.iter().map(ToString::to_string))[..] {
            [] => "no zone selected".into(),
            zones => format!("only {} selected", zones.join(" and ")),
        }
    }

    /// Whether C-DNS left out the records of some responses.
    pub fn lacks_records(&self) -> bool {
        self.reading.damage.get(crate::Damage::RecordsNotStored) > 0
    }

    /// Whether some upstream queries came from a resolver that the capture is of.
    pub fn has_resolver(&self) -> bool {
        self.layouts.iter().any(|(layout, _)| layout.head.own_query)
    }

    /// Gives its servers keys of their own if `others` has seen other behaviours at one of their
    /// addresses. Anycast sites share an address, and need not share their software.
    pub fn set_servers_apart_from(&mut self, others: &Self) {
        self.service.requests.set_apart_from(&others.service.requests);
        let Some(salt) = self.servers.set_apart_from(&others.servers) else { return };
        self.service.excerpts.salt_servers(salt);
        let rekey = |head: &mut Head| {
            let before = *head;
            (head.server, head.optional) =
                (head.server.salted(salt), head.optional.map(|key| key.salted(salt)));
            *head != before
        };
        self.layouts.rewrite(|layout| rekey(&mut layout.head));
        self.zones.rewrite(|key| rekey(&mut key.layout.head));
        self.service.trace.layouts_mut().for_each(|layout| _ = rekey(&mut layout.head));
    }

    /// The layouts of a server that drops out of the table keep its behaviours.
    fn merge_servers(&mut self, other: &Servers) {
        let dropped = self.servers.merge(other);
        let unlist = |layout: &mut Layout| {
            let ServerKey::Listed(key) = layout.head.server else { return false };
            let Some(&behaviours) = dropped.get(&key) else { return false };
            layout.head.server = ServerKey::Unlisted(behaviours);
            true
        };
        if !dropped.is_empty() {
            self.layouts.rewrite(unlist);
            self.zones.rewrite(|key| unlist(&mut key.layout));
            self.service.trace.layouts_mut().for_each(|layout| _ = unlist(layout));
        }
    }

    pub(crate) fn largest_count(&self) -> u64 {
        let tallies = [self.layouts.total(), self.zones.total()];
        let legs = Leg::ALL.map(|leg| [self.legs[leg].dnssec_ok, self.legs[leg].unanswered]);
        let mut observed = self.observed;
        (observed.fields().map(|count| *count).into_iter())
            .chain([self.bytes_without_layouts.unsigned_abs()])
            .chain([self.reading.packets, self.timeline.totals().largest()])
            .chain(tallies.into_iter().flat_map(|tally| [tally.count, tally.bytes, tally.combined]))
            .chain(legs.into_iter().flatten())
            .fold(0, u64::max)
    }
}

impl Observed {
    #[inline]
    fn fields(&mut self) -> [&mut u64; 8] {
        [
            &mut self.queries,
            &mut self.responses,
            &mut self.responses_tcp,
            &mut self.responses_tc,
            &mut self.responses_with_rrsig,
            &mut self.rrsig_records,
            &mut self.dnskey_records,
            &mut self.response_bytes,
        ]
    }

    /// Adds the counts of `other`.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        let mut other = *other;
        self.fields().into_iter().zip(other.fields()).for_each(|(mine, theirs)| *mine += *theirs);
    }

    /// Takes away counts that were added before.
    pub fn remove(&mut self, other: &Self) {
        let mut other = *other;
        self.fields().into_iter().zip(other.fields()).for_each(|(mine, theirs)| *mine -= *theirs);
    }
}

impl LegTraffic {
    fn merge(&mut self, other: &Self) {
        self.query_types.merge(&other.query_types);
        self.edns_sizes.merge(&other.edns_sizes);
        self.dnssec_ok += other.dnssec_ok;
        self.unanswered += other.unanswered;
        self.in_flight = self.in_flight.saturating_add(other.in_flight);
        self.rcodes.merge(&other.rcodes);
        self.signatures.merge(&other.signatures);
        self.keys.merge(&other.keys);
        self.top_names.merge(&other.top_names);
        self.names.merge(&other.names);
        self.ttls.merge(&other.ttls);
    }
}
