//! The outcomes of a leg's exchanges under one plan, worked out once for every share of the zones.
//!
//! An exchange is of a zone that has changed or of one that waits, and a share only says how many
//! are which.

use super::outcome::Case;
use super::{LegLayouts, Outcome, SizeModel};

#[derive(Default)]
pub(crate) struct KnownOutcomes {
    /// Two for each exchange, each with the end of its rows in `others`.
    expected: Vec<(Outcome, u32)>,
    others: Vec<(Case, Outcome)>,
    /// The expected ones for each layout of the table of zones.
    pub(super) by_zone: Vec<[Outcome; 2]>,
}

/// The expected outcome, and the others that the capture allows.
pub(super) type Outcomes<'a> = (Outcome, &'a [(Case, Outcome)]);

impl KnownOutcomes {
    /// The model's reach must be a share of the zones, and any will do.
    pub fn new(layouts: &LegLayouts<'_>, mut model: SizeModel<'_>) -> Self {
        let (mut known, mut others) = (Self::default(), Vec::new());
        known.expected.reserve_exact(2 * layouts.group_count());
        layouts.for_all(|exchange, _| {
            for waits in [false, true] {
                let expected = model.for_zone(waits).forecast(exchange, Some(&mut others));
                // Most rules agree, and an outcome that equals the expected one widens no range.
                known.others.extend(others.drain(..).filter(|it| it.1 != expected));
                known.expected.push((expected, known.others.len() as u32));
            }
        });
        known.others.shrink_to_fit();
        known.by_zone = layouts.zones.outcomes(&mut model);
        known
    }

    #[inline]
    pub(super) fn of(&self, exchange: usize, waits: bool) -> Outcomes<'_> {
        let at = 2 * exchange + usize::from(waits);
        let start = at.checked_sub(1).map_or(0, |before| self.expected[before].1);
        let (expected, end) = self.expected[at];
        (expected, &self.others[start as usize..end as usize])
    }
}
