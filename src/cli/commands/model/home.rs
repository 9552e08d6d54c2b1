//! `dnsgauge model home`

use std::path::PathBuf;

use clap::Args;
use dnsgauge::{HomeQueries, Source};

use crate::error::Error;
use crate::flags::forecast::{CaptureFlags, UserAlgorithms};
use crate::flags::values::{number_from, share};
use crate::hints;
use crate::output::FullOutput;

#[derive(Args)]
pub struct Arguments {
    /// Captures, Profiles, or query logs of dnsmasq, Pi-hole, Unbound or BIND
    #[arg(value_name = "INPUT", required_unless_present = "queries")]
    inputs: Vec<PathBuf>,
    /// The number of queries in the busiest second, in place of any input
    #[arg(long, value_name = "Q", conflicts_with = "inputs", value_parser = number_from(0.0..=1e12))]
    queries: Option<f64>,
    /// The machine whose costs are used: a name from `dnsgauge hosts`, a file from `bench --save`, or `here`;
    /// the default is a Raspberry Pi 3
    #[arg(long, value_name = "NAME|FILE|here", default_value = "rpi3-openssl-1.1.0e")]
    host: PathBuf,
    /// The share of one core that validation may take
    #[arg(long, value_name = "SHARE", default_value = "0.5", value_parser = share)]
    core_share: f64,
    /// A plan, such as ecdsap384 or csk=ed25519; repeatable [default: what the Host has costs for]
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    capture: CaptureFlags,
    #[command(flatten)]
    output: FullOutput,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let analyzer = arguments.algorithms.with_plans(&arguments.plans)?;
    let analyzer = arguments.capture.apply(analyzer)?.host(&arguments.host)?;
    arguments.output.check(&arguments.inputs, None)?;
    let queries = match arguments.queries {
        Some(peak) => HomeQueries::Peak(peak),
        None => HomeQueries::Inputs(arguments.inputs.iter().map(Source::from).collect()),
    };
    let forecast = analyzer.forecast_home(&queries, arguments.core_share)?;
    arguments.output.print(&hints::report(&forecast), None)
}
