//! Forecasts for a share of the zones, and at many values of one setting.

use dnsgauge_algorithms::Plan;
use dnsgauge_forecast::model::Order;
use dnsgauge_forecast::{self as inner, AdoptionStage, SweepAxis};

use crate::analysis::{Analysis, Forecast};
use crate::analyzer::Analyzer;
use crate::error::{Error, check_range};
use crate::setting::Setting;

/// The plan that is swept if none is named.
const USUAL_PLAN: &str = "mldsa44";

/// One plan at many values of one setting.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sweep {
    /// The setting.
    pub axis: SweepAxis,
    /// The forecasts, in order.
    pub points: Vec<SweepPoint>,
    /// The least value that was found to have another verdict than the first point, if any has.
    pub turns_at: Option<f64>,
}

/// The forecast at one value of a sweep.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SweepPoint {
    /// A share of the zones, a multiple of today's traffic, or the bytes of a signature.
    pub value: f64,
    /// In a sweep of adoption, what tells apart the first points, whose value is 0.
    pub stage: Option<AdoptionStage>,
    /// The forecast.
    pub forecast: Forecast,
}

impl Analyzer {
    /// Changes only a share of the signed zones below the TLDs, from 0 to 1. At 0 nothing changes.
    /// At any other share, the root and the TLDs have changed first.
    ///
    /// With [`only`](Self::only), the share is of the deepest zones that were selected.
    pub fn adoption(mut self, share: f64) -> Result<Self, Error> {
        check_range(Setting::Adoption, share, 0.0..=1.0)?;
        self.settings.adoption.share = share;
        Ok(self)
    }

    /// Sets which zones a [share](Self::adoption) takes first. The default is [`Order::Uniform`].
    pub fn order(mut self, order: Order) -> Self {
        self.settings.adoption.order = order;
        self
    }

    /// Lets each analysis also forecast the named plan, or ML-DSA-44, at many values of a setting.
    ///
    /// ```
    /// use dnsgauge::{Analyzer, SweepAxis};
    ///
    /// let analyzer = Analyzer::new().plan("falcon512")?.sweep(SweepAxis::Growth)?;
    /// let analysis = analyzer.analyze(&analyzer.read_demo()?)?;
    /// assert!(analysis.sweep().is_some_and(|sweep| sweep.turns_at.is_some()));
    /// # Ok::<(), dnsgauge::Error>(())
    /// ```
    pub fn sweep(mut self, axis: SweepAxis) -> Result<Self, Error> {
        self.sweep = Some(axis);
        self.swept()?;
        Ok(self)
    }

    /// Gives a [sweep](Self::sweep) from 2 to 200 evenly spaced points, in place of its usual ones.
    pub fn sweep_points(mut self, count: u16) -> Result<Self, Error> {
        check_range(Setting::SweepPoints, f64::from(count), 2.0..=200.0)?;
        self.settings.sweep_points = Some(count.into());
        Ok(self)
    }

    /// The setting and the plan that are swept. Of several, it is the one that the report is about.
    pub(crate) fn swept(&self) -> Result<Option<(SweepAxis, Plan)>, Error> {
        let Some(axis) = self.sweep else { return Ok(None) };
        let plans = self.plans();
        let named = inner::Analysis::focus(&plans).and_then(|index| plans.get(index)).cloned();
        let plan = named.map_or_else(|| Plan::parse(USUAL_PLAN, &self.catalogue), Ok)?;
        if axis == SweepAxis::Signature && (plan.schemes().is_empty() || plan.ladders().is_some()) {
            return Err(Error::NoSignatureToSweep(plan.to_string()));
        } else if axis == SweepAxis::Signature && plan.ladders().is_some() {
            return Err(Error::LaddersInSweep(plan.to_string()));
        }
        Ok(Some((axis, plan.with_ladder_settings(self.ladders))))
    }
}

impl Analysis {
    /// The [sweep](Analyzer::sweep), if one was asked for.
    pub fn sweep(&self) -> Option<&Sweep> {
        self.sweep.as_ref()
    }
}

impl Sweep {
    pub(crate) fn new(sweep: &inner::Sweep) -> Self {
        let point = |it: &inner::SweepPoint| SweepPoint {
            value: it.value,
            stage: it.stage,
            forecast: Forecast::new(&it.forecast),
        };
        let points = sweep.points.iter().map(point).collect();
        Self { axis: sweep.axis, points, turns_at: sweep.turns_at }
    }
}
