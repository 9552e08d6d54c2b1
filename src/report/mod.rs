//! What each forecast's report says. This module knows nothing of files, flags or terminals.

mod adoption;
mod advice;
mod analysis;
mod check;
mod consequences;
mod cpu;
mod figures;
mod hosts;
mod key_fetches;
mod labels;
mod ladders;
mod model;
mod opening;
mod plans;
mod resolvers;
mod roads;
mod rollover;
mod safety;
mod servers;
mod signing_time;
mod statistics;
mod sweep;
mod traffic;
mod zone;
mod zone_decision;
mod zones;

use dnsgauge_render::{self as render, Document, Row};
use serde::Serialize;

pub(crate) use self::labels::shown;
use crate::error::Error;
use crate::setting::Setting;
use crate::warning::Warning;

/// A result that can be written as JSON, CSV or HTML, as the `dnsgauge` program writes it.
///
/// The only difference is that the program adds the names of its flags to warnings.
pub trait Report: Serialize + Sized {
    /// The name and version of its JSON.
    const SCHEMA: &'static str;

    /// The caveats about its figures. Show these wherever the figures are shown.
    fn typed_warnings(&self) -> &[Warning];

    /// The settings that the summary rests on, and that its reader may want to change.
    fn assumed_settings(&self) -> Vec<Setting> {
        Vec::new()
    }

    /// Its sentences, tables and charts, for a program that lays them out itself.
    fn document(&self) -> Document;

    /// Its main figures, as rows that all have the same columns.
    fn rows(&self) -> Vec<Row>;

    /// The same result for a program whose users know each setting by `name`. Its warnings and its
    /// summary tell them which to change. The functions of [`render`] lay it out.
    fn with_setting_names(&self, name: fn(Setting) -> &'static str) -> impl render::Report {
        let messages = self.typed_warnings().iter().map(|it| it.with_setting_name(name)).collect();
        let names = Vec::from_iter(self.assumed_settings().into_iter().map(name)).join(", ");
        let note =
            (!names.is_empty()).then(|| format!("To change these assumptions, use {names}."));
        WithMessages { report: self, messages, note }
    }

    /// Every figure as JSON, with the schema and the warnings.
    fn to_json(&self) -> Result<String, Error> {
        Ok(render::json(&WithMessages::new(self))?)
    }

    /// Its [rows](Self::rows) as CSV.
    fn to_csv(&self) -> Result<String, Error> {
        Ok(render::csv(&WithMessages::new(self))?)
    }

    /// A page with charts, which loads nothing from elsewhere.
    fn to_html(&self) -> Result<String, Error> {
        Ok(render::html(&WithMessages::new(self))?)
    }
}

/// A result whose warnings have been turned into text.
#[derive(Serialize)]
struct WithMessages<'a, R> {
    #[serde(flatten)]
    report: &'a R,
    #[serde(skip)]
    messages: Vec<String>,
    /// A last paragraph for the summary.
    #[serde(skip)]
    note: Option<String>,
}

impl<'a, R: Report> WithMessages<'a, R> {
    fn new(report: &'a R) -> Self {
        let messages = report.typed_warnings().iter().map(Warning::to_string).collect();
        Self { report, messages, note: None }
    }
}

impl<R: Report> render::Report for WithMessages<'_, R> {
    const SCHEMA: &'static str = R::SCHEMA;

    fn warnings(&self) -> &[String] {
        &self.messages
    }

    fn document(&self) -> Document {
        let mut document = self.report.document();
        if let Some(summary) = document.sections.first_mut() {
            summary.notes.extend(self.note.clone());
        }
        document
    }

    fn rows(&self) -> Vec<Row> {
        self.report.rows()
    }
}
