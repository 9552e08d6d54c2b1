//! The report of `dnsgauge lab run out-of-band`.

use dnsgauge_lab::KeyTransport;
use dnsgauge_lab::experiment::{Experiment, KeyCase, KeyDelays, Kind, Times};
use dnsgauge_render::number::{count, decimal};
use dnsgauge_render::{Cell, Chart, Document, Report, Row, Scale, Section, Series, Table, Unit};
use serde::Serialize;
use serde_json::json;

/// How much longer Beernink's thesis allows a cold resolution to take.
const BUDGET_MS: f64 = 350.0;

/// The size of the keys in that thesis.
const PUBLISHED_KEY_BYTES: u32 = 150_000;

#[derive(Serialize)]
pub struct KeyDelayReport {
    experiment: Kind,
    resolver: String,
    settings: Experiment,
    budget_ms: f64,
    reference: Reference,
    results: Vec<Outcome>,
}

#[derive(Serialize)]
struct Reference {
    plan: &'static str,
    cold: Times,
    warm: Times,
}

#[derive(Serialize)]
struct Outcome {
    plan: String,
    key_bytes: u32,
    transport: KeyTransport,
    key_rtt_ms: f64,
    cold: Added,
    warm: Added,
    /// By the 95th percentile, cold.
    within_budget: bool,
    /// The thesis's median, where the case stands for one of its own.
    published_added_ms: Option<f64>,
}

#[derive(Serialize)]
struct Added {
    added_median_ms: f64,
    added_p95_ms: f64,
    #[serde(flatten)]
    times: Times,
}

impl Added {
    /// Both are above the reference's median.
    fn new(times: Times, reference: &Times) -> Self {
        let [added_median_ms, added_p95_ms] =
            [times.median_ms, times.p95_ms].map(|it| it - reference.median_ms);
        Self { added_median_ms, added_p95_ms, times }
    }
}

/// The median in table 14 of the thesis. It gives no round trips, so 10 and 110 ms stand for Frankfurt and Ohio.
fn published(case: &KeyCase) -> Option<f64> {
    let distance = [10.0, 110.0].iter().position(|&ms| ms == case.key_rtt_ms)?;
    let medians = match case.transport {
        KeyTransport::Http1 => [177.0, 1419.0],
        KeyTransport::Https => [177.0, 1686.0],
        KeyTransport::Http3 => [724.0, 4380.0],
        KeyTransport::Ftp => [267.0, 4051.0],
        KeyTransport::Chunks => return None,
    };
    (case.key_bytes == PUBLISHED_KEY_BYTES).then_some(medians[distance])
}

impl KeyDelayReport {
    pub fn new(settings: Experiment, resolver: String, delays: KeyDelays) -> Self {
        let [cold, warm] = delays.reference_times;
        let reference = Reference { plan: delays.reference, cold, warm };
        let outcome = |case: KeyCase| {
            let published_added_ms = published(&case);
            let KeyCase { plan, key_bytes, transport, key_rtt_ms, times: [cold, warm] } = case;
            let (cold, warm) =
                (Added::new(cold, &reference.cold), Added::new(warm, &reference.warm));
            let within_budget = cold.added_p95_ms <= BUDGET_MS;
            Outcome {
                plan,
                key_bytes,
                transport,
                key_rtt_ms,
                cold,
                warm,
                within_budget,
                published_added_ms,
            }
        };
        let results = delays.cases.into_iter().map(outcome).collect();
        Self {
            experiment: settings.kind,
            resolver,
            settings,
            budget_ms: BUDGET_MS,
            reference,
            results,
        }
    }
}

fn chart(same: &[Outcome]) -> Chart {
    let series = |name, colour, value: fn(&Outcome) -> Option<f64>| {
        Series::bars(name, colour, same.iter().map(value))
    };
    let all = [
        series("median", 1, |it| Some(it.cold.added_median_ms)),
        series("95th percentile", 2, |it| Some(it.cold.added_p95_ms)),
        series("published median", 0, |it| it.published_added_ms),
    ];
    let Outcome { plan, key_bytes, key_rtt_ms, .. } = &same[0];
    Chart {
        limits: vec![(BUDGET_MS, "budget".into())],
        ..Chart::bars(
            format!("{plan}, {} bytes, {} ms away", count(*key_bytes), decimal(*key_rtt_ms)),
            ("ms added to a cold resolution", Scale::Linear, Unit::Plain),
            same.iter().map(|it| it.transport.name()),
            all.into_iter().filter(|it| !it.points.is_empty()),
        )
    }
}

impl Report for KeyDelayReport {
    const SCHEMA: &'static str = "dnsgauge.lab.out-of-band/1";

    fn document(&self) -> Document {
        let row = |it: &Outcome| {
            let mut cells = vec![Cell::text(&it.plan), Cell::number(count(it.key_bytes))];
            cells.extend([Cell::number(decimal(it.key_rtt_ms)), Cell::text(it.transport.name())]);
            let times = [&it.cold, &it.warm].map(|it| [it.added_median_ms, it.added_p95_ms]);
            cells.extend(times.as_flattened().iter().map(|ms| Cell::number(format!("{ms:+.1}"))));
            cells.push(Cell::yes_or_no(Some(it.within_budget)));
            cells.push(Cell::number(
                it.published_added_ms.map(|ms| format!("{ms:+}")).unwrap_or_default(),
            ));
            cells
        };
        let header = [
            "Plan",
            "Key, in bytes",
            "Round trip to it",
            "Transport",
            "Cold: median",
            "Cold: 95% within",
            "Warm: median",
            "Warm: 95% within",
            "In budget",
            "Thesis",
        ];
        let Reference { plan, cold, warm } = &self.reference;
        let section = Section {
            text: vec![format!(
                "The table gives the milliseconds that fetching three keys adds to a resolution. Under {plan}, whose keys are in the DNS, one takes {:.1} ms cold and {:.1} ms warm. Each figure is from {} resolutions, with name servers {} ms away.",
                cold.median_ms,
                warm.median_ms,
                cold.runs_ms.len(),
                decimal(self.settings.rtt_ms)
            )],
            charts: self
                .results
                .chunk_by(|a, b| (&a.plan, a.key_rtt_ms) == (&b.plan, b.key_rtt_ms))
                .map(chart)
                .collect(),
            tables: vec![Table::new("", header, self.results.iter().map(row))],
            notes: vec![format!(
                "A cold resolution starts without a cache or a connection, and a warm one asks for a new name in the same zone. The budget is {BUDGET_MS} ms, for the 95th percentile. \
                 \"Thesis\" is Beernink's published median, whose round trips are not stated. The rest is measured."
            )],
            ..Section::new("Results")
        };
        Document { title: "Lab: out-of-band".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |it: &Outcome| {
            vec![
                ("plan", json!(it.plan)),
                ("key_bytes", json!(it.key_bytes)),
                ("transport", json!(it.transport)),
                ("key_rtt_ms", json!(it.key_rtt_ms)),
                ("cold_added_median_ms", json!(it.cold.added_median_ms)),
                ("cold_added_p95_ms", json!(it.cold.added_p95_ms)),
                ("warm_added_median_ms", json!(it.warm.added_median_ms)),
                ("warm_added_p95_ms", json!(it.warm.added_p95_ms)),
                ("within_budget", json!(it.within_budget)),
                ("published_added_ms", json!(it.published_added_ms)),
            ]
        };
        self.results.iter().map(row).collect()
    }
}
