//! The flags that `lab exec` and `lab run` share.

use clap::Args;
use dnsgauge_lab::experiment::Choices;
use dnsgauge_lab::{KeyTransport, ResolverKind, ServerKind};

use crate::flags::values::share;

pub const NO_KEYS_OUT_OF_BAND: &str = "the plan has no keys out of band; put oob: before it";

/// The flags that every lab has.
#[derive(Args)]
#[command(next_help_heading = "The lab")]
pub struct LabFlags {
    /// builtin, or an installed unbound, bind, knot or pdns [default: builtin]
    #[arg(long, value_name = "NAME")]
    pub resolver: Option<ResolverKind>,
    /// builtin, or an installed nsd, knot, bind or pdns, which answers as it does by default [default: builtin]
    #[arg(long, value_name = "NAME")]
    server: Option<ServerKind>,
    /// The same as --server, with minimal responses unless --full-responses is given
    #[arg(long, value_name = "NAME", conflicts_with = "server")]
    servers: Option<ServerKind>,
    /// The round trip between the resolver and the servers
    #[arg(long, value_name = "MS")]
    rtt: Option<f64>,
    /// The probability that a packet between the resolver and a server is lost, as 0.01 or 1%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    loss: Option<f64>,
    /// Let the servers sign each answer, with compact denial of existence
    #[arg(long)]
    sign_on_the_fly: bool,
    /// Let the servers add the NS RRset and addresses to answers
    #[arg(long)]
    full_responses: bool,
    /// Let the servers leave the NS RRset and addresses out of answers, as the built-in ones do by default
    #[arg(long, conflicts_with = "full_responses")]
    minimal_responses: bool,
    /// Use the SK-DNSSEC paper's ciphers, which are weak and only for measurement
    #[arg(long)]
    sk_paper_suite: bool,
    /// How keys out of band are fetched: http1, https, http3, ftp or chunks [default: https]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    key_transport: Vec<KeyTransport>,
    /// The round trip to the key server [default: --rtt]
    #[arg(long, value_name = "MS", value_delimiter = ',')]
    key_rtt: Vec<f64>,
    /// Pad smaller keys out of band to this size
    #[arg(long, value_name = "BYTES")]
    key_bytes: Option<u32>,
    /// The random seed for the zones, the queries and packet loss [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many zones to generate below the TLDs
    #[arg(long, value_name = "N")]
    pub zones: Option<usize>,
    /// How many hosts each zone has
    #[arg(long, value_name = "N")]
    pub hosts: Option<usize>,
    /// The share of the zones that are signed
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub signed_share: Option<f64>,
}

impl LabFlags {
    pub fn are_about_keys(&self) -> bool {
        !self.key_transport.is_empty() || !self.key_rtt.is_empty() || self.key_bytes.is_some()
    }

    pub fn choices(&self) -> Choices {
        let Self { resolver, servers, rtt, loss, seed, zones, hosts, signed_share, .. } = *self;
        Choices {
            resolver,
            server: self.server,
            servers,
            rtt_ms: rtt,
            loss,
            sign_on_the_fly: self.sign_on_the_fly.then_some(true),
            full_responses: self.full_responses.then_some(true),
            minimal_responses: self.minimal_responses.then_some(true),
            sk_paper_suite: self.sk_paper_suite.then_some(true),
            key_transports: Some(self.key_transport.clone()).filter(|it| !it.is_empty()),
            key_rtts_ms: Some(self.key_rtt.clone()).filter(|it| !it.is_empty()),
            key_bytes: self.key_bytes,
            seed,
            zones,
            hosts,
            signed_share,
            ..Choices::default()
        }
    }
}
