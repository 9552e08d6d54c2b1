//! What experiments measured.

/// One thing that is measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantity {
    /// Its key in JSON, which ends in its unit unless it is a count.
    pub key: &'static str,
    /// What people call it.
    pub title: &'static str,
    /// Whether it follows from measurements, and is none itself.
    pub is_inferred: bool,
}

impl Quantity {
    /// One that is measured.
    pub const fn new(key: &'static str, title: &'static str) -> Self {
        Self { key, title, is_inferred: false }
    }

    /// The same, for one that is inferred.
    pub const fn inferred(self) -> Self {
        Self { is_inferred: true, ..self }
    }
}

/// One quantity under one plan.
#[derive(Clone, Debug)]
pub struct Series {
    /// In its canonical form.
    pub plan: String,
    /// What it is.
    pub quantity: Quantity,
    /// One value for each repeat, or none where it cannot be measured.
    pub runs: Vec<f64>,
    /// The same, of what was forecast.
    pub forecasts: Vec<f64>,
}

/// How one quantity went under one plan, in the first repeat.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Curve {
    /// In its canonical form.
    pub plan: String,
    /// Curves with one title share a chart.
    pub title: String,
    /// What the first number of each point is.
    pub x: &'static str,
    /// And the second.
    pub y: &'static str,
    /// What was measured.
    pub points: Vec<(f64, f64)>,
}

/// All series, in the order of their first values.
#[derive(Default)]
pub struct Results {
    /// The figures.
    pub series: Vec<Series>,
    /// Those that change during a run.
    pub curves: Vec<Curve>,
    /// What makes them less sure.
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
