//! Every reason why the figures of a traffic forecast may be less certain than they look.
//!
//! The messages name no flag. Where a setting is the remedy, [`Warning::setting`] says which, and
//! the caller names it in its own terms.

use dnsgauge_profile::{Damage, Eviction, Fleet, InputProblem, Leg, Resolver};
use serde::{Serialize, Serializer};

/// A setting that would remove the cause of a [`Warning`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Setting {
    /// The resolver's software.
    Resolver,
    /// The resolver's addresses.
    ResolverAddress,
    /// The authoritative server's software.
    Server,
    /// The rate at which the capture was sampled.
    SampleRate,
    /// The zones that change algorithm.
    Scope,
}

/// Something that a reader must know before trusting the figures. In JSON it is its message.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Warning {
    // Reading
    /// About an input itself, such as a file that ends early.
    #[error("{message}")]
    Input { problem: InputProblem, message: String },
    #[error("{}: {count}", damaged(*cause))]
    Damaged { cause: Damage, count: u64 },
    #[error("the table of {} was full and evicted {count}; {}", evicted(*table).0, evicted(*table).1)]
    Evicted { table: Eviction, count: u64 },

    // What the capture holds
    #[error("there are no responses, so there is nothing to forecast; capture both directions")]
    NoResponses,
    #[error(
        "no answer{} shows a key or a signature, so no plan changes anything; this says nothing \
         about signing zones that are unsigned today",
        if *is_scoped { " from the selected zones" } else { "" }
    )]
    NoSignatures { is_scoped: bool },
    #[error(
        "truncated replies whose retry was not captured: {count}; each counts as a fallback under \
         every plan, except at the low end of a range. Its size is a lower bound, and no bytes are \
         counted for its retry"
    )]
    TruncatedWithoutRetry { count: u64 },
    #[error(
        "the zone's answers do not account for {:.0}% of the responses in the statistics, and the \
         ranges are that much wider; check that the zone is the one of those days, and that the \
         service answers for no other",
        100.0 * share
    )]
    StatisticsUnexplained { share: f64 },
    #[error(
        "the zone explains the statistics only if as few as {:.0}% of queries set DO; if its \
         signatures are larger than those of those days, the forecasts are far too low",
        100.0 * share
    )]
    StatisticsWithLittleDo { share: f64 },
    #[error(
        "the statistics have no rcodes, which tell NXDOMAIN responses from others of the same size; \
         add the files of the metric rcode-volume"
    )]
    StatisticsWithoutRcodes,
    #[error(
        "statistics barely show the queries for keys, so the key fetches of a plan may be several \
         times as many; a capture counts them"
    )]
    KeyFetchesNotInStatistics,
    #[error(
        "{bytes} bytes of truncated replies belong to exchanges that span the edge of these \
         intervals; name the Profiles before and after them too"
    )]
    ExchangesSpanIntervals { bytes: u64 },
    #[error(
        "answers that may hold signatures which could not be read: {count}; forecasts for larger \
         algorithms are lower bounds"
    )]
    PartialAnswers { count: u64 },
    #[error(
        "responses whose query's EDNS size is unknown: {count}; their clients are assumed to take \
         all that the server sends, and the upper end of each range assumes an EDNS buffer size of \
         512 bytes"
    )]
    UnknownEdnsSize { count: u64 },
    #[error(
        "the traffic lies in {stretches} stretches that are over an hour apart; means leave out the \
         time between them"
    )]
    SeparateStretches { stretches: usize },

    // Sampled and one-way captures
    #[error(
        "some of the captures are sampled or lack packets, and others are whole, so rates, \
         verifications and CPU are unknown; analyse the sampled ones by themselves, and state their \
         sample rate"
    )]
    PartlySampled,
    #[error(
        "the tap lost packets of both directions in what may have been the busiest second, so rates, \
         verifications and CPU are unknown; capture again with a larger buffer, or state a sample \
         rate of 1 to take the capture as whole"
    )]
    PeakMayBeLost,
    #[error(
        "the tap lost packets of both directions in some seconds, with an estimated {responses} \
         responses or more, which no figure includes; capture with a larger buffer"
    )]
    BriefLoss { responses: u64 },
    #[error(
        "the capture is sampled, at about one packet in {one_in:.0}, so rates, verifications and CPU \
         are unknown; state the true sample rate, or capture every packet"
    )]
    Sampled { one_in: f64 },
    #[error(
        "the capture lacks about {:.0}% of the packets, so rates, verifications and CPU are unknown; \
         capture again with a larger buffer, or state a sample rate of 1 to take it as whole",
        100.0 * share
    )]
    PacketsMissing { share: f64 },
    #[error(
        "no response meets its query, so the capture is one-way or thinly sampled, and rates, \
         verifications and CPU are unknown; capture both directions, or state the sample rate"
    )]
    NothingPairs,
    #[error(
        "{} is one-way: {}; what a plan does to the missing responses is unknown, so capture both \
         directions on every path",
        if *is_one_of_several { "one of the captures" } else { "the capture" },
        Vec::from_iter(legs.iter().map(|&(leg, missing)| missing.describe(leg))).join(", and ")
    )]
    OneWay { legs: Vec<(Leg, MissingResponses)>, is_one_of_several: bool },
    #[error(
        "the capture holds one packet in {one_in}, so counts and rates are multiplied by that, except \
         those under `observed`; peaks tend to be too high, answers that take several packets are \
         mostly missing, and the cache hit ratio is unknown"
    )]
    ScaledUp { one_in: u32 },
    #[error(
        "the capture has only responses, which cannot show whether it is sampled, so CPU may be too \
         low and no plan is `ok`; capture the queries too, or state a sample rate of 1 to take it as \
         whole"
    )]
    OnlyResponses,
    #[error(
        "{:.0}% of the resolver's queries have no response in the capture; the estimates assume that \
         none came, and the upper ends of the ranges assume that they came by another path",
        100.0 * share
    )]
    QueriesUnanswered { share: f64 },

    // Full tables
    #[error(
        "the table of response layouts was full, and {exchanges} exchanges with rare layouts were \
         evicted into similar ones; today's totals stay exact, but the rarest sizes may be missing"
    )]
    LayoutsCombined { exchanges: u64 },
    #[error(
        "the table of zones was full, and {exchanges} exchanges were evicted into similar ones; \
         figures by zone are estimates, and no others are affected"
    )]
    ZonesCombined { exchanges: u64 },
    #[error(
        "the table of names was full and evicted rare ones; a name's count may be up to {max_error} \
         too low"
    )]
    NamesEvicted { max_error: u64 },
    #[error(
        "counters of the same time were joined after being widened to {seconds} s, so peaks are \
         estimates"
    )]
    PeaksEstimated { seconds: u64 },
    #[error(
        "there are over {} servers or resolvers, and the last ones count as one; if they were \
         captured at different times, rates are too low",
        Fleet::MAX_ROWS
    )]
    TooManyServers,

    // Plans
    #[error("{algorithm} is broken, and is shown only for comparison")]
    BrokenAlgorithm { algorithm: String },
    #[error("{plan} has a key of over 1 MiB, which `dnsgauge resolve` refuses")]
    KeyTooLarge { plan: String },
    #[error(
        "under {plan}, the keys take {} MiB, and the forecast assumes that all are kept; with a \
         smaller cache, any signed answer may need a fetch",
        bytes >> 20
    )]
    LargeKeyCache { plan: String, bytes: u64 },
    #[error(
        "Merkle tree ladders are a forecast of two individual drafts, which may change: \
         draft-kaizer-dnsop-ml-dsa-mtl-dnssec-03 and its SigTag extension. They have no algorithm \
         number, and no released resolver validates them"
    )]
    LadderDrafts,
    #[error(
        "{:.0}% of signed answers are the first that the capture shows from their zone to their \
         resolver, which may have held the ladder already. The verdict takes it as not held, as just \
         after re-signing, and the low end of each range as held; a longer capture narrows this",
        100.0 * share
    )]
    LaddersBeforeCapture { share: f64 },
    #[error(
        "an older Profile does not show which ladders a resolver would hold, so its figures assume \
         none, and the low end of each range all; save it again from its capture"
    )]
    LaddersUnrecorded,
    #[error(
        "statistics do not show which ladders resolvers would hold, so the figures assume none, and \
         the low end of each range all; a capture shows it"
    )]
    LaddersNotInStatistics,

    // Servers
    #[error(
        "the server was named as {stated}, but its responses show {}, which that software does not \
         send; leave the setting out, and the forecast goes by those responses",
        evidence.join(" and ")
    )]
    ServerContradicted { stated: &'static str, evidence: Vec<&'static str> },
    #[error(
        "a server was named, but this capture is not of an authoritative server; each server is \
         recognised from its replies"
    )]
    ServerIgnored,
    #[error(
        "rate limiting is in use; replies that were truncated for a reason other than their size: \
         {replies}. They may fall back under any plan, and dropped queries do not count as exchanges"
    )]
    RateLimiting { replies: u64 },
    #[error(
        "the server leaves queries unanswered, as rate limiting does; up to {replies} of its \
         truncated replies may be due to that, and may stay under a smaller plan"
    )]
    PossibleRateLimiting { replies: u64 },
    #[error(
        "under {plan}, NSD's rate limit would drop about {queries} more queries, because it counts \
         empty truncated replies as NODATA; the forecast leaves them and their retries out, so raise \
         rrl-ratelimit or whitelist nodata before the change"
    )]
    RateLimitDropsMore { plan: String, queries: u64 },
    #[error(
        "a Profile of version 1 holds nothing about servers, so ranges span the rules of all; save \
         it again from its capture, or name the server's software"
    )]
    Version1LacksServers,

    // Which resolver it is
    #[error(
        "the resolver was named as {}, but one in the capture asks as {candidates} does (it {}); \
         leave the setting out, and each resolver is recognised from its queries",
        stated.title(),
        evidence.join(", ")
    )]
    ResolverContradicted { stated: Resolver, candidates: String, evidence: Vec<&'static str> },
    #[error(
        "the rules for the verifications of {} were measured with {measured}, and are assumed to \
         hold for {stated}",
        resolver.title()
    )]
    VersionNotMeasured { resolver: Resolver, measured: String, stated: String },
    #[error(
        "the capture does not show a resolver's software, so its verifications are those of the \
         candidate that verifies most, in a range that spans all; name the software"
    )]
    ResolverUnrecognised,
    #[error(
        "a Profile of version 1 does not say which resolvers it is of, nor how they ask, and may \
         understate a burst of CPU; read its capture again to get the software and a row for each"
    )]
    Version1LacksResolvers,

    // Why verifications are unknown
    #[error("without the records of responses, verifications and CPU are unknown")]
    RecordsNotStored,
    #[error(
        "the capture is sampled or one-way, so verifications and CPU are unknown; capture every \
         packet in both directions"
    )]
    UpstreamIncomplete,
    #[error(
        "the snap length cut most of the resolver's answers, so its verifications and CPU are \
         unknown; capture with `-s 0`"
    )]
    MostAnswersCut,
    #[error(
        "a resolver's queries are mixed with those of others, so its verifications and CPU are \
         unknown; name the resolver's addresses"
    )]
    ResolverMixedWithOthers,
    #[error(
        "the capture shows no resolver's upstream queries, so there are no verifications and no CPU to \
         forecast; if its client is a validating forwarder, name that address"
    )]
    NoResolver,

    // Why verifications are less certain
    #[error(
        "a sample shows little of what a resolver has cached and of which zones are secure, so the \
         range of verifications is wide"
    )]
    SampleHidesCache,
    #[error(
        "the resolver fetched no keys and set AD on nothing, so it may not validate; verifications \
         are those that it would make if it did"
    )]
    MayNotValidate,
    #[error(
        "the capture starts with a warm cache, so what was verified before is unknown{}; this widens \
         the range of verifications, and a longer capture narrows it",
        share_of_unknown_zones.map_or(String::new(), |share| format!(
            ", as is whether the zone is secure for {:.0}% of RRsets",
            100.0 * share
        ))
    )]
    WarmCache { share_of_unknown_zones: Option<f64> },
    #[error(
        "{refetched} of {answers} signed answers were fetched again within their TTL, so the cache \
         evicts or is split; what Unbound verified again cannot be seen, which widens its range"
    )]
    CacheEvicts { refetched: u64, answers: u64 },
    #[error(
        "the client's query was not captured for {:.0}% of signed answers; Unbound verifies only what \
         clients ask for, so its range is wider",
        100.0 * share
    )]
    ClientsNotCaptured { share: f64 },
    #[error(
        "{:.0}% of the resolver's exchanges end in a truncated reply, though other retries over TCP \
         were captured; a resolver whose retries fail gives up on answers that it has, so it may have \
         verified far fewer than the estimate, and would verify more if they succeeded",
        100.0 * share
    )]
    RetriesFail { share: f64 },
    #[error(
        "{count} of the resolver's answers were not captured whole, so verifications and CPU may be \
         too low"
    )]
    AnswersIncomplete { count: u64 },
    #[error(
        "verifications leave out the Profiles in which the resolver could not be told apart; read \
         their captures again, and name the resolver's addresses"
    )]
    ProfilesLeftOut,
    #[error(
        "the evidence for verifications is so weak that their range was cut to a factor of six, and \
         the truth may lie outside it"
    )]
    RangeNarrowed,

    // What the Host lacks
    #[error(
        "Host {host} has relative costs alone, which give a multiple of today's verification cost \
         and no share of a CPU"
    )]
    RelativeCosts { host: String },
    #[error(
        "Host {host} has no cost for {}; a plan's CPU is unknown if that affects over {}% of its \
         verifications, and otherwise those count at the mean cost of the rest",
        algorithms.join(", "),
        100.0 * tolerated_share
    )]
    MissingCosts { host: String, algorithms: Vec<String>, tolerated_share: f64 },
    #[error("the cost of {} is interpolated between other sizes", algorithms.join(", "))]
    InterpolatedCosts { algorithms: Vec<String> },

    // Consequences
    #[error(
        "a Profile of version 1 holds nothing about connections, latency or caches, so these are \
         unknown; save it again from its capture"
    )]
    Version1LacksConsequences,
    #[error(
        "the capture is too short to show the cache's working set, which still grows at its end, so \
         the cache's bytes and any further misses are lower bounds; capture for longer"
    )]
    WorkingSetUnseen,
    #[error(
        "the capture shows no round trip to a server, so {:.0} ms is assumed for connections and \
         latency; capture the resolver's queries too",
        1e3 * seconds
    )]
    RoundTripsAssumed { seconds: f64 },
}

/// Which of a leg's responses a capture lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MissingResponses {
    /// All, or nearly all.
    All,
    /// The captured ones answer other queries, as when only one direction was captured.
    Unrelated,
    /// This share of those to a resolver's own queries.
    Share(f64),
}

impl Warning {
    /// The setting that would remove the cause, if there is one.
    pub fn setting(&self) -> Option<Setting> {
        Some(match self {
            Self::NoSignatures { is_scoped: true } => Setting::Scope,
            Self::PartlySampled
            | Self::PeakMayBeLost
            | Self::Sampled { .. }
            | Self::PacketsMissing { .. }
            | Self::NothingPairs
            | Self::OnlyResponses => Setting::SampleRate,
            Self::ServerContradicted { .. } | Self::ServerIgnored | Self::Version1LacksServers => {
                Setting::Server
            }
            Self::ResolverContradicted { .. } | Self::ResolverUnrecognised => Setting::Resolver,
            Self::Input { problem: InputProblem::UnnamedAddresses, .. }
            | Self::NoResolver
            | Self::ResolverMixedWithOthers
            | Self::ProfilesLeftOut => Setting::ResolverAddress,
            _ => return None,
        })
    }
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl MissingResponses {
    fn describe(self, leg: Leg) -> String {
        match self {
            Self::All => format!("it has {} queries without their responses", leg.name()),
            Self::Unrelated => "its responses answer other queries than the captured ones".into(),
            Self::Share(share) => format!(
                "{:.0}% of the resolver's queries have no response, as under asymmetric routing or \
                 in an outage",
                100.0 * share
            ),
        }
    }
}

fn damaged(cause: Damage) -> &'static str {
    match cause {
        Damage::UnknownLinkType => {
            "packets skipped, as their interface has an unsupported link type"
        }
        Damage::BadHeader => "packets skipped, as a header below DNS is cut or invalid",
        Damage::BadFragment => "IP fragments skipped, as they contradict the others",
        Damage::IncompleteFragments => {
            "DNS datagrams skipped, as fragments are missing; these are the largest answers, and a \
             capture filter on port 53 drops all fragments but the first"
        }
        Damage::TcpGap => "holes in TCP streams, whose messages are lost",
        Damage::IncompleteTcpMessage => "messages over TCP skipped, as parts are missing",
        Damage::UnframedTcpData => "stretches of TCP data skipped, as no message starts in them",
        Damage::ShortMessage => "payloads skipped, as they lack a whole DNS header",
        Damage::MalformedMessage => "malformed messages, counted as far as they could be parsed",
        Damage::CutMessage => {
            "messages cut by the snap length, counted at their true size but with only the records \
             that were captured; `tcpdump -s 0` captures them whole"
        }
        Damage::Dropped => {
            "live packets or frames dropped, as they came too fast or were unusable; counts and \
             rates are too low"
        }
        Damage::RecordsNotStored => {
            "C-DNS responses that were stored without records, and so cannot show signatures; store \
             all sections and types, as with `compactor --include all`"
        }
    }
}

/// What the table holds, and what follows when it loses entries.
fn evicted(table: Eviction) -> (&'static str, &'static str) {
    match table {
        Eviction::Fragments => ("datagrams waiting for fragments", "their messages may be missing"),
        Eviction::Streams => ("TCP streams", "messages may be missing or counted twice"),
        Eviction::PendingQueries => {
            ("pending queries", "their responses lack the client's UDP limit")
        }
        Eviction::TruncatedReplies => {
            ("truncated replies", "their retries count as exchanges of their own")
        }
        Eviction::Servers => ("servers", "the leg or UDP limit of some exchanges may be wrong"),
        Eviction::SecureZones => ("secure zones", "the range of verifications is wider"),
        Eviction::HeldRrsets => ("cached RRsets", "Unbound's verifications may be overstated"),
    }
}
