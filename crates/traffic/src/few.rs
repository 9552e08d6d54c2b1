//! The layouts of a few exchanges that are held in memory.

use dnsgauge_capture::{Captured, LoggedMessage};
use dnsgauge_profile::{DomainName, Layout, Profile};

use crate::pipeline::Pipeline;
use crate::settings::ReadSettings;

/// The name and the type of a question, and the layout of its response.
pub type AskedLayout = ((DomainName, u16), Layout);

/// Returns the Profile of these messages, and the layout of each exchange among them.
pub fn layouts(messages: &[LoggedMessage], settings: &ReadSettings) -> (Profile, Vec<AskedLayout>) {
    let mut pipeline = Pipeline::new(settings);
    pipeline.recorder.exchanges.ended = Some(Vec::new());
    messages.iter().for_each(|message| pipeline.add(Captured::Message(message)));
    let profile = pipeline.cut(None);
    let exchanges = &mut pipeline.recorder.exchanges;
    let ended = exchanges.ended.take().into_iter().flatten().filter_map(|(details, mut it)| {
        exchanges.layouts.servers.describe(details.server, &mut it.layout.head);
        Some((details.question?, it.layout))
    });
    (profile, ended.collect())
}
