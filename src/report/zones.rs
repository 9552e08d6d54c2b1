//! The report of `dnsgauge zone forecast` for many zones.

use dnsgauge_render::number::{bytes, count, duration};
use dnsgauge_render::{Cell, Chart, Document, Row, Scale, Section, Series, Table, Unit, labelled};
use serde_json::json;

use crate::analysis::Verdict;
use crate::report::{Report, safety, zone_decision as decision};
use crate::setting::Setting;
use crate::warning::Warning;
use crate::zone::verdict::ranked;
use crate::zone::{ForecastZone, ManyZones, PlanTotals, SkipReason, SkippedFile, main_plan};

impl Report for ManyZones {
    const SCHEMA: &'static str = "dnsgauge.zone.forecasts/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn assumed_settings(&self) -> Vec<Setting> {
        let mut settings = Vec::new();
        for setting in self.zones.iter().flat_map(|zone| zone.forecast.assumed_settings()) {
            settings.extend((!settings.contains(&setting)).then_some(setting));
        }
        settings
    }

    fn document(&self) -> Document {
        let known = self.totals.iter().filter_map(|it| Some((&*it.plan, it.safety.as_ref()?)));
        let (plans, mut summary) = (Vec::from_iter(known), self.summary());
        safety::add_legend(&mut summary, &plans);
        let sections = vec![summary, safety::section(&plans), self.verdicts(), self.files()];
        Document { title: format!("Forecast for {}", counted(self.zones.len(), "zone")), sections }
    }

    /// The rows of each zone's own forecast, starting with the zone and ending with its file.
    fn rows(&self) -> Vec<Row> {
        let of_zone = |zone: &ForecastZone| {
            let file = ("file", json!(zone.file));
            zone.forecast.rows().into_iter().map(move |mut row| {
                row.sort_by_key(|column| column.0 != "zone");
                row.push(file.clone());
                row
            })
        };
        self.zones.iter().flat_map(of_zone).collect()
    }
}

impl ManyZones {
    fn main_plan(&self) -> Option<&PlanTotals> {
        let plan = main_plan(self.totals.iter().map(|it| &it.plan))?;
        self.totals.iter().find(|it| it.plan == *plan)
    }

    fn summary(&self) -> Section {
        let (Some(main), Some(first)) = (self.main_plan(), self.zones.first()) else {
            return Section::new("Plans");
        };
        let sizes = self.totals.iter().map(|it| it.wire_bytes.map(|bytes| bytes as f64));
        let chart = Chart::bars(
            "The size of all zones in wire format",
            ("bytes", Scale::Log, Unit::Plain),
            self.totals.iter().map(|it| &it.plan),
            [Series::bars("All zones", 1, sizes)],
        );
        let notes = vec![
            format!(
                "Memory is the size of the records in wire format, to which a server adds its own \
                 indexes. The largest answer is in bytes, {}.",
                first.forecast.as_sent()
            ),
            first.forecast.about_signing(),
            decision::LEGEND.into(),
        ];
        Section {
            text: [self.what_was_read(first)].into_iter().chain(self.decision(main)).collect(),
            charts: vec![chart],
            tables: vec![self.plans(), self.zones_under(&main.plan)],
            notes,
            ..Section::new("Plans")
        }
    }

    fn what_was_read(&self, first: &ForecastZone) -> String {
        let forecasts = || self.zones.iter().map(|zone| &zone.forecast);
        let signed = forecasts().filter(|it| it.signature_validity_seconds.is_some()).count();
        let failed = match self.unreadable.len() {
            0 => String::new(),
            files => format!(" The totals lack {} that could not be read.", counted(files, "file")),
        };
        format!(
            "This is the forecast for {} with {} records. {} signed today. New plans use {}.{failed}",
            counted(self.zones.len(), "zone"),
            count(forecasts().map(|it| it.zone.records).sum::<u64>()),
            match signed {
                0 => "None is".into(),
                1 => "One is".into(),
                _ => format!("{} are", count(signed as u64)),
            },
            first.forecast.denial,
        )
    }

    /// What happens under the plan that matters, and why in the zone that fares worst.
    fn decision(&self, main: &PlanTotals) -> Vec<String> {
        let counts = by_verdict(main).into_iter().filter(|it| it.1 > 0);
        let counts = counts.map(|(verdict, zones)| {
            format!("{} for {}", ranked(verdict).name(), counted(zones, "zone"))
        });
        let counts = Vec::from_iter(counts).join(", and ");
        let mut happens = format!("Under {} the verdict is {counts}.", main.plan);
        let forecasts =
            self.zones.iter().filter_map(|it| Some((it, it.forecast.plan(&main.plan)?)));
        let worst = forecasts.rev().max_by_key(|it| ranked(it.1.verdict));
        let next = worst.and_then(|(zone, plan)| {
            let limit = plan.limited_by?;
            let reason = decision::reason(&zone.forecast, plan);
            happens += &format!(" The worst is {} {reason}", zone.origin);
            Some(decision::next_step(limit, plan.verdict).into())
        });
        let totals = main.wire_bytes.map(|size| {
            let signing = main.signing_seconds.filter(|&seconds| seconds > 0.0);
            let signing = signing.map(|it| format!(", and {} to sign", duration(it)));
            format!(
                "Together the zones take {} in wire format, against {} today{}.",
                bytes(size as f64),
                bytes(self.zones.iter().map(|it| it.forecast.zone.wire_bytes as f64).sum()),
                signing.unwrap_or_default()
            )
        });
        let safety = main.safety.as_ref().filter(|_| main.plan != "current");
        let safety = safety.map(|it| safety::sentence(&main.plan, it));
        [happens].into_iter().chain(totals).chain(next).chain(safety).collect()
    }

    fn plans(&self) -> Table {
        let is_measured = self.totals.iter().any(|it| it.measured_seconds.is_some());
        let has_unknown = self.totals.iter().any(|it| it.zones_unknown > 0);
        let is_shown = |it: &(Verdict, usize)| it.0 != Verdict::Unknown || has_unknown;
        let rows = self.totals.iter().map(|it| {
            let zones = by_verdict(it).into_iter().filter(is_shown);
            let mut row = labelled(&it.plan, zones.map(|it| Cell::number(count(it.1 as u64))));
            row.push(Cell::maybe(it.wire_bytes, |size| bytes(size as f64)));
            row.push(Cell::maybe(it.signing_seconds, duration));
            row.extend(is_measured.then(|| Cell::maybe(it.measured_seconds, duration)));
            row.push(decision::cell(it.verdict));
            row.push(it.safety.as_ref().map_or_else(|| Cell::text("varies"), safety::cell));
            row
        });
        let header = ["Plan", "Zones critical"]
            .into_iter()
            .chain(has_unknown.then_some("Zones unknown"))
            .chain(["Zones caution", "Zones ok", "Memory", "Signing"])
            .chain(is_measured.then_some("Measured"))
            .chain(["Verdict", safety::HEADING]);
        Table::new("", header, rows)
    }

    fn zones_under(&self, plan: &str) -> Table {
        let has_others = self.totals.len() > 1;
        let rows = self.zones.iter().map(|zone| {
            let it = zone.forecast.plan(plan);
            let others = zone.forecast.forecasts.iter().filter(|other| other.plan != plan);
            let worst = others.map(|other| other.verdict).max_by_key(|&it| ranked(it));
            let cells = [
                Cell::number(count(zone.forecast.zone.records)),
                Cell::maybe(it.and_then(|it| it.largest_of_all_answers()), count),
                Cell::maybe(it, |it| bytes(it.sizes.wire_bytes as f64)),
                Cell::maybe(it.and_then(|it| it.cost.signing_seconds), duration),
                decision::cell(zone.verdict(plan)),
                Cell::text(it.and_then(|it| it.limited_by).map_or("", decision::cause)),
            ];
            let worst = has_others.then(|| decision::cell(worst.unwrap_or(Verdict::Unknown)));
            labelled(&zone.origin, cells.into_iter().chain(worst))
        });
        let header = ["Zone", "Records", "Largest answer", "Memory", "Signing", "Verdict", "Cause"];
        let header = header.into_iter().chain(has_others.then_some("Worst other plan"));
        Table::new(format!("The zones under {plan}, the worst first"), header, rows)
            .without_as_needed(["Records"])
    }

    fn verdicts(&self) -> Section {
        let plans = || self.totals.iter().map(|it| it.plan.as_str());
        let rows = self.zones.iter().map(|zone| {
            labelled(&zone.origin, plans().map(|plan| decision::cell(zone.verdict(plan))))
        });
        let table = Table::new("", ["Zone"].into_iter().chain(plans()), rows);
        Section { tables: vec![table], ..Section::new("Verdicts") }
    }

    fn files(&self) -> Section {
        let read = self.zones.iter().map(|zone| {
            let source = if zone.origin_from_file_name { "the file's name" } else { "its records" };
            labelled(&zone.origin, [Cell::text(&zone.file), Cell::text(source)])
        });
        let unreadable = self.unreadable.iter().map(|it| vec![Cell::text(&it.error)]);
        let skipped = self.skipped.iter().map(|it| labelled(&it.file, [Cell::text(what(it))]));
        Section {
            tables: vec![
                Table::new("Files that could not be read", ["Error"], unreadable),
                Table::new("Files that were read", ["Zone", "File", "Named by"], read),
                Table::new("Files that were skipped", ["File", "What it is"], skipped),
            ],
            ..Section::new("Files")
        }
    }
}

/// The number of zones with each verdict, from the worst to the best.
fn by_verdict(plan: &PlanTotals) -> [(Verdict, usize); 4] {
    [
        (Verdict::Critical, plan.zones_critical),
        (Verdict::Unknown, plan.zones_unknown),
        (Verdict::Caution, plan.zones_caution),
        (Verdict::Ok, plan.zones_ok),
    ]
}

fn what(file: &SkippedFile) -> String {
    match file.reason {
        SkipReason::SameZone | SkipReason::NewerThanSigned => {
            format!("the same zone as {}", file.counted_file.as_deref().unwrap_or_default())
        }
        SkipReason::RawSignedCopy => "a signed copy in BIND's raw format".into(),
        SkipReason::LinkToFolder => "a link to a folder".into(),
        SkipReason::Backup => "a backup".into(),
        SkipReason::Included => "a part of another zone file".into(),
        SkipReason::NotAZone => "no zone file".into(),
    }
}

/// `one zone`, `1,200 zones`
fn counted(number: usize, thing: &str) -> String {
    if number == 1 { format!("one {thing}") } else { format!("{} {thing}s", count(number as u64)) }
}
