//! `dnsgauge zone rollover`

use std::time::SystemTime;

use clap::{Args, value_parser};
use dnsgauge::{Analyzer, RolloverSettings};

use super::flags::{DenialFlags, ZoneFile};
use crate::error::Error;
use crate::flags::forecast::UserAlgorithms;
use crate::flags::values::{date, period};
use crate::hints;
use crate::output::FullOutput;

#[derive(Args)]
// Every step is printed, so there are no further details.
#[command(mut_arg("details", |details| details.hide(true).default_value("true")))]
pub struct Arguments {
    #[command(flatten)]
    zone: ZoneFile,
    /// The plan to move to, such as mldsa44, csk=ed25519, ecdsap256+mldsa44 or unsigned; `current`
    /// replaces the keys and keeps the algorithm
    #[arg(long, value_name = "PLAN")]
    plan: String,
    /// The time of the first step, as 2027-03-01 or "2027-03-01 09:00", in UTC [default: now]
    #[arg(long, value_name = "DATE", value_parser = date)]
    start: Option<SystemTime>,
    /// The plan that a signer signs this file with today [default: that of the file's own keys]
    #[arg(long, value_name = "PLAN")]
    from: Option<String>,
    #[command(flatten)]
    denial: DenialFlags,
    /// The largest response over UDP
    #[arg(long, value_name = "BYTES", default_value_t = 1232, value_parser = value_parser!(u16).range(512..))]
    udp_limit: u16,
    /// The authoritative server, with its default settings: nsd, knot, bind or pdns [default: one
    /// with minimal responses]
    #[arg(long, value_name = "NAME[:VERSION]")]
    server: Option<String>,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    waits: Waits,
    #[command(flatten)]
    output: FullOutput,
}

#[derive(Args)]
#[command(next_help_heading = "Waits, as seconds or as 30m, 12h or 2d")]
struct Waits {
    /// The TTL of the DS RRset at the parent [default: 1d]
    #[arg(long, alias = "parent-ds-ttl", value_name = "TIME", value_parser = period)]
    ds_ttl: Option<u32>,
    /// How long the parent takes to act on a request to change the DS [default: 1d]
    #[arg(long, value_name = "TIME", value_parser = period)]
    registration_delay: Option<u32>,
    /// How long it then takes until all the parent's servers have the change [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = period)]
    parent_propagation_delay: Option<u32>,
    /// How long it takes until all your own servers have a change [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = period)]
    propagation_delay: Option<u32>,
    /// How long your signer takes for the whole zone [default: the forecast for BIND on one core]
    #[arg(long, value_name = "TIME", value_parser = period)]
    signing_time: Option<u32>,
    /// The TTL of the DNSKEY RRset [default: that in the file, or else its largest TTL and at least 1d]
    #[arg(long, value_name = "TIME", value_parser = period)]
    dnskey_ttl: Option<u32>,
    /// A safety margin that is added to every wait [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = period)]
    margin: Option<u32>,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let mut analyzer = arguments.algorithms.with_plans(&[arguments.plan])?;
    analyzer = analyzer.udp_limit(arguments.udp_limit.into())?;
    analyzer = arguments.server.as_deref().into_iter().try_fold(analyzer, Analyzer::server)?;
    let (waits, usual) = (arguments.waits, RolloverSettings::default());
    let settings = RolloverSettings {
        origin: arguments.zone.origin,
        from: arguments.from,
        denial: arguments.denial.denial(),
        start: arguments.start,
        dnskey_ttl_seconds: waits.dnskey_ttl,
        ds_ttl_seconds: waits.ds_ttl.unwrap_or(usual.ds_ttl_seconds),
        signing_seconds: waits.signing_time,
        propagation_seconds: waits.propagation_delay.unwrap_or(usual.propagation_seconds),
        registration_seconds: waits.registration_delay.unwrap_or(usual.registration_seconds),
        parent_propagation_seconds: waits
            .parent_propagation_delay
            .unwrap_or(usual.parent_propagation_seconds),
        margin_seconds: waits.margin.unwrap_or(usual.margin_seconds),
    };
    arguments.output.check([&arguments.zone.file], None)?;
    let rollover = analyzer.schedule_rollover(&arguments.zone.file, &settings)?;
    arguments.output.print(&hints::report(&rollover), None)
}
