//! `dnsgauge model fit`

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use dnsgauge::{Analyzer, CounterKind, FitSettings};

use crate::error::Error;
use crate::flags::forecast::CaptureFlags;
use crate::flags::values::share;
use crate::hints;
use crate::output::FullOutput;
use crate::progress::monitor;

#[derive(Args)]
pub struct Arguments {
    /// Captures or Profiles of a resolver, with or without its own counts (saved `unbound-control
    /// stats`, or epoch_second,count); or CSV with time, queries, responses, signed_responses,
    /// signatures and verifications per second
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The length of the window that each point is averaged over [default: 120, less for a short capture, and the
    /// rows of a CSV as they are]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=31_536_000))]
    window: Option<u64>,
    /// The share of windows that is held out to test the Model; 0 fits on all of them
    #[arg(long, value_name = "SHARE", default_value = "0.3", value_parser = share)]
    holdout: f64,
    /// Whether the last windows are held out, or random ones
    #[arg(long, value_enum, default_value = "time", ignore_case = true)]
    split: Split,
    /// The seed of a random split
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Whether Unbound's num.valops is reset at each reading [default: judged from the readings]
    #[arg(long, value_enum, ignore_case = true)]
    counter: Option<Counter>,
    #[command(flatten)]
    capture: CaptureFlags,
    /// Save a Model, for `model predict`
    #[arg(long, value_name = "MODEL", help_heading = "Output")]
    save: Option<PathBuf>,
    #[command(flatten)]
    output: FullOutput,
}

#[derive(Clone, Copy, ValueEnum)]
enum Split {
    Time,
    Random,
}

#[derive(Clone, Copy, ValueEnum)]
enum Counter {
    Cumulative,
    Resetting,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let analyzer = arguments.capture.apply(Analyzer::new().monitor(monitor()))?;
    let save = arguments.save.as_deref();
    arguments.output.check(&arguments.inputs, save)?;
    let settings = FitSettings {
        window_seconds: arguments.window,
        holdout: arguments.holdout,
        split: match arguments.split {
            Split::Time => dnsgauge::Split::Time,
            Split::Random => dnsgauge::Split::Random,
        },
        seed: arguments.seed,
        counter: arguments.counter.map(|counter| match counter {
            Counter::Cumulative => CounterKind::Cumulative,
            Counter::Resetting => CounterKind::Resetting,
        }),
    };
    let mut fit = analyzer.fit_model(&arguments.inputs, &settings)?;
    if let Some(path) = save {
        fit.save(path)?;
    }
    arguments.output.print(&hints::report(&fit), save)
}
