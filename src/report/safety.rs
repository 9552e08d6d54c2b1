//! How every forecast shows the safety of its plans: a word in its first table, and the details.

use dnsgauge_algorithms::{Safety, Standing};
use dnsgauge_render::{Cell, Row, Section, Table, Tone, labelled};
use serde_json::json;

/// The heading of the column of [`cell`]s.
pub(super) const HEADING: &str = "Safety";

/// Each plan's label, with its safety.
pub(super) type Plans<'a> = [(&'a str, &'a Safety)];

/// The word for a plan's safety, and what that word means.
fn word(safety: &Safety) -> (&'static str, &'static str) {
    match (safety.standing, safety.quantum_safe == Some(true)) {
        (Standing::Unsigned, _) => ("unsigned", "anyone on the path can forge answers"),
        (Standing::Broken, _) => ("broken", "an attack on it is published"),
        (Standing::Forbidden, _) => ("forbidden", "it breaks a rule of the RFCs"),
        (Standing::NoRfc, true) => {
            ("PQ, no RFC", "quantum-safe, but an experiment that no released resolver validates")
        }
        (Standing::NoRfc, false) => ("no RFC", "an experiment, and not known to be quantum-safe"),
        (Standing::Ignored, true) => {
            ("PQ, ignored", "quantum-safe, but released resolvers treat the zone as unsigned")
        }
        (Standing::Ignored, false) => {
            ("ignored", "not quantum-safe, and released resolvers treat the zone as unsigned")
        }
        (Standing::Classical, _) => ("classical", "validated today, but not quantum-safe"),
        (Standing::QuantumSafe, _) => ("PQ", "quantum-safe, and validated today"),
        _ => ("unknown", "dnsgauge lacks the facts"),
    }
}

/// Whether the plan is one that nobody should deploy, however well the service would fare.
pub(super) fn is_bad(safety: &Safety) -> bool {
    matches!(safety.standing, Standing::Unsigned | Standing::Broken | Standing::Forbidden)
}

/// A plan's safety in one word.
pub(super) fn cell(safety: &Safety) -> Cell {
    let tone = match safety.standing {
        _ if is_bad(safety) => Tone::Bad,
        Standing::Classical => Tone::Neutral,
        Standing::QuantumSafe => Tone::Good,
        _ => Tone::Doubtful,
    };
    Cell::toned(word(safety).0, tone)
}

/// One plain sentence about the safety of the plan with this label.
pub(super) fn sentence(label: &str, safety: &Safety) -> String {
    safety.sentence(if label == "today" { "Today's traffic" } else { label })
}

/// Explains the words that these plans have, and says why a plan is forbidden or broken.
fn legend(plans: &Plans<'_>) -> Vec<String> {
    let Some((_, first)) = plans.first() else { return Vec::new() };
    let mut words = Vec::new();
    for (word, meaning) in plans.iter().map(|plan| word(plan.1)) {
        let explained = format!("\"{word}\": {meaning}.");
        words.extend((!words.contains(&explained)).then_some(explained));
    }
    let faulty = plans.iter().filter(|it| is_bad(it.1) && it.1.standing != Standing::Unsigned);
    [format!("Safety as of {}. {}", first.as_of, words.join(" "))]
        .into_iter()
        .chain(faulty.map(|(label, safety)| sentence(label, safety)))
        .collect()
}

/// Adds the [`legend`] to a section, without the sentences that it opens with.
pub(super) fn add_legend(section: &mut Section, plans: &Plans<'_>) {
    let is_new = |note: &String| !section.text.iter().any(|text| text.contains(note));
    section.notes.extend(legend(plans).into_iter().filter(is_new));
}

/// The three facts of each plan, and the reasons.
pub(super) fn section(plans: &Plans<'_>) -> Section {
    let rows = plans.iter().map(|(label, safety)| {
        let resolvers = match safety.validated_by.as_deref() {
            None => "unknown".into(),
            Some([]) => "no released resolver".into(),
            Some(all) => all.join(", "),
        };
        let facts = [safety.quantum_safe, safety.conforms].map(Cell::yes_or_no);
        labelled(label, facts.into_iter().chain([Cell::text(resolvers)]))
    });
    let header = ["Plan", "Quantum-safe", "Conforms to the RFCs", "Validated by"];
    let mut notes: Vec<(Vec<&str>, &str)> = Vec::new();
    for (label, safety) in plans {
        match notes.iter_mut().find(|known| known.1 == safety.note) {
            Some(known) => known.0.push(label),
            None => notes.push((vec![label], &safety.note)),
        }
    }
    let dated = plans.first().map(|plan| format!("These facts were checked in {}.", plan.1.as_of));
    Section {
        text: dated.into_iter().collect(),
        tables: vec![Table::new("", header, rows)],
        notes: notes.iter().map(|(plans, note)| format!("{}: {note}", plans.join(", "))).collect(),
        ..Section::new(HEADING)
    }
}

/// A row of CSV, with the columns of a plan's safety at its end.
pub(super) fn with_columns(mut row: Row, safety: &Safety) -> Row {
    // An empty field means unknown, so an empty list needs a word.
    let resolvers = safety.validated_by.as_ref().map(|all| match all.is_empty() {
        true => "none".into(),
        false => all.join("; "),
    });
    row.extend([
        ("safety_quantum_safe", json!(safety.quantum_safe)),
        ("safety_conforms", json!(safety.conforms)),
        ("safety_validated_by", json!(resolvers)),
        ("safety_note", json!(safety.note)),
    ]);
    row
}
