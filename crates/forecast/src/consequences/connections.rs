//! The TCP connections of one leg.

use dnsgauge_profile::Transport;
use serde::Serialize;

use super::machines::{LimitBasis, Room};

/// The TCP connections of one leg. Today's are measured if the capture holds packets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Connections {
    /// How many are opened.
    pub opened: Option<u64>,
    /// Their mean rate.
    pub mean_per_second: Option<f64>,
    /// The most that are opened within a second.
    pub peak_per_second: Option<f64>,
    /// The most that are open at once, at the busiest of the machines that were captured apart.
    pub peak_open: Option<u64>,
    /// The same if clients hold them as long as the server lets them, where the capture cannot tell.
    pub peak_open_at_most: Option<u64>,
    /// How many that machine allows, unless only its operating system limits them.
    pub limit: Option<u64>,
    /// The software's name for that limit.
    pub setting: Option<&'static str>,
    /// How the limit is known.
    pub limit_basis: Option<LimitBasis>,
    /// The multiple of today's traffic at which the limit is met.
    pub breaks_at_growth: Option<f64>,
    /// How far chance in the arrival of queries may move that.
    pub breaks_at_growth_range: Option<[f64; 2]>,
    /// The multiple if clients hold connections as long as the server lets them.
    #[serde(skip)]
    pub(crate) may_break_at_growth: Option<f64>,
}

/// The figures of a model, or of the capture.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Figures {
    pub opened: f64,
    pub peak_per_second: f64,
    pub peak_open: f64,
}

impl Figures {
    /// What the capture shows. A log shows nothing, and a sample only how many were opened.
    pub fn measured(transport: &Transport, uses_tcp: bool, sample_factor: f64) -> Option<Self> {
        (sample_factor == 1.0 && (transport.segments > 0 || !uses_tcp)).then_some(Self {
            opened: transport.opened as f64,
            peak_per_second: transport.peak_per_second as f64,
            peak_open: transport.peak_open as f64,
        })
    }

    /// Moves the `measured` figures by as much as the model moves from `today`, so that its errors
    /// about today's connections stay out of the forecast. No more are open than were opened, unless
    /// some date from before the capture.
    pub fn anchored(self, today: Self, measured: Option<Self>) -> Self {
        let Some(measured) = measured else { return self };
        let moved = |of: fn(Self) -> f64| anchored(of(self), of(today), of(measured));
        let opened = moved(|it| it.opened);
        let has_earlier = [self, measured].iter().any(|it| it.peak_open > it.opened);
        let most_open = if has_earlier { f64::INFINITY } else { opened };
        Self {
            opened,
            peak_per_second: moved(|it| it.peak_per_second),
            peak_open: moved(|it| it.peak_open).min(most_open),
        }
    }

    /// The figures as if the `limit` did not hold them down. A replay that fills the slots would
    /// otherwise differ too little from `today`'s, and not at all if that fills them too.
    pub fn beyond(self, limit: Option<u64>, today: Self) -> Self {
        if limit.is_none_or(|limit| self.peak_open < limit as f64) || today.opened == 0.0 {
            return self;
        }
        let in_proportion = today.peak_open * self.opened / today.opened;
        Self { peak_open: self.peak_open.max(in_proportion), ..self }
    }

    /// Takes the peaks of another run, if they are higher.
    pub fn add_peaks(&mut self, other: Self) {
        self.peak_per_second = self.peak_per_second.max(other.peak_per_second);
        self.peak_open = self.peak_open.max(other.peak_open);
    }

    /// The peaks of connections with these times of opening and closing.
    pub fn peaks_of(lives: &[(f64, f64)]) -> Self {
        let sorted = |of: fn(&(f64, f64)) -> f64| {
            let mut times = Vec::from_iter(lives.iter().map(of));
            times.sort_unstable_by(f64::total_cmp);
            times
        };
        let (opens, closes) = (sorted(|it| it.0), sorted(|it| it.1));
        let (mut peaks, mut closed, mut old) = (Self::default(), 0, 0);
        for (index, &time) in opens.iter().enumerate() {
            closed += closes[closed..].iter().take_while(|&&it| it < time).count();
            old += opens[old..=index].iter().take_while(|&&it| it <= time - 1.0).count();
            let (open, recent) = ((index + 1).saturating_sub(closed), index + 1 - old);
            peaks.add_peaks(Self {
                opened: 0.0,
                peak_per_second: recent as f64,
                peak_open: open as f64,
            });
        }
        peaks
    }
}

/// A figure under a plan, from a model's figures for the plan and for today, and today's real one.
pub(super) fn anchored(plan: f64, today: f64, measured: f64) -> f64 {
    if plan < today { measured * plan / today } else { measured + plan - today }
}

impl Connections {
    /// `machines` is how many have this `room` in the busiest capture.
    pub(super) fn new(figures: Option<Figures>, room: Room, machines: usize) -> Self {
        let limit = room.total().map(|total| total * machines as u64);
        Self {
            opened: figures.map(|it| it.opened.round() as u64),
            peak_per_second: figures.map(|it| it.peak_per_second),
            peak_open: figures.map(|it| it.peak_open.round() as u64),
            limit,
            setting: room.setting,
            limit_basis: limit.map(|_| room.basis),
            ..Self::default()
        }
    }

    /// The same with a limit that is met at some `growth`, or by `chance` at a factor from it.
    pub(super) fn breaking_at(self, growth: Option<f64>, chance: f64) -> Self {
        let breaks_at_growth_range = growth.map(|it| [it / chance, it * chance]);
        Self { breaks_at_growth: growth, breaks_at_growth_range, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peaks_count_what_overlaps_and_what_opens_within_a_second() {
        let lives = [(f64::NEG_INFINITY, 9.0), (0.0, 0.1), (0.5, 3.0), (0.9, 1.0), (2.0, 2.1)];
        let peaks = Figures::peaks_of(&lives);
        assert_eq!((peaks.peak_open, peaks.peak_per_second), (3.0, 3.0));
    }
}
