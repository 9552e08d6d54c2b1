//! The report of `dnsgauge probe report`.

use dnsgauge_probe::report::{Counts, Group, IspView, Public, Range, Share, Summary, Support};
use dnsgauge_probe::{Class, PADDED, STRIPPED};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{count, percent};
use dnsgauge_render::{
    Cell, Chart, Document, Mark, Report, Row, Scale, Section, Series, Table, Unit,
};
use serde::Serialize;
use serde_json::json;

use super::{ABOUT_CASES, test_title};

/// How many countries and networks the tables and the charts show. JSON and CSV have all.
const SHOWN: usize = 25;
const CHARTED: usize = 10;

#[derive(Serialize)]
pub struct CampaignReport {
    events: u64,
    damaged_lines: u64,
    #[serde(flatten)]
    summary: Summary,
    #[serde(skip)]
    warnings: Vec<String>,
}

fn interval(it: Share) -> String {
    format!("{} ({} to {})", percent(it.share), percent(it.low), percent(it.high))
}

fn share(share: Option<Share>) -> Cell {
    Cell::maybe(share, interval)
}

/// The share of users in a class, as a range where the class of some is in doubt.
fn range(Range { least, most }: Range, users: u64) -> Cell {
    let [least, most] = [least, most].map(|count| percent(count as f64 / users as f64));
    Cell::number(if least == most { least } else { format!("{least} to {most}") })
}

fn key(group: &Group) -> String {
    group.key.clone().unwrap_or("unknown".into())
}

fn support(group: &Group, case: &str) -> Option<Share> {
    group.results.iter().find(|it| it.algorithm == case)?.support
}

fn bars(title: &str, names: Vec<String>, series: Vec<Series>) -> Chart {
    Chart::bars(title, ("share of users", Scale::Linear, Unit::Share), names, series)
}

impl CampaignReport {
    pub fn new(
        summary: Summary,
        [events, damaged_lines]: [u64; 2],
        has_networks: bool,
        mut warnings: Vec<String>,
    ) -> Self {
        let unplaced = |groups: &[Group]| groups.iter().all(|it| it.key.is_none());
        let caveats = [
            (
                summary.trials.counted == 0,
                "no browser reached a trial's unsigned name, so there is nothing to count",
            ),
            (
                summary
                    .results
                    .first()
                    .is_some_and(|it| it.users >= 20 && it.supporting + it.mixed == 0),
                "nobody validates even the baseline; check that the parent has the zone's DS",
            ),
            (
                summary.trials.limited > summary.trials.counted / 100,
                "over 1% met a limit, most likely behind large resolvers, which skews the shares; raise --rate, or test fewer slow algorithms",
            ),
            (
                !has_networks,
                "countries and networks are unknown; give an MMDB or ip2asn file with --networks",
            ),
            (
                has_networks
                    && summary.trials.counted > 0
                    && (unplaced(&summary.countries) || unplaced(&summary.networks)),
                "the files of --networks know no user's country, or no user's network; add one that does",
            ),
        ];
        warnings.extend(caveats.into_iter().filter(|it| it.0).map(|it| it.1.into()));
        Self { events, damaged_lines, summary, warnings }
    }

    fn algorithms(&self) -> impl Iterator<Item = &str> + Clone {
        self.summary
            .results
            .iter()
            .map(|it| &it.algorithm[..])
            .filter(|it| ![PADDED, STRIPPED].contains(it))
    }

    fn overall(&self) -> Section {
        let Summary { trials, results, baseline, downgradable, failing_for_size, .. } =
            &self.summary;
        let Counts { counted, left_early, no_visit, limited, control_failed, unfinished } = *trials;
        let classes =
            |it: &Support| [it.supporting, it.mixed, it.not_supporting, it.failing, it.unclear];
        let of_users =
            |it: &Support, class: Class| classes(it)[class as usize] as f64 / it.users as f64;
        let rows = results.iter().map(|it| {
            let others = [it.ranges.mixed, it.ranges.not_supporting, it.ranges.failing]
                .map(|users| range(users, it.users))
                .into_iter()
                .chain([Cell::number(percent(of_users(it, Class::Unclear)))]);
            labelled(
                test_title(&it.algorithm),
                [share(it.support), Cell::maybe(it.of_baseline, |it| percent(it.share))]
                    .into_iter()
                    .chain(others),
            )
        });
        let series = Class::ALL[..4].iter().zip([3, 5, 10, 7]).map(|(&class, colour)| {
            Series::bars(class.title(), colour, results.iter().map(|it| Some(of_users(it, class))))
        });
        let mut notes = vec![format!(
            "Shares are measured, with 95% intervals that take users as independent. \
             A user is supporting if all their resolvers validate, mixed if only some do, and failing \
             if even a valid name cannot be reached. The baseline is {baseline}. {ABOUT_CASES}"
        )];
        if results.iter().any(|it| it.ranges.mixed.least < it.ranges.mixed.most) {
            notes.push("Ranges and intervals include the users whose class is uncertain. Some left while a lookup \
                 was still running. For others the resolver fetched keys, and no control with an \
                 unassigned algorithm shows whether that means support.".into());
        }
        notes.extend(self.summary.fetching_unknown_keys.map(|it| {
            format!("The resolvers of {} fetch the keys of an unassigned algorithm, so their fetches show no support.", interval(it))
        }));
        notes.extend(downgradable.map(|it| {
            format!("Of those who support ML-DSA-44, {} can be downgraded.", interval(it))
        }));
        notes.extend(failing_for_size.map(|it| {
            format!(
                "Of those whose lookups fail with ML-DSA-44, {} cannot take large answers at all.",
                interval(it)
            )
        }));
        Section {
            text: vec![format!(
                "Users who are counted: {}, of whom {} left early. Not counted: {} who could not reach even \
                 an unsigned name, {} who left before trying it, {} who met a rate limit, and {} whose \
                 names were asked for without a visit to the page.",
                count(counted),
                count(left_early),
                count(control_failed),
                count(unfinished),
                count(limited),
                count(no_visit)
            )],
            charts: vec![bars(
                "Users in each test",
                results.iter().map(|it| test_title(&it.algorithm).into()).collect(),
                series.collect(),
            )],
            tables: vec![Table::new(
                "",
                [
                    "Test",
                    "Supporting",
                    "Of those who support the baseline",
                    "Mixed",
                    "Not supporting",
                    "Failing",
                    "Unclear",
                ],
                rows,
            )],
            notes,
            ..Section::new("Support")
        }
    }

    fn grouped(&self, title: &str, first: &str, groups: &[Group]) -> Section {
        let rows = groups.iter().map(|group| {
            let label =
                [Some(key(group)), group.name.as_ref().map(|it| it.chars().take(30).collect())];
            let shares = self.algorithms().map(|case| share(support(group, case)));
            labelled(
                &Vec::from_iter(label.into_iter().flatten()).join(" "),
                [Cell::number(count(group.users))].into_iter().chain(shares),
            )
        });
        let charted = &groups[..groups.len().min(CHARTED)];
        let series = (1..).zip(self.algorithms()).map(|(colour, case)| {
            Series::bars(case, colour, charted.iter().map(|it| Some(support(it, case)?.share)))
        });
        Section {
            charts: vec![bars("Support", charted.iter().map(key).collect(), series.collect())],
            tables: vec![Table::new(
                "",
                [first, "Users"].into_iter().chain(self.algorithms()),
                rows,
            )],
            ..Section::new(title)
        }
    }

    fn by_day(&self) -> Section {
        let days = &self.summary.days;
        let date = |it: &Group| it.key.as_ref()?.parse::<jiff::civil::Date>().ok();
        let day = |it| Some(f64::from((date(it)? - date(days.first()?)?).get_days()));
        let series = (1..).zip(self.algorithms()).map(|(colour, case)| Series {
            name: case.into(),
            colour,
            mark: Mark::Line,
            points: days
                .iter()
                .filter_map(|it| Some((day(it)?, support(it, case)?.share)))
                .collect(),
        });
        let chart = Chart {
            title: "Support".into(),
            x: (
                format!("days since {}", days.first().map(key).unwrap_or_default()),
                Scale::Linear,
                Unit::Plain,
            ),
            y: ("share of users".into(), Scale::Linear, Unit::Share),
            series: series.collect(),
            limits: Vec::new(),
        };
        Section {
            charts: Vec::from_iter((days.len() > 1).then_some(chart)),
            ..self.grouped("By day", "Day (UTC)", days)
        }
    }

    fn isp_view(&self) -> Section {
        let rows = self.summary.isp_view.iter().map(|it| {
            let cells = [
                Cell::text(&it.network),
                Cell::number(count(it.users)),
                share(Some(it.baseline)),
                share(Some(it.support)),
            ];
            labelled(
                &it.algorithm,
                cells.into_iter().chain([Cell::text(it.name.clone().unwrap_or_default())]),
            )
        });
        let none = if self.summary.isp_view.is_empty() { " There are none." } else { "" };
        Section {
            text: vec![format!(
                "The largest networks where at least 40% support the baseline, and about 10% or less support the algorithm.{none}"
            )],
            tables: vec![Table::new(
                "",
                [
                    "Algorithm",
                    "Network",
                    "Users",
                    "Support the baseline",
                    "Support the algorithm",
                    "Name",
                ],
                rows,
            )],
            ..Section::new("Networks that validate, but not this algorithm")
        }
    }
}

fn public(public: &Public) -> Section {
    let rows = public.results.iter().map(|it| {
        let correlations = [it.correlation, it.correlation_by_country]
            .map(|it| Cell::maybe(it, |it| format!("{it:+.2}")));
        labelled(
            &it.algorithm,
            [share(it.behind_public), share(it.behind_others)].into_iter().chain(correlations),
        )
    });
    Section {
        text: vec![format!(
            "{} of users are behind a public resolver, judged by who first asked for their unsigned name.",
            interval(public.share)
        )],
        tables: vec![Table::new(
            "Support",
            [
                "Algorithm",
                "Behind public resolvers",
                "Behind other resolvers",
                "Correlation among users",
                "Correlation among countries",
            ],
            rows,
        )],
        ..Section::new("Public resolvers")
    }
}

impl Report for CampaignReport {
    const SCHEMA: &'static str = "dnsgauge.probe.report/1";

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let Summary { countries, networks, public_resolvers, .. } = &self.summary;
        let mut sections = vec![self.overall(), self.by_day()];
        if !networks.is_empty() {
            sections.push(self.grouped(
                "The largest countries",
                "Country",
                &countries[..countries.len().min(SHOWN)],
            ));
            sections.push(self.grouped(
                "The largest networks",
                "Network",
                &networks[..networks.len().min(SHOWN)],
            ));
            sections.push(self.isp_view());
        }
        sections.extend(public_resolvers.iter().map(public));
        Document { title: "Who validates what".into(), sections }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |kind: &str, group: Option<&Group>, it: &Support| {
            let is_it = |view: &IspView| {
                view.algorithm == it.algorithm
                    && group.is_some_and(|it| it.key.as_ref() == Some(&view.network))
            };
            vec![
                ("group", json!(kind)),
                ("key", json!(group.and_then(|it| it.key.as_ref()))),
                ("name", json!(group.and_then(|it| it.name.as_ref()))),
                ("algorithm", json!(it.algorithm)),
                ("users", json!(it.users)),
                ("supporting", json!(it.supporting)),
                ("mixed", json!(it.mixed)),
                ("not_supporting", json!(it.not_supporting)),
                ("failing", json!(it.failing)),
                ("unclear", json!(it.unclear)),
                ("support_share", json!(it.support.map(|it| it.share))),
                ("support_low", json!(it.support.map(|it| it.low))),
                ("support_high", json!(it.support.map(|it| it.high))),
                ("of_baseline", json!(it.of_baseline.map(|it| it.share))),
                ("in_isp_view", json!(self.summary.isp_view.iter().any(is_it))),
                ("failure_low", json!(it.failure.map(|it| it.low))),
                ("failure_high", json!(it.failure.map(|it| it.high))),
                ("supporting_least", json!(it.ranges.supporting.least)),
                ("supporting_most", json!(it.ranges.supporting.most)),
                ("mixed_least", json!(it.ranges.mixed.least)),
                ("mixed_most", json!(it.ranges.mixed.most)),
                ("not_supporting_least", json!(it.ranges.not_supporting.least)),
                ("not_supporting_most", json!(it.ranges.not_supporting.most)),
                ("failing_least", json!(it.ranges.failing.least)),
                ("failing_most", json!(it.ranges.failing.most)),
            ]
        };
        let Summary { results, days, countries, networks, resolvers, .. } = &self.summary;
        let mut rows = Vec::from_iter(results.iter().map(|it| row("all", None, it)));
        for (kind, groups) in
            [("day", days), ("country", countries), ("network", networks), ("resolver", resolvers)]
        {
            rows.extend(
                groups
                    .iter()
                    .flat_map(|group| group.results.iter().map(|it| row(kind, Some(group), it))),
            );
        }
        rows
    }
}
