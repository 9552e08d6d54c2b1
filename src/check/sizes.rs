//! What one address would send under a plan, by the size model that captures use.

use dnsgauge_algorithms::Plan;
use dnsgauge_capture::LoggedMessage;
use dnsgauge_forecast::{Outcome, Scope, ServerRules, Settings, SizeModel};
use dnsgauge_profile::{
    Behaviour, Behaviours, Bytes, Delivery, DomainName, Layout, Profile, QuestionType,
};
use dnsgauge_software::{Candidates, StatedServer};
use dnsgauge_survey::{Answer, Sample, Topic};
use dnsgauge_traffic::ReadSettings;
use dnsgauge_wire::Name;

use super::as_if_signed;
use super::early_truncation::EarlyTruncation;
use super::result::CheckedAnswer;

/// The answers of one address, in the form that the size model takes.
pub(super) struct Sizes<'a> {
    pub sample: &'a Sample,
    /// Whether it sends signatures. If not, it is forecast as if it did.
    pub is_signed: bool,
    /// What its responses show of its software.
    pub behaviours: Behaviours,
    pub early_truncation: Option<EarlyTruncation>,
    profile: Profile,
    settings: Settings,
    layouts: Vec<Layouts<'a>>,
}

struct Layouts<'a> {
    answer: &'a Answer,
    /// The exchange that began over UDP.
    today: Layout,
    /// The same with the records that signing would add, if it has none.
    assumed: Option<Layout>,
    /// That answer with one NSEC record less, where the zone's unseen names decide.
    with_fewer_proofs: Option<Layout>,
    /// Whether `today` is as if it had not been truncated, because it would have fitted.
    was_truncated_early: bool,
}

impl Layouts<'_> {
    fn would_have_fitted(&self) -> bool {
        self.today.head.delivery == Delivery::Retried && self.today.size() <= self.today.udp_limit()
    }

    fn undo_truncation(&mut self) {
        let others = self.assumed.iter_mut().chain(&mut self.with_fewer_proofs);
        for layout in others.chain([&mut self.today]) {
            (layout.head.delivery, layout.head.truncated) = (Delivery::Udp, Bytes(0));
        }
        self.was_truncated_early = true;
    }
}

impl<'a> Sizes<'a> {
    pub fn new(sample: &'a Sample, origin: Name<'_>, server: Option<StatedServer>) -> Self {
        // A CNAME may lead to a zone that the same server has, and that no plan changes.
        let chosen_zones = [DomainName::from_wire(origin.wire())].into();
        let reading = ReadSettings { chosen_zones, ..ReadSettings::default() };
        let (profile, all) = dnsgauge_traffic::layouts(&messages(sample), &reading);
        let is_signed = is_signed(sample, origin);
        let layouts = sample.answers.iter().filter_map(|answer| {
            let (name, rtype) = (answer.question.name.name(), answer.question.rtype.0);
            let own = all.iter().filter(|it| it.0.0.name() == name && it.0.1 == rtype);
            let over_tcp = |layout: &&Layout| layout.head.delivery == Delivery::Tcp;
            let today = own.clone().map(|it| &it.1).find(|it| !over_tcp(it))?.clone();
            let signed = answer.whole().filter(|_| !is_signed).map(|reply| {
                let fullest = own.map(|it| &it.1).find(over_tcp).unwrap_or(&today);
                let layout = Layout { head: today.head, rrsets: fullest.rrsets.clone() };
                as_if_signed::sign(layout, (reply, answer.topic), sample, origin)
            });
            let (assumed, fewer) = signed.unzip();
            let with_fewer_proofs = fewer.flatten();
            Some(Layouts { answer, today, assumed, with_fewer_proofs, was_truncated_early: false })
        });
        let mut layouts = Vec::from_iter(layouts);
        let server_key = layouts.first().map(|it| it.today.head.server).unwrap_or_default();
        let behaviours = profile.servers.behaviours(server_key);
        let fitted = layouts.iter().filter(|it| it.would_have_fitted()).map(|it| it.answer);
        let early_truncation = EarlyTruncation::of(sample, fitted, behaviours);
        if early_truncation.is_some() {
            layouts
                .iter_mut()
                .filter(|it| it.would_have_fitted())
                .for_each(Layouts::undo_truncation);
        }
        let settings = Settings { server, ..Settings::default() };
        Self { sample, is_signed, behaviours, early_truncation, profile, settings, layouts }
    }

    /// The software that it may be.
    pub fn candidates(&self) -> Candidates {
        let recognised = || Candidates::of(self.behaviours);
        self.settings.server.map_or_else(recognised, |stated| Candidates::only(stated.server))
    }

    /// Whether some question got no answer that could be read.
    pub fn has_gaps(&self) -> bool {
        !self.sample.unanswered.is_empty() || self.layouts.len() < self.sample.answers.len()
    }

    /// Its answers under a plan.
    pub fn under(&self, plan: &Plan) -> Vec<CheckedAnswer> {
        if *plan == Plan::Current || *plan == Plan::Unsigned && !self.is_signed {
            return self.layouts.iter().map(|it| self.today(it)).collect();
        }
        let answers = self.layouts.iter().filter(|it| it.answer.whole().is_some());
        let sizes = answers.map(|it| (self.outcomes(it, plan).0.complete, it.today.size()));
        // Only then is an answer that was too large today sure to stay so.
        let none_shrinks = sizes.map(|(size, today)| size >= today).reduce(|all, it| all && it);
        let answers = self.layouts.iter().map(|layouts| match layouts.answer.whole() {
            Some(_) => self.forecast(layouts, plan),
            None => CheckedAnswer {
                basis: "inferred",
                udp_bytes: None,
                udp_bytes_range: None,
                truncated: none_shrinks.filter(|&it| it),
                ..self.today(layouts)
            },
        });
        answers.collect()
    }

    /// Whether an answer that is truncated under the plan would fit with minimal responses.
    pub fn would_gain_from_minimal_responses(&self, plan: &Plan) -> bool {
        let can_be_minimal = |it: &&Layouts<'_>| it.today.head.question_type != QuestionType::Ns;
        let gains = |layouts: &Layouts<'_>| {
            let mut layout = layouts.assumed.as_ref().unwrap_or(&layouts.today).clone();
            layout.rrsets.retain(|set| !set.purpose().is_optional());
            layout.head.optional = None;
            self.outcomes(layouts, plan).0.fallback
                && !self.model(plan, self.limits(layouts)[0]).outcome(&layout).fallback
        };
        self.candidates().first().rules.has_minimal_setting
            && self.layouts.iter().filter(can_be_minimal).any(gains)
    }

    /// Today's answer. It is measured, unless a rate limit kept it from coming as it usually does.
    fn today(&self, layouts: &Layouts<'_>) -> CheckedAnswer {
        let answer = layouts.answer;
        let slipped = layouts.was_truncated_early
            && self.early_truncation == Some(EarlyTruncation::RateLimit);
        let reply = answer.whole().filter(|_| slipped).unwrap_or(&answer.udp);
        let udp = reply.message.len() as u32;
        let is_minimal = self.behaviours.has(Behaviour::MinimalAnswers)
            && !self.behaviours.has(Behaviour::SendsZoneServers)
            && layouts.today.head.question_type != QuestionType::Ns;
        CheckedAnswer {
            server: self.sample.address,
            name: answer.question.name.to_string(),
            rtype: answer.question.rtype.to_string(),
            topic: answer.topic,
            basis: if slipped { "inferred" } else { "measured" },
            is_lower_bound: answer.tcp.is_none()
                && !is_minimal
                && layouts.today.may_lack_optional_records(),
            bytes: answer.whole().map(|reply| reply.message.len() as u32),
            udp_bytes: Some(udp),
            udp_bytes_range: Some([udp, udp]),
            truncated: Some(reply.is_truncated()),
            undeliverable: false,
        }
    }

    fn forecast(&self, layouts: &Layouts<'_>, plan: &Plan) -> CheckedAnswer {
        let today = self.today(layouts);
        // Without keys, the question for them is one for a missing type.
        let lacks_keys = *plan == Plan::Unsigned && today.topic == Topic::Keys;
        let missing_type = self.layouts.iter().find(|it| it.answer.topic == Topic::MissingType);
        let layouts = missing_type.filter(|_| lacks_keys).unwrap_or(layouts);
        let (expected, others) = self.outcomes(layouts, plan);
        let keeps_sizes = expected.complete == layouts.today.size();
        let is_as_today = if layouts.was_truncated_early { keeps_sizes } else { !expected.changed };
        if is_as_today && layouts.assumed.is_none() && !lacks_keys {
            // A size over UDP that stays says nothing of what only TCP has room for.
            let bytes = today.bytes.filter(|_| keeps_sizes);
            let bytes = bytes.or(Some(expected.complete.0));
            return CheckedAnswer { basis: "inferred", bytes, ..today };
        }
        let all = || others.iter().chain([&expected]);
        let udp_sizes = || all().filter_map(|it| Some(it.udp?.0));
        let is_sure = all().all(|it| it.fallback == expected.fallback);
        CheckedAnswer {
            basis: if layouts.assumed.is_some() { "assumed" } else { "inferred" },
            bytes: Some(
                expected.tcp.filter(|_| !expected.undeliverable).unwrap_or(expected.complete).0,
            ),
            udp_bytes: expected.udp.map(|size| size.0),
            udp_bytes_range: udp_sizes().min().zip(udp_sizes().max()).map(Into::into),
            truncated: is_sure.then_some(expected.fallback),
            undeliverable: all().any(|it| it.undeliverable),
            ..today
        }
    }

    fn outcomes(&self, layouts: &Layouts<'_>, plan: &Plan) -> (Outcome, Vec<Outcome>) {
        let layout = layouts.assumed.as_ref().unwrap_or(&layouts.today);
        let [least, most] = self.limits(layouts);
        let (expected, mut others) = self.model(plan, least).outcome_and_others(layout);
        let fewer = layouts.with_fewer_proofs.as_ref().map(|it| (it, most));
        for (layout, limit) in (most != least).then_some((layout, most)).into_iter().chain(fewer) {
            let (outcome, more) = self.model(plan, limit).outcome_and_others(layout);
            others.extend(more.into_iter().chain([outcome]));
        }
        (expected, others)
    }

    /// The least and the largest UDP limit, where the model cannot take it from the layout.
    fn limits(&self, layouts: &Layouts<'_>) -> [Option<Bytes>; 2] {
        match self.early_truncation {
            Some(EarlyTruncation::Limit(range)) => range.map(Some),
            // The model takes whatever came over UDP to have fitted, which assumed records never did.
            _ => [layouts.assumed.as_ref().map(|_| layouts.today.udp_limit()); 2],
        }
    }

    fn model<'b>(&'b self, plan: &'b Plan, limit: Option<Bytes>) -> SizeModel<'b> {
        let servers = ServerRules::new(&self.profile, &self.settings, None);
        SizeModel::new(plan, Scope { chosen: true, ..Scope::default() }, limit, servers)
    }
}

/// Each response over TCP follows the one over UDP, so that it counts as the retry of a truncated one.
fn messages(sample: &Sample) -> Vec<LoggedMessage> {
    let replies = sample.answers.iter().chain(&sample.probes).flat_map(|answer| {
        [(&answer.udp, false)].into_iter().chain(answer.tcp.iter().map(|reply| (reply, true)))
    });
    let messages = replies.zip(0..).map(|((reply, over_tcp), number)| {
        LoggedMessage::exchanged(number, sample.address, over_tcp, &reply.query, &reply.message)
    });
    messages.collect()
}

/// An SOA answer is too large for UDP only with signatures.
fn is_signed(sample: &Sample, origin: Name<'_>) -> bool {
    let soa = sample.answers.first().and_then(Answer::whole);
    soa.is_none_or(|reply| {
        reply.response.answer.iter().flat_map(|set| set.rrsigs()).any(|it| it.signer == origin)
    })
}
