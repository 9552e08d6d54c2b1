//! The charts and tables that several sections use: sizes, and values over time.

use dnsgauge_forecast::{Analysis, Distribution, SizeSummary};
use dnsgauge_render::number::{count, percent};
use dnsgauge_render::{Cell, Chart, Mark, Scale, Series, Table, Unit, labelled};

/// Cumulative distributions of sizes, with the limits marked. The first is today's.
pub(super) fn size_chart<'a>(
    title: &str,
    sizes: impl Iterator<Item = (&'a str, &'a Distribution)>,
) -> Chart {
    Chart {
        title: title.into(),
        x: ("bytes".into(), Scale::Log, Unit::Plain),
        y: ("share up to this size".into(), Scale::Linear, Unit::Share),
        series: sizes
            .enumerate()
            .map(|(colour, (name, sizes))| steps(name, colour, sizes))
            .collect(),
        limits: [512, 1232, 1500, 65_535].map(|limit| (limit.into(), limit.to_string())).into(),
    }
}

pub(super) fn steps(name: &str, colour: usize, values: &Distribution) -> Series {
    let points = values.cdf().map(|(value, share)| (value.into(), share)).collect();
    Series { name: name.into(), colour, mark: Mark::Steps, points }
}

pub(super) fn size_table<'a>(
    title: &str,
    first: &str,
    rows: impl Iterator<Item = (&'a str, &'a Option<SizeSummary>)>,
) -> Table {
    let header = [
        first,
        "Median",
        "90% are up to",
        "99% are up to",
        "Largest",
        "Over 512",
        "Over 1232",
        "Over 1500",
        "Over 65535",
    ];
    let rows = rows.filter_map(|(label, sizes)| {
        let sizes = sizes.as_ref()?;
        let marks = [sizes.p50, sizes.p90, sizes.p99, sizes.max].map(count);
        let shares = [
            sizes.share_over_512,
            sizes.share_over_1232,
            sizes.share_over_1500,
            sizes.share_over_65535,
        ];
        Some(labelled(label, marks.into_iter().chain(shares.map(percent)).map(Cell::number)))
    });
    Table::new(title, header, rows)
}

/// A chart of lines that each have a name, a colour and a value for each window.
/// Time between captures is left out.
pub(super) fn time_chart<'a>(
    analysis: &Analysis,
    title: &str,
    label: (&str, Unit),
    lines: impl Iterator<Item = (&'a str, usize, Vec<Option<f64>>)>,
) -> Chart {
    let lengths = Vec::from_iter(analysis.traffic.over_time.iter().map(|window| window.seconds));
    chart_over(&lengths, title, label, lines)
}

/// The same, for windows of these lengths in seconds.
pub(super) fn chart_over<'a>(
    lengths: &[u64],
    title: &str,
    (label, unit): (&str, Unit),
    lines: impl Iterator<Item = (&'a str, usize, Vec<Option<f64>>)>,
) -> Chart {
    let units =
        [(259_200.0, 86_400.0, "days"), (10_800.0, 3600.0, "hours"), (600.0, 60.0, "minutes")];
    let (_, size, name) = units
        .into_iter()
        .find(|u| lengths.iter().sum::<u64>() as f64 >= u.0)
        .unwrap_or((0.0, 1.0, "seconds"));
    let starts = lengths.iter().scan(0, |elapsed, length| {
        *elapsed += length;
        Some((*elapsed - length) as f64 / size)
    });
    let series = lines.map(|(name, colour, values)| Series {
        name: name.into(),
        colour,
        mark: Mark::Line,
        points: starts
            .clone()
            .zip(values)
            .filter_map(|(start, value)| Some((start, value?)))
            .collect(),
    });
    Chart {
        title: title.into(),
        x: (format!("{name} of traffic"), Scale::Linear, Unit::Plain),
        y: (label.into(), Scale::Linear, unit),
        series: series.collect(),
        limits: Vec::new(),
    }
}
