//! The plans of a zone forecast, with all about them that is the same for every zone.

use dnsgauge_algorithms::{Plan, Safety};
use dnsgauge_zone::out_of_band::Hosting;

use super::settings::ZoneSettings;
use crate::analyzer::Analyzer;
use crate::error::Error;

/// The plan that an unsigned zone is assumed to roll its algorithm from.
const COMMONEST_PLAN: &str = "ecdsap256";

pub(super) struct ZonePlans {
    /// Each plan with its safety. That of `current` depends on the zone.
    pub all: Vec<(Plan, Option<Safety>)>,
    /// The plan that algorithm rollovers start from, if one is stated.
    pub stated_from: Option<Plan>,
    /// The plan that they start from in a zone without keys.
    pub commonest: Plan,
}

impl Analyzer {
    /// Fails if the plans or the settings do not suit a zone forecast.
    pub(super) fn zone_plans(&self, settings: &ZoneSettings) -> Result<ZonePlans, Error> {
        self.refuse_plans(|plan| matches!(plan, Plan::Symmetric(_)))?;
        if settings.measure && !cfg!(feature = "measure") {
            return Err(Error::CannotMeasure);
        }
        let from = settings.rollover_from.as_ref().map(|it| Plan::parse(it, &self.catalogue));
        // The URLs of a key out of band are in its DNSKEY record, so their length is part of a plan.
        let hosting = Hosting { folders: settings.key_locations.clone(), padded_to: 0 };
        let all = self.plans().into_iter().map(|plan| {
            let plan = match hosting.folders.is_empty() {
                true => plan,
                false => plan.with_location_bytes(hosting.location_bytes()),
            };
            let safety = (plan != Plan::Current).then(|| Safety::of(&plan));
            (plan, safety)
        });
        Ok(ZonePlans {
            all: all.collect(),
            stated_from: from.transpose()?.filter(|plan| *plan != Plan::Current),
            commonest: Plan::parse(COMMONEST_PLAN, &self.catalogue)?,
        })
    }
}
