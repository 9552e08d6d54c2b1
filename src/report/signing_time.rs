//! The report of `dnsgauge zone signing-time`.

use dnsgauge_forecast::{RunForecast, SigningTime};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{cores, count, duration, factor};
use dnsgauge_render::{Cell, Chart, Document, Mark, Row, Scale, Section, Series, Table, Unit};
use serde_json::json;

use crate::report::{Report, safety};
use crate::signing_time::SigningTimeForecast;
use crate::warning::Warning;
use crate::words::machine;

impl Report for SigningTimeForecast {
    const SCHEMA: &'static str = "dnsgauge.zone.signing-time/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let report = &self.details;
        let rows = report.forecasts.iter().map(|forecast| {
            let cells = [
                Cell::maybe(forecast.seconds, duration),
                Cell::maybe(forecast.factor, factor),
                Cell::maybe(forecast.whole_zone_seconds, duration),
                Cell::maybe(forecast.total_seconds, duration),
                Cell::yes_or_no(forecast.fits_interval),
                safety::cell(&forecast.safety),
            ];
            labelled(&forecast.plan, cells)
        });
        let (run, known) = (&report.largest_run.logged, |seconds: Option<f64>| {
            seconds.map_or("unknown".into(), duration)
        });
        let mut text = vec![
            format!(
                "The signer uses {}. Runs in its logs: {}, of which {} signed the whole zone as far as \
                 they show. The largest run made {} signatures, and its signing time was {}.",
                report.current,
                count(report.runs as u64),
                count(report.full_runs as u64),
                run.signatures.map_or("an unknown number of".into(), count),
                known(run.signing_seconds),
            ),
            format!(
                "The time for the signer's other work is {}, and the interval between publications is {}.",
                known(report.other_work_seconds),
                known(report.interval_seconds)
            ),
        ];
        text.extend(report.cores.map(|used| {
            format!(
                "That run kept signatures from before, so the time for the whole zone is not measured. \
                 It is worked out from the number of all signatures, for {} of {}.",
                cores(used),
                machine(&report.host)
            )
        }));
        text.extend(report.assumed_cores.map(|assumed| {
            format!("The log does not show the signer's cores, so {} are assumed.", cores(assumed))
        }));
        let mut section = Section {
            text,
            charts: vec![largest(report), every_run(report)],
            tables: vec![Table::new(
                "",
                [
                    "Plan",
                    "Largest run",
                    "Times today's",
                    "Whole zone",
                    "With other work",
                    "Fits the interval",
                    safety::HEADING,
                ],
                rows,
            )],
            notes: vec![match report.is_pure_ratio {
                true => format!(
                    "Today's time is measured. For other plans, all of it is multiplied by the ratio of \
                     signing costs on {}, as in Beernink's thesis.",
                    machine(&report.host)
                ),
                false => format!(
                    "The time of a full run is measured. For other plans, the part that is cryptography \
                     is scaled by what {} pays on {}. The signer's own work for each signature stays \
                     the same.",
                    report.largest_run.signer.title(),
                    machine(&report.host)
                ),
            }],
            ..Section::new("The largest run")
        };
        let plans = Vec::from_iter(report.forecasts.iter().map(|it| (&it.plan[..], &it.safety)));
        safety::add_legend(&mut section, &plans);
        Document { title: "Signing time".into(), sections: vec![section, safety::section(&plans)] }
    }

    fn rows(&self) -> Vec<Row> {
        let report = &self.details;
        let row = |forecast: &RunForecast| {
            vec![
                ("plan", json!(forecast.plan)),
                ("seconds", json!(forecast.seconds)),
                ("factor", json!(forecast.factor)),
                ("whole_zone_seconds", json!(forecast.whole_zone_seconds)),
                ("total_seconds", json!(forecast.total_seconds)),
                ("interval_seconds", json!(report.interval_seconds)),
                ("fits_interval", json!(forecast.fits_interval)),
                ("whole_zone_basis", json!(report.whole_zone_basis)),
            ]
        };
        report.forecasts.iter().map(|it| safety::with_columns(row(it), &it.safety)).collect()
    }
}

fn largest(report: &SigningTime) -> Chart {
    let plans = || report.forecasts.iter();
    let series = [
        Series::bars("signing", 1, plans().map(|it| it.seconds)),
        Series::bars("with other work", 2, plans().map(|it| it.total_seconds)),
    ];
    let x = ("seconds", Scale::Log, Unit::Plain);
    Chart {
        limits: Vec::from_iter(report.interval_seconds.map(|seconds| (seconds, "interval".into()))),
        ..Chart::bars("The largest run", x, plans().map(|it| &it.plan), series)
    }
}

fn every_run(report: &SigningTime) -> Chart {
    let runs = || (1..).map(f64::from).zip(&report.all_runs);
    let plans = report.forecasts.iter().enumerate().map(|(at, forecast)| Series {
        name: forecast.plan.clone(),
        colour: at + 1,
        mark: Mark::Line,
        points: runs()
            .filter_map(|(place, run)| Some((place, run.forecast_seconds[at]?)))
            .collect(),
    });
    let full = Series {
        name: "full re-signs, as logged".into(),
        colour: 0,
        mark: Mark::Dots,
        points: runs()
            .filter(|run| run.1.is_full)
            .filter_map(|(place, run)| Some((place, run.logged.signing_seconds?)))
            .collect(),
    };
    Chart {
        title: "Signing time of every run".into(),
        x: ("run".into(), Scale::Linear, Unit::Plain),
        y: ("seconds".into(), Scale::Log, Unit::Plain),
        series: [full].into_iter().chain(plans).collect(),
        limits: Vec::new(),
    }
}
