//! From the responses of one zone's servers to its result.

use dnsgauge_algorithms::{Plan, Safety};
use dnsgauge_forecast::Warning as TrafficWarning;
use dnsgauge_profile::Behaviour;
use dnsgauge_software::{Candidates, StatedServer, Truncation};
use dnsgauge_survey::{Delegation, Server, ServerStatus, Survey, Topic, Validation};
use dnsgauge_wire::Name;

use super::early_truncation::EarlyTruncation;
use super::keys::Keys;
use super::problems::{BogusReason, CheckWarning, NameProblem};
use super::result::{CheckedAnswer, CheckedServer, CheckedZone, CheckedZoneForecast};
use super::sizes::Sizes;
use super::verdict::{Evidence, Finding};
use crate::warning::Warning;

/// All that the queries for one name found.
pub(super) struct Found<'a> {
    pub origin: Name<'a>,
    pub name: Name<'a>,
    pub delegation: &'a Delegation,
    pub survey: &'a Survey,
    /// The time, as RRSIGs count it.
    pub now: u32,
}

impl Found<'_> {
    pub fn forecast(
        &self,
        plans: &[Plan],
        stated: Option<StatedServer>,
    ) -> Result<(CheckedZone, Vec<Warning>), NameProblem> {
        let (origin, validation) = (self.origin, self.delegation.validation);
        let sizes =
            Vec::from_iter(self.survey.samples.iter().map(|it| Sizes::new(it, origin, stated)));
        let is_signed = sizes.iter().any(|it| it.is_signed);
        let keys = Keys::new(origin, self.survey, self.delegation.ds.as_ref());
        let servers = Vec::from_iter(self.survey.servers.iter().map(|it| described(it, &sizes)));

        // A resolver that validates the zone is right, whatever this machine's clock says.
        let fault = keys.fault(is_signed, self.now).filter(|_| validation != Validation::Secure);
        let is_rejected = validation == Validation::Bogus && !self.keys_need_broken_tcp();
        if let Some(reason) = fault.or(is_rejected.then_some(BogusReason::Rejected)) {
            return Err(NameProblem::Bogus { zone: origin.to_string(), reason });
        }

        let today = if is_signed { keys.safety() } else { Safety::of(&Plan::Unsigned) };
        let unsigned = under(&Plan::Unsigned, &sizes);
        let forecast = |plan| self.forecast_plan(plan, &today, &sizes, &servers, &unsigned);
        let zone = CheckedZone {
            origin: origin.to_string(),
            names: vec![self.name.to_string()],
            is_signed,
            is_validated: (validation != Validation::Unknown)
                .then_some(validation == Validation::Secure),
            denial: keys.denial(),
            current_plan: if is_signed { keys.plan() } else { Some(Plan::Unsigned.to_string()) },
            keys: keys.described(),
            ds_algorithms: keys.ds_algorithms(),
            today: forecast(&Plan::Current),
            forecasts: plans.iter().map(forecast).collect(),
            servers,
        };
        let warnings = self.warnings(&zone, &sizes).into_iter();
        let warnings = warnings.map(|warning| Warning::Check { zone: origin.to_string(), warning });
        let contradictions = sizes.iter().filter_map(|it| about_contradiction(stated?, it));
        Ok((zone, warnings.chain(contradictions).collect()))
    }

    fn forecast_plan(
        &self,
        plan: &Plan,
        today: &Safety,
        sizes: &[Sizes<'_>],
        servers: &[CheckedServer],
        unsigned: &[CheckedAnswer],
    ) -> CheckedZoneForecast {
        let (answers, safety) = (under(plan, sizes), Safety::of_or(plan, today));
        let has_gaps = sizes.iter().any(Sizes::has_gaps);
        let finding = Evidence { servers, answers: &answers, unsigned, has_gaps }.finding();
        let mut next_step = finding.next_step().to_owned();
        if matches!(finding, Finding::Fallbacks | Finding::UnseenServers { .. })
            && let Some(sizes) = sizes.iter().find(|it| it.would_gain_from_minimal_responses(plan))
        {
            let software = sizes.candidates().first().title;
            next_step +=
                &format!(" On {software}, `minimal-responses yes` keeps more answers on UDP.");
        }
        let mut forecast = CheckedZoneForecast {
            plan: plan.to_string(),
            verdict: crate::analysis::verdict(finding.verdict()),
            limited_by: finding.limit().map(|it| it.0),
            reason: String::new(),
            next_step,
            safety: if self.origin.labels() == 0 { safety } else { safety.below_unseen_parents() },
            answers,
            finding,
        };
        forecast.reason = forecast.finding.reason(forecast.truncated_questions());
        forecast
    }

    /// Whether no server can deliver the keys. The forecast then shows why the zone is bogus.
    fn keys_need_broken_tcp(&self) -> bool {
        let answers = self.survey.samples.iter().flat_map(|sample| &sample.answers);
        let keys = answers.filter(|it| it.topic == Topic::Keys).map(|it| it.whole().is_none());
        keys.reduce(|all, it| all && it).unwrap_or(false)
    }

    fn warnings(&self, zone: &CheckedZone, sizes: &[Sizes<'_>]) -> Vec<CheckWarning> {
        let mut warnings = Vec::new();
        if self.delegation.validation == Validation::Bogus {
            warnings.push(CheckWarning::KeysNeedTcp);
        } else if zone.is_signed && zone.ds_algorithms.as_ref().is_some_and(Vec::is_empty) {
            warnings.push(CheckWarning::NoDs);
        }
        warnings.extend(zone.servers.iter().filter_map(|it| match it.status {
            ServerStatus::NoRoute => None,
            ServerStatus::Answers => {
                Some(CheckWarning::NoTcp { server: it.label(), cause: it.tcp_fault? })
            }
            status => Some(CheckWarning::Server { server: it.label(), status }),
        }));
        let count = zone.servers.iter().filter(|it| it.status == ServerStatus::NoRoute).count();
        warnings.extend((count > 0).then_some(CheckWarning::NoRoute { count }));
        for Sizes { sample, is_signed, early_truncation, .. } in sizes {
            let address = sample.address;
            let questions = sample.unanswered.iter().map(|it| format!("{} {}", it.name, it.rtype));
            if !sample.unanswered.is_empty() {
                warnings.push(CheckWarning::Unanswered { address, questions: questions.collect() });
            }
            warnings.extend(early_truncation.map(|it| match it {
                EarlyTruncation::RateLimit => CheckWarning::RateLimit { address },
                EarlyTruncation::Limit([least, most]) => {
                    CheckWarning::LowUdpLimit { address, least: least.0, most: most.0 }
                }
            }));
            if zone.is_signed && !is_signed {
                warnings.push(CheckWarning::ServerWithoutSignatures { address });
            }
        }
        warnings
    }
}

fn under(plan: &Plan, sizes: &[Sizes<'_>]) -> Vec<CheckedAnswer> {
    sizes.iter().flat_map(|it| it.under(plan)).collect()
}

fn described(server: &Server, sizes: &[Sizes<'_>]) -> CheckedServer {
    let sizes = server.sample.and_then(|index| sizes.get(index));
    let rows = Vec::from_iter(sizes.into_iter().flat_map(|it| it.candidates().iter()));
    let shows = |behaviour| sizes.is_some_and(|it| it.behaviours.has(behaviour));
    let truncation = rows.first().map(|row| row.rules.truncation);
    let truncation = truncation.filter(|&it| rows.iter().all(|row| row.rules.truncation == it));
    CheckedServer {
        name: server.name.to_string(),
        address: server.address,
        status: server.status,
        tcp_works: server.tcp.map(|it| it.is_ok()),
        tcp_fault: server.tcp.and_then(Result::err),
        answers_from: sizes.map(|it| it.sample.address),
        candidates: rows.iter().map(|row| row.name).collect(),
        minimal_responses: match shows(Behaviour::SendsZoneServers) {
            true => Some(false),
            false => shows(Behaviour::MinimalAnswers).then_some(true),
        },
        truncation: truncation.map(|it| match it {
            Truncation::Empty => "empty",
            Truncation::WholeRrsets => "whole_rrsets",
            Truncation::WhatFitted => "what_fitted",
        }),
    }
}

fn about_contradiction(stated: StatedServer, sizes: &Sizes<'_>) -> Option<Warning> {
    let against = Candidates::evidence(sizes.behaviours).without(stated.server.behaviours);
    let evidence = Vec::from_iter(against.iter().map(Behaviour::title));
    let warning = TrafficWarning::ServerContradicted { stated: stated.server.title, evidence };
    (against.count() > 0).then_some(Warning::Traffic(warning))
}
