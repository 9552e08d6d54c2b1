//! The reports of `dnsgauge model predict` and `dnsgauge model deployment`.

use dnsgauge_forecast::model::{Deployment, Line, Order, Prediction, Scenario};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{cores, count, decimal, factor, fine_percent, percent};
use dnsgauge_render::{
    Cell, Chart, Document, Mark, Row, SHADES, Scale, Section, Series, Table, Unit,
};
use serde_json::json;

use super::{between, in_words};
use crate::report::cpu::rate_table;
use crate::report::{Report, safety};
use crate::warning::Warning;
use crate::words::machine;

/// The number of columns in the heat map.
const COLUMNS: u32 = 50;

const FALLBACKS: &str = "Fallbacks a second";

impl Report for crate::Prediction {
    const SCHEMA: &'static str = "dnsgauge.model.predict/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let prediction = &self.details;
        let plans = prediction.scenarios.iter().map(|it| (it.plan.as_str(), &it.safety));
        let (plans, mut first) = (Vec::from_iter(plans), summary(prediction));
        safety::add_legend(&mut first, &plans);
        let sections =
            vec![first, safety::section(&plans), growth(prediction), peak_today(prediction)];
        Document { title: "Capacity forecast".into(), sections }
    }

    fn rows(&self) -> Vec<Row> {
        let prediction = &self.details;
        let row = |scenario: &Scenario| {
            vec![
                ("plan", json!(scenario.plan)),
                ("queries_per_second", json!(prediction.queries_per_second)),
                ("signed_share", json!(prediction.signed_share)),
                ("verifications_per_second", json!(scenario.verifications_per_second)),
                ("verifications_low", json!(scenario.verifications_interval[0])),
                ("verifications_high", json!(scenario.verifications_interval[1])),
                ("cpu_share", json!(scenario.cpu_share)),
                ("max_queries_per_second", json!(scenario.max_queries_per_second)),
                ("max_queries_low", json!(scenario.max_queries_interval[0])),
                ("max_queries_high", json!(scenario.max_queries_interval[1])),
                ("max_growth", json!(scenario.max_growth)),
                ("peak_today_cpu_share", json!(scenario.peak_today_cpu_share)),
                ("tcp_fallbacks_per_second", json!(scenario.tcp_fallbacks_per_second)),
                ("counts_tcp_fallbacks", json!(prediction.counts_tcp_fallbacks)),
                ("counts_bursts", json!(prediction.counts_bursts)),
            ]
        };
        prediction.scenarios.iter().map(|it| safety::with_columns(row(it), &it.safety)).collect()
    }
}

fn order_title(order: Order) -> &'static str {
    match order {
        Order::Uniform => "signed in random order",
        Order::Popular => "most popular first",
    }
}

fn signed_share(prediction: &Prediction, deployment: f64, order: Order) -> Option<f64> {
    prediction.model.signed_share(deployment, order, prediction.deployment_today)
}

fn summary(prediction: &Prediction) -> Section {
    let Prediction { model, host, .. } = prediction;
    let header = [
        "Plan",
        "Verified a second",
        "Range",
        FALLBACKS,
        "CPU",
        "Most queries a second",
        "Range",
        "Room to grow",
        safety::HEADING,
    ];
    let range = |ends: [f64; 2]| ends.map(decimal).join("–");
    let lacks_fallbacks =
        prediction.scenarios.iter().all(|it| it.tcp_fallbacks_per_second.is_none());
    let rows = prediction.scenarios.iter().map(|scenario| {
        let limits = match scenario.max_queries_interval {
            [Some(low), Some(high)] => Some(range([low, high])),
            [low, _] => low.map(|low| format!("at least {}", decimal(low))),
        };
        let cells = [
            Cell::number(decimal(scenario.verifications_per_second)),
            Cell::number(range(scenario.verifications_interval)),
            Cell::maybe(scenario.tcp_fallbacks_per_second, decimal),
            Cell::maybe(scenario.cpu_share, fine_percent),
            Cell::maybe(scenario.max_queries_per_second, decimal),
            Cell::maybe(limits, |text| text),
            Cell::maybe(scenario.max_growth, factor),
            safety::cell(&scenario.safety),
        ];
        labelled(&scenario.plan, cells)
    });
    let deployment = prediction.deployment.map(|domains| {
        format!(" ({} of domains, {})", fine_percent(domains), order_title(prediction.order))
    });
    Section {
        text: vec![
            match prediction.counts_tcp_fallbacks {
                true => "CPU covers verifications and TCP fallbacks in the busiest second.".into(),
                false => "CPU covers verifications alone. Large signatures also cost TCP \
                          fallbacks, so their true capacity is lower."
                    .into(),
            },
            format!(
                "The prediction is for {} upstream queries a second with {} of responses signed{}, on \
                 {} of {}.",
                decimal(prediction.queries_per_second),
                percent(prediction.signed_share),
                deployment.unwrap_or_default(),
                cores(host.cores),
                machine(&host.name),
            ),
            format!(
                "The model {}, whose verifications are {}, expects {}.",
                model.name,
                model.basis.name(),
                in_words(prediction.line)
            ),
        ],
        tables: vec![
            Table::new("", header, rows).without_as_needed(lacks_fallbacks.then_some(FALLBACKS)),
        ],
        notes: vec![format!(
            "Verified: signatures. Fallbacks: retries over TCP. Most queries: the upstream queries at which the CPU is 100% busy. Room to grow: that \
             rate as a multiple of today's. Ranges are {}.",
            prediction.interval_basis
        )],
        ..Section::new("Prediction")
    }
}

fn peak_today(prediction: &Prediction) -> Section {
    let rows = prediction.scenarios.iter().map(|scenario| {
        let cells = [
            Cell::number(decimal(scenario.peak_today_verifications_per_second)),
            Cell::maybe(scenario.max_verifications_per_second, decimal),
            Cell::maybe(scenario.peak_today_cpu_share, fine_percent),
        ];
        labelled(&scenario.plan, cells)
    });
    Section {
        text: vec![format!(
            "The Model's busiest window had {} verifications a second. By Hageman's method, combined \
             signing keys below the TLDs could save at most {} of them, or {} a second. No plan \
             counts on that, because resolvers also verify a DNSKEY RRset that holds only one key.",
            decimal(prediction.model.peak_verifications_per_second),
            fine_percent(prediction.combined_key.share),
            decimal(prediction.combined_key.verifications_per_second_at_peak),
        )],
        tables: vec![
            Table::new(
                "At that peak",
                ["Plan", "Verifications a second", "The most that the cores can do", "CPU"],
                rows,
            ),
            rate_table(&prediction.host),
        ],
        ..Section::new("Today's peak")
    }
}

fn growth(prediction: &Prediction) -> Section {
    let orders = [Order::Uniform, Order::Popular].into_iter();
    let orders = orders.filter(|&order| signed_share(prediction, 0.0, order).is_some());
    let table = |order| {
        let steps = |scenario: &Scenario| {
            Vec::from_iter(scenario.by_deployment.iter().copied().filter(|at| at.order == order))
        };
        let shares = prediction
            .scenarios
            .iter()
            .take(1)
            .flat_map(steps)
            .map(|at| fine_percent(at.deployment));
        let rows = prediction.scenarios.iter().map(|scenario| {
            let cells = steps(scenario).into_iter().map(|at| match at.max_queries_per_second {
                None if at.cpu_share.is_some() => Cell::number("never"),
                most => Cell::maybe(most, decimal),
            });
            labelled(&scenario.plan, cells)
        });
        let title = format!(
            "Queries a second that fill the cores, by the share of domains that are signed ({})",
            order_title(order)
        );
        Table::new(title, ["Plan".into()].into_iter().chain(shares), rows)
    };
    Section {
        charts: orders.clone().map(|order| heat_map(prediction, order)).collect(),
        tables: orders.map(table).collect(),
        notes: vec![format!(
            "Today's signed responses are assumed to come from {} of domains. In the charts, shades \
             show verifications per second, and each plan's line shows where it fills the cores.",
            match prediction.deployment_today {
                [least, most] if least == most => fine_percent(most),
                range => between(range, fine_percent),
            }
        )],
        ..Section::new("Deployment and growth")
    }
}

/// The scales are logarithmic, as the limits of plans lie powers of ten apart.
fn heat_map(prediction: &Prediction, order: Order) -> Chart {
    let model = &prediction.model;
    let line = |deployment| model.line(signed_share(prediction, deployment, order));
    let limit = |scenario: &Scenario, deployment| {
        scenario.limit(model, signed_share(prediction, deployment, order))
    };
    let limits = prediction.scenarios.iter().filter_map(|scenario| limit(scenario, 0.5));
    let queries = prediction.queries_per_second.max(1.0);
    let [bottom, top] = [
        (limits.clone().fold(queries, f64::min) / 3.0).log10().floor().max(0.0),
        (limits.fold(queries, f64::max) * 3.0).log10().ceil(),
    ]
    .map(|power| 10f64.powf(power));
    let at = |column: u32| f64::from(column) / f64::from(COLUMNS);
    let curves = (1..).zip(&prediction.scenarios).map(|(colour, scenario)| {
        let points = (1..=2 * COLUMNS)
            .filter_map(|half| Some((at(half) / 2.0, limit(scenario, at(half) / 2.0)?)));
        let points = points.filter(|point| point.1 <= top).collect();
        Series { name: scenario.plan.clone(), colour, mark: Mark::Line, points }
    });
    let asked = Series {
        name: "the predicted queries".into(),
        colour: 0,
        mark: Mark::Line,
        points: vec![(0.0, queries), (1.0, queries)],
    };
    let highest = line(1.0).at(top).max(1.0).log10().floor();
    let shades = (0..SHADES).map(|shade| {
        let least = 10f64.powf(highest + 1.0 + shade as f64 - SHADES as f64);
        let reach =
            |line: Line| if line.slope > 0.0 { (least - line.intercept) / line.slope } else { top };
        let start =
            |column| if shade == 0 { bottom } else { reach(line(at(column) + at(1) / 2.0)) };
        let tiles = (0..COLUMNS).flat_map(|column| {
            [(at(column), start(column).clamp(bottom, top)), (at(column + 1), top)]
        });
        let name = if shade == 0 {
            format!("under {}/s", decimal(least * 10.0))
        } else {
            format!("from {}/s", decimal(least))
        };
        Series { name, colour: shade, mark: Mark::Tiles, points: tiles.collect() }
    });
    Chart {
        title: format!("Verifications and limits, {}", order_title(order)),
        x: ("share of domains signed".into(), Scale::Linear, Unit::Share),
        y: ("upstream queries per second".into(), Scale::Log, Unit::Plain),
        series: [asked]
            .into_iter()
            .chain(curves.filter(|it| !it.points.is_empty()))
            .chain(shades.rev())
            .collect(),
        limits: Vec::new(),
    }
}

impl Report for crate::Deployment {
    const SCHEMA: &'static str = "dnsgauge.model.deployment/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let Deployment { deployment, upper_bound, tlds, unknown_tlds, domains } = self.details;
        let share = if unknown_tlds > 0 {
            between([deployment, upper_bound], fine_percent)
        } else {
            fine_percent(deployment)
        };
        let text = format!(
            "Of the {} domains in {} TLDs, {share} are signed.",
            decimal(domains),
            count(tlds as u64)
        );
        Document {
            title: "Deployment".into(),
            sections: vec![Section { text: vec![text], ..Section::new("Deployment") }],
        }
    }

    fn rows(&self) -> Vec<Row> {
        let Deployment { deployment, upper_bound, tlds, unknown_tlds, domains } = self.details;
        vec![vec![
            ("deployment", json!(deployment)),
            ("upper_bound", json!(upper_bound)),
            ("tlds", json!(tlds)),
            ("unknown_tlds", json!(unknown_tlds)),
            ("domains", json!(domains)),
        ]]
    }
}
