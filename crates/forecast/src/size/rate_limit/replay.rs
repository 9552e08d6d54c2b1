//! Runs one excerpt through NSD's rate limit.

use dnsgauge_profile::{AnswerClass, BucketedAnswer, Excerpt, ExcerptQuery, Fate};
use dnsgauge_software::{RateBucket, SmoothedRate};
use foldhash::{HashMap, HashMapExt};

/// A query whose answer is not known is compared with this many others.
const NEIGHBOURS: usize = 12;

/// An excerpt, with the answers that each of its queries may have had.
pub(super) struct Replay<'a> {
    excerpt: &'a Excerpt,
    /// For each query without an answer, the likeliest first.
    guesses: Vec<Vec<BucketedAnswer>>,
}

/// A query as today's server met it.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub query: ExcerptQuery,
    /// Its own answer, or a guess.
    pub answer: BucketedAnswer,
    pub rate: SmoothedRate,
}

impl Step {
    /// Whether it got an empty response although records would have fitted.
    pub fn is_proven_slip(&self) -> bool {
        self.query.fate == Fate::Empty && self.query.answer.is_some_and(|it| it.class.has_room())
    }

    /// Whether it shows a rate limit at work, unless the query was lost.
    pub fn seems_limited(&self) -> bool {
        self.query.fate == Fate::Dropped || self.is_proven_slip()
    }
}

impl<'a> Replay<'a> {
    /// A dropped query takes the answer that the same question got at another time. One whose question
    /// is rare, such as a random name, takes that of another rare question of its form and time.
    pub fn new(excerpt: &'a Excerpt) -> Self {
        let key = |query: &ExcerptQuery| (query.question, query.form);
        let mut answers = HashMap::new();
        for query in &excerpt.queries {
            if let Some(answer) = query.answer {
                answers.entry(key(query)).or_insert((answer, 0)).1 += 1;
            }
        }
        let mut rare: HashMap<u16, Vec<_>> = HashMap::new();
        for (place, query) in excerpt.queries.iter().enumerate() {
            if let Some(answer) = query.answer.filter(|_| answers[&key(query)].1 == 1) {
                rare.entry(query.form).or_default().push((place, query.fate, answer));
            }
        }
        let guess = |(place, query): (usize, &ExcerptQuery)| match answers.get(&key(query)) {
            _ if query.answer.is_some() => Vec::new(),
            Some(&(answer, _)) => vec![answer],
            None => {
                let rare = rare.get(&query.form).map_or(&[][..], Vec::as_slice);
                let first = rare.partition_point(|it| it.0 < place).saturating_sub(NEIGHBOURS / 2);
                let mut near = Vec::from_iter(rare.iter().skip(first).take(NEIGHBOURS));
                near.sort_by_key(|it| (it.1 != Fate::Empty, it.0.abs_diff(place)));
                near.into_iter().map(|it| it.2).collect()
            }
        };
        Self { excerpt, guesses: excerpt.queries.iter().enumerate().map(guess).collect() }
    }

    /// Today's queries under a limit. It decides between guesses, as it drops only where it is reached.
    pub fn today(&self, limit: Option<SmoothedRate>) -> Vec<Step> {
        let bucket_of = |it: &BucketedAnswer| bucket(it, it.class.has_room());
        let queries = Vec::from_iter(self.excerpt.queries.iter().zip(&self.guesses));
        self.run(&queries, |buckets, &(&query, guesses), offset| {
            let second = offset + u32::from(query.second);
            let rate_of = |it: &BucketedAnswer| {
                buckets.get(&bucket_of(it)).copied().unwrap_or_default().count(second)
            };
            let answer = match limit.filter(|_| query.fate == Fate::Dropped) {
                Some(limit) => guesses.iter().rev().max_by_key(|it| rate_of(it).min(limit)),
                None => guesses.first(),
            };
            let answer = query.answer.or(answer.copied())?;
            let rate = buckets.entry(bucket_of(&answer)).or_default().count(second);
            Some(Step { query, answer, rate })
        })
    }

    /// The rate that each of today's steps would meet if other answers had room.
    pub fn rates(
        &self,
        steps: &[Step],
        has_room: impl Fn(AnswerClass) -> bool,
    ) -> Vec<SmoothedRate> {
        self.run(steps, |buckets, Step { query, answer, .. }, offset| {
            let bucket = buckets.entry(bucket(answer, has_room(answer.class))).or_default();
            Some(bucket.count(offset + u32::from(query.second)))
        })
    }

    /// Passes each item to `step`, with the buckets and with the seconds to add to its time. The
    /// buckets of a prefix that was busy before are first filled by a run whose results are left out.
    fn run<T, R>(
        &self,
        items: &[T],
        step: impl Fn(&mut HashMap<u16, RateBucket>, &T, u32) -> Option<R>,
    ) -> Vec<R> {
        let (mut buckets, mut offset) = (HashMap::new(), 0);
        if self.excerpt.is_continued {
            items.iter().for_each(|item| _ = step(&mut buckets, item, 0));
            offset = self.excerpt.queries.last().map_or(0, |last| u32::from(last.second) + 1);
        }
        items.iter().filter_map(|item| step(&mut buckets, item, offset)).collect()
    }
}

fn bucket(answer: &BucketedAnswer, has_room: bool) -> u16 {
    if has_room { answer.bucket } else { answer.bucket_if_empty }
}
