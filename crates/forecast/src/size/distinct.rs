//! Finds the exchanges whose layouts differ only in ways that no rule sees.
//!
//! A layout names its server, and where its optional records are. Once it is explained, only the rules
//! and the records that these led to still matter.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use dnsgauge_profile::{Head, RrSet, ServerKey};
use foldhash::{HashMap, HashSet};

use super::Explained;

/// Equal for exchanges that have the same outcomes under every plan.
struct AsRulesSeeIt<'a>(&'a Explained<'a>);

impl AsRulesSeeIt<'_> {
    fn head(&self) -> Head {
        Head { server: ServerKey::default(), optional: None, ..self.0.layout.head }
    }
}

impl Hash for AsRulesSeeIt<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.head(), &self.0.rrsets).hash(state);
    }
}

impl PartialEq for AsRulesSeeIt<'_> {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (self.0, other.0);
        // The other fields follow from these.
        self.head() == other.head()
            && a.layout.head.optional.is_some() == b.layout.head.optional.is_some()
            && (a.cause, a.limit, a.has_minimal_setting)
                == (b.cause, b.limit, b.has_minimal_setting)
            && (a.likeliest, &a.others, &a.fuller) == (b.likeliest, &b.others, &b.fuller)
            && (&a.rrsets, &a.layout.rrsets) == (&b.rrsets, &b.layout.rrsets)
    }
}

impl Eq for AsRulesSeeIt<'_> {}

/// Leaves the first of each group of equal exchanges, and returns where each one's group now is. One
/// for whose index `may_join` is false stays by itself.
pub(super) fn join_equal(
    exchanges: &mut Vec<Explained<'_>>,
    may_join: impl Fn(usize) -> bool,
) -> Vec<u32> {
    let (mut known, mut count) = (HashMap::default(), 0);
    let groups = Vec::from_iter(exchanges.iter().enumerate().map(|(index, exchange)| {
        let group = match may_join(index) {
            true => *known.entry(AsRulesSeeIt(exchange)).or_insert(count),
            false => count,
        };
        count += u32::from(group == count);
        group
    }));
    drop(known);
    let (mut of_each, mut next) = (groups.iter(), 0);
    exchanges.retain(|_| {
        let is_first = of_each.next() == Some(&next);
        next += u32::from(is_first);
        is_first
    });
    exchanges.shrink_to_fit();
    groups
}

/// Lets exchanges with equal RRsets share one list of them, and returns the distinct lists. Those are
/// few enough to stay in the processor's cache while a plan is forecast.
pub(super) fn share_rrsets<'a>(exchanges: &mut [Explained<'a>]) -> HashSet<&'a [RrSet]> {
    let mut lists = HashSet::<&[RrSet]>::default();
    for exchange in exchanges {
        let own = &exchange.layout.rrsets[..];
        match (lists.get(own), &mut exchange.rrsets) {
            (Some(known), Cow::Borrowed(list)) => *list = known,
            (Some(_), Cow::Owned(_)) => {}
            (None, _) => _ = lists.insert(own),
        }
    }
    lists
}
