//! The parts of an analysis that say what was made of statistics.

use dnsgauge_forecast::{Analysis, Forecast, LimitBasis, Statistics};
use dnsgauge_profile::Inferred;
use dnsgauge_render::number::{count, duration, factor, moment, percent};
use dnsgauge_render::{Cell, Section, Table, labelled};

/// More services than these are counted, and not named.
const MOST_NAMED: usize = 2;

/// Says whose statistics they are. `source` names their files.
pub(super) fn whose(analysis: &Analysis, statistics: &Statistics, source: &str) -> String {
    let services = match &statistics.services[..] {
        few if few.len() <= MOST_NAMED => few.join(" and "),
        many => format!("{} services together", many.len()),
    };
    let upstream = &analysis.traffic.legs.upstream;
    let with_do = upstream.dnssec_ok_queries as f64 / upstream.responses as f64;
    let zone = |name: &String| if name == "." { "the root zone".into() } else { name.clone() };
    format!(
        "The statistics{source} are of {services}: {} responses in {} from {}. They count sizes, so \
         the answers behind them are inferred from {}, which explains {} of the responses if {} \
         of queries set DO.",
        count(analysis.observed.responses),
        duration(analysis.traffic.seconds),
        moment(analysis.traffic.start),
        Vec::from_iter(statistics.zones.iter().map(zone)).join(" and "),
        percent(1.0 - statistics.unexplained_share),
        percent(with_do.min(1.0)),
    )
}

/// What the first screen rests on, in place of the limits that a capture is judged by.
pub(super) fn about_limits(analysis: &Analysis, statistics: &Statistics) -> String {
    let udp_limit = match (analysis.settings.udp_limit, statistics.is_udp_limit_shown) {
        (Some(_), _) => String::new(),
        (None, true) => format!(" The sizes show a UDP limit of {} bytes.", statistics.udp_limit.0),
        (None, false) => {
            format!(" The UDP limit is assumed to be {} bytes.", statistics.udp_limit.0)
        }
    };
    let stated = analysis.limits.iter().filter(|it| it.basis == LimitBasis::Stated);
    let stated = Vec::from_iter(stated.map(|it| format!("{} {}", it.setting, count(it.value))));
    let limits = match stated.is_empty() {
        true => "Statistics do not show how many servers there are, so state the limits and cores of \
                 all together. Without them, a plan that may need more than there is has the verdict \
                 unknown."
            .into(),
        false => format!("The limits are taken to be of all servers together ({}).", stated.join(", ")),
    };
    format!(
        "The busiest second is assumed to have {} the mean rate.{udp_limit} {limits}",
        factor(Inferred::PEAK_FACTOR),
    )
}

/// What a plan that adds fallbacks asks of the servers, and what statistics cannot say of it.
pub(super) fn needs(analysis: &Analysis, plan: &Forecast) -> Option<String> {
    analysis.traffic.statistics.as_ref()?;
    let both = [plan, &analysis.today];
    let [open, open_today] = both.map(|it| it.legs.upstream.connections.peak_open);
    let [cores, cores_today] = both.map(|it| it.cpu.cores_needed);
    let [share, share_today] = both.map(|it| it.legs.upstream.tcp_fallback_share);
    let at_most = plan.legs.upstream.connections.peak_open_at_most.filter(|&it| Some(it) > open);
    let held = at_most.map(|it| format!(" ({} if clients hold them open)", count(it)));
    let held = held.unwrap_or_default();
    let needs = format!(
        "In the busiest second, TCP connections go from {} to {} at once{held}, and the CPU needs {} as \
         much. Clients that never retry over TCP lose their truncated answers, and only a capture \
         shows how many they are.",
        count(open_today?),
        count(open?),
        factor(cores? / cores_today?),
    );
    (share > share_today).then_some(needs)
}

/// The mix of answers.
pub(super) fn section(analysis: &Analysis) -> Option<Section> {
    let statistics = analysis.traffic.statistics.as_ref()?;
    let rows = statistics.mix.iter().map(|kind| {
        labelled(kind.name, [kind.share, kind.signed_share].map(|it| Cell::number(percent(it))))
    });
    Some(Section {
        tables: vec![Table::new("Shares of all exchanges", ["Kind", "All", "With RRSIGs"], rows)],
        notes: vec![
            "Only the numbers of queries and responses, and the response codes, are measured. All \
             other figures of today follow from this mix."
                .into(),
        ],
        ..Section::new("The inferred mix of answers")
    })
}
