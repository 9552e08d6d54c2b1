//! `dnsgauge algorithms`

use clap::Args;

use crate::error::Error;
use crate::flags::forecast::UserAlgorithms;
use crate::output::Output;
use crate::report::AlgorithmList;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    arguments.output.print(&AlgorithmList::new(arguments.algorithms.with_plans(&[])?.catalogue()))
}
