//! The parts of an analysis that say which settings to change.

use dnsgauge_forecast::{Advice, Analysis, Forecast};
use dnsgauge_render::number::{decimal, factor, percent};
use dnsgauge_render::{Cell, Section, Table, labelled};

use super::labels::{limit, shown, verdict};

/// A comment is wrapped here, since a terminal or a page that wrapped it would spoil the paste.
const COMMENT_WIDTH: usize = 90;

/// The lines of one plan, with their reasons and effects as comments.
pub(super) fn lines(plan: &Forecast) -> Option<Table> {
    let for_one_file = |advice: &[Advice]| {
        let marker = if advice[0].place == "kresd.conf" { "--" } else { "#" };
        let heading = format!("{marker} For {}, in {}:", plan.plan, advice[0].place);
        let each = advice.chunk_by(|a, b| a.reason == b.reason).flat_map(move |alike| {
            let it = &alike[0];
            comment(marker, &format!("{} {}", it.reason, it.effect))
                .into_iter()
                .chain(alike.iter().map(|it| it.line.clone()))
        });
        Vec::from_iter([heading].into_iter().chain(each))
    };
    let lines = plan.advice.chunk_by(|a, b| a.place == b.place).flat_map(for_one_file);
    (!plan.advice.is_empty()).then(|| Table::new("", [""; 0], lines.map(|it| vec![Cell::text(it)])))
}

fn comment(marker: &str, text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < COMMENT_WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{marker} {word}")),
        }
    }
    lines
}

/// The advice for every plan, and how each fares with it.
pub(super) fn section(analysis: &Analysis) -> Option<Section> {
    let plans = shown(analysis);
    let rows = plans.iter().filter_map(|(label, plan)| {
        let then = plan.with_advice.as_ref()?;
        let cells = [
            Cell::maybe(then.failures.share, percent),
            Cell::maybe(then.latency_ms.mean, |it| format!("{} ms", decimal(it))),
            Cell::maybe(then.breaks_at_growth, factor),
            verdict(then.judgement.verdict),
            Cell::text(limit(analysis, &then.judgement)),
        ];
        Some(labelled(label, cells))
    });
    let header = ["Plan", "Failed", "Latency", "Breaks at", "Verdict", "Limited by"];
    let outlook = Table::new("Each plan with its settings changed", header, rows);
    let tables =
        Vec::from_iter([outlook].into_iter().chain(plans.iter().filter_map(|it| lines(it.1))));
    (tables.len() > 1).then(|| Section {
        tables,
        notes: vec!["The effect of each line includes that of the lines before it.".into()],
        ..Section::new("What to change")
    })
}
