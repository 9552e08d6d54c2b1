//! The sentences that a zone forecast begins with: what the plan that matters does, and what to do.

use dnsgauge_render::Cell;
use dnsgauge_render::number::{cores, count, duration, percent};
use dnsgauge_zone::sizes::AnswerSizes;

use super::zone::title;
use super::{labels, safety};
use crate::analysis::Verdict;
use crate::zone::verdict::{ranked, undeliverable};
use crate::zone::{ZoneForecast, ZoneLimit, ZonePlanForecast, main_plan};

pub(super) const LEGEND: &str = "The verdict is critical if an answer fits no DNS message, or if \
    signing is too slow to renew signatures in time. It is caution if more than a few ordinary \
    answers move to TCP, or if signing takes over half of that time.";

pub(super) fn cell(verdict: Verdict) -> Cell {
    labels::verdict(ranked(verdict))
}

/// What decides a verdict, in a word or two.
pub(super) fn cause(limit: ZoneLimit) -> &'static str {
    match limit {
        ZoneLimit::Undeliverable => "undeliverable",
        ZoneLimit::SigningTime => "signing time",
        ZoneLimit::Fallbacks => "TCP",
    }
}

/// What happens under the plan that matters, what to do about it, and what it protects against.
pub(super) fn sentences(zone: &ZoneForecast) -> Vec<String> {
    let main = main_plan(zone.forecasts.iter().map(|it| &it.plan));
    let Some(plan) = main.and_then(|plan| zone.plan(plan)) else { return Vec::new() };
    let verdict = ranked(plan.verdict).name();
    let happens = format!("Under {} the verdict is {verdict}. {}", plan.plan, reason(zone, plan));
    let next = plan.limited_by.map(|limit| next_step(limit, plan.verdict).into());
    let safety = (plan.plan != "current").then(|| safety::sentence(&plan.plan, &plan.safety));
    [happens].into_iter().chain(next).chain(safety).collect()
}

/// Why a plan has its verdict, in one or two sentences.
pub(super) fn reason(zone: &ZoneForecast, plan: &ZonePlanForecast) -> String {
    match plan.limited_by {
        Some(ZoneLimit::Undeliverable) => lost(plan),
        Some(ZoneLimit::SigningTime) => slow(zone, plan),
        Some(ZoneLimit::Fallbacks) | None => over_tcp(zone, plan),
    }
}

pub(super) fn next_step(limit: ZoneLimit, verdict: Verdict) -> &'static str {
    match limit {
        ZoneLimit::Undeliverable => {
            "No setting of a server helps. Choose a plan with smaller keys and signatures, or remove \
             records from that answer."
        }
        ZoneLimit::SigningTime if verdict == Verdict::Unknown => {
            "State the machine that signs, and its cores."
        }
        ZoneLimit::SigningTime => {
            "Sign on more cores, keep signatures valid for longer, or choose a faster algorithm."
        }
        ZoneLimit::Fallbacks => {
            "Make sure that every server answers over TCP. Whether they can bear the connections \
             depends on the traffic, so analyse a capture of it."
        }
    }
}

fn lost(plan: &ZonePlanForecast) -> String {
    const LIMIT: &str = "and no DNS message holds more than 65,535.";
    let phase = plan.sizes.dnskey_answers.iter().find(|phase| !phase.deliverable);
    match (phase, undeliverable(&plan.sizes)) {
        (Some(phase), _) if phase.rollover == "steady" => {
            format!("The DNSKEY answer takes {} bytes, {LIMIT}", count(phase.bytes))
        }
        (_, Some(AnswerSizes { largest, .. })) => {
            let (name, rtype) = (&largest.name, &largest.rtype);
            format!("The answer for {name} {rtype} takes {} bytes, {LIMIT}", count(largest.bytes))
        }
        (Some(phase), None) => format!(
            "During the {} rollover the DNSKEY answer takes {} bytes, {LIMIT}",
            title(phase.rollover),
            count(phase.bytes)
        ),
        (None, None) => String::new(),
    }
}

fn slow(zone: &ZoneForecast, plan: &ZonePlanForecast) -> String {
    let seconds = plan.measured_seconds.or(plan.cost.signing_seconds).unwrap_or_default();
    format!(
        "Signing takes {} on {}, and the zone's signatures are valid for {}.{}",
        duration(seconds),
        cores(zone.cores),
        duration(zone.signature_validity_seconds.unwrap_or_default().into()),
        match plan.verdict {
            Verdict::Unknown => " That machine could not keep up today either, so yours is faster.",
            _ => "",
        }
    )
}

fn over_tcp(zone: &ZoneForecast, plan: &ZonePlanForecast) -> String {
    let answers = &plan.sizes.answers;
    let moved = Vec::from_iter(answers.iter().filter(|it| it.share_moved_to_tcp > 0.0));
    let kind = |it: &AnswerSizes| match it.kind {
        "positive" => "positive answers".into(),
        "referral" => "referrals".into(),
        kind => format!("{} answers", title(kind)),
    };
    let share = |it: &&AnswerSizes| match it.share_moved_to_tcp {
        share if share > it.share_truncated => {
            format!("{} of {} (on some servers)", percent(share), kind(it))
        }
        1.0 => format!("all {}", kind(it)),
        share => format!("{} of {}", percent(share), kind(it)),
    };
    let is_all = answers.iter().all(|it| it.share_moved_to_tcp.min(it.share_truncated) == 1.0);
    let limit = format!("the UDP limit of {} bytes", zone.udp_limit);
    let ordinary = match Vec::from_iter(moved.iter().map(share)).split_last() {
        None if answers.iter().any(|it| it.share_truncated > 0.0) => {
            format!("The only ordinary answers over {limit} exceed it without signatures too.")
        }
        None => format!("Every ordinary answer fits {limit}."),
        Some(_) if is_all => format!("Every answer exceeds {limit} and moves to TCP."),
        Some((only, [])) => format!("At {limit}, {only} move to TCP."),
        Some((last, others)) => {
            format!("At {limit}, {} and {last} move to TCP.", others.join(", "))
        }
    };
    let keys = plan.sizes.dnskey_answers.iter().find(|phase| !phase.fits_udp);
    let keys = keys.filter(|_| moved.is_empty() || plan.verdict == Verdict::Ok).map(|phase| {
        let when = if phase.rollover == "steady" { "" } else { " during a rollover" };
        format!(" The DNSKEY answer needs TCP{when}, but a resolver asks for it only once a TTL.")
    });
    ordinary + &keys.unwrap_or_default()
}
