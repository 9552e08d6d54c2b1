//! `dnsgauge check`

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use clap::Args;
use dnsgauge::{Analyzer, CheckError, CheckSettings, NameFailure};

use crate::error::{Error, Status};
use crate::flags::forecast::UserAlgorithms;
use crate::flags::values::{address, number_from};
use crate::output::{FullOutput, tell};
use crate::{hints, progress};

#[derive(Args)]
pub struct Arguments {
    /// A zone, or a name, URL or e-mail address in it
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// A plan to forecast, such as mldsa44, csk=falcon512 or ecdsap256+mldsa44; repeatable
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    /// The resolver that finds the zone, as 192.0.2.53 or [::1]:5300 [default: the system's]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    via: Option<SocketAddr>,
    /// The software of the zone's servers: nsd, knot, bind or pdns [default: recognised from their
    /// responses]
    #[arg(long, value_name = "NAME[:VERSION]")]
    server: Option<String>,
    /// How long each try waits for its response
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = number_from(0.1..=30.0))]
    timeout: f64,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    output: FullOutput,
}

pub fn run(arguments: Arguments) -> Result<Status, Error> {
    let analyzer = arguments.algorithms.with_plans(&arguments.plans)?;
    let analyzer = arguments.server.as_deref().into_iter().try_fold(analyzer, Analyzer::server)?;
    let settings =
        CheckSettings { via: arguments.via, timeout: Duration::from_secs_f64(arguments.timeout) };
    arguments.output.check([], None)?;
    let check = match progress::during("asking", || analyzer.check(&arguments.names, &settings)) {
        Err(dnsgauge::Error::Check(error @ CheckError::NoResolver)) => {
            return Err(Error::Input("--via".into(), error.to_string()));
        }
        check => check?,
    };
    // Even without a zone, the report lists the failures and the queries.
    arguments.output.print(&hints::report(&check), None)?;
    for failure in &check.failures {
        let flag = match failure.kind {
            "resolver" => " (see --via)",
            "timeout" => " (see --timeout)",
            _ if Path::new(&failure.name).is_file() => {
                " (for a file, use `dnsgauge zone forecast`)"
            }
            _ => "",
        };
        tell("error", &format!("{failure}{flag}"));
    }
    let is_of_input = |it: &NameFailure| matches!(it.kind, "spelling" | "nxdomain" | "resolver");
    Ok(if check.failures.is_empty() {
        Status::Done
    } else if check.zones.is_empty() && check.failures.iter().all(is_of_input) {
        Status::Unusable
    } else {
        Status::CheckFailed
    })
}
