//! Finds the moment in which clients ask the most distinct questions.

use std::collections::{HashMap, HashSet};

use dnsgauge_profile::{ColdStart, Micros, Timestamp};
use foldhash::fast::RandomState;

use crate::dns::Question;

#[derive(Default)]
pub struct ColdStarts {
    start: Option<Timestamp>,
    current: ColdStart,
    questions: HashSet<u64, RandomState>,
    domains: HashMap<u64, u16, RandomState>,
    busiest: ColdStart,
}

impl ColdStarts {
    #[inline]
    pub fn add(&mut self, time: Timestamp, question: Question, domain: u64) {
        if self.start.is_some_and(|start| time >= start.after(ColdStart::LENGTH)) {
            self.end_moment();
        }
        let start = *self.start.get_or_insert(time);
        if self.current.questions.len() < ColdStart::MAX_QUESTIONS
            && self.questions.insert(question.name.key.wrapping_add(question.rtype.0.into()))
        {
            let next = self.domains.len() as u16;
            let domain = *self.domains.entry(domain).or_insert(next);
            self.current.questions.push((Micros::between(start, time), domain));
        }
    }

    /// Returns the busiest moment since the last cut. A moment goes on across a cut.
    pub fn cut(&mut self, now: Option<Timestamp>) -> ColdStart {
        let goes_on = now.zip(self.start).is_some_and(|it| it.0 < it.1.after(ColdStart::LENGTH));
        if !goes_on {
            self.end_moment();
        }
        std::mem::take(&mut self.busiest)
    }

    fn end_moment(&mut self) {
        self.busiest.merge(&self.current);
        self.start = None;
        self.current.questions.clear();
        self.questions.clear();
        self.domains.clear();
    }
}
