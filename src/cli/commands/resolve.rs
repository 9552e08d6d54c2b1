//! `dnsgauge resolve`

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use clap::{Args, value_parser};
use dnsgauge::ZoneFile;
use dnsgauge_files as files;
use dnsgauge_net::resolver::{Resolver, Settings};
use dnsgauge_net::sockets::{Upstream, run_resolver};
use dnsgauge_web::{Roots, Scheme};
use dnsgauge_wire::{Name, Type};
use ipnet::IpNet;

use crate::error::Error;
use crate::flags::listen::{Listen, announce};
use crate::flags::values::{address, network};
use crate::flags::web;
use crate::output::tell;
use crate::progress::monitor;

#[derive(Args)]
pub struct Arguments {
    /// The root's NS records and their addresses; none are built in
    #[arg(long, value_name = "FILE")]
    root_hints: PathBuf,
    /// DS or DNSKEY records to trust; repeatable
    #[arg(long, value_name = "FILE", required_unless_present = "no_validation")]
    trust_anchor: Vec<PathBuf>,
    /// Validate nothing
    #[arg(long, conflicts_with_all = ["trust_anchor", "require_post_quantum"])]
    no_validation: bool,
    /// Accept only a post-quantum chain of trust where the DS RRset has one; this is the default
    #[arg(long)]
    require_post_quantum: bool,
    /// Accept any one valid chain of trust, as RFC 6840 does, even if post-quantum signatures were stripped
    #[arg(long, conflicts_with = "require_post_quantum")]
    accept_any_path: bool,
    /// Treat the SK-DNSSEC paper's ciphers as secure; they are weak, and only for measurement
    #[arg(long)]
    sk_paper_suite: bool,
    /// Answer queries from this address or network, in place of loopback; repeatable
    #[arg(long, value_name = "NETWORK", value_parser = network)]
    allow: Vec<IpNet>,
    /// The size limit of the caches
    #[arg(long, value_name = "MIB", default_value_t = 64, value_parser = value_parser!(u16).range(1..))]
    cache_size: u16,
    /// Show counters for Prometheus at /metrics on this address
    #[arg(long, value_name = "ADDR:PORT", value_parser = address)]
    metrics: Option<SocketAddr>,
    /// The address that queries to servers come from; repeatable, once for each family
    #[arg(long, value_name = "IP")]
    source_address: Vec<IpAddr>,
    /// The port of every server, for a hierarchy that runs without root privileges
    #[arg(long, value_name = "N", default_value_t = 53, value_parser = value_parser!(u16).range(1..))]
    server_port: u16,
    /// The round trip that is assumed for a new server; a longer one lengthens every timeout
    #[arg(long, value_name = "MS", default_value_t = 130, value_parser = value_parser!(u16).range(1..=10_000))]
    expected_rtt: u16,
    /// Also fetch keys from this address or network, which is not public; repeatable
    #[arg(long, value_name = "NETWORK", value_parser = network, help_heading = "Keys out of band")]
    allow_key_address: Vec<IpNet>,
    /// Trust the certificates of this PEM file, in place of the system's; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Keys out of band")]
    key_ca: Vec<PathBuf>,
    /// The size limit of the cache of fetched keys
    #[arg(long, value_name = "MIB", default_value_t = 64, value_parser = value_parser!(u16).range(3..), help_heading = "Keys out of band")]
    key_cache_size: u16,
    #[command(flatten)]
    listen: Listen,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let mut anchors = Vec::new();
    for path in &arguments.trust_anchor {
        let records = ZoneFile::read_records(path, Name::ROOT, &monitor())?;
        if !records.iter().any(|record| {
            matches!(record.rtype, Type::DS | Type::DNSKEY) && !record.data.is_empty()
        }) {
            return Err(Error::about(
                path,
                "it holds no DS or DNSKEY record; give the root's, as `zone keygen` prints it",
            ));
        }
        anchors.extend(records);
    }
    let mut settings = Settings {
        udp_limit: arguments.listen.udp_limit,
        cache_bytes: usize::from(arguments.cache_size) << 20,
        server_port: arguments.server_port,
        expected_delay: Duration::from_millis(arguments.expected_rtt.into()),
        require_post_quantum: !arguments.accept_any_path,
        sk_paper_suite: arguments.sk_paper_suite,
        allowed_key_servers: arguments.allow_key_address,
        key_cache_bytes: usize::from(arguments.key_cache_size) << 20,
        ..Settings::default()
    };
    if !arguments.allow.is_empty() {
        settings.allowed = arguments.allow;
    }
    let hints = ZoneFile::read_records(&arguments.root_hints, Name::ROOT, &monitor())?;
    let mut roots = if arguments.key_ca.is_empty() { Roots::of_system() } else { Roots::default() };
    for path in &arguments.key_ca {
        roots
            .add(&files::read_text(path, web::MAX_PEM_MIB)?)
            .map_err(|error| Error::about(path, error))?;
    }
    let upstream = Upstream::new(arguments.source_address, &roots, |text| tell("warning", text));
    let resolver = Resolver::new(upstream, settings, &hints, &anchors);
    let resolver = resolver.map_err(|error| Error::about(&arguments.root_hints, error))?;
    for zone in resolver.unusable_anchors() {
        tell(
            "warning",
            &format!(
                "the trust anchor of {zone} has no known algorithm and digest, so nothing below it validates"
            ),
        );
    }
    let listeners = arguments.listen.bind()?;
    let metrics = arguments.metrics.map(|at| web::bind(Scheme::Http, at, None)).transpose()?;
    let page = metrics.as_ref().map(|listener| listener.url());
    let ready = || {
        page.iter().for_each(|at| tell("metrics", &format!("{at}/metrics")));
        announce(&listeners);
    };
    run_resolver(Rc::new(resolver), &listeners, arguments.listen.limits(), metrics, ready)
        .map_err(Error::Sockets)
}
