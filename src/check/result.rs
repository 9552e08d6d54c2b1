//! What a check finds.

use std::net::{IpAddr, SocketAddr};

use dnsgauge_algorithms::Safety;
use dnsgauge_forecast as inner;
use dnsgauge_survey::{NoReply, SentQuery, ServerStatus, Topic};
use serde::{Serialize, Serializer};

use super::problems::NameProblem;
use super::verdict::Finding;
use crate::analysis::Verdict;
use crate::warning::Warning;

/// A longer text is cut short where a failure quotes it.
const MAX_QUOTED_CHARACTERS: usize = 300;

/// The zones that hold some names, and what each plan would make of them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NameCheck {
    /// Each zone once, in the order of the names.
    pub zones: Vec<CheckedZone>,
    /// The names that could not be checked.
    pub failures: Vec<NameFailure>,
    /// The resolvers that could be asked.
    pub resolvers: Vec<SocketAddr>,
    /// The EDNS buffer size that answers are forecast for.
    pub udp_limit: u16,
    /// Every query that was sent, in order.
    pub queries: Vec<SentQuery>,
    /// The caveats about these figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
    /// The index of the plan that the report begins with.
    #[serde(skip)]
    pub(crate) focus: usize,
}

/// A name that could not be checked.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{name:?}: {message}")]
#[non_exhaustive]
pub struct NameFailure {
    /// The name as it was given.
    pub name: String,
    /// The [kind](NameProblem::kind) of the problem.
    pub kind: &'static str,
    /// The cause and the remedy, in words.
    pub message: String,
    /// The problem.
    #[serde(skip)]
    pub problem: NameProblem,
}

/// One zone, as its servers answer today and as they would under each plan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedZone {
    /// The zone's name.
    pub origin: String,
    /// The names that led to it.
    pub names: Vec<String>,
    /// Whether it has signatures. If not, plans are forecast as if it had.
    pub is_signed: bool,
    /// Whether the resolver validated it. `None` if the resolver did not respond to that query.
    pub is_validated: Option<bool>,
    /// `nsec`, `nsec3` or `compact`, if a negative response showed it.
    pub denial: Option<&'static str>,
    /// The plan that its keys make up, unless they were not seen or one has an unknown algorithm.
    pub current_plan: Option<String>,
    /// Its DNSKEY records, if they were seen.
    pub keys: Option<Vec<CheckedKey>>,
    /// The algorithm number of each DS record at its parent, if they were seen.
    pub ds_algorithms: Option<Vec<u8>>,
    /// Each address of its name servers.
    pub servers: Vec<CheckedServer>,
    /// Today's answers, in the form of a forecast.
    pub today: CheckedZoneForecast,
    /// One forecast for each plan, in the order given.
    pub forecasts: Vec<CheckedZoneForecast>,
}

/// One DNSKEY record.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedKey {
    /// Its key tag.
    pub tag: u16,
    /// Its algorithm number.
    pub number: u8,
    /// The name of its algorithm, if that is known.
    pub algorithm: Option<String>,
    /// Whether a DS record at the parent matches it, if that is known.
    pub has_ds: Option<bool>,
    /// Whether it signs the DNSKEY RRset.
    pub signs_keys: bool,
    /// Whether it signs the other RRsets.
    pub signs_data: bool,
}

/// One address of a name server. What it did not show is `None`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedServer {
    /// The name in the NS RRset.
    pub name: String,
    /// The address, if it has one.
    pub address: Option<IpAddr>,
    /// What it does over UDP.
    pub status: ServerStatus,
    /// Whether it answers over TCP.
    pub tcp_works: Option<bool>,
    /// Why it does not.
    pub tcp_fault: Option<NoReply>,
    /// The address whose answers stand for it. That is its own, or one that responds alike.
    pub answers_from: Option<IpAddr>,
    /// The software that its responses agree with. Estimates follow the first.
    pub candidates: Vec<&'static str>,
    /// Whether it leaves the NS RRset out of its answers.
    pub minimal_responses: Option<bool>,
    /// What its truncated responses hold: `empty`, `whole_rrsets` or `what_fitted`.
    pub truncation: Option<&'static str>,
}

/// What one plan would make of a zone's answers.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedZoneForecast {
    /// The plan, in its canonical form.
    pub plan: String,
    /// Whether anything would break.
    #[serde(serialize_with = "verdict_name")]
    pub verdict: Verdict,
    /// What decides a verdict other than `ok`, such as `fallbacks` or `failures`.
    pub limited_by: Option<&'static str>,
    /// Why the verdict is what it is, in a sentence.
    pub reason: String,
    /// What to do next, in sentences.
    pub next_step: String,
    /// What the plan protects against, and who validates it.
    pub safety: Safety,
    /// Each answer of each address that was asked all questions.
    pub answers: Vec<CheckedAnswer>,
    #[serde(skip)]
    pub(crate) finding: Finding,
}

/// One server's answer to one question. Sizes are of the DNS message, in bytes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedAnswer {
    /// The address that was asked.
    pub server: IpAddr,
    /// The QNAME.
    pub name: String,
    /// The QTYPE.
    #[serde(rename = "type")]
    pub rtype: String,
    /// What the question stands for.
    pub topic: Topic,
    /// `measured`, `inferred` from today's response, or `assumed` because that had no signatures.
    pub basis: &'static str,
    /// The whole answer, as TCP carries it. `None` if today's came only truncated.
    pub bytes: Option<u32>,
    /// Whether that may lack optional records which only TCP would have shown.
    pub is_lower_bound: bool,
    /// The response over UDP.
    pub udp_bytes: Option<u32>,
    /// Its least and its largest size, over all software that the server may be.
    pub udp_bytes_range: Option<[u32; 2]>,
    /// Whether that response has TC set. `None` if this depends on something that was not seen.
    pub truncated: Option<bool>,
    /// Whether the answer fits no DNS message.
    pub undeliverable: bool,
}

impl NameFailure {
    pub(super) fn new(text: &str, problem: NameProblem) -> Self {
        let name = text.chars().take(MAX_QUOTED_CHARACTERS).collect();
        Self { name, kind: problem.kind(), message: problem.to_string(), problem }
    }
}

impl CheckedServer {
    /// Its name, with its address in brackets.
    pub fn label(&self) -> String {
        self.address.map_or(self.name.clone(), |address| format!("{} ({address})", self.name))
    }
}

impl CheckedZoneForecast {
    /// The size of the largest answer that is, or is not, the DNSKEY RRset. `None` if one is unknown.
    pub(crate) fn largest(&self, of_keys: bool) -> Option<u32> {
        let answers = self.answers.iter().filter(|it| (it.topic == Topic::Keys) == of_keys);
        answers.map(|it| it.bytes).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// Whether that size may be too small.
    pub(crate) fn is_largest_a_lower_bound(&self, of_keys: bool) -> bool {
        self.answers.iter().any(|it| (it.topic == Topic::Keys) == of_keys && it.is_lower_bound)
    }

    /// How many questions there are, how many surely get a truncated response from some server, and
    /// how many may.
    pub(crate) fn truncated_questions(&self) -> [usize; 3] {
        let count = |counts: fn(Option<bool>) -> bool| {
            let answers = self.answers.iter().filter(|it| counts(it.truncated));
            std::collections::BTreeSet::from_iter(answers.map(|it| (&it.name, &it.rtype))).len()
        };
        [count(|_| true), count(|it| it == Some(true)), count(|it| it != Some(false))]
    }
}

fn verdict_name<S: Serializer>(verdict: &Verdict, serializer: S) -> Result<S::Ok, S::Error> {
    let verdict = match verdict {
        Verdict::Ok => inner::Verdict::Ok,
        Verdict::Caution => inner::Verdict::Caution,
        Verdict::Critical => inner::Verdict::Critical,
        Verdict::Unknown => inner::Verdict::Unknown,
    };
    verdict.serialize(serializer)
}
