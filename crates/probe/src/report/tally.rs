//! Counting the users of one group, when the class of some is uncertain.

use serde::Serialize;

use super::share::Share;
use crate::Class;
use crate::class::Verdict;

/// Whether something holds for a user.
#[derive(Clone, Copy)]
pub struct Holds {
    /// By what the log shows.
    as_seen: bool,
    certainly: bool,
    possibly: bool,
}

impl Holds {
    pub fn known(holds: bool) -> Self {
        Self { as_seen: holds, certainly: holds, possibly: holds }
    }

    /// Whether the user is of a class.
    pub fn class(verdict: Verdict, class: Class) -> Self {
        Self {
            as_seen: verdict.class == class,
            certainly: verdict.must_be(class),
            possibly: verdict.may_be(class),
        }
    }

    pub fn negated(self) -> Self {
        Self { as_seen: !self.as_seen, certainly: !self.possibly, possibly: !self.certainly }
    }
}

/// Users with a property, and users without it.
#[derive(Clone, Copy, Default)]
pub struct Split {
    pub with: u32,
    pub without: u32,
}

impl Split {
    fn add(&mut self, is_with: bool, is_without: bool) {
        self.with += u32::from(is_with);
        self.without += u32::from(is_without);
    }

    fn share(self) -> Option<Share> {
        Share::of(self.with.into(), (self.with + self.without).into())
    }
}

/// A share of users, counted three ways: as seen, with every uncertain user against it, and with
/// every uncertain user for it.
#[derive(Clone, Copy, Default)]
pub struct Fraction {
    pub as_seen: Split,
    least: Split,
    most: Split,
}

/// The fewest and the most users that can be of a class.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Range {
    pub least: u64,
    pub most: u64,
}

impl Fraction {
    pub fn add(&mut self, property: Holds) {
        self.add_if(Holds::known(true), property);
    }

    /// Adds a user to a share among those who meet a condition.
    pub fn add_if(&mut self, condition: Holds, property: Holds) {
        let Holds { as_seen, certainly, possibly } = property;
        self.as_seen.add(condition.as_seen && as_seen, condition.as_seen && !as_seen);
        self.least.add(condition.certainly && certainly, condition.possibly && !certainly);
        self.most.add(condition.possibly && possibly, condition.certainly && !possibly);
    }

    /// Its interval runs from the lower end for the least share to the upper end for the most.
    pub fn share(self) -> Option<Share> {
        let seen = self.as_seen.share()?;
        let low = self.least.share().map_or(0.0, |it| it.low).min(seen.low);
        let high = self.most.share().map_or(1.0, |it| it.high).max(seen.high);
        Some(Share { low, high, ..seen })
    }

    pub fn range(self) -> Range {
        Range { least: self.least.with.into(), most: self.most.with.into() }
    }
}

/// The users of one day, country, network or kind of resolver.
#[derive(Clone, Default)]
pub struct Tally {
    pub users: u64,
    pub cases: Vec<CaseTally>,
}

#[derive(Clone, Copy, Default)]
pub struct CaseTally {
    /// Indexed by class.
    pub classes: [Fraction; 5],
    /// Support among those who support the baseline.
    pub of_baseline: Fraction,
    /// Support behind other resolvers, and behind public ones.
    pub by_resolver: [Fraction; 2],
}

impl Tally {
    /// Adds a user, with a verdict for each case that they had.
    pub fn add(
        &mut self,
        verdicts: &[Option<Verdict>],
        baseline: Option<Verdict>,
        is_public: Option<bool>,
    ) {
        self.users += 1;
        self.cases.resize(verdicts.len(), CaseTally::default());
        let supports_baseline =
            baseline.map_or(Holds::known(false), |it| Holds::class(it, Class::Supporting));
        for (tally, verdict) in self.cases.iter_mut().zip(verdicts) {
            let Some(verdict) = *verdict else { continue };
            let classes = Class::ALL.map(|class| Holds::class(verdict, class));
            tally.classes.iter_mut().zip(classes).for_each(|(count, holds)| count.add(holds));
            let supports = classes[Class::Supporting as usize];
            tally.of_baseline.add_if(supports_baseline, supports);
            if let Some(is_public) = is_public {
                tally.by_resolver[usize::from(is_public)].add(supports);
            }
        }
    }
}
