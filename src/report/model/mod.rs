//! The reports of `dnsgauge model`.

mod fit;
mod home;
mod predict;

use dnsgauge_forecast::model::Line;
use dnsgauge_render::number::decimal;

/// `Sv = 0.0809 Q - 8.03`
fn equation(to: &str, line: Line, from: &str) -> String {
    let sign = if line.intercept < 0.0 { '-' } else { '+' };
    format!("{to} = {} {from} {sign} {}", decimal(line.slope), decimal(line.intercept.abs()))
}

/// `1.2 to 3.4`
fn between([low, high]: [f64; 2], format: fn(f64) -> String) -> String {
    format!("{} to {}", format(low), format(high))
}
