//! The report of `dnsgauge zone forecast`.

use dnsgauge_render::labelled;
use dnsgauge_render::number::{bandwidth, bytes, cores, count, decimal, duration, percent};
use dnsgauge_render::{Cell, Chart, Document, Row, Scale, Section, Series, Table, Unit};
use dnsgauge_software::Server;
use dnsgauge_zone::sizes::AnswerSizes;
use serde_json::json;

use crate::report::Report;
use crate::report::cpu::origin;
use crate::report::{safety, zone_decision as decision};
use crate::setting::Setting;
use crate::warning::Warning;
use crate::words::machine;
use crate::zone::{ZoneForecast, ZonePlanForecast, verdict};

const KINDS: [&str; 4] = ["positive", "referral", "nodata", "nxdomain"];

/// A kind of answer or of rollover, as RFC 9499 writes it.
pub(super) fn title(kind: &str) -> &str {
    match kind {
        "positive" => "Positive",
        "referral" => "Referral",
        "nodata" => "NODATA",
        "nxdomain" => "NXDOMAIN",
        "ksk" => "KSK",
        "zsk" => "ZSK",
        "steady" => "none",
        other => other,
    }
}

/// Whether minimal responses all fit, and some server's default responses do not.
fn is_truncated_only_by_some(answers: &AnswerSizes) -> bool {
    let mut shares = answers.share_truncated_by_server.values();
    answers.share_truncated == 0.0 && shares.any(|&share| share > 0.0)
}

impl Report for ZoneForecast {
    const SCHEMA: &'static str = "dnsgauge.zone.forecast/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn assumed_settings(&self) -> Vec<Setting> {
        let mut settings = vec![Setting::Signer];
        if self.server.is_none() && self.depends_on_server() {
            settings.push(Setting::Server);
        }
        if self.forecasts.iter().any(|it| it.key_fetches.is_some()) {
            settings.extend([Setting::Resolvers, Setting::KeyKept]);
        }
        settings
    }

    fn document(&self) -> Document {
        let mut sections = vec![self.summary(), self.answers(), self.keys(), self.signing()];
        self.add_key_fetches(&mut sections[0]);
        super::ladders::add_to_zone(self, |it| self.largest_of(it), &mut sections[0]);
        let plans = self.safeties();
        sections[0].text.extend(decision::sentences(self));
        safety::add_legend(&mut sections[0], &plans);
        sections.insert(1, safety::section(&plans));
        Document { title: format!("Forecast for {}", self.zone.origin), sections }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |it: &ZonePlanForecast| {
            let truncated = |kind| json!(it.answers(kind).map(|answers| answers.share_truncated));
            vec![
                ("plan", json!(it.plan)),
                ("signatures", json!(it.sizes.signatures)),
                ("records", json!(it.sizes.records)),
                ("wire_bytes", json!(it.sizes.wire_bytes)),
                ("text_bytes", json!(it.sizes.text_bytes)),
                ("dnskey_answer_bytes", json!(it.largest_answer("DNSKEY"))),
                (
                    "dnskey_answer_max_bytes",
                    json!(it.sizes.dnskey_answers.iter().map(|phase| phase.bytes).max()),
                ),
                ("positive_max_bytes", json!(it.largest_answer("positive"))),
                ("referral_max_bytes", json!(it.largest_answer("referral"))),
                ("nodata_max_bytes", json!(it.largest_answer("nodata"))),
                ("nxdomain_max_bytes", json!(it.largest_answer("nxdomain"))),
                ("positive_share_truncated", truncated("positive")),
                ("referral_share_truncated", truncated("referral")),
                ("nodata_share_truncated", truncated("nodata")),
                ("nxdomain_share_truncated", truncated("nxdomain")),
                ("signing_seconds", json!(it.cost.signing_seconds)),
                ("measured_seconds", json!(it.measured_seconds)),
                ("on_the_fly_answers_per_second", json!(it.cost.on_the_fly_answers_per_second)),
                (
                    "key_fetches_per_second",
                    json!(it.key_fetches.as_ref().map(|it| it.mean.per_second)),
                ),
                (
                    "key_bytes_per_second",
                    json!(it.key_fetches.as_ref().map(|it| it.mean.bytes_per_second)),
                ),
                ("cryptography_seconds", json!(it.cost.cryptography_seconds)),
            ]
            .into_iter()
            .chain(super::ladders::zone_columns(it.sizes.ladder.as_ref()))
            .collect()
        };
        let whole = |it: &ZonePlanForecast| {
            let mut row = safety::with_columns(row(it), &it.safety);
            row.extend([
                ("zone", json!(self.zone.origin)),
                ("verdict", json!(verdict::ranked(it.verdict))),
                ("limited_by", json!(it.limited_by)),
            ]);
            row
        };
        self.forecasts.iter().map(whole).collect()
    }
}

impl ZoneForecast {
    fn safeties(&self) -> Vec<(&str, &crate::Safety)> {
        self.forecasts.iter().map(|it| (it.plan.as_str(), &it.safety)).collect()
    }

    /// The size of an answer, with a mark if its required records do not fit.
    fn size(&self, bytes: u64, required: u64) -> Cell {
        let mark = match required {
            65_536.. => "!",
            _ if required > u64::from(self.udp_limit) => "*",
            _ => "",
        };
        Cell::number(format!("{mark}{}", count(bytes)))
    }

    fn largest(&self, forecast: &ZonePlanForecast, kind: &str) -> Cell {
        let Some(bytes) = forecast.largest_answer(kind) else { return Cell::number("none") };
        forecast.answers(kind).map_or_else(|| self.size(bytes, bytes), |it| self.largest_of(it))
    }

    fn largest_of(&self, answers: &AnswerSizes) -> Cell {
        let bytes = answers.largest.bytes;
        match answers {
            _ if is_truncated_only_by_some(answers) => Cell::number(format!("?{}", count(bytes))),
            _ if answers.share_undeliverable > 0.0 => self.size(bytes, bytes),
            _ if answers.share_truncated > 0.0 => self.size(bytes, u16::MAX.into()),
            _ => self.size(bytes, 0),
        }
    }

    fn depends_on_server(&self) -> bool {
        self.forecasts.iter().flat_map(|it| &it.sizes.answers).any(is_truncated_only_by_some)
    }

    fn legend(&self) -> String {
        let depends = match self.depends_on_server() {
            true => " ? marks one that is truncated only by some servers' default settings.",
            false => "",
        };
        format!(
            "* marks an answer that is truncated at the UDP limit of {} bytes.{depends} ! marks one \
             that fits no DNS message. Other answers over the limit lose optional records.",
            self.udp_limit
        )
    }

    /// Whose answers these are, as the end of a sentence.
    pub(super) fn as_sent(&self) -> String {
        let server = Server::authoritative().find(|server| Some(server.name) == self.server);
        server.map_or("with minimal responses".into(), |it| format!("as {} sends them", it.title))
    }

    pub(super) fn about_signing(&self) -> String {
        format!(
            "Signing is the time that {} takes for the signatures, on {} of {}.",
            self.signer.title(),
            cores(self.cores),
            machine(&self.host)
        )
    }

    fn summary(&self) -> Section {
        let is_measured = self.forecasts.iter().any(|it| it.measured_seconds.is_some());
        let kinds = ["DNSKEY"].into_iter().chain(KINDS);
        let kinds = Vec::from_iter(
            kinds.filter(|kind| self.forecasts.iter().any(|it| it.largest_answer(kind).is_some())),
        );
        let rows = self.forecasts.iter().map(|it| {
            let start = [Cell::number(bytes(it.sizes.wire_bytes as f64))];
            let times = [Some(it.cost.signing_seconds), is_measured.then_some(it.measured_seconds)];
            let times = times.into_iter().flatten().map(|seconds| Cell::maybe(seconds, duration));
            labelled(
                &it.plan,
                start
                    .into_iter()
                    .chain(kinds.iter().map(|kind| self.largest(it, kind)))
                    .chain(times)
                    .chain([decision::cell(it.verdict), safety::cell(&it.safety)]),
            )
        });
        let header =
            ["Plan", "Zone"].into_iter().chain(kinds.iter().copied().map(title)).chain(["Signing"]);
        let series = (1..).zip(&kinds).map(|(colour, kind)| {
            let sizes = self.forecasts.iter().map(|it| Some(it.largest_answer(kind)? as f64));
            Series::bars(title(kind), colour, sizes)
        });
        let chart = Chart {
            limits: vec![(self.udp_limit.into(), self.udp_limit.to_string())],
            ..Chart::bars(
                "The largest answer of each kind",
                ("bytes", Scale::Log, Unit::Plain),
                self.forecasts.iter().map(|it| &it.plan),
                series,
            )
        };
        let current = self
            .current_plan
            .as_ref()
            .map(|plan| match plan.as_str() {
                "unsigned" => " Today it is unsigned.".into(),
                keys => format!(" Today it is signed with {keys}."),
            })
            .unwrap_or_default();
        Section {
            text: vec![format!(
                "The zone {} has {} records and {} delegations.{current} New plans use {}.",
                self.zone.origin,
                count(self.zone.records),
                count(self.zone.delegations as u64),
                self.denial,
            )],
            charts: vec![chart],
            tables: vec![
                Table::new(
                    "",
                    header
                        .chain(is_measured.then_some("Measured"))
                        .chain(["Verdict", safety::HEADING]),
                    rows,
                )
                .without_as_needed(["NODATA", "Referral"]),
            ],
            notes: vec![
                format!(
                    "Zone: its size in wire format. The next columns give the largest answer of \
                     each kind, in bytes, {}. {}",
                    self.as_sent(),
                    self.legend()
                ),
                self.about_signing(),
                decision::LEGEND.into(),
            ],
            ..Section::new("Plans")
        }
    }

    fn add_key_fetches(&self, section: &mut Section) {
        let plans =
            self.forecasts.iter().filter_map(|it| Some((&it.plan, it.key_fetches.as_ref()?)));
        let Some((_, first)) = plans.clone().next() else { return };
        let rows = plans.map(|(plan, it)| {
            let rates = [it.mean, it.after_rollover]
                .map(|it| [decimal(it.per_second), bandwidth(it.bytes_per_second)]);
            labelled(plan, rates.into_iter().flatten().map(Cell::number))
        });
        let header = [
            "Plan",
            "Fetches a second",
            "Bandwidth",
            "Fetches a second in a rollover",
            "Bandwidth in a rollover",
        ];
        section.tables.push(Table::new("Keys out of band", header, rows));
        section.notes.push(format!(
            "Fetches assume {} resolvers that each keep a key for {}. After a rollover, all of them \
             fetch the new keys within the TTL of the DNSKEY RRset.",
            count(first.assumed_resolvers),
            duration(first.assumed_kept_seconds.into())
        ));
    }

    /// Rows for each plan, with its name on the first.
    fn grouped<'a, I: Iterator<Item = Vec<Cell>>>(
        &'a self,
        rows: impl Fn(&'a ZonePlanForecast) -> I,
    ) -> Vec<Vec<Cell>> {
        let group = |it: &'a ZonePlanForecast| {
            rows(it).enumerate().map(|(at, row)| labelled(if at == 0 { &it.plan } else { "" }, row))
        };
        self.forecasts.iter().flat_map(group).collect()
    }

    fn answers(&self) -> Section {
        let rows = self.grouped(|it| {
            it.sizes.answers.iter().map(|answers| {
                vec![
                    Cell::text(title(answers.kind)),
                    self.size(answers.smallest.bytes, answers.smallest.required_bytes),
                    self.size(answers.median.bytes, answers.median.required_bytes),
                    self.size(answers.largest.bytes, answers.largest.required_bytes),
                    Cell::number(percent(answers.share_truncated)),
                    Cell::text(format!("{} {}", answers.largest.name, answers.largest.rtype)),
                ]
            })
        });
        let by_server = self.grouped(|it| {
            let known =
                it.sizes.answers.iter().filter(|it| !it.share_truncated_by_server.is_empty());
            known.map(|answers| {
                let share =
                    |server: &Server| answers.share_truncated_by_server.get(server.name).copied();
                labelled(
                    title(answers.kind),
                    Server::authoritative().map(|it| Cell::maybe(share(it), percent)),
                )
            })
        });
        let servers =
            ["Plan", "Kind"].into_iter().chain(Server::authoritative().map(|it| it.title));
        let phases = self.grouped(|it| {
            it.sizes.dnskey_answers.iter().map(|phase| {
                vec![
                    Cell::text(title(phase.rollover)),
                    Cell::text(phase.phase),
                    self.size(phase.bytes, phase.bytes),
                ]
            })
        });
        Section {
            tables: vec![
                Table::new(
                    "Answers, in bytes",
                    [
                        "Plan",
                        "Kind",
                        "Smallest",
                        "Median",
                        "Largest",
                        "Truncated",
                        "The largest is for",
                    ],
                    rows,
                ),
                Table::new("Truncated under each server's default settings", servers, by_server),
                Table::new("The DNSKEY answer", ["Plan", "Rollover", "Phase", "Bytes"], phases),
            ],
            notes: vec![format!(
                "{} Every RRset and name counts once, however often it is asked for. \
                 Algorithm rollovers start from {}.",
                self.legend(),
                self.rollover_from
            )],
            ..Section::new("Answers")
        }
    }

    fn keys(&self) -> Section {
        let sizes = self.forecasts.iter().map(|ZonePlanForecast { plan, sizes, .. }| {
            labelled(
                plan,
                [
                    count(sizes.records),
                    count(sizes.signatures),
                    bytes(sizes.wire_bytes as f64),
                    bytes(sizes.text_bytes as f64),
                ]
                .map(Cell::number),
            )
        });
        let keys = self.grouped(|it| {
            it.sizes.keys.iter().map(|key| {
                let sizes = [
                    key.private_file_bytes,
                    Some(key.public_file_bytes),
                    Some(key.dnskey_record_bytes),
                    Some(key.rrsig_record_bytes),
                ];
                labelled(
                    &format!("{} {}", key.role.name(), key.algorithm),
                    sizes.map(|size| Cell::maybe(size, count)),
                )
            })
        });
        Section {
            tables: vec![
                Table::new(
                    "The zone",
                    ["Plan", "Records", "Of them, RRSIGs", "In wire format", "As a zone file"],
                    sizes,
                ),
                Table::new(
                    "Keys, in bytes",
                    ["Plan", "Key", "Private file", "Public file", "DNSKEY record", "RRSIG record"],
                    keys,
                ),
            ],
            ..Section::new("Sizes")
        }
    }

    fn signing(&self) -> Section {
        let rows = self.forecasts.iter().filter(|it| it.sizes.signatures > 0).map(
            |ZonePlanForecast { plan, cost, .. }| {
                let sources = cost
                    .sign_rates
                    .iter()
                    .flatten()
                    .map(|rate| format!("{} ({})", rate.implementation, origin(rate)));
                let cells = [
                    Cell::maybe(cost.signing_seconds, duration),
                    Cell::maybe(cost.cryptography_seconds, duration),
                    Cell::maybe(cost.on_the_fly_answers_per_second, decimal),
                    Cell::maybe(cost.on_the_fly_denials_per_second, decimal),
                    Cell::text(Vec::from_iter(sources).join(", ")),
                ];
                labelled(plan, cells)
            },
        );
        Section {
            tables: vec![Table::new("", ["Plan", "Whole zone", "Of it, cryptography", "Answers a second", "Negative ones a second", "Rate from"], rows)],
            notes: vec!["The rates are for a server that signs on the fly, with nothing cached. An answer takes one signed \
                 RRset, and a negative response with compact denial of existence takes two.".into()],
            ..Section::new("Signing")
        }
    }
}
