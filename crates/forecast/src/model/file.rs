//! The stored form of a Model, which is TOML. docs/models.md describes it.

use dnsgauge_algorithms::position;
use serde::Deserialize;

use super::Model;

const FORMAT: &str = "dnsgauge.model/";
/// Version 2 added the responses, and is otherwise the same.
const VERSION: u32 = 2;

const BUNDLED: [(&str, &str); 3] = [
    ("hageman-ams", include_str!("../../models/hageman-ams.toml")),
    ("hageman-til", include_str!("../../models/hageman-til.toml")),
    ("hageman-utr", include_str!("../../models/hageman-utr.toml")),
];

/// A fault in a stored Model.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ModelError {
    /// The line of the file, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub problem: ModelProblem,
}

/// What is wrong with a stored Model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum ModelProblem {
    #[error("{0}; {REMEDY}")]
    Syntax(String),
    #[error("a Model starts with schema = {:?}; {REMEDY}", schema())]
    NoSchema,
    #[error("this Model has version {0}, and this dnsgauge reads up to {VERSION}; upgrade it")]
    NewerVersion(u32),
    #[error("{0} has an impossible value; {REMEDY}")]
    ImpossibleValue(&'static str),
}

const REMEDY: &str = "correct it, or fit and save a new Model";

/// Read first, as a newer file may have fields that this version does not know.
#[derive(Deserialize)]
struct Header {
    schema: Option<String>,
}

pub(super) fn schema() -> String {
    format!("{FORMAT}{VERSION}")
}

impl Model {
    /// The published Model of this name, in any letter case.
    pub fn bundled(name: &str) -> Option<Self> {
        let (_, text) = BUNDLED.iter().find(|file| file.0.eq_ignore_ascii_case(name.trim()))?;
        Self::parse(text).ok()
    }

    /// The names of the published Models.
    pub fn bundled_names() -> [&'static str; 3] {
        BUNDLED.map(|file| file.0)
    }

    /// Reads a stored Model.
    pub fn parse(text: &str) -> Result<Self, ModelError> {
        let at = |offset: usize, problem| ModelError { line: position(text, offset).0, problem };
        let at_text = |wanted: &str, problem| at(text.find(wanted).unwrap_or(0), problem);
        let unreadable = |error: toml::de::Error| {
            let problem = ModelProblem::Syntax(error.message().trim_end().into());
            at(error.span().map_or(0, |span| span.start), problem)
        };
        let found = toml::from_str::<Header>(text).map_err(unreadable)?.schema;
        match found.and_then(|found| found.strip_prefix(FORMAT)?.parse().ok()) {
            Some(1..=VERSION) => {}
            Some(0) | None => return Err(at(0, ModelProblem::NoSchema)),
            Some(newer) => return Err(at_text(FORMAT, ModelProblem::NewerVersion(newer))),
        }
        let model: Self = toml::from_str(text).map_err(unreadable)?;
        match model.impossible_field() {
            Some(key) => Err(at_text(key, ModelProblem::ImpossibleValue(key))),
            None => Ok(model),
        }
    }

    /// The stored form.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("every field has a form in TOML")
    }

    fn impossible_field(&self) -> Option<&'static str> {
        let is_rate = |rate: f64| (0.0..=1e15).contains(&rate);
        let is_share = |share: &f64| (0.0..=1.0 + 1e-9).contains(share);
        let is_stage = |stage: &super::Stage| {
            let more =
                stage.interval.iter().flat_map(|it| [it.slope, it.level, [it.pivot; 2]]).flatten();
            more.chain([stage.slope, stage.intercept]).all(|number| number.abs() <= 1e30)
        };
        let fields = [
            ("residual_deviation", self.residual_deviation.is_none_or(is_rate)),
            ("least_queries_per_second", self.least_queries_per_second.is_none_or(is_rate)),
            ("peak_queries_per_second", is_rate(self.peak_queries_per_second)),
            ("peak_verifications_per_second", is_rate(self.peak_verifications_per_second)),
            (
                "ksk_share",
                self.ksk_share
                    .is_none_or(|it| is_share(&it.all) && (0.0..=it.all).contains(&it.below_tlds)),
            ),
            ("[algorithms]", self.algorithms.values().all(is_share)),
            ("popularity", self.popularity.as_ref().is_none_or(|curve| curve.is_possible())),
            ("[[stage]]", self.stages.iter().all(is_stage)),
        ];
        let own = fields.into_iter().find(|field| !field.1).map(|field| field.0);
        own.or_else(|| self.responses.as_ref()?.impossible_field())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn published_models_compose_to_their_published_lines_and_survive_being_stored() {
        let published = [(0.081, -8.027), (0.068, -4.190), (0.060, -3.928)];
        for (name, (slope, intercept)) in Model::bundled_names().into_iter().zip(published) {
            let model = Model::bundled(name).unwrap();
            let line = model.line(None);
            assert!(
                (line.slope - slope).abs() < 5e-4
                    && (line.intercept / intercept - 1.0).abs() < 5e-3
            );
            assert_eq!(Model::parse(&model.to_toml()).unwrap(), model);
        }
    }

    #[test]
    fn a_damaged_model_names_the_line() {
        let good = BUNDLED[0].1;
        for (text, expected) in [
            (good.replace("model/1\"", "model/3\"\nnew = 1"), "line 1: this Model has version 3"),
            (good.replace("model/1", "host/1"), "line 1: a Model starts with"),
            (good.replace("0.215", "0,215"), "line 19"),
            (good.replace("1122.22", "-1"), "line 10: peak_queries_per_second"),
            (good.replace("0.215", "nan"), "[[stage]] has an impossible value"),
            (good[..good.rfind("[[").unwrap()].into(), "length 3"),
        ] {
            let message = Model::parse(&text).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
