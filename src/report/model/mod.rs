//! The reports of `dnsgauge model`.

mod fit;
mod home;
mod predict;

use dnsgauge_forecast::model::Line;
use dnsgauge_render::number::decimal;

/// `0.414 verifications for each upstream query, less 2.11 a second`
fn in_words(line: Line) -> String {
    let sign = if line.intercept < 0.0 { "less" } else { "plus" };
    let (slope, intercept) = (decimal(line.slope), decimal(line.intercept.abs()));
    format!("{slope} verifications for each upstream query, {sign} {intercept} a second")
}

/// `1.2 to 3.4`
fn between([low, high]: [f64; 2], format: fn(f64) -> String) -> String {
    format!("{} to {}", format(low), format(high))
}
