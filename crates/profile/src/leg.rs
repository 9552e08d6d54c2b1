//! The two sides of a resolver's traffic.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// Who asked whom.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Leg {
    /// A resolver asked a server.
    #[default]
    Upstream,
    /// A stub asked a resolver.
    Client,
}

impl Leg {
    /// Both legs.
    pub const ALL: [Self; 2] = [Self::Upstream, Self::Client];

    /// The word used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Upstream => "upstream",
            Self::Client => "client",
        }
    }
}

/// A value for each leg.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct PerLeg<T> {
    /// A resolver asking servers.
    pub upstream: T,
    /// Stubs asking a resolver.
    pub client: T,
}

impl<T> PerLeg<T> {
    /// Makes the value of each leg.
    pub fn from_fn(mut make: impl FnMut(Leg) -> T) -> Self {
        Self { upstream: make(Leg::Upstream), client: make(Leg::Client) }
    }
}

impl<T> Index<Leg> for PerLeg<T> {
    type Output = T;
    fn index(&self, leg: Leg) -> &T {
        match leg {
            Leg::Upstream => &self.upstream,
            Leg::Client => &self.client,
        }
    }
}

impl<T> IndexMut<Leg> for PerLeg<T> {
    fn index_mut(&mut self, leg: Leg) -> &mut T {
        match leg {
            Leg::Upstream => &mut self.upstream,
            Leg::Client => &mut self.client,
        }
    }
}
