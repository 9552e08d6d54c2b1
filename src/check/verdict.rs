//! The verdict on one plan, which follows from its consequences, and the next step.

use dnsgauge_forecast as inner;
use dnsgauge_survey::{ServerStatus, Topic};

use super::result::{CheckedAnswer, CheckedServer};

/// More servers than these are counted, and not named.
const MOST_NAMED: usize = 3;

/// What decides a verdict. The first that applies is taken.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Finding {
    /// Some answer exceeds 65,535 bytes.
    Undeliverable,
    /// These servers would truncate answers, and do not answer over TCP.
    NoTcp(String),
    /// The size of some answer is unknown.
    UnseenAnswers,
    /// Some answer needs TCP, and these servers were not seen.
    UnseenServers {
        servers: String,
        /// The verdict if TCP works on them.
        at_best: inner::Verdict,
    },
    /// Signatures move answers other than the DNSKEY RRset to TCP.
    Fallbacks,
    /// Only the DNSKEY RRset needs TCP, or answers that need it without signatures too.
    RareFallbacks,
    /// Every answer fits.
    Fits,
}

/// What a verdict rests on.
pub(super) struct Evidence<'a> {
    pub servers: &'a [CheckedServer],
    pub answers: &'a [CheckedAnswer],
    /// The same answers without DNSSEC.
    pub unsigned: &'a [CheckedAnswer],
    /// Whether some question got no answer.
    pub has_gaps: bool,
}

impl Evidence<'_> {
    /// Where truncation depends on the server's software, the worse case is judged.
    pub fn finding(&self) -> Finding {
        let is_unseen = |it: &CheckedAnswer| it.truncated.is_none() && it.bytes.is_none();
        let needs_tcp = |it: &CheckedAnswer| it.truncated != Some(false) && !is_unseen(it);
        let failing = self.named(|server| {
            let mut own = self.answers.iter().filter(|it| Some(it.server) == server.answers_from);
            server.tcp_works == Some(false) && own.any(needs_tcp)
        });
        let unseen = self.named(|server| {
            let answers = server.status == ServerStatus::Answers;
            server.status.is_unseen() || answers && server.tcp_works.is_none()
        });
        let is_moved = |(it, unsigned): (&CheckedAnswer, &CheckedAnswer)| {
            needs_tcp(it) && it.topic != Topic::Keys && unsigned.truncated != Some(true)
        };
        let some_need_tcp = self.answers.iter().any(needs_tcp);
        let with_tcp = if self.answers.iter().zip(self.unsigned).any(is_moved) {
            Finding::Fallbacks
        } else if some_need_tcp {
            Finding::RareFallbacks
        } else {
            Finding::Fits
        };
        if self.answers.iter().any(|it| it.undeliverable) {
            Finding::Undeliverable
        } else if let Some(servers) = failing {
            Finding::NoTcp(servers)
        } else if self.has_gaps || self.answers.iter().any(is_unseen) {
            Finding::UnseenAnswers
        } else if let Some(servers) = unseen.filter(|_| some_need_tcp) {
            Finding::UnseenServers { servers, at_best: with_tcp.verdict() }
        } else {
            with_tcp
        }
    }

    /// The servers that pass a test, in words, if any does.
    fn named(&self, passes: impl Fn(&CheckedServer) -> bool) -> Option<String> {
        let all = Vec::from_iter(self.servers.iter().filter(|it| passes(it)).map(|it| it.label()));
        match all.len() {
            0 => None,
            1..=MOST_NAMED => Some(all.join(", ")),
            count => Some(format!("{} and {} other addresses", all[0], count - 1)),
        }
    }
}

impl Finding {
    pub(crate) fn verdict(&self) -> inner::Verdict {
        match self {
            Self::Undeliverable | Self::NoTcp(_) => inner::Verdict::Critical,
            Self::UnseenAnswers | Self::UnseenServers { .. } => inner::Verdict::Unknown,
            Self::Fallbacks => inner::Verdict::Caution,
            Self::RareFallbacks | Self::Fits => inner::Verdict::Ok,
        }
    }

    /// Its name in JSON, which is that of `analyze` where it has the same measure, and in tables.
    pub(crate) fn limit(&self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::Undeliverable => ("undeliverable", "undeliverable answers"),
            Self::NoTcp(_) => ("failures", "TCP fails"),
            Self::UnseenAnswers => ("partial_answers", "unseen answers"),
            Self::UnseenServers { .. } => ("unseen_servers", "untested TCP"),
            Self::Fallbacks => ("fallbacks", "TCP fallback"),
            Self::RareFallbacks | Self::Fits => return None,
        })
    }

    /// The counts are those of all questions, of those that are surely truncated, and that may be.
    pub(super) fn reason(&self, [all, surely, possibly]: [usize; 3]) -> String {
        let truncated = match (surely, possibly) {
            _ if surely == all => format!("All {all} answers are"),
            (1, 1) => format!("1 of the {all} answers is"),
            _ if surely == possibly => format!("{surely} of the {all} answers are"),
            _ => format!("From {surely} to {possibly} of the {all} answers are"),
        } + " too large for UDP";
        match self {
            Self::Undeliverable => "An answer exceeds 65,535 bytes, so no message holds it.".into(),
            Self::NoTcp(servers) => {
                format!("{truncated}, and TCP does not work on {servers}, so lookups fail there.")
            }
            Self::UnseenAnswers => "Some of today's answers did not arrive whole.".into(),
            Self::UnseenServers { servers, at_best } => format!(
                "{truncated}, and TCP could not be tested on {servers}. The verdict is {} if it \
                 works there, and critical if not.",
                at_best.name()
            ),
            Self::Fallbacks => {
                format!("{truncated}, so resolvers ask again over TCP, which works.")
            }
            Self::RareFallbacks => format!(
                "{truncated}, but signatures move no answer to TCP other than the keys, and TCP \
                 works."
            ),
            Self::Fits => format!("All {all} answers fit in UDP."),
        }
    }

    pub(super) fn next_step(&self) -> &'static str {
        match self {
            Self::Undeliverable => "Choose a plan with smaller keys and signatures.",
            Self::NoTcp(_) => {
                "Let TCP through to port 53 there, and check again. If it is this machine's network \
                 that blocks it, check from another."
            }
            Self::UnseenAnswers => {
                "Check again, or give the zone file to `dnsgauge zone forecast`."
            }
            Self::UnseenServers { .. } => {
                "Check again from a machine that reaches every address, over IPv4 and IPv6."
            }
            Self::Fallbacks => {
                "To see whether the servers can take that many connections, capture their traffic \
                 and give it to `dnsgauge analyze`."
            }
            Self::RareFallbacks | Self::Fits => {
                "For the zone's other answers and its signing time, give the zone file to `dnsgauge \
                 zone forecast`."
            }
        }
    }
}
