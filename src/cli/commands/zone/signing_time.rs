//! `dnsgauge zone signing-time`

use std::path::PathBuf;

use clap::Args;
use dnsgauge::{Analyzer, SigningTimeSettings};

use crate::error::Error;
use crate::flags::forecast::UserAlgorithms;
use crate::flags::values::{number_from, period};
use crate::hints;
use crate::output::FullOutput;

#[derive(Args)]
pub struct Arguments {
    /// Logs of OpenDNSSEC's signer or Knot DNS, or saved output of `dnssec-signzone -t`
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// The algorithm, or the plan, that the logged runs signed with
    #[arg(long, value_name = "ALGORITHM")]
    current: String,
    /// A plan to forecast; repeatable
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    /// The machine that signed, since the ratios of costs differ between processors; `beernink` has
    /// the ratios of Beernink's thesis
    #[arg(long, value_name = "NAME|FILE|here", default_value = "here")]
    host: PathBuf,
    /// Read only the runs of this zone
    #[arg(long, value_name = "NAME")]
    zone: Option<String>,
    /// The time from one publication to the next, such as 30m [default: the time between runs in the log]
    #[arg(long, value_name = "TIME", value_parser = period)]
    interval: Option<u32>,
    /// The time that the signer spends on everything but signing [default: what the log shows]
    #[arg(long, value_name = "TIME", value_parser = period)]
    other_work: Option<u32>,
    /// The largest run signed the whole zone, though the log does not show it
    #[arg(long)]
    whole_zone: bool,
    /// The cores that the signer uses [default: 2 for a logged run, and 1 where the Host gives the time]
    #[arg(long, value_name = "N", value_parser = number_from(0.01..=1e6))]
    cores: Option<f64>,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    output: FullOutput,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let analyzer = arguments.algorithms.with_plans(&arguments.plans)?.host(&arguments.host)?;
    let analyzer = arguments.cores.into_iter().try_fold(analyzer, Analyzer::cores)?;
    arguments.output.check(&arguments.logs, None)?;
    let settings = SigningTimeSettings {
        zone: arguments.zone,
        interval_seconds: arguments.interval,
        other_work_seconds: arguments.other_work,
        is_whole_zone: arguments.whole_zone,
    };
    let forecast =
        analyzer.forecast_signing_time(&arguments.logs, &arguments.current, &settings)?;
    arguments.output.print(&hints::report(&forecast), None)
}
