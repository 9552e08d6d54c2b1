//! The software and the network conditions that a lab runs with.

use std::str::FromStr;
use std::time::Duration;

use dnsgauge_web::Scheme;
use dnsgauge_zone::out_of_band::{Hosting, Location};
use serde::{Deserialize, Serialize};

use crate::names::{KEY_HOST, KEY_SERVER};

/// Everything about a lab apart from its zones and its plan.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// The resolver's software.
    pub resolver: ResolverKind,
    /// The authoritative servers' software.
    pub servers: ServerKind,
    /// The round-trip time between the resolver and the servers.
    pub round_trip: Duration,
    /// The probability that a packet between them is lost.
    pub loss: f64,
    /// Decides which packets are lost.
    pub seed: u64,
    /// Whether servers sign each answer on the fly, with compact denial of existence.
    pub sign_on_the_fly: bool,
    /// Whether servers add the NS set and addresses to answers.
    pub full_responses: bool,
    /// Whether installed servers keep their own default for minimal responses.
    pub default_responses: bool,
    /// Whether SK-DNSSEC has the paper's suite.
    pub sk_paper_suite: bool,
    /// The largest response that servers send over UDP.
    pub udp_limit: u16,
    /// How out-of-band keys are hosted.
    pub keys: KeySetup,
    /// How the resolver is set up.
    pub tuning: Tuning,
    /// Whether DNS over TCP to the servers is dropped.
    pub blocks_tcp: bool,
    /// Whether zones are signed with ECDSA P-256, and padded to the plan's sizes.
    pub is_padded: bool,
}

impl Setup {
    pub(crate) fn longest_round_trip(self) -> Duration {
        self.round_trip.max(self.keys.round_trip.unwrap_or_default())
    }
}

/// The software of a lab's resolver.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ResolverKind {
    /// `dnsgauge resolve`
    #[default]
    Builtin,
    /// An installed Unbound.
    Unbound,
    /// An installed BIND.
    Bind,
    /// An installed Knot Resolver.
    Knot,
    /// An installed PowerDNS Recursor.
    Pdns,
}

impl ResolverKind {
    /// Its name in settings.
    pub fn name(self) -> &'static str {
        ["builtin", "unbound", "bind", "knot", "pdns"][self as usize]
    }
}

impl FromStr for ResolverKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [Self::Builtin, Self::Unbound, Self::Bind, Self::Knot, Self::Pdns];
        let found = all.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text));
        found.ok_or("the choices are builtin, unbound, bind, knot and pdns")
    }
}

/// How a resolver differs from its defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// The resolver has no trust anchor.
    pub skips_validation: bool,
    /// The resolver uses no TCP. This works only for Unbound.
    pub lacks_tcp: bool,
    /// The resolver treats this algorithm number as unknown. This works only for BIND.
    pub disabled_algorithm: Option<u8>,
    /// The built-in resolver accepts only a post-quantum chain of trust, where a zone has one.
    pub requires_post_quantum: bool,
}

/// The software of a lab's authoritative servers.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerKind {
    /// `dnsgauge serve`
    #[default]
    Builtin,
    /// An installed NSD.
    Nsd,
    /// An installed Knot DNS.
    Knot,
    /// An installed BIND.
    Bind,
    /// An installed PowerDNS Authoritative Server, with its BIND back end.
    Pdns,
}

impl ServerKind {
    /// Its name in settings.
    pub fn name(self) -> &'static str {
        ["builtin", "nsd", "knot", "bind", "pdns"][self as usize]
    }

    /// The words used in reports.
    pub fn title(self) -> &'static str {
        ["the built-in servers", "NSD", "Knot DNS", "BIND", "PowerDNS"][self as usize]
    }

    /// Whether it can be told to send the NS set and its addresses beside an answer.
    pub(crate) fn has_full_responses(self) -> bool {
        !matches!(self, Self::Knot | Self::Pdns)
    }
}

impl FromStr for ServerKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [Self::Builtin, Self::Nsd, Self::Knot, Self::Bind, Self::Pdns];
        let found = all.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text));
        found.ok_or("the choices are builtin, nsd, knot, bind and pdns")
    }
}

/// How a lab hosts the keys of a plan that has them out of band.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeySetup {
    /// The transport that the keys' URLs use.
    pub transport: KeyTransport,
    /// The round-trip time to the key server, if it differs from that to the other servers.
    pub round_trip: Option<Duration>,
    /// Smaller keys are padded to this size.
    pub padded_to: u32,
    /// Whether the server lacks the keys.
    pub is_withheld: bool,
}

impl KeySetup {
    pub(crate) fn hosting(self) -> Hosting {
        let url = format!("{}://{KEY_HOST}", self.transport.scheme().name());
        Hosting {
            folders: vec![Location { url, hints: vec![KEY_SERVER.into()] }],
            padded_to: self.padded_to,
        }
    }
}

/// How keys are fetched.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum KeyTransport {
    Http1,
    #[default]
    Https,
    Http3,
    Ftp,
    Chunks,
}

impl KeyTransport {
    /// Every transport.
    pub const ALL: [Self; 5] = [Self::Http1, Self::Https, Self::Http3, Self::Ftp, Self::Chunks];

    /// Its name in settings.
    pub fn name(self) -> &'static str {
        ["http1", "https", "http3", "ftp", "chunks"][self as usize]
    }

    pub(crate) fn scheme(self) -> Scheme {
        [Scheme::Http, Scheme::Https, Scheme::H3, Scheme::Ftp, Scheme::Dns][self as usize]
    }
}

impl FromStr for KeyTransport {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(text));
        found.ok_or("the choices are http1, https, http3, ftp and chunks")
    }
}
