//! The report of `dnsgauge zone rollover`.

use dnsgauge_algorithms::Standing;
use dnsgauge_render::number::count;
use dnsgauge_render::{Cell, Chart, Document, Row, Scale, Section, Series, Table, Unit};
use dnsgauge_software::Server;
use dnsgauge_zone::rollover::{Action, Method};
use serde_json::json;

use crate::report::{Report, safety};
use crate::setting::Setting;
use crate::warning::Warning;
use crate::zone::rollover::{
    RFC_3339, Rollover, RolloverCheck, RolloverStep, WaitPart, listed, period,
};

impl Report for Rollover {
    const SCHEMA: &'static str = "dnsgauge.zone.rollover/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn assumed_settings(&self) -> Vec<Setting> {
        match self.steps.iter().any(|step| step.kind == Action::ChangeDs) {
            true => vec![Setting::DsTtl, Setting::ParentDelays, Setting::ZoneDelays],
            false => vec![Setting::ZoneDelays],
        }
    }

    fn document(&self) -> Document {
        let steps = (1..).zip(&self.steps).map(|(number, step)| self.step(number, step));
        let sections = [self.summary(), self.preparation()].into_iter().chain(steps);
        let sections = sections.chain([safety::section(&[(&self.plan, &self.safety)])]);
        Document {
            title: format!("Rollover of {}", self.zone.origin),
            sections: sections.collect(),
        }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |(number, step): (u32, &RolloverStep)| {
            vec![
                ("step", json!(number)),
                ("at", json!(step.time(RFC_3339))),
                ("action", json!(step.action)),
                ("wait_seconds", json!(step.wait_seconds)),
                ("dnskey_bytes", json!(step.dnskey_bytes)),
                ("largest_answer_bytes", json!(step.largest_answer_bytes)),
                ("point_of_no_return", json!(step.point_of_no_return)),
                ("kind", json!(step.kind)),
                ("instruction", json!(step.instruction)),
                ("reason", json!(step.reason)),
            ]
        };
        (1..).zip(&self.steps).map(|it| safety::with_columns(row(it), &self.safety)).collect()
    }
}

impl Rollover {
    fn summary(&self) -> Section {
        let today = vec![
            Cell::number(""),
            Cell::text(""),
            Cell::text("Today"),
            Cell::number(""),
            self.size(self.dnskey_bytes_today),
            self.size(self.largest_answer_bytes_today),
        ];
        let rows = (1..).zip(&self.steps).map(|(number, step)| {
            vec![
                Cell::number(count(number)),
                Cell::text(self.time(step)),
                Cell::text(step.action),
                Cell::number(step.reason.map(|_| period(step.wait_seconds)).unwrap_or_default()),
                self.size(step.dnskey_bytes),
                self.size(step.largest_answer_bytes),
            ]
        });
        let header =
            ["Step", "Not before (UTC)", "Action", "Then wait", "DNSKEY answer", "Other answers"];
        let server = Server::authoritative().find(|server| Some(server.name) == self.server);
        let sizes = format!(
            "Sizes are in bytes, of the largest answer {}. * marks one over the UDP limit of {}.",
            server
                .map_or("with minimal responses".into(), |it| format!("as {} sends it", it.title)),
            count(self.udp_limit),
        );
        let text = [
            Some(self.headline()),
            Some(self.about_safety()),
            Some(self.about_sizes()),
            self.about_no_return(),
        ];
        Section {
            text: text.into_iter().flatten().collect(),
            charts: vec![self.chart()],
            tables: vec![Table::new("", header, [today].into_iter().chain(rows))],
            notes: [Some(sizes), self.about_assumptions()].into_iter().flatten().collect(),
            ..Section::new("Schedule")
        }
    }

    fn headline(&self) -> String {
        let (origin, from, plan) = (&self.zone.origin, &self.from, &self.plan);
        let zone = if origin == "." { "the root" } else { origin };
        let what = match self.method {
            Method::Algorithm => {
                format!(
                    "Moving {zone} from {from} to {plan} is an algorithm rollover (RFC 6781 §4.1.4)"
                )
            }
            Method::Keys if from == plan => format!(
                "The plan is today's, {plan}, so this is a key rollover that replaces all keys of \
                 {zone} (RFC 6781 §4.1)"
            ),
            Method::Keys => format!(
                "Moving {zone} from {from} to {plan} keeps the algorithm, so it is a key rollover \
                 (RFC 6781 §4.1)"
            ),
            Method::FirstSigning => {
                format!("These steps sign {zone} for the first time, with {plan}")
            }
            Method::Unsigning => {
                format!("These steps turn DNSSEC off for {zone}, which has {from}")
            }
        };
        format!(
            "{what}. It takes {}, and a step that is late delays all after it.",
            period(self.total_seconds)
        )
    }

    fn about_safety(&self) -> String {
        let facts = safety::sentence(&self.plan, &self.safety);
        let is_ignored =
            self.safety.standing == Standing::Ignored && self.method == Method::Algorithm;
        match self.steps.iter().position(|step| step.point_of_no_return).filter(|_| is_ignored) {
            Some(index) => format!(
                "{facts} From step {} on, the zone has no protection at those resolvers, unless the \
                 plan keeps an algorithm that they validate, joined with +.",
                index + 1
            ),
            None => facts,
        }
    }

    /// From when to when each kind of answer is over the UDP limit.
    fn about_sizes(&self) -> String {
        let over_limit = |subject, today: Option<u64>, of: fn(&RolloverStep) -> Option<u64>| {
            let sizes = Vec::from_iter([today].into_iter().chain(self.steps.iter().map(of)));
            let is_over = |bytes: &Option<u64>| *bytes > Some(self.udp_limit.into());
            let start = match sizes.iter().position(is_over)? {
                0 => "today".into(),
                step => format!("step {step}"),
            };
            let end = match sizes.iter().rposition(is_over)? {
                last if last == self.steps.len() => "on".into(),
                last => format!("until step {}", last + 1),
            };
            let largest = count(sizes.into_iter().max()??);
            Some(format!("{subject} from {start} {end}, with up to {largest} bytes."))
        };
        let sentences = [
            over_limit("The DNSKEY answer needs TCP", self.dnskey_bytes_today, |it| {
                it.dnskey_bytes
            }),
            over_limit("Other answers pass the UDP limit", self.largest_answer_bytes_today, |it| {
                it.largest_answer_bytes
            }),
        ];
        match Vec::from_iter(sentences.into_iter().flatten()).join(" ") {
            text if text.is_empty() => "Every answer fits UDP in every phase.".into(),
            text => text,
        }
    }

    fn about_no_return(&self) -> Option<String> {
        let (number, step) = (1..).zip(&self.steps).find(|(_, step)| step.point_of_no_return)?;
        let after = match step.kind {
            Action::ChangeDs => "going back needs the parent again, and the same waits",
            Action::RevokeKeys => "resolvers never trust the old key again",
            _ => "going back is a rollover of its own",
        };
        let before = match number {
            1 => "",
            _ => "Before it, you can undo the steps in reverse order, with their waits. ",
        };
        Some(format!("Step {number} is the point of no return. {before}After it, {after}."))
    }

    fn about_assumptions(&self) -> Option<String> {
        let mut assumed: Vec<&WaitPart> = Vec::new();
        for part in self.steps.iter().flat_map(|step| &step.wait) {
            if part.basis == "default" && assumed.iter().all(|it| it.name != part.name) {
                assumed.push(part);
            }
        }
        let parts =
            listed(assumed.iter().map(|it| format!("{} for {}", period(it.seconds), it.name)));
        (!parts.is_empty())
            .then(|| format!("A zone file does not show these, so they are assumed: {parts}."))
    }

    fn chart(&self) -> Chart {
        let sizes = |today: Option<u64>, of: fn(&RolloverStep) -> Option<u64>| {
            let all = [today].into_iter().chain(self.steps.iter().map(of));
            all.map(|bytes| bytes.map(|bytes| bytes as f64))
        };
        let steps =
            (1..).zip(&self.steps).map(|(number, step)| format!("{number}. {}", step.action));
        let labels = Vec::from_iter(["Today".into()].into_iter().chain(steps));
        let series = [
            Series::bars("DNSKEY", 1, sizes(self.dnskey_bytes_today, |it| it.dnskey_bytes)),
            Series::bars(
                "Other",
                2,
                sizes(self.largest_answer_bytes_today, |it| it.largest_answer_bytes),
            ),
        ];
        Chart {
            limits: vec![(self.udp_limit.into(), self.udp_limit.to_string())],
            ..Chart::bars(
                "The largest answers after each step",
                ("bytes", Scale::Linear, Unit::Plain),
                labels.iter(),
                series,
            )
        }
    }

    fn preparation(&self) -> Section {
        let keys = self.keys.iter().map(|key| match &key.tags[..] {
            [] => format!("the {}", key.name),
            tags => format!("the {} (tag {})", key.name, listed(tags.iter().map(u16::to_string))),
        });
        let timing = &self.timing;
        let mut lines = check_lines(&self.checks);
        if let Some(worst) = &self.worst_phase {
            let bound =
                if worst.is_upper_bound { "An upper bound for" } else { "The forecast for" };
            lines.push(format!(
                "# {bound} your traffic in the largest phase, with old and new keys."
            ));
            lines.push(worst.command.clone());
        }
        Section {
            text: vec![
                format!("The keys are {}.", listed(keys)),
                format!(
                    "The zone's largest TTL is {}, that of {}. If you lowered a TTL lately, let the \
                     old one run out first.",
                    period(timing.largest_ttl_seconds.into()),
                    timing.largest_ttl_of
                ),
            ],
            tables: vec![as_lines(lines)],
            ..Section::new("Before you start")
        }
    }

    fn step(&self, number: u32, step: &RolloverStep) -> Section {
        let no_return =
            if step.point_of_no_return { " This is the point of no return." } else { "" };
        let parts = step.wait.iter().map(|it| format!("{} for {}", period(it.seconds), it.name));
        let wait = step.reason.map(|reason| match listed(parts) {
            parts if parts.is_empty() => "Every TTL and delay of this step is 0.".into(),
            parts => format!("Then wait {}: {parts}. {reason}", period(step.wait_seconds)),
        });
        Section {
            text: vec![format!("{} UTC. {}{no_return}", self.time(step), step.instruction)],
            tables: vec![as_lines(check_lines(&step.checks))],
            notes: wait.into_iter().collect(),
            ..Section::new(format!("{number}. {}", step.action))
        }
    }

    /// Seconds are shown only if some step needs them.
    fn time(&self, step: &RolloverStep) -> String {
        let needs_seconds = self.steps.iter().any(|step| step.time("%S") != "00");
        step.time(if needs_seconds { "%a %F %T" } else { "%a %F %R" })
    }

    fn size(&self, bytes: Option<u64>) -> Cell {
        Cell::number(match bytes {
            None => "none".into(),
            Some(bytes) if bytes > self.udp_limit.into() => format!("*{}", count(bytes)),
            Some(bytes) => count(bytes),
        })
    }
}

/// Each command below a comment that says what it must print.
fn check_lines(checks: &[RolloverCheck]) -> Vec<String> {
    checks.iter().flat_map(|it| [format!("# {}", it.expect), it.command.clone()]).collect()
}

fn as_lines(lines: Vec<String>) -> Table {
    Table::new("", [""; 0], lines.into_iter().map(|line| vec![Cell::text(line)]))
}
