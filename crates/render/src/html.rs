//! Lays a document out as one HTML file that loads nothing.

use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use sha2::{Digest, Sha256};

use crate::chart::Chart;
use crate::document::{Cell, Section, Table};
use crate::error::{RenderError, failed};
use crate::report::Report;

/// A table with longer rows than this does not fit beside another.
const NARROW_CHARACTERS: usize = 30;

/// A column with longer text than this is wrapped.
const PROSE_CHARACTERS: usize = 32;

/// The page's policy names its hash, so a browser runs no other script.
const SCRIPT: &str = include_str!("report.js");

/// The whole report as one HTML page, with its charts and warnings.
pub fn html(report: &impl Report) -> Result<String, RenderError> {
    let (document, warnings) = (report.document(), report.warnings());
    let sections = document.sections.iter().enumerate().map(|(at, it)| section(it, at == 0));
    let sections = sections.collect::<Result<Vec<_>, _>>()?;
    // A browser hashes the script with Unix line ends, whatever the checkout has.
    let script = SCRIPT.replace('\r', "");
    let script_hash = data_encoding::BASE64.encode(&Sha256::digest(&script));
    let page = context! {
        title => document.title.as_str(),
        version => env!("CARGO_PKG_VERSION"),
        style => Value::from_safe_string(include_str!("report.css").into()),
        script_hash => Value::from_safe_string(script_hash),
        script => Value::from_safe_string(script),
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

fn section(section: &Section, is_first: bool) -> Result<Value, RenderError> {
    let charts = section
        .charts
        .iter()
        .filter(|chart| chart.series.iter().any(|series| !series.points.is_empty()));
    let tables = section.tables.iter().filter(|table| !table.rows.is_empty());
    Ok(context! {
        title => section.title.as_str(),
        text => Serde(&section.text),
        charts => charts.map(chart).collect::<Result<Vec<_>, _>>()?,
        tables => tables.map(|it| table(it, is_first)).collect::<Vec<_>>(),
        notes => Serde(&section.notes),
    })
}

fn table(table: &Table, is_in_summary: bool) -> Value {
    let width = |at| {
        let cells = table.rows.iter().filter_map(|row| row.get(at));
        cells.map(|it: &Cell| it.text.chars().count()).max().unwrap_or(0)
    };
    let characters: usize = (0..table.header.len()).map(width).sum();
    let is_wide = !(1..=4).contains(&table.header.len()) || characters > NARROW_CHARACTERS;
    let kinds = table.number_columns().into_iter().enumerate().map(|(at, is_number)| {
        match (is_number, width(at) > PROSE_CHARACTERS) {
            (true, _) => "number",
            (false, true) => "prose",
            (false, false) => "text",
        }
    });
    // On a phone, details may scroll sideways, but no summary and no judgement may be out of sight.
    let has_judgements = table.rows.iter().flatten().any(|cell| cell.tone.is_some());
    let is_stacked = is_wide && (is_in_summary || has_judgements);
    context! { table => Serde(table), kinds => kinds.collect::<Vec<_>>(), is_wide, is_stacked }
}

fn chart(chart: &Chart) -> Result<Value, RenderError> {
    let named = chart.series.iter().filter(|it| !it.name.is_empty() && !it.points.is_empty());
    let legend = named.map(|it| context! { name => it.name.as_str(), colour => it.css_colour() });
    let legend = Vec::from_iter(legend);
    let has_choice = legend.len() > 1;
    Ok(context! {
        title => chart.title.as_str(),
        // The chart library escapes the text that it draws, and `svg` the names of the series.
        svg => Value::from_safe_string(chart.svg(has_choice)?),
        legend,
        has_choice,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Document, Row, Scale, Series, Unit};

    const MARKUP: &str = "\"><img src=x>";

    #[derive(serde::Serialize)]
    struct AllMarkup;

    impl Report for AllMarkup {
        const SCHEMA: &'static str = "test";

        fn document(&self) -> Document {
            let series = [1, 2].map(|colour| Series::bars(MARKUP, colour, [Some(1.0)]));
            let rows = || [vec![Cell::text(MARKUP); 5]];
            let section = Section {
                text: vec![MARKUP.into()],
                charts: vec![Chart::bars(
                    MARKUP,
                    (MARKUP, Scale::Log, Unit::Plain),
                    [MARKUP],
                    series,
                )],
                tables: vec![
                    Table::new(MARKUP, [MARKUP; 5], rows()),
                    Table::new("", [""; 0], rows()),
                ],
                ..Section::new(MARKUP)
            };
            Document { title: MARKUP.into(), sections: vec![section] }
        }

        fn rows(&self) -> Vec<Row> {
            Vec::new()
        }
    }

    #[test]
    fn text_stays_text_in_elements_and_in_attributes() {
        let page = html(&AllMarkup).unwrap();
        assert!(page.starts_with("<!DOCTYPE") && !page.contains("<img"), "{page}");
        for attribute in ["<g data-series", "<li data-series", "data-heading"] {
            assert!(page.contains(&format!("{attribute}=\"&quot;&gt;&lt;img")), "{attribute}");
        }
    }
}
