//! CPU share against the rate of verifications, as in Hageman (2015, §8.1).

use std::time::{Duration, Instant};

use crate::KeyError;
use dnsgauge_algorithms::Operation;
use dnsgauge_statistics::LeastSquares;
use serde::Serialize;

use crate::bench::Workload;
use crate::bench::timing::{Run, cpu_time};

/// The rates to run at, as shares of the highest rate. One more step runs without a limit.
const STEPS: [f64; 7] = [0.05, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9];

/// The time between two bursts. Waking for each verification would cost more than a fast
/// verification does.
const TICK: Duration = Duration::from_millis(10);

/// How one core's load grows with verifications.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Load {
    /// The measured steps. The last runs as fast as the core can.
    pub points: Vec<LoadPoint>,
    /// The share of the core that one verification per second adds, by least squares.
    pub slope: Option<f64>,
    /// The share of the core that the line gives for no verifications.
    pub intercept: Option<f64>,
    /// How much of the variance the line explains.
    pub r_squared: Option<f64>,
    /// The rate at which the line reaches a whole core.
    pub saturation_per_second: Option<f64>,
}

/// The measurement at one rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LoadPoint {
    /// The rate that was reached.
    pub verifications_per_second: f64,
    /// The share of one core that it took.
    pub cpu_share: f64,
}

impl Load {
    /// Verifies at rising rates, each for `step`.
    pub fn measure(workload: &Workload, step: Duration) -> Result<Self, KeyError> {
        let verify = |index| workload.perform(Operation::Verify, index);
        let flat_out = Run::of(step, verify)?;
        let paced = STEPS.map(|share| paced(share * flat_out.per_cpu_second(), step, verify));
        let point = |run: Run| LoadPoint {
            verifications_per_second: run.count as f64 / run.wall.as_secs_f64(),
            cpu_share: run.cpu.as_secs_f64() / run.wall.as_secs_f64(),
        };
        let runs = paced.into_iter().chain([Ok(flat_out)]);
        Ok(Self::fitted(runs.map(|run| run.map(point)).collect::<Result<_, _>>()?))
    }

    fn fitted(points: Vec<LoadPoint>) -> Self {
        let pairs = points.iter().map(|point| (point.verifications_per_second, point.cpu_share));
        let LeastSquares { slope, intercept, r_squared } =
            LeastSquares::fit(&Vec::from_iter(pairs));
        let known = |value: f64| (slope > 0.0 && value.is_finite()).then_some(value);
        Self {
            slope: known(slope),
            intercept: known(intercept),
            r_squared: known(r_squared),
            saturation_per_second: known((1.0 - intercept) / slope),
            points,
        }
    }
}

fn paced(
    per_second: f64,
    duration: Duration,
    operation: impl Fn(u64) -> Result<(), KeyError>,
) -> Result<Run, KeyError> {
    let (start, cpu_start, mut count) = (Instant::now(), cpu_time(), 0);
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        if (count as f64) < start.elapsed().as_secs_f64() * per_second {
            operation(count)?;
            count += 1;
        } else {
            std::thread::sleep(TICK.min(left));
        }
    }
    Ok(Run { count, cpu: cpu_time().saturating_sub(cpu_start), wall: start.elapsed() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_is_that_of_least_squares() {
        let points = [(100.0, 0.2), (200.0, 0.5), (300.0, 0.5)].map(
            |(verifications_per_second, cpu_share)| LoadPoint {
                verifications_per_second,
                cpu_share,
            },
        );
        let load = Load::fitted(points.into());
        let found = [load.slope, load.intercept, load.r_squared, load.saturation_per_second];
        for (found, expected) in found.into_iter().zip([0.0015, 0.1, 0.75, 600.0]) {
            assert!((found.unwrap() - expected).abs() < 1e-9, "{found:?}");
        }
        assert_eq!(Load::fitted(vec![points[0]; 3]).slope, None);
    }
}
