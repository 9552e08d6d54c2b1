//! The report of `dnsgauge analyze`: its outline, its first screen and its CSV.

use dnsgauge_forecast::{Analysis, Forecast, Threshold};
use dnsgauge_inference::Supplied;
use dnsgauge_profile::Leg;
use dnsgauge_render::number::{count, factor, percent};
use dnsgauge_render::{Cell, Document, Row, Section, Table};
use serde_json::json;

use super::labels::{present_legs, safeties};
use super::{
    advice, consequences, cpu, key_fetches, opening, plans, resolvers, roads, safety, servers,
    statistics, traffic,
};
use crate::report::Report;
use crate::setting::Setting;
use crate::warning::Warning;

impl Report for crate::Analysis {
    const SCHEMA: &'static str = "dnsgauge.analyze/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn assumed_settings(&self) -> Vec<Setting> {
        let server = servers::is_software_unknown(self.details()).then_some(Setting::Server);
        let limits = consequences::assumes_limits(self.details()).then_some(Setting::Limits);
        let ladders = super::ladders::assumed_settings(self.details());
        let analysis = self.details();
        let statistics = analysis.traffic.statistics.as_ref();
        let udp_limit =
            statistics.filter(|it| !it.is_udp_limit_shown && analysis.settings.udp_limit.is_none());
        let of_statistics =
            [statistics.map(|_| Setting::Cores), udp_limit.map(|_| Setting::UdpLimit)];
        server
            .into_iter()
            .chain(limits)
            .chain(of_statistics.into_iter().flatten())
            .chain(ladders)
            .collect()
    }

    fn document(&self) -> Document {
        let analysis = self.details();
        let mut first = summary(analysis, &self.sources);
        servers::add_summary(analysis, &mut first);
        resolvers::add(analysis, &mut first);
        key_fetches::add(analysis, &mut first);
        super::ladders::add(analysis, &mut first);
        super::adoption::add(analysis, &mut first);
        first.text.extend(self.supplied.map(about_supplied));
        first.text.extend(match &analysis.traffic.statistics {
            Some(it) => vec![statistics::about_limits(analysis, it)],
            None => consequences::about_limits(&analysis.limits),
        });
        first.text.extend(opening::decision(analysis));
        super::sweep::add(analysis, &mut first);
        first.tables.extend(opening::focus(analysis).and_then(advice::lines));
        safety::add_legend(&mut first, &safeties(analysis));
        let mut sections = vec![first];
        sections.extend(super::sweep::charts(analysis));
        sections.extend(advice::section(analysis).into_iter().chain(roads::section(analysis)));
        sections.extend([
            safety::section(&safeties(analysis)),
            consequences::section(analysis),
            plans::side_by_side(analysis),
        ]);
        sections.extend(analysis.legs().into_iter().map(|leg| plans::on_leg(analysis, leg)));
        sections.extend(analysis.host.software.map(|_| cpu::forecast(analysis)));
        sections.extend(analysis.verifications.iter().map(|today| cpu::today(analysis, today)));
        sections.extend(statistics::section(analysis));
        sections.push(traffic::over_time(analysis));
        let with_traffic = present_legs(analysis).into_iter();
        sections.extend(with_traffic.map(|leg| traffic::on_leg(analysis, leg)));
        sections.extend(servers::section(analysis));
        sections.push(basis(analysis));
        Document { title: "DNSSEC algorithm forecast".into(), sections }
    }

    fn rows(&self) -> Vec<Row> {
        let (forecasts, legs) = (self.details().forecasts.iter(), present_legs(self.details()));
        let row = |it: &Forecast, leg| safety::with_columns(csv_row(it, leg), &it.safety);
        if let Some(sweep) = &self.details().sweep {
            return super::sweep::rows(sweep, &legs, row);
        }
        forecasts.flat_map(|it| legs.iter().map(move |&leg| row(it, leg))).collect()
    }
}

fn about_supplied(Supplied { truncated, optional, .. }: Supplied) -> String {
    format!(
        "The zone supplies the answers of {} truncated replies that were never retried, and the \
         optional records of {} responses.",
        count(truncated),
        count(optional),
    )
}

fn summary(analysis: &Analysis, files: &[String]) -> Section {
    let is_two_way = |it: &Forecast| it.key_fetches.is_some() || it.legs.upstream.macs > 0;
    let directions = analysis.forecasts.iter().any(is_two_way).then(|| {
        "SK-DNSSEC and keys out of band add traffic besides the responses, so their upstream \
         bytes count both directions."
            .to_owned()
    });
    Section {
        text: opening::whose(analysis, files),
        tables: vec![consequences::headline(analysis)],
        notes: (consequences::legend(analysis).into_iter())
            .chain(directions)
            .chain(cpu::basis(analysis))
            .collect(),
        ..Section::new("Verdict")
    }
}

fn basis(analysis: &Analysis) -> Section {
    let thresholds = &analysis.settings.thresholds;
    let row = |name: &str, Threshold { caution, critical }, format: fn(f64) -> String| {
        vec![
            Cell::text(name),
            Cell::number(format(caution)),
            Cell::number(critical.map_or("never".into(), format)),
        ]
    };
    let rows = [
        row("undeliverable", thresholds.undeliverable, percent),
        row("fallbacks", thresholds.fallbacks, percent),
        row("fragments", thresholds.fragments, percent),
        row("bandwidth", thresholds.bandwidth, factor),
        row("cpu", thresholds.cpu, percent),
        row("connections", thresholds.connections, percent),
        row("link", thresholds.link, percent),
        row("failures", thresholds.failures, percent),
        row("latency", thresholds.latency, factor),
    ];
    Section {
        text: analysis.assumptions.clone(),
        tables: vec![Table::new(
            "Thresholds",
            ["Measure", "Caution above", "Critical above"],
            rows,
        )],
        ..Section::new("Assumptions")
    }
}

fn csv_row(forecast: &Forecast, leg: Leg) -> Row {
    let on_leg = &forecast.legs[leg];
    let sizes = on_leg.sizes.as_ref();
    let keys = forecast.key_fetches.as_ref().filter(|_| leg == Leg::Upstream);
    let if_known = |value| if on_leg.is_unknown { json!(null) } else { value };
    vec![
        ("plan", json!(forecast.plan)),
        ("leg", json!(leg)),
        ("verdict", json!(forecast.judgement.verdict)),
        ("limited_by", json!(forecast.judgement.limited_by)),
        ("limited_on", json!(forecast.judgement.limited_on)),
        ("exchanges", if_known(json!(on_leg.exchanges))),
        ("tcp_fallbacks", if_known(json!(on_leg.tcp_fallbacks))),
        ("undeliverable", if_known(json!(on_leg.undeliverable))),
        ("response_bytes", if_known(json!(on_leg.response_bytes))),
        ("tcp_fallback_share", if_known(json!(on_leg.tcp_fallback_share))),
        ("tcp_fallbacks_per_second_mean", if_known(json!(on_leg.tcp_fallbacks_per_second.mean))),
        ("tcp_fallbacks_per_second_peak", if_known(json!(on_leg.tcp_fallbacks_per_second.peak))),
        ("peak_basis", if_known(json!(on_leg.tcp_fallbacks_per_second.peak_basis))),
        ("fragmented", if_known(json!(on_leg.fragmented))),
        ("response_bytes_per_second_mean", if_known(json!(on_leg.response_bytes_per_second.mean))),
        ("response_bytes_per_second_peak", if_known(json!(on_leg.response_bytes_per_second.peak))),
        ("bytes_factor", if_known(json!(on_leg.bytes_factor))),
        ("amplification_mean", if_known(json!(on_leg.amplification.map(|factor| factor.mean)))),
        ("amplification_max", if_known(json!(on_leg.amplification.map(|factor| factor.max)))),
        ("lower_bounds", if_known(json!(on_leg.lower_bounds))),
        ("size_p50", if_known(json!(sizes.map(|sizes| sizes.p50)))),
        ("size_p90", if_known(json!(sizes.map(|sizes| sizes.p90)))),
        ("size_p99", if_known(json!(sizes.map(|sizes| sizes.p99)))),
        ("size_max", if_known(json!(sizes.map(|sizes| sizes.max)))),
        ("share_over_512", if_known(json!(sizes.map(|sizes| sizes.share_over_512)))),
        ("share_over_1232", if_known(json!(sizes.map(|sizes| sizes.share_over_1232)))),
        ("share_over_1500", if_known(json!(sizes.map(|sizes| sizes.share_over_1500)))),
        ("share_over_65535", if_known(json!(sizes.map(|sizes| sizes.share_over_65535)))),
        ("worst_zone", if_known(json!(on_leg.zones.first().map(|zone| &zone.name)))),
        ("verifications", json!(forecast.verifications)),
        ("cpu_mean_share", json!(forecast.cpu.mean_share)),
        ("cpu_peak_share", json!(forecast.cpu.peak_share)),
        ("cpu_is_lower_bound", json!(forecast.cpu.is_lower_bound)),
        ("cpu_headroom", json!(forecast.cpu.headroom)),
        ("key_fetches_per_second", json!(keys.map(|it| it.estimate.per_second))),
        ("key_bytes_per_second", json!(keys.map(|it| it.estimate.bytes_per_second))),
        ("key_fetches_are_upper_bound", json!(keys.map(|it| it.is_upper_bound))),
        ("tcp_fallbacks_low", if_known(json!(on_leg.tcp_fallbacks_range[0]))),
        ("tcp_fallbacks_high", if_known(json!(on_leg.tcp_fallbacks_range[1]))),
        ("response_bytes_low", if_known(json!(on_leg.response_bytes_range[0]))),
        ("response_bytes_high", if_known(json!(on_leg.response_bytes_range[1]))),
        ("query_bytes", if_known(json!(on_leg.query_bytes))),
        ("total_bytes", if_known(json!(on_leg.total_bytes))),
        ("total_bytes_factor", if_known(json!(on_leg.total_bytes_factor))),
        ("cpu_burst_share", json!(forecast.cpu.burst_share)),
        ("cpu_cores_needed", json!(forecast.cpu.cores_needed)),
        ("limiting_setting", json!(forecast.judgement.limiting_setting)),
        ("breaks_at_growth", json!(forecast.breaks_at_growth)),
        ("failures_share", json!(forecast.failures.share)),
        ("failures_low", json!(forecast.failures.low)),
        ("failures_high", json!(forecast.failures.high)),
        ("cold_start_failures_share", json!(forecast.failures.cold_start.share)),
        ("latency_ms_mean", json!(forecast.latency_ms.mean)),
        ("latency_ms_p50", json!(forecast.latency_ms.p50)),
        ("latency_ms_p95", json!(forecast.latency_ms.p95)),
        ("latency_ms_p99", json!(forecast.latency_ms.p99)),
        ("cache_bytes", json!(forecast.cache.bytes)),
        ("cache_hit_ratio", json!(forecast.cache.hit_ratio)),
        ("link_share", json!(forecast.link_share)),
        ("packets", if_known(json!(on_leg.packets))),
        ("bits_per_second_mean", if_known(json!(on_leg.bits_per_second.mean))),
        ("bits_per_second_peak", if_known(json!(on_leg.bits_per_second.peak))),
        ("connections_opened", if_known(json!(on_leg.connections.opened))),
        ("connections_peak_per_second", if_known(json!(on_leg.connections.peak_per_second))),
        ("connections_peak_open", if_known(json!(on_leg.connections.peak_open))),
        ("connections_limit", if_known(json!(on_leg.connections.limit))),
        (
            "advice",
            json!(
                Vec::from_iter(
                    forecast.advice.iter().map(|it| format!("{}={}", it.setting, it.value))
                )
                .join(" ")
            ),
        ),
        (
            "verdict_with_advice",
            json!(forecast.with_advice.as_ref().map(|it| it.judgement.verdict)),
        ),
    ]
    .into_iter()
    .chain(super::ladders::columns(forecast.ladders.as_ref().filter(|_| leg == Leg::Upstream)))
    .collect()
}
