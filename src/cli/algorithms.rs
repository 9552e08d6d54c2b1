//! `dnsgauge algorithms`

use std::path::PathBuf;

use clap::Args;

use super::output::Output;
use crate::error::Failure;
use crate::report::AlgorithmList;
use crate::{Analyzer, Error};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    output: Output,
}

/// The flag of every command that takes a plan.
#[derive(Args)]
pub struct UserAlgorithms {
    /// Add the algorithms of a TOML file; repeatable
    #[arg(long = "algorithms", value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl UserAlgorithms {
    /// An analyzer that knows these algorithms.
    pub fn analyzer(&self) -> Result<Analyzer, Error> {
        self.files.iter().try_fold(Analyzer::new(), Analyzer::algorithms)
    }

    /// The same, with some plans.
    pub fn with_any_plans(&self, plans: &[String]) -> Result<Analyzer, Error> {
        plans.iter().try_fold(self.analyzer()?, |analyzer, plan| analyzer.plan(plan))
    }

    /// The same, for a command that takes only plans of signatures.
    pub fn with_plans(&self, plans: &[String]) -> Result<Analyzer, Error> {
        let analyzer = self.with_any_plans(plans)?;
        for plan in plans {
            dnsgauge_algorithms::Plan::parse(plan, &analyzer.catalogue).map_err(Failure::Plan)?;
        }
        Ok(analyzer)
    }
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    arguments.output.print(&AlgorithmList::new(&arguments.algorithms.analyzer()?.catalogue))
}
