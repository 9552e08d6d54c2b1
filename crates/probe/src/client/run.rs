//! Asking a resolver for the names of each case.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use dnsgauge_algorithms::Catalogue;
use dnsgauge_out_of_band::read_chunk;
use dnsgauge_wire::{Name, NameBuf, NameError, Rcode, Response, Type, flag};

use super::ask::Stub;
use super::findings::{Finding, Findings};
use super::judge::{Answer, Outcome, judge};
use crate::names::{control_of, is_case};
use crate::{BASELINE, Label, PADDED, POST_QUANTUM, STRIPPED, Subject, TrialId, USUAL_ALGORITHMS};

/// More cases in a campaign's list are ignored.
const MAX_CASES: usize = 64;

/// Where the names of a test come from.
pub enum Names {
    /// The zone of a `probe serve`.
    Campaign(NameBuf),
    /// Somebody else's zones. Each may hold `{id}`, `{algorithm}` and `{number}`.
    Templates {
        /// The validly signed name.
        good: String,
        /// The badly signed name.
        bad: String,
        /// An unsigned name. Without it, the root's SOA shows whether the resolver is reachable.
        control: Option<String>,
    },
}

/// Why a test cannot be run with the names or the cases that were given.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum TestError {
    #[error("{0} lists no cases through this resolver; give the zone of a probe server")]
    NoCampaign(NameBuf),
    #[error("{zone} does not test {case}; choose among {}", .available.join(", "))]
    UnknownCase { zone: NameBuf, case: String, available: Vec<String> },
    #[error("{0} is too long for a trial's names")]
    ZoneTooLong(NameBuf),
    #[error(
        "the name {0:?} has a field that cannot be filled; use {{id}}, {{algorithm}} or {{number}}"
    )]
    UnknownField(String),
    #[error("the name {0:?} {fault}", fault = .1.description())]
    BadName(String, NameError),
}

struct Test<'a> {
    stub: Stub,
    names: &'a Names,
    trial: TrialId,
    catalogue: Catalogue,
}

/// Tests the cases that are named, or else all of the campaign's.
pub fn test_resolver(
    server: SocketAddr,
    names: &Names,
    cases: &[String],
    timeout: Duration,
) -> Result<Findings, TestError> {
    let test = Test {
        stub: Stub { server, timeout },
        names,
        trial: TrialId::new(),
        catalogue: Catalogue::builtin(),
    };
    let usual = [BASELINE].into_iter().chain(USUAL_ALGORITHMS);
    let special = [PADDED, STRIPPED].into_iter().filter(|_| matches!(names, Names::Campaign(_)));
    let mut wanted = if cases.is_empty() {
        usual.chain(special).map(String::from).collect()
    } else {
        cases.to_vec()
    };
    for case in &wanted {
        test.name(Subject::Good(case)).and(test.name(Subject::Bad(case)))?;
    }
    let control = test.name(Subject::Control)?;
    let mut findings = Findings {
        results: Vec::new(),
        client_edns_size: None,
        client_tcp: None,
        can_be_downgraded: None,
        warnings: Vec::new(),
    };
    let (rtype, response) = test.control(control.name());
    findings.client_edns_size = response.as_ref().ok().and_then(|it| Some(it.edns?.udp_limit));
    let answer = answer_of(response);
    if !matches!(answer, Answer::Data(_)) {
        let finding = |case| {
            Finding::new(
                case,
                (Outcome::Unreachable, format!("even an unsigned name got {answer}")),
            )
        };
        findings.results = wanted.into_iter().map(finding).collect();
        return Ok(findings);
    }
    findings.client_tcp = Some(test.stub.ask_over_tcp(control.name(), rtype, 0).is_ok());
    if let Names::Campaign(zone) = names {
        let texts = test.texts(control.name()).unwrap_or_default();
        let available =
            texts.iter().filter_map(|it| it.strip_prefix("case ")).filter(|it| is_case(it));
        let available = Vec::from_iter(available.take(MAX_CASES).map(String::from));
        if available.is_empty() {
            return Err(TestError::NoCampaign(zone.clone()));
        } else if cases.is_empty() {
            wanted = available;
        } else if let Some(other) = cases.iter().find(|it| !available.contains(it)) {
            return Err(TestError::UnknownCase {
                zone: zone.clone(),
                case: other.clone(),
                available,
            });
        }
        if answer_of(test.stub.ask(zone.name(), Type::DS, 0)) == Answer::Empty {
            findings.warnings.push(format!("{zone} has no DS, so no resolver can validate it; add the one that its server prints"));
        }
    }
    // Large responses go last, since a resolver that loses them may avoid the server afterwards.
    wanted.sort_by_key(|case| {
        (case != BASELINE, test.catalogue.find(case).map_or(u32::MAX, |it| it.signature_bytes))
    });
    findings.results = wanted
        .into_iter()
        .map(|case| test.case(case, rtype, control.name()))
        .collect::<Result<_, _>>()?;
    test.explain(&mut findings);
    Ok(findings)
}

fn answer_of(response: io::Result<Response>) -> Answer {
    match response {
        Err(error) => Answer::Nothing(error.kind().to_string()),
        Ok(it) if it.rcode != Rcode::NOERROR => Answer::Error(it.rcode),
        Ok(it) if it.answer.is_empty() => Answer::Empty,
        Ok(it) => Answer::Data(it.has(flag::AD)),
    }
}

impl Test<'_> {
    fn name(&self, subject: Subject<'_>) -> Result<NameBuf, TestError> {
        let template = match (self.names, subject) {
            (Names::Campaign(zone), _) => {
                return Label(self.trial, subject)
                    .below(zone.name())
                    .ok_or_else(|| TestError::ZoneTooLong(zone.clone()));
            }
            (Names::Templates { good, .. }, Subject::Good(_)) => good,
            (Names::Templates { bad, .. }, Subject::Bad(_)) => bad,
            (Names::Templates { control: Some(control), .. }, _) => control,
            _ => return Ok(Name::ROOT.to_buf()),
        };
        let mut text = template.replace("{id}", &self.trial.to_string());
        if let Some(case) = subject.case() {
            let number = self.catalogue.find(case).ok().and_then(|it| it.number);
            text = text.replace("{algorithm}", case);
            text =
                number.map_or(text.clone(), |number| text.replace("{number}", &number.to_string()));
        }
        if text.contains(['{', '}']) {
            return Err(TestError::UnknownField(text));
        }
        text.parse().map_err(|fault| TestError::BadName(text, fault))
    }

    /// Asks for the unsigned name. Also returns the type, A or AAAA, to ask the other names for.
    fn control(&self, name: Name<'_>) -> (Type, io::Result<Response>) {
        let ask = |rtype| self.stub.ask(name, rtype, 0);
        match ask(if name == Name::ROOT { Type::SOA } else { Type::A }) {
            Ok(it) if it.rcode == Rcode::NOERROR && it.answer.is_empty() => {
                (Type::AAAA, ask(Type::AAAA))
            }
            response => (Type::A, response),
        }
    }

    fn texts(&self, name: Name<'_>) -> Option<Vec<String>> {
        let answer = self.stub.ask(name, Type::TXT, 0).ok()?.answer;
        let records = answer.iter().find(|set| set.is(name, Type::TXT))?.records.records();
        Some(records.filter_map(|data| String::from_utf8(read_chunk(data)?).ok()).collect())
    }

    /// Each case has a trial of its own, so that what the server saw of it is in no cache.
    fn with_new_trial(&self) -> Self {
        Self { trial: TrialId::new(), catalogue: self.catalogue.clone(), ..*self }
    }

    /// Whether the resolver fetches the keys of a control, whose algorithm it cannot know.
    fn fetches_unknown_keys(&self, control: &str, rtype: Type) -> Option<bool> {
        let own = self.with_new_trial();
        for subject in [Subject::Good(control), Subject::Bad(control)] {
            let answer = answer_of(self.stub.ask(own.name(subject).ok()?.name(), rtype, 0));
            matches!(answer, Answer::Data(_)).then_some(())?;
        }
        let seen = own.texts(own.name(Subject::Seen).ok()?.name())?;
        Some(seen.iter().any(|line| line.starts_with("keys ")))
    }

    fn case(&self, case: String, rtype: Type, control: Name<'_>) -> Result<Finding, TestError> {
        let own = self.with_new_trial();
        let (good, bad) = (own.name(Subject::Good(&case))?, own.name(Subject::Bad(&case))?);
        let ask = |name: &NameBuf, flags| answer_of(self.stub.ask(name.name(), rtype, flags));
        let seen = std::cell::LazyCell::new(|| {
            let name =
                own.name(Subject::Seen).ok().filter(|_| matches!(self.names, Names::Campaign(_)));
            own.texts(name?.name())
        });
        let saw = |word: &str| {
            seen.as_ref().map(|lines| lines.iter().any(|it| it.split(' ').next() == Some(word)))
        };
        let start = Instant::now();
        let answer = ask(&good, 0);
        let seconds =
            Some(start.elapsed().as_secs_f64()).filter(|_| !matches!(answer, Answer::Nothing(_)));
        // An answer with CD could be mere luck on a second try, so the query without CD is
        // repeated.
        let failed = Answer::Error(Rcode::SERVFAIL);
        let keys_show_support = || {
            control_of(&case).is_none_or(|it| self.fetches_unknown_keys(it, rtype) == Some(false))
        };
        let was_checked = || match saw("keys") {
            Some(false) => false,
            Some(true) if keys_show_support() => true,
            _ => matches!(ask(&bad, flag::CD), Answer::Data(_)) && ask(&bad, 0) == failed,
        };
        let mut verdict = judge(&answer, || ask(&bad, 0), was_checked);
        if verdict.0 == Outcome::Fails && self.control(control).1.is_err() {
            return Ok(Finding::new(
                case,
                (Outcome::Unreachable, "it has stopped answering".into()),
            ));
        } else if saw("limited") == Some(true) {
            verdict = (
                Outcome::Unreachable,
                "the campaign's server held back a response; try again later".into(),
            );
        }
        let edns_size = seen.iter().flatten().find_map(|it| it.strip_prefix("edns ")?.parse().ok());
        let accepted_valid = Some(matches!(answer, Answer::Data(_)))
            .filter(|&it| (it || answer == failed) && verdict.0 != Outcome::Unreachable);
        Ok(Finding {
            edns_size,
            tcp: saw("tcp"),
            seconds,
            accepted_valid,
            ..Finding::new(case, verdict)
        })
    }

    /// Adds the conclusions that take several cases together.
    fn explain(&self, findings: &mut Findings) {
        let find = |case| findings.results.iter().find(|it| it.algorithm == case);
        let validates = find(POST_QUANTUM).is_some_and(|it| it.outcome == Outcome::Validates);
        let can_be_downgraded =
            find(STRIPPED).filter(|_| validates).and_then(|it| it.accepted_valid);
        let takes_large = find(PADDED)
            .filter(|it| it.outcome != Outcome::Unreachable)
            .map(|it| it.accepted_valid == Some(true));
        findings.can_be_downgraded = can_be_downgraded;
        for it in &mut findings.results {
            let is_lost = it.outcome == Outcome::Fails && it.accepted_valid != Some(true);
            it.reason +=
                match (&it.algorithm[..], takes_large.filter(|_| is_lost), can_be_downgraded) {
                    (STRIPPED, _, Some(true)) => "; it can be downgraded",
                    (STRIPPED, _, Some(false)) => "; it cannot be downgraded",
                    (POST_QUANTUM | PADDED | STRIPPED, Some(false), _) => {
                        "; it cannot take large answers"
                    }
                    (POST_QUANTUM, Some(true), _) => "; size is not the cause",
                    _ => "",
                };
        }
    }
}
