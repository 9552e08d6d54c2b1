//! `dnsgauge model predict` and `dnsgauge model deployment`

use std::path::PathBuf;

use clap::Args;
use dnsgauge::{Analyzer, PredictSettings, Signed};

use crate::error::Error;
use crate::flags::adoption::Order;
use crate::flags::forecast::{MachineFlags, UserAlgorithms};
use crate::flags::values::{number_from, share};
use crate::hints;
use crate::output::{FullOutput, Output};

#[derive(Args)]
pub struct Arguments {
    /// A file from `model fit --save`, or hageman-ams, hageman-til or hageman-utr
    #[arg(long, value_name = "NAME|FILE")]
    model: PathBuf,
    /// Today's upstream queries per second [default: the Model's peak]
    #[arg(long, value_name = "Q", value_parser = number_from(0.0..=1e12))]
    queries: Option<f64>,
    /// Multiply today's queries by this factor
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = number_from(0.0..=1e6))]
    growth: f64,
    /// The share of responses that are signed, as 0.5 or 50% [default: the Model's]
    #[arg(long, value_name = "X", value_parser = share, group = "signed")]
    signed_share: Option<f64>,
    /// The share of domains that are signed
    #[arg(long, value_name = "X", value_parser = share, group = "signed")]
    deployment: Option<f64>,
    /// Take the share of signed domains from a table of TLDs, as `model deployment` does
    #[arg(long, value_name = "FILE", group = "signed")]
    tlds: Option<PathBuf>,
    /// The share of domains that are signed today [default: 1.685% to 3%, from Hageman's thesis]
    #[arg(long, value_name = "X", value_parser = share)]
    deployment_today: Option<f64>,
    /// Which domains are signed first
    #[arg(long, value_enum, default_value = "uniform", ignore_case = true)]
    order: Order,
    /// A plan, such as ecdsap384 or csk=ed25519; repeatable [default: what the Host has costs for]
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    output: FullOutput,
}

#[derive(Args)]
pub struct DeploymentArguments {
    /// CSV with the columns tld, domains and signed_share
    #[arg(value_name = "FILE")]
    tlds: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let analyzer = arguments.machine.apply(arguments.algorithms.with_plans(&arguments.plans)?)?;
    arguments.output.check(arguments.tlds.iter().chain([&arguments.model]), None)?;
    let model = analyzer.load_model(&arguments.model)?;
    let settings = PredictSettings {
        queries_per_second: arguments.queries,
        growth: arguments.growth,
        signed: match (arguments.signed_share, arguments.deployment, &arguments.tlds) {
            (Some(share), ..) => Signed::Responses(share),
            (_, Some(share), _) => Signed::Domains(share),
            (.., Some(tlds)) => Signed::Estimate(analyzer.estimate_deployment(tlds)?),
            (None, None, None) => Signed::Today,
        },
        order: arguments.order.into(),
        deployment_today: arguments.deployment_today,
    };
    arguments.output.print(&hints::report(&analyzer.predict(&model, &settings)?), None)
}

pub fn run_deployment(arguments: DeploymentArguments) -> Result<(), Error> {
    arguments.output.print(&hints::report(&Analyzer::new().estimate_deployment(arguments.tlds)?))
}
