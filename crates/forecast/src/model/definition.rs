//! What a Model holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::deployment::{Order, PopularityCurve};
use super::responses::Responses;
use super::stage::{Line, Stage};
use super::warning::ModelWarning;

/// How a resolver's verifications follow from its upstream queries.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub(super) schema: String,
    /// What reports call it.
    pub name: String,
    /// What it was fitted to.
    pub description: Option<String>,
    /// Where its verifications came from.
    pub basis: ModelBasis,
    /// The time that each of its rates is a mean over, if that is known.
    pub window_seconds: Option<u64>,
    /// Whether it passed its test on a holdout, if it had one.
    pub passed_validation: Option<bool>,
    /// The standard deviation of single windows about the line.
    pub residual_deviation: Option<f64>,
    /// The fewest upstream queries per second of any window.
    pub least_queries_per_second: Option<f64>,
    /// The most upstream queries per second of any window.
    pub peak_queries_per_second: f64,
    /// The most verifications per second of any window.
    pub peak_verifications_per_second: f64,
    /// The share of verifications that KSKs caused.
    pub ksk_share: Option<KskShare>,
    /// The share of verifications by today's algorithms.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub algorithms: BTreeMap<String, f64>,
    /// How upstream queries spread over names.
    pub popularity: Option<PopularityCurve>,
    /// The four lines, which lead from queries to responses, signed responses, signatures and
    /// verifications.
    #[serde(rename = "stage")]
    pub stages: [Stage; 4],
    /// What TCP fallbacks are forecast from. Only a Model that was fitted to traffic has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub responses: Option<Responses>,
}

/// Where the verifications of a Model came from.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ModelBasis {
    /// The resolver counted them.
    Counted,
    /// dnsgauge inferred them from traffic.
    Inferred,
    /// A paper gives the Model.
    Published,
}

/// Shares of all verifications.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KskShare {
    /// The share that uses any KSK.
    pub all: f64,
    /// The share that uses a KSK of a zone below the TLDs.
    pub below_tlds: f64,
}

impl ModelBasis {
    /// The word used in files and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Counted => "counted",
            Self::Inferred => "inferred",
            Self::Published => "published",
        }
    }
}

impl Model {
    /// The stages, with the share of signed responses replaced if one is given.
    ///
    /// The stage keeps its intercept, as in the thesis (equation 7.1).
    pub(super) fn stages_with(&self, signed_share: Option<f64>) -> [Stage; 4] {
        let mut stages = self.stages;
        if let Some(slope) = signed_share {
            stages[1] = Stage { slope, intercept: stages[1].intercept, interval: None };
        }
        stages
    }

    /// Verifications per second from upstream queries per second.
    pub fn line(&self, signed_share: Option<f64>) -> Line {
        Line::composed(self.stages_with(signed_share).map(Stage::line))
    }

    /// The share of responses that are signed once the share `deployment` of all domains is.
    /// `today` is the range of that share at present. None for `Popular` without a curve.
    ///
    /// Domains that are signed today stay signed. They take more than their share of responses, as
    /// the root and the TLDs are among them, so growth starts from the Model's own signed share.
    pub fn signed_share(&self, deployment: f64, order: Order, today: [f64; 2]) -> Option<f64> {
        let (signed, [least, most]) = (self.stages[1].slope.max(0.0), today);
        let newly_signed = if deployment > most { (deployment - most) / (1.0 - most) } else { 0.0 };
        let of_unsigned_responses = match order {
            Order::Uniform => newly_signed,
            Order::Popular => self.popularity.as_ref()?.at(newly_signed),
        };
        Some(match deployment < least {
            true => signed * deployment / least,
            false => signed + (1.0 - signed).max(0.0) * of_unsigned_responses,
        })
    }

    /// The warnings that go with every use of the Model.
    pub(super) fn caveats(&self) -> Vec<ModelWarning> {
        let may_be_flat = self.stages.iter().any(|stage| stage.slopes()[0] <= 0.0);
        let caveats = [
            (self.passed_validation == Some(false), ModelWarning::FailedTest),
            (self.passed_validation.is_none(), ModelWarning::Untested),
            (self.basis == ModelBasis::Inferred, ModelWarning::InferredVerifications),
            (may_be_flat, ModelWarning::SlopeMayBeZero),
        ];
        caveats.into_iter().filter(|caveat| caveat.0).map(|caveat| caveat.1).collect()
    }
}
