//! The flags that set up the library's `Analyzer`.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::Args;
use dnsgauge::{Analyzer, Error};

use super::adoption::AdoptionFlags;
use super::roads::RoadFlags;
use crate::progress::monitor;

/// What is forecast from traffic, and how.
#[derive(Args)]
pub struct ForecastFlags {
    /// A plan to forecast, such as mldsa44, csk=ed25519, ksk=mldsa44,zsk=ecdsap256,
    /// ecdsap256+mldsa44, mtl:mldsa44, current or unsigned; repeatable
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    /// Change only these zones: root, tld, or a zone (with its final dot) and all below it;
    /// repeatable
    #[arg(long, value_name = "ZONES")]
    only: Vec<String>,
    #[command(flatten)]
    adoption: AdoptionFlags,
    /// The largest response that servers send over UDP, and your resolver's EDNS buffer size
    #[arg(long, value_name = "BYTES")]
    udp_limit: Option<u32>,
    #[command(flatten)]
    roads: RoadFlags,
    /// Change a threshold of the verdict, as in fallbacks=5%,25%; the others are failures,
    /// undeliverable, connections, cpu, link, latency, fragments and bandwidth
    #[arg(long = "threshold", value_name = "NAME=CAUTION,CRITICAL")]
    thresholds: Vec<String>,
    /// The capture holds one packet in N, so scale counts and rates up
    #[arg(long, value_name = "N")]
    sample_rate: Option<u32>,
    /// The configuration of your resolver or server, for its limits: unbound.conf, named.conf,
    /// nsd.conf, knot.conf or one of PowerDNS; repeatable [default: the software's defaults]
    #[arg(long = "config", value_name = "FILE")]
    configs: Vec<PathBuf>,
    /// One limit by the software's own name, as in outgoing-num-tcp=100 or rrset-cache-size=512k;
    /// repeatable
    #[arg(long = "set", value_name = "NAME=VALUE")]
    limits: Vec<String>,
    /// Forecast the plans for this multiple of the captured traffic
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    growth: Option<f64>,
    /// The bandwidth that there is in each direction, as in 100M or 1Gbit/s
    #[arg(long, value_name = "RATE")]
    link: Option<String>,
    #[command(flatten)]
    ladders: super::ladders::LadderFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    capture: CaptureFlags,
}

impl ForecastFlags {
    pub fn analyzer(&self) -> Result<Analyzer, Error> {
        let mut analyzer = self.capture.apply(self.algorithms.with_plans(&self.plans)?)?;
        analyzer = self.machine.apply(analyzer)?;
        analyzer = self.roads.apply(self.adoption.apply(analyzer)?);
        analyzer = self.ladders.apply(analyzer)?;
        analyzer = self.only.iter().try_fold(analyzer, |analyzer, zones| analyzer.only(zones))?;
        analyzer =
            self.thresholds.iter().try_fold(analyzer, |analyzer, text| analyzer.threshold(text))?;
        analyzer = self.configs.iter().try_fold(analyzer, Analyzer::config)?;
        analyzer = self.limits.iter().try_fold(analyzer, |analyzer, text| analyzer.set(text))?;
        analyzer = self.growth.into_iter().try_fold(analyzer, Analyzer::growth)?;
        analyzer = self.link.as_deref().into_iter().try_fold(analyzer, Analyzer::link)?;
        analyzer = self.udp_limit.into_iter().try_fold(analyzer, Analyzer::udp_limit)?;
        self.sample_rate.into_iter().try_fold(analyzer, Analyzer::sample_rate)
    }
}

/// The flag of every command that takes a plan.
#[derive(Args)]
pub struct UserAlgorithms {
    /// Add the algorithms of a TOML file; repeatable
    #[arg(long = "algorithms", value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl UserAlgorithms {
    /// An analyzer that knows these algorithms, has these plans, and shows its progress.
    pub fn with_plans(&self, plans: &[String]) -> Result<Analyzer, Error> {
        let analyzer = Analyzer::new().monitor(monitor());
        let analyzer = self.files.iter().try_fold(analyzer, Analyzer::algorithms)?;
        plans.iter().try_fold(analyzer, |analyzer, plan| analyzer.plan(plan))
    }
}

/// The flags that say what the resolver runs on.
#[derive(Args)]
pub struct MachineFlags {
    /// The machine whose costs are used: a name from `dnsgauge hosts`, a file from `bench --save`,
    /// or `here` to measure this machine [default: reference]
    #[arg(long, value_name = "NAME|FILE|here")]
    host: Option<PathBuf>,
    /// The number of cores; CPU shares are of all of them together [default: the configured threads,
    /// or 1]
    #[arg(long, value_name = "N")]
    cores: Option<f64>,
}

impl MachineFlags {
    pub fn apply(&self, analyzer: Analyzer) -> Result<Analyzer, Error> {
        let analyzer = self.host.iter().try_fold(analyzer, Analyzer::host)?;
        self.cores.into_iter().try_fold(analyzer, Analyzer::cores)
    }
}

/// The flags that say how captures are read.
#[derive(Args)]
pub struct CaptureFlags {
    /// The resolver's software: unbound, bind, knot or pdns [default: recognised from its queries]
    #[arg(long, value_name = "NAME[:VERSION]")]
    resolver: Option<String>,
    /// The software of the authoritative server whose traffic this is: nsd, knot, bind or pdns
    /// [default: recognised from its responses]
    #[arg(long, value_name = "NAME[:VERSION]")]
    server: Option<String>,
    /// A port that carries DNS, in place of 53; repeatable
    #[arg(long = "port", value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    ports: Vec<u16>,
    /// An address of the resolver or forwarder whose traffic this is; repeatable
    #[arg(long = "resolver-address", value_name = "IP")]
    resolver_addresses: Vec<IpAddr>,
}

impl CaptureFlags {
    pub fn apply(&self, analyzer: Analyzer) -> Result<Analyzer, Error> {
        let analyzer =
            self.resolver.as_deref().into_iter().try_fold(analyzer, Analyzer::resolver)?;
        let analyzer = self.server.as_deref().into_iter().try_fold(analyzer, Analyzer::server)?;
        let analyzer = self.ports.iter().copied().fold(analyzer, Analyzer::port);
        Ok(self.resolver_addresses.iter().copied().fold(analyzer, Analyzer::resolver_address))
    }
}
