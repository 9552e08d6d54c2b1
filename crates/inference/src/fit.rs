//! Finds how common each exchange is, from the sizes and the rcodes of responses.
//!
//! The rate of an exchange is its assumed share times four factors: one each for its group of
//! answers, its answer, its client and the length of its name. Since all answers share the factors
//! of clients, the answers whose sizes are unmistakable show how many clients set DO, and that
//! settles the sizes that several answers have. The factors are found by expectation–maximisation
//! for Poisson counts, each drawn a little towards 1 so that nothing possible is ruled out.

use dnsgauge_logs::rssac002::{BIN_BYTES, OPEN_BIN, Statistics};
use dnsgauge_profile::Bytes;
use dnsgauge_wire::Rcode;

use crate::answers::Group;
use crate::exchanges::{Client, Exchange, Outcome};

/// The bins of UDP. Those of TCP follow them.
pub(crate) const BINS: usize = OPEN_BIN as usize + 1;

const ROUNDS: usize = 120;
const ROUNDS_AFTER_A_CHANGE: usize = 30;

/// How strongly each family of factors is drawn towards 1, as a share of the traffic.
const PULL: [f64; 4] = [0.01, 0.03, 0.02, 0.1];
const PULL_ON_TCP: f64 = 0.02;

/// The largest factor of each family. Long names could explain any size, so they may not be much more
/// common than the requests suggest.
const MOST: [f64; 4] = [f64::INFINITY, f64::INFINITY, f64::INFINITY, 4.0];

/// The family of the clients' factors.
const CLIENTS: usize = 2;

/// The share of truncated replies that are retried, and the queries that go straight to TCP for each
/// one over UDP, before the statistics are looked at.
const ASSUMED_TCP: Tcp = Tcp { retried: 0.7, direct: 0.005 };

/// Where the statistics leave them open, the odds of DO, of a small EDNS buffer and of two more
/// signatures may be off by this factor, and those of a rate limit or of TCP by its square.
const DOUBT: f64 = 3.0;

/// A count is explained if it is within this many standard deviations of what the fit expects.
const CHANCE: f64 = 2.0;

/// A number for each class of rcode.
type ByOutcome = [f64; 3];

#[derive(Clone, Copy)]
struct Tcp {
    retried: f64,
    direct: f64,
}

/// The direction in which a fit is pushed.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Lean {
    FewerFallbacks,
    MoreFallbacks,
}

/// The responses that are put down to one exchange.
#[derive(Clone, Copy)]
pub(crate) struct Responses {
    pub udp: f64,
    pub retries: f64,
    pub direct: f64,
}

/// One explanation of the statistics.
#[derive(Clone)]
pub(crate) struct Fit<'a> {
    pub exchanges: &'a [Exchange],
    observed: Vec<f64>,
    /// The responses of each class of rcode, if they are reported.
    rcodes: Option<ByOutcome>,
    /// Turns an assumed share into responses.
    scale: f64,
    factors: [Vec<f64>; 4],
    tcp: Tcp,
    /// A further factor for answers with so many signed RRsets, or more. Only a lean changes it.
    by_signatures: [f64; 6],
    /// The responses that the factors give in each bin.
    expected: Vec<ByOutcome>,
    /// The observed responses of each bin, shared out so that they agree with the rcodes.
    allotted: Vec<ByOutcome>,
}

impl<'a> Fit<'a> {
    pub fn new(exchanges: &'a [Exchange], answers: usize, statistics: &Statistics) -> Self {
        let observed = Vec::from_iter(statistics.responses.iter().flatten().map(|&it| it as f64));
        let total: f64 = observed.iter().sum();
        let mut rcodes = [0.0; 3];
        for (&rcode, &count) in &statistics.rcodes {
            let outcome = match Rcode(rcode) {
                Rcode::NOERROR => Outcome::NoError,
                Rcode::NXDOMAIN => Outcome::NxDomain,
                _ => Outcome::Error,
            };
            rcodes[outcome as usize] += count as f64;
        }
        let with_rcode: f64 = rcodes.iter().sum();
        let levels = [Group::Slip as usize + 1, answers, Client::ALL.len(), Exchange::LENGTHS];
        let mut fit = Self {
            exchanges,
            observed,
            rcodes: (with_rcode > 0.0).then(|| rcodes.map(|it| it * total / with_rcode)),
            scale: total / exchanges.iter().map(|it| it.assumed_share).sum::<f64>(),
            factors: levels.map(|count| vec![1.0; count]),
            tcp: ASSUMED_TCP,
            by_signatures: [1.0; 6],
            expected: Vec::new(),
            allotted: Vec::new(),
        };
        fit.improve(ROUNDS, true);
        fit
    }

    /// The best explanation if clients are unlike those of this one.
    pub fn leaning(&self, lean: Lean) -> Self {
        let (mut fit, by) =
            (self.clone(), if lean == Lean::MoreFallbacks { DOUBT } else { DOUBT.recip() });
        for (client, _) in Client::ALL.into_iter().filter(|it| it.0.dnssec_ok()) {
            fit.factors[CLIENTS][client as usize] *=
                if client == Client::Do512 { by * by } else { by };
        }
        fit.tcp =
            Tcp { retried: (self.tcp.retried * by).min(1.0), direct: self.tcp.direct / (by * by) };
        fit.improve(ROUNDS_AFTER_A_CHANGE, false);
        fit.factors[0][Group::Slip as usize] *= by * by;
        fit.by_signatures = [0.0, 0.0, 0.5, 1.0, 1.5, 2.0].map(|power| by.powf(power));
        fit.allot();
        fit
    }

    /// The observed responses that an exchange accounts for. Those of all exchanges add up to the
    /// histogram, apart from the bins that [none can reach](Self::unreachable).
    pub fn responses(&self, exchange: &Exchange) -> Responses {
        let (rate, outcome) = (self.rate(exchange), exchange.outcome as usize);
        let [udp, tcp] = bins(exchange).map(|bin| match self.expected[bin][outcome] {
            0.0 => 0.0,
            expected => rate * self.allotted[bin][outcome] / expected,
        });
        let Tcp { retried, direct } = self.tcp_of(exchange);
        Responses { udp, retries: tcp * retried, direct: tcp * direct }
    }

    /// The bins that hold responses of a size that no exchange has, each with its count.
    pub fn unreachable(&self) -> impl Iterator<Item = (usize, f64)> {
        let bins = self.observed.iter().copied().enumerate();
        bins.filter(|&(bin, count)| count > 0.0 && self.expected[bin] == [0.0; 3])
    }

    /// The responses of each bin beyond those that the factors and chance account for.
    pub fn excess(&self) -> impl Iterator<Item = f64> {
        (0..2 * BINS).map(|bin| {
            let beyond = |(&allotted, &expected): (&f64, &f64)| {
                (allotted - expected - CHANCE * expected.sqrt()).max(0.0)
            };
            match self.expected[bin] {
                [0.0, 0.0, 0.0] => self.observed[bin],
                _ => self.allotted[bin].iter().zip(&self.expected[bin]).map(beyond).sum(),
            }
        })
    }

    /// The share of responses whose size or rcode is not accounted for.
    pub fn unexplained_share(&self) -> f64 {
        let allotted = self.allotted_by_outcome();
        let lacking =
            |rcodes: ByOutcome| (0..3).map(|it| (rcodes[it] - allotted[it]).max(0.0)).sum();
        self.excess().sum::<f64>().max(self.rcodes.map_or(0.0, lacking)) / self.total()
    }

    /// The Kullback–Leibler divergence of the fit from the statistics. Less is better.
    pub fn divergence(&self) -> f64 {
        // A size that a fit misses altogether must not outweigh all others.
        let least = self.total() * 1e-5;
        let pairs = self.allotted.iter().flatten().zip(self.expected.iter().flatten());
        let pairs = pairs.map(|(&a, &b)| (a, b)).chain(self.unreachable().map(|it| (it.1, 0.0)));
        let term = |(seen, expected): (f64, f64)| seen * ((seen + least) / (expected + least)).ln();
        pairs.map(term).sum::<f64>() / self.total()
    }

    fn total(&self) -> f64 {
        self.observed.iter().sum()
    }

    fn improve(&mut self, rounds: usize, may_change_clients: bool) {
        let mut assumed = self.factors.clone().map(|it| vec![0.0; it.len()]);
        for exchange in self.exchanges {
            for (family, level) in levels(exchange).into_iter().enumerate() {
                assumed[family][level] += self.scale * exchange.assumed_share * PULL[family];
            }
        }
        for _ in 0..rounds {
            self.allot();
            let responses = Vec::from_iter(self.exchanges.iter().map(|it| self.responses(it)));
            for family in (0..assumed.len()).filter(|&it| may_change_clients || it != CLIENTS) {
                self.update(family, &responses, &assumed[family]);
            }
            if may_change_clients {
                self.update_tcp(&responses);
            }
        }
        self.allot();
    }

    /// Shares out each bin's responses, by iterative proportional fitting to the rcodes.
    fn allot(&mut self) {
        const STEPS: usize = 20;
        const STRONGEST: f64 = 1e6;
        self.expected = vec![[0.0; 3]; 2 * BINS];
        for exchange in self.exchanges {
            let (rate, [udp, tcp]) = (self.rate(exchange), bins(exchange));
            let Tcp { retried, direct } = self.tcp_of(exchange);
            self.expected[udp][exchange.outcome as usize] += rate;
            self.expected[tcp][exchange.outcome as usize] += rate * (retried + direct);
        }
        let mut weights = [1.0; 3];
        for _ in 0..STEPS {
            let share_out = |(expected, count): (&ByOutcome, &f64)| {
                let weighted = [0, 1, 2].map(|it| expected[it] * weights[it]);
                let sum = (weighted[0] + weighted[1] + weighted[2]).max(f64::MIN_POSITIVE);
                weighted.map(|it| it / sum * count)
            };
            self.allotted = self.expected.iter().zip(&self.observed).map(share_out).collect();
            let Some(rcodes) = self.rcodes else { return };
            let allotted = self.allotted_by_outcome();
            weights = [0, 1, 2].map(|it| {
                let correction = (rcodes[it] + 0.1) / (allotted[it] + 0.1);
                (weights[it] * correction).clamp(STRONGEST.recip(), STRONGEST)
            });
        }
    }

    fn allotted_by_outcome(&self) -> ByOutcome {
        [0, 1, 2].map(|outcome| self.allotted.iter().map(|bin| bin[outcome]).sum())
    }

    /// Sets the factors of one family, so that each level expects what it was allotted.
    fn update(&mut self, family: usize, responses: &[Responses], pull: &[f64]) {
        let mut sums = vec![(0.0, 0.0); pull.len()];
        for (exchange, allotted) in self.exchanges.iter().zip(responses) {
            let (sum, tcp) = (&mut sums[levels(exchange)[family]], self.tcp_of(exchange));
            sum.0 += allotted.udp + allotted.retries + allotted.direct;
            sum.1 += self.rate(exchange) * (1.0 + tcp.retried + tcp.direct);
        }
        for ((factor, (allotted, expected)), &pull) in
            self.factors[family].iter_mut().zip(sums).zip(pull)
        {
            if pull > 0.0 {
                *factor = ((allotted + pull) / (expected / *factor + pull)).min(MOST[family]);
            }
        }
    }

    fn update_tcp(&mut self, responses: &[Responses]) {
        let (mut retries, mut direct, mut truncated, mut all) = (0.0, 0.0, f64::MIN_POSITIVE, 0.0);
        for (exchange, allotted) in self.exchanges.iter().zip(responses) {
            (retries, direct) = (retries + allotted.retries, direct + allotted.direct);
            all += self.rate(exchange);
            truncated +=
                if self.tcp_of(exchange).retried > 0.0 { self.rate(exchange) } else { 0.0 };
        }
        let drawn = |seen: f64, assumed: f64| (seen + PULL_ON_TCP * assumed) / (1.0 + PULL_ON_TCP);
        self.tcp = Tcp {
            retried: drawn(retries / truncated, ASSUMED_TCP.retried).min(1.0),
            direct: drawn(direct / all, ASSUMED_TCP.direct),
        };
    }

    /// The responses over UDP that the factors give an exchange.
    fn rate(&self, exchange: &Exchange) -> f64 {
        let ([groups, answers, clients, lengths], at) = (&self.factors, levels(exchange));
        let factor = groups[at[0]] * answers[at[1]] * clients[at[2]] * lengths[at[3]];
        let signatures = exchange.signed_rrsets.min(self.by_signatures.len() - 1);
        self.scale * exchange.assumed_share * factor * self.by_signatures[signatures]
    }

    /// Its responses over TCP for each one over UDP. The retry of a slip has some other answer.
    fn tcp_of(&self, exchange: &Exchange) -> Tcp {
        match exchange.group {
            Group::Slip => Tcp { retried: 0.0, direct: 0.0 },
            _ if exchange.udp.is_truncated => self.tcp,
            _ => Tcp { retried: 0.0, ..self.tcp },
        }
    }
}

/// The index of its factor in each family.
fn levels(exchange: &Exchange) -> [usize; 4] {
    [exchange.group as usize, exchange.answer, exchange.client as usize, exchange.length]
}

/// The bins of its responses over UDP and over TCP.
pub(crate) fn bins(exchange: &Exchange) -> [usize; 2] {
    let bin = |size: Bytes| (size.0 as usize / usize::from(BIN_BYTES)).min(BINS - 1);
    [bin(exchange.udp.size), BINS + bin(exchange.complete)]
}
