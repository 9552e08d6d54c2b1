//! The report of a check of zones by their names.

mod details;
mod summary;

use dnsgauge_render::{Document, Row, Section};
use serde_json::json;

use super::{Report, safety};
use crate::check::NameCheck;
use crate::warning::Warning;

impl Report for NameCheck {
    const SCHEMA: &'static str = "dnsgauge.check/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let mut sections = Vec::new();
        let title = match &self.zones[..] {
            [] => {
                sections.push(Section::new("Summary"));
                "No zone was checked".into()
            }
            [zone] => {
                sections.push(summary::of_zone(self, zone, "Summary"));
                sections.extend([details::answers(self, zone), details::servers(zone)]);
                sections.push(safety::section(&summary::safeties(zone)));
                format!("The zone {}", zone.origin)
            }
            zones => {
                sections.push(summary::of_zones(self));
                for zone in zones {
                    sections.push(summary::of_zone(self, zone, &zone.origin));
                    sections.extend([details::answers(self, zone), details::servers(zone)]);
                }
                sections.push(safety::section(&summary::safeties(&zones[0])[1..]));
                format!("{} zones", zones.len())
            }
        };
        sections[0].text.extend(summary::about_failures(self));
        sections.extend(details::failures(self));
        sections.push(details::queries(self));
        Document { title, sections }
    }

    fn rows(&self) -> Vec<Row> {
        let forecasts =
            self.zones.iter().flat_map(|zone| zone.forecasts.iter().map(move |it| (zone, it)));
        let rows = forecasts.map(|(zone, forecast)| {
            let [answers, surely, possibly] = forecast.truncated_questions();
            let with_tcp = |works| zone.servers.iter().filter(|it| it.tcp_works == works).count();
            let row = vec![
                ("origin", json!(zone.origin)),
                ("plan", json!(forecast.plan)),
                ("verdict", json!(forecast.finding.verdict())),
                ("limited_by", json!(forecast.limited_by)),
                ("is_signed", json!(zone.is_signed)),
                ("current_plan", json!(zone.current_plan)),
                ("dnskey_bytes", json!(forecast.largest(true))),
                ("largest_other_bytes", json!(forecast.largest(false))),
                ("answers", json!(answers)),
                ("truncated_low", json!(surely)),
                ("truncated_high", json!(possibly)),
                ("addresses_with_tcp", json!(with_tcp(Some(true)))),
                ("addresses_without_tcp", json!(with_tcp(Some(false)))),
                ("addresses_untested", json!(with_tcp(None))),
            ];
            safety::with_columns(row, &forecast.safety)
        });
        rows.collect()
    }
}
