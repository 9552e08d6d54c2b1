//! Says which zones a share of them is.

use dnsgauge_forecast::model::Order;
use dnsgauge_forecast::{AdoptedZones, Analysis};
use dnsgauge_profile::Level;
use dnsgauge_render::Section;
use dnsgauge_render::number::{count, fine_percent, percent};

/// Adds to the first screen what changes, unless all zones do.
pub(super) fn add(analysis: &Analysis, first: &mut Section) {
    let Some(zones) = &analysis.settings.adoption else { return };
    if zones.adoption.share == 0.0 {
        return first.text.push("No zone changes, as adoption is 0%.".into());
    }
    let mut text = format!(
        "Plans change {}{} of the {}{}.",
        before_the_share(analysis, zones).map(|it| format!("{it}, and ")).unwrap_or_default(),
        fine_percent(zones.adoption.share),
        kind_of_zone(analysis, zones),
        order(zones),
    );
    if let Some(share) = zones.exchanges_share {
        let about = if zones.ranked_zones.is_some() { "about " } else { "" };
        text += &format!(
            " That is {about}{} of the {} in this capture, with {} of their exchanges",
            count(zones.zones_changed),
            count(zones.zones),
            percent(share),
        );
        let worst = zones.exchanges_share_if_popular.filter(|&it| it > share);
        text.extend(worst.map(|it| format!("; as many of the busiest have {}", percent(it))));
        text.push('.');
    }
    first.text.push(text);
    first.notes.extend(caveat(analysis, zones));
}

/// The zones that change at any share above 0.
fn before_the_share(analysis: &Analysis, zones: &AdoptedZones) -> Option<&'static str> {
    match (&analysis.settings.only[..], zones.level) {
        ([], _) => Some("the root, the TLDs"),
        (only, Level::Tld) if only.len() > 1 => Some("the root"),
        (only, Level::Lower) if only.iter().any(|it| it.matches('.').count() <= 1) => {
            Some("whatever is selected of the root and the TLDs")
        }
        _ => None,
    }
}

/// What the share is of.
pub(super) fn kind_of_zone(analysis: &Analysis, zones: &AdoptedZones) -> &'static str {
    match zones.level {
        Level::Root => "root, which is one zone",
        Level::Tld => "signed TLDs",
        Level::Lower if analysis.settings.only.is_empty() => "signed zones below the TLDs",
        Level::Lower => "selected signed zones below the TLDs",
    }
}

pub(super) fn order(zones: &AdoptedZones) -> &'static str {
    match zones.adoption.order {
        _ if zones.zones < 2 => "",
        Order::Uniform => ", busy and quiet ones alike",
        Order::Popular => ", the busiest first",
    }
}

/// What a reader could mistake about the share in this capture.
pub(super) fn caveat(analysis: &Analysis, zones: &AdoptedZones) -> Option<String> {
    let kind = kind_of_zone(analysis, zones);
    match zones.ranked_zones.filter(|_| zones.adoption.order == Order::Popular) {
        _ if zones.zones == 0 && zones.level != Level::Root => Some(format!(
            "This capture has no responses of {kind}, so a share of them changes at most their \
             DS RRsets."
        )),
        Some(ranked) => Some(format!(
            "The capture has too many zones to rank them all. After the busiest {}, others \
             that have as many exchanges stand for the next busiest.",
            count(ranked)
        )),
        None => None,
    }
}
