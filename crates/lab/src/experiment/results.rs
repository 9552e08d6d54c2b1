//! What experiments measured.

/// One thing that is measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantity {
    /// Its key in JSON, which ends in its unit unless it is a count.
    pub key: &'static str,
    /// Its title in reports.
    pub title: &'static str,
    /// Whether it is computed from measurements, and not measured itself.
    pub is_inferred: bool,
}

impl Quantity {
    /// Makes a quantity that is measured.
    pub const fn new(key: &'static str, title: &'static str) -> Self {
        Self { key, title, is_inferred: false }
    }

    /// Marks a quantity as inferred.
    pub const fn inferred(self) -> Self {
        Self { is_inferred: true, ..self }
    }
}

/// An array of quantities about one workload, whose key and title start theirs.
macro_rules! quantities {
    ($key:literal, $title:literal: $($measure:ident),+) => {
        [$(quantities!(@$measure $key, $title)),+]
    };
    (@rate $($workload:tt)+) => {
        quantities!($($workload)+, "queries_per_second", "queries per second")
    };
    (@cpu $($workload:tt)+) => {
        quantities!($($workload)+, "cpu_microseconds_per_query", "CPU per query, in µs")
    };
    (@verifications $($workload:tt)+) => {
        quantities!($($workload)+, "verifications_per_query", "verifications per query")
    };
    (@traffic $($workload:tt)+) => {
        quantities!($($workload)+, "upstream_bytes_per_second", "upstream bytes per second")
    };
    ($key:literal, $title:literal, $measure_key:literal, $measure_title:literal) => {
        Quantity::new(concat!($key, "_", $measure_key), concat!($title, ": ", $measure_title))
    };
}
pub(super) use quantities;

/// One quantity under one plan.
#[derive(Clone, Debug)]
pub struct Series {
    /// The plan, in its canonical form.
    pub plan: String,
    /// What was measured.
    pub quantity: Quantity,
    /// One value for each repeat, or none where it cannot be measured.
    pub runs: Vec<f64>,
    /// The forecast for each repeat, if there is one.
    pub forecasts: Vec<f64>,
}

/// How one quantity went under one plan, in the first repeat.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Curve {
    /// The plan, in its canonical form.
    pub plan: String,
    /// Curves with one title share a chart.
    pub title: String,
    /// The label of the horizontal axis.
    pub x: &'static str,
    /// The label of the vertical axis.
    pub y: &'static str,
    /// What was measured.
    pub points: Vec<(f64, f64)>,
}

/// All series, in the order of their first values.
#[derive(Default)]
pub struct Results {
    /// The figures.
    pub series: Vec<Series>,
    /// The figures that change during a run.
    pub curves: Vec<Curve>,
    /// Caveats about the figures.
    pub warnings: Vec<String>,
}

impl Results {
    /// Adds the values of one repeat.
    pub fn add(
        &mut self,
        plan: &impl ToString,
        quantity: Quantity,
        value: Option<f64>,
        forecast: Option<f64>,
    ) {
        let plan = plan.to_string();
        let at = self
            .series
            .iter()
            .position(|it| it.plan == plan && it.quantity == quantity)
            .unwrap_or_else(|| {
                self.series.push(Series {
                    plan,
                    quantity,
                    runs: Vec::new(),
                    forecasts: Vec::new(),
                });
                self.series.len() - 1
            });
        self.series[at].runs.extend(value);
        self.series[at].forecasts.extend(forecast);
    }

    /// Adds a warning, unless it is there.
    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
