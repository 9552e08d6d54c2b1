//! The flags for a share of the zones, and for sweeps.

use clap::{Args, ValueEnum};
use dnsgauge::{Analyzer, Error, SweepAxis};

use super::values::share;

#[derive(Clone, Copy, Eq, PartialEq, ValueEnum)]
pub enum Order {
    Uniform,
    Popular,
}

impl From<Order> for dnsgauge::Order {
    fn from(order: Order) -> Self {
        match order {
            Order::Uniform => Self::Uniform,
            Order::Popular => Self::Popular,
        }
    }
}

/// How many of the signed zones change, and which.
#[derive(Args)]
pub struct AdoptionFlags {
    /// Change the root, the TLDs and only this share of the signed zones below them, as 0.1 or 10%;
    /// at 0 nothing changes [default: 100%]
    #[arg(long, value_name = "SHARE", value_parser = share, allow_hyphen_values = true)]
    adoption: Option<f64>,
    /// Which zones change first: busy and quiet ones alike, or the busiest, which is the worst case
    #[arg(long, value_enum, default_value = "uniform", ignore_case = true)]
    order: Order,
}

impl AdoptionFlags {
    pub fn apply(&self, analyzer: Analyzer) -> Result<Analyzer, Error> {
        self.adoption.into_iter().try_fold(analyzer.order(self.order.into()), Analyzer::adoption)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Axis {
    Adoption,
    Growth,
    Signature,
}

#[derive(Args)]
pub struct SweepFlag {
    /// Also forecast the plan, or mldsa44, at many shares of the zones, multiples of the
    /// traffic or sizes of a signature, and find where its verdict turns
    #[arg(long, value_name = "AXIS", value_enum, ignore_case = true)]
    sweep: Option<Axis>,
    /// Give the sweep this many evenly spaced points, from 2 to 200
    #[arg(long, value_name = "N", requires = "sweep")]
    sweep_points: Option<u16>,
}

impl SweepFlag {
    pub fn is_given(&self) -> bool {
        self.sweep.is_some()
    }

    pub fn apply(&self, analyzer: Analyzer) -> Result<Analyzer, Error> {
        let axis = self.sweep.map(|axis| match axis {
            Axis::Adoption => SweepAxis::Adoption,
            Axis::Growth => SweepAxis::Growth,
            Axis::Signature => SweepAxis::Signature,
        });
        let analyzer = self.sweep_points.into_iter().try_fold(analyzer, Analyzer::sweep_points)?;
        axis.into_iter().try_fold(analyzer, Analyzer::sweep)
    }
}
