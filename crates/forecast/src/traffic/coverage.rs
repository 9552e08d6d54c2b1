//! Whether a capture holds all of the traffic.
//!
//! In a sampled capture, many queries lack their response and many responses lack their query. That
//! tells it from rate limiting, where only queries are unpaired, and from a log of responses, where
//! only responses are. Each server is also judged by itself, since a sample would vanish in the sum
//! with whole captures.

use std::borrow::Cow;
use std::num::NonZeroU32;

use dnsgauge_profile::{BriefLoss, Leg, Pairing, PerLeg, Profile};
use serde::Serialize;

use crate::{LegForecast, MissingResponses, Warning, ratio};

/// A leg is sampled if over this share of both its queries and its responses are unpaired. Below
/// it, what is lost is within the error of the forecasts.
const UNPAIRED_SHARE: f64 = 0.1;

/// The start and the end of any capture leave a few messages unpaired.
const LEAST_UNPAIRED: u64 = 10;

/// A leg is one-way if it has this many queries for each response.
const QUERIES_PER_RESPONSE: u64 = 50;

/// A resolver turns away from servers that do not answer, so loss and timeouts leave a smaller share
/// of its queries unanswered.
const MOST_UNANSWERED: f64 = 1.0 / 3.0;

/// If a smaller share of a resolver's queries is unanswered, the ranges' own margins cover it.
const NOTABLE_UNANSWERED: f64 = 0.04;

/// Fewer messages say nothing of what a server's capture lacks.
const LEAST_MESSAGES: u64 = 30;

/// A count that is scaled up from a sample may be off by this many standard deviations.
pub(crate) const SAMPLING_ERRORS: f64 = 3.0;

/// A leg with a smaller share of all messages is taken as stray traffic.
const LEAST_SHARE_OF_A_LEG: f64 = 0.05;

/// What a capture lacks.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// Packets of both directions, in a proportion that was not stated.
    Sampled,
    /// The responses of one leg, or many of them.
    OneWay,
}

/// How much of the traffic a capture holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Coverage {
    /// What it lacks, unless that was made up for by scaling.
    pub gap: Option<Gap>,
    /// The stated rate, by which counts and rates were multiplied.
    pub sample_rate: Option<NonZeroU32>,
    /// The responses for each one whose query was captured, if the capture looks sampled.
    pub estimated_sample_rate: Option<f64>,
    /// Whether the traffic is inferred from statistics, which show no single exchange.
    #[serde(skip)]
    pub(crate) is_inferred: bool,
    /// How the responses of each leg are missing, if they are.
    #[serde(skip)]
    missing: PerLeg<Option<MissingResponses>>,
    /// Whether each leg has many queries and next to no responses.
    #[serde(skip)]
    pub(crate) has_only_queries: PerLeg<bool>,
    /// Whether some of the captures are whole and others are not.
    #[serde(skip)]
    is_uneven: bool,
    /// Whether a resolver's capture has only responses and no stated rate, so that it may be sampled.
    #[serde(skip)]
    pub(crate) may_be_sampled: bool,
    /// The share of a resolver's queries that has no response, if it is notable and no gap. Either
    /// the servers never answered, or the responses took a path that was not captured.
    #[serde(skip)]
    unanswered: Option<f64>,
    /// What the tap lost in some seconds, if it is notable and the capture has no other gap.
    #[serde(skip)]
    brief_loss: Option<BriefLoss>,
}

/// What the messages of one server, or of all, show.
struct Finding {
    /// The busiest leg that looks sampled.
    sampled: Option<Pairing>,
    missing: PerLeg<Option<MissingResponses>>,
    is_whole: bool,
    has_only_responses: bool,
}

impl Finding {
    fn of(legs: &PerLeg<Pairing>) -> Self {
        let messages = |leg: Leg| legs[leg].queries.saturating_add(legs[leg].responses);
        let all = messages(Leg::Upstream).saturating_add(messages(Leg::Client));
        let matters = |leg: Leg| ratio(messages(leg), all) >= Some(LEAST_SHARE_OF_A_LEG);
        // A resolver with a good cache asks little, and all its verifications come of that.
        let is_own = |leg: Leg| legs[leg].own_exchanges > legs[leg].responses / 2;
        let counts = |leg: Leg| matters(leg) || is_own(leg) && messages(leg) >= LEAST_MESSAGES;
        let missing =
            PerLeg::from_fn(|leg| missing(legs[leg], is_own(leg)).filter(|_| counts(leg)));
        let sampled = Leg::ALL.into_iter().filter(|&leg| matters(leg) && missing[leg].is_none());
        let sampled = sampled.map(|leg| legs[leg]).filter(|&leg| is_sampled(leg));
        let pairs = legs.upstream.pairs.saturating_add(legs.client.pairs);
        let queries = legs.upstream.queries.saturating_add(legs.client.queries);
        Self {
            sampled: sampled.max_by_key(|leg| leg.responses),
            missing,
            is_whole: ratio(pairs, all / 2) > Some(1.0 - UNPAIRED_SHARE),
            has_only_responses: is_own(Leg::Upstream) && queries <= all / QUERIES_PER_RESPONSE,
        }
    }

    /// None if the messages are too few to say.
    fn of_enough(legs: &PerLeg<Pairing>) -> Option<Self> {
        let is_enough = |&leg: &Leg| legs[leg].queries.max(legs[leg].responses) >= LEAST_MESSAGES;
        Leg::ALL.iter().any(is_enough).then(|| Self::of(legs))
    }

    /// For captures that looked sampled when they were read. If their legs are too small to be
    /// judged one by one, both together show it.
    fn of_thin(legs: &PerLeg<Pairing>) -> Option<Self> {
        let both = Pairing::of_both(legs);
        let by_leg = Self::of_enough(legs);
        if by_leg.as_ref().is_some_and(Self::has_gap) || !both.is_thin_sample() {
            return by_leg;
        }
        let missing = PerLeg::default();
        Some(Self { sampled: Some(both), missing, is_whole: false, has_only_responses: false })
    }

    fn has_gap(&self) -> bool {
        self.sampled.is_some() || self.missing != PerLeg::default()
    }
}

/// `is_own` if the queries are those of a captured resolver.
fn missing(leg: Pairing, is_own: bool) -> Option<MissingResponses> {
    let Pairing { queries, responses, pairs, .. } = leg;
    let (fewer, more) = (queries.min(responses) as f64, queries.max(responses) as f64);
    // A sample takes about as many queries as responses, however thin it is.
    let is_lopsided = more > 1.5 * fewer && more - fewer > SAMPLING_ERRORS * (more + fewer).sqrt();
    let unanswered = queries.saturating_sub(responses);
    if queries > 0 && responses <= queries / QUERIES_PER_RESPONSE {
        Some(MissingResponses::All)
    } else if is_sampled(leg) {
        (is_lopsided && pairs <= responses / 1000).then_some(MissingResponses::Unrelated)
    } else {
        let share = ratio(unanswered, queries).filter(|&share| share > MOST_UNANSWERED);
        share.filter(|_| is_own && unanswered >= LEAST_MESSAGES).map(MissingResponses::Share)
    }
}

/// Widens the range of a sum that was scaled up from a sample by what chance may have done. `unseen`
/// is the size of the items that each sampled one stands for. Even a sample of none leaves room for
/// a few.
fn widened([low, high]: [u64; 2], unseen: f64) -> [u64; 2] {
    let error = |sum: u64| SAMPLING_ERRORS * (unseen * sum as f64).sqrt();
    let above = error(high) + SAMPLING_ERRORS * unseen;
    [low.saturating_sub(error(low) as u64), high.saturating_add(above as u64)]
}

fn unanswered_share(upstream: Pairing) -> Option<f64> {
    let unanswered = upstream.queries.saturating_sub(upstream.responses);
    let counts = upstream.own_exchanges > upstream.responses / 2 && unanswered >= LEAST_MESSAGES;
    ratio(unanswered, upstream.queries).filter(|&share| counts && share > NOTABLE_UNANSWERED)
}

fn is_sampled(leg: Pairing) -> bool {
    [leg.queries, leg.responses].into_iter().all(|all| {
        let unpaired = all.saturating_sub(leg.pairs);
        unpaired >= LEAST_UNPAIRED && ratio(unpaired, all) > Some(UNPAIRED_SHARE)
    })
}

/// Whether at least half as many pairs were captured as that rate would leave, allowing for chance.
fn fits(leg: Pairing, rate: NonZeroU32) -> bool {
    leg.responses / u64::from(rate.get())
        <= leg.pairs.saturating_mul(2).saturating_add(LEAST_UNPAIRED)
}

impl Coverage {
    /// Judges a Profile, of which the user may have stated that it holds one packet in so many.
    pub fn of(profile: &Profile, sample_rate: Option<NonZeroU32>) -> Self {
        // Statistics count everything, so queries without responses are no gap of a capture.
        let (whole, parts) = match profile.inferred {
            None => (profile.pairing(), profile.pairings_of_parts()),
            Some(_) => Default::default(),
        };
        let of_parts = parts
            .iter()
            .flat_map(|[thin, others]| [Finding::of_thin(thin), Finding::of_enough(others)]);
        let mut findings = Vec::from_iter(of_parts.flatten());
        let is_uneven = findings.iter().any(|it| it.is_whole && !it.has_gap())
            && findings.iter().any(Finding::has_gap);
        // The sum of unlike parts would only blur what they show.
        if !findings.iter().any(Finding::has_gap) {
            findings.push(Finding::of(&whole));
        }
        let missing = PerLeg::from_fn(|leg| findings.iter().find_map(|it| it.missing[leg]));
        let sampled = Vec::from_iter(findings.iter().filter_map(|it| it.sampled));
        let is_scalable = sample_rate.is_some_and(|rate| {
            sampled.iter().all(|&leg| fits(leg, rate)) && (rate.get() == 1 || !is_uneven)
        });
        let gap = match sampled.is_empty() || is_scalable {
            true => (missing != PerLeg::default()).then_some(Gap::OneWay),
            false => Some(Gap::Sampled),
        };
        let brief_loss = Some(profile.brief_loss()).filter(|it| {
            gap.is_none()
                && sampled.is_empty()
                && (it.may_hide_peak || it.responses >= LEAST_MESSAGES)
        });
        let is_stated_whole = sample_rate.is_some_and(|rate| rate.get() == 1);
        let hides_peak = brief_loss.is_some_and(|it| it.may_hide_peak) && !is_stated_whole;
        let gap = gap.or(hides_peak.then_some(Gap::Sampled));
        let busiest = sampled.iter().max_by_key(|leg| leg.responses);
        Self {
            gap,
            sample_rate: sample_rate.filter(|rate| rate.get() > 1 && gap != Some(Gap::Sampled)),
            estimated_sample_rate: busiest.and_then(|leg| ratio(leg.responses, leg.pairs)),
            is_inferred: profile.inferred.is_some(),
            missing,
            has_only_queries: PerLeg::from_fn(|leg| {
                let Pairing { queries, responses, .. } = whole[leg];
                missing[leg].is_some()
                    && queries >= LEAST_MESSAGES
                    && responses <= queries / QUERIES_PER_RESPONSE
            }),
            is_uneven,
            may_be_sampled: sample_rate.is_none()
                && findings.iter().any(|it| it.has_only_responses),
            unanswered: unanswered_share(whole.upstream)
                .filter(|_| gap.is_none() && sample_rate.is_none()),
            brief_loss,
        }
    }

    /// The most that the resolver can have received, as a multiple of the captured responses.
    pub(crate) fn upstream_at_most(&self) -> f64 {
        self.unanswered.map_or(1.0, |share| 1.0 / (1.0 - share))
    }

    /// The same, with the Profile of the traffic that the capture stands for.
    pub(crate) fn scale(
        profile: &Profile,
        sample_rate: Option<NonZeroU32>,
    ) -> (Self, Cow<'_, Profile>) {
        let coverage = Self::of(profile, sample_rate);
        match coverage.sample_rate.map(|rate| profile.scaled(rate)) {
            None => (coverage, Cow::Borrowed(profile)),
            Some(Ok(scaled)) => (coverage, Cow::Owned(scaled)),
            Some(Err(_)) => {
                let coverage = Self { gap: Some(Gap::Sampled), sample_rate: None, ..coverage };
                (coverage, Cow::Borrowed(profile))
            }
        }
    }

    /// How many packets each captured one was taken to stand for.
    pub(crate) fn factor(&self) -> f64 {
        self.sample_rate.map_or(1.0, |rate| rate.get().into())
    }

    /// Whether the volume of a leg's responses is known.
    pub(crate) fn shows(&self, leg: Leg) -> bool {
        self.gap != Some(Gap::Sampled) && self.missing[leg].is_none()
    }

    /// Whether the capture shows which upstream answers a client waited for. No sample does.
    pub(crate) fn shows_cache_hits(&self) -> bool {
        self.gap.is_none() && self.sample_rate.is_none()
    }

    /// Makes the rates of a leg unknown if the capture does not show them, and widens the ranges
    /// of a scaled sample by what chance may have done.
    pub(crate) fn qualify(&self, leg: Leg, mut forecast: LegForecast) -> LegForecast {
        // Large answers make most of the variance of a sum of bytes.
        let large = forecast.sizes.as_ref().map_or(0.0, |sizes| sizes.p99 as f64);
        if self.sample_rate.is_some() && forecast.exchanges > 0 {
            let unseen = self.factor() - 1.0;
            forecast.tcp_fallbacks_range = widened(forecast.tcp_fallbacks_range, unseen);
            forecast.response_bytes_range = widened(forecast.response_bytes_range, unseen * large);
        }
        if leg == Leg::Upstream && self.unanswered.is_some() {
            let factor = self.upstream_at_most();
            let grown = |[low, high]: [u64; 2], each| {
                let high = (high as f64 * factor) as u64;
                [low, widened([low, high], (factor - 1.0) * each)[1]]
            };
            forecast.tcp_fallbacks_range = grown(forecast.tcp_fallbacks_range, 1.0);
            forecast.response_bytes_range = grown(forecast.response_bytes_range, large);
        }
        if !self.shows(leg) {
            forecast.tcp_fallbacks_per_second.forget();
            forecast.response_bytes_per_second.forget();
        }
        forecast
    }

    /// What a reader must know about this.
    pub fn warning(&self) -> Option<Warning> {
        Some(match (self.gap, self.estimated_sample_rate, self.sample_rate) {
            (Some(Gap::Sampled), ..) if self.brief_loss.is_some() => Warning::PeakMayBeLost,
            (Some(Gap::Sampled), ..) if self.is_uneven => Warning::PartlySampled,
            (Some(Gap::Sampled), Some(one_in @ 1.5..), _) => Warning::Sampled { one_in },
            (Some(Gap::Sampled), Some(rate), _) => {
                Warning::PacketsMissing { share: 1.0 - 1.0 / rate }
            }
            (Some(Gap::Sampled), None, _) => Warning::NothingPairs,
            (Some(Gap::OneWay), ..) => Warning::OneWay {
                legs: Leg::ALL
                    .into_iter()
                    .filter_map(|leg| Some((leg, self.missing[leg]?)))
                    .collect(),
                is_one_of_several: self.is_uneven,
            },
            (None, _, Some(rate)) => Warning::ScaledUp { one_in: rate.get() },
            (None, _, None) if self.may_be_sampled => Warning::OnlyResponses,
            (None, _, None) => match self.unanswered {
                Some(share) => Warning::QueriesUnanswered { share },
                None => Warning::BriefLoss { responses: self.brief_loss?.responses },
            },
        })
    }
}
