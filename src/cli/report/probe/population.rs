//! The report of `dnsgauge lab run support`.

use dnsgauge_lab::experiment::{Classified, Kind, Population};
use dnsgauge_render::labelled;
use dnsgauge_render::number::count;
use dnsgauge_render::{Cell, Document, Report, Row, Section, Table, Tone};
use serde::Serialize;
use serde_json::json;

use super::{ABOUT_CASES, test_title};

#[derive(Serialize)]
pub struct PopulationReport {
    experiment: Kind,
    /// Whether every client got the class that follows from its resolvers.
    pub is_exact: bool,
    results: Vec<Classified>,
    #[serde(skip)]
    warnings: Vec<String>,
}

impl PopulationReport {
    pub fn new(Population { results, warnings, .. }: Population) -> Self {
        Self {
            experiment: Kind::Support,
            is_exact: results.iter().all(|it| it.correct == it.clients),
            results,
            warnings,
        }
    }
}

impl Report for PopulationReport {
    const SCHEMA: &'static str = "dnsgauge.lab.support/1";

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let groups = self.results.chunk_by(|a, b| a.resolvers == b.resolvers);
        let cell = |it: &Classified| match it.correct == it.clients {
            true => Cell::text(it.expected),
            false => {
                Cell::toned(format!("{}, not {}", it.found.join(" or "), it.expected), Tone::Bad)
            }
        };
        let rows = groups
            .clone()
            .map(|same| labelled(&same[0].resolvers.join(", "), same.iter().map(cell)));
        let cases = groups.clone().take(1).flatten().map(|it| test_title(it.algorithm));
        let [correct, all] = [|it: &Classified| it.correct, |it: &Classified| it.clients]
            .map(|of| self.results.iter().map(of).sum::<u64>());
        let section = Section {
            text: vec![format!(
                "The probe judged clients with known resolvers correctly in {} of {} tests.",
                count(correct),
                count(all)
            )],
            tables: vec![Table::new("", ["Resolvers, in order"].into_iter().chain(cases), rows)],
            notes: vec![format!("A client asks its next resolver when one fails. {ABOUT_CASES}")],
            ..Section::new("Results")
        };
        Document { title: "Lab: support".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |it: &Classified| {
            vec![
                ("resolvers", json!(it.resolvers.join(", "))),
                ("algorithm", json!(it.algorithm)),
                ("expected", json!(it.expected)),
                ("clients", json!(it.clients)),
                ("correct", json!(it.correct)),
            ]
        };
        self.results.iter().map(row).collect()
    }
}
