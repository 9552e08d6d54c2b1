//! Lays a document out as one HTML file that loads nothing.

use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use crate::chart::Chart;
use crate::document::{Cell, Section};
use crate::error::{RenderError, failed};
use crate::report::Report;

/// A table with longer rows than this does not fit beside another.
const NARROW_CHARACTERS: usize = 30;

/// The whole report as one HTML page, with its charts and warnings.
pub fn html(report: &impl Report) -> Result<String, RenderError> {
    let (document, warnings) = (report.document(), report.warnings());
    let sections = document.sections.iter().map(section).collect::<Result<Vec<_>, _>>()?;
    let page = context! {
        title => document.title.as_str(),
        version => env!("CARGO_PKG_VERSION"),
        style => Value::from_safe_string(include_str!("report.css").into()),
        warnings => Serde(&warnings),
        sections,
    };
    let mut environment = Environment::new();
    // MiniJinja escapes text only in templates whose name ends in .html.
    environment.add_template("report.html", include_str!("report.html")).map_err(failed)?;
    environment
        .get_template("report.html")
        .and_then(|template| template.render(page))
        .map_err(failed)
}

fn section(section: &Section) -> Result<Value, RenderError> {
    let charts = section
        .charts
        .iter()
        .filter(|chart| chart.series.iter().any(|series| !series.points.is_empty()));
    let tables = section.tables.iter().filter(|table| !table.rows.is_empty());
    let tables = tables.map(|table| {
        let width = |at| {
            table.rows.iter().filter_map(|row| row.get(at)).map(|it: &Cell| it.text.len()).max()
        };
        let characters: usize = (0..table.header.len()).filter_map(width).sum();
        let is_wide = table.header.len() > 4 || characters > NARROW_CHARACTERS;
        context! { table => Serde(table), numbers => table.number_columns(), is_wide }
    });
    Ok(context! {
        title => section.title.as_str(),
        text => Serde(&section.text),
        charts => charts.map(chart).collect::<Result<Vec<_>, _>>()?,
        tables => tables.collect::<Vec<_>>(),
        notes => Serde(&section.notes),
    })
}

fn chart(chart: &Chart) -> Result<Value, RenderError> {
    let legend = chart.series.iter().filter(|series| !series.name.is_empty());
    let legend = legend
        .map(|series| context! { name => series.name.as_str(), colour => series.css_colour() });
    Ok(context! {
        title => chart.title.as_str(),
        // The chart library escapes the text in it.
        svg => Value::from_safe_string(chart.svg()?),
        legend => legend.collect::<Vec<_>>(),
    })
}
