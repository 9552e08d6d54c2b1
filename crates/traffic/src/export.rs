//! The exchanges of a capture, one by one.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use dnsgauge_capture::{AddressBook, Input, Meter, Progress, ReadError, discover};
use dnsgauge_profile::{DomainName, Profile, Resolver, Timestamp, ZoneLayout};

use crate::pairing::Paired;
use crate::pipeline::Pipeline;
use crate::record::Recorder;
use crate::settings::ReadSettings;

/// One question and its final response.
#[derive(Default)]
pub struct Exchange {
    /// When the response was seen.
    pub time: Timestamp,
    /// The client's address, if it is known.
    pub client: Option<IpAddr>,
    /// The server's address, if it is known.
    pub server: Option<IpAddr>,
    /// The name and the type of the question.
    pub question: Option<(DomainName, u16)>,
    /// The response code.
    pub rcode: u16,
    /// The time from the first query to the first response, if that query was captured.
    pub round_trip: Option<Duration>,
    /// The EDNS buffer size of that query, if it was captured and had an OPT record.
    pub edns_size: Option<u16>,
    /// Whether that query had the DO bit, if it was captured.
    pub dnssec_ok: Option<bool>,
    /// The layout of the response, with its signer if it has one.
    pub layout: ZoneLayout,
}

/// Captures that have been read once, and can now be read again exchange by exchange.
///
/// It takes two passes because a server's UDP limit may show only at the end of a capture, and it
/// belongs in the layout of every response of that server.
pub struct Exchanges {
    inputs: Vec<Input>,
    settings: ReadSettings,
    first_pass: Recorder,
    /// The Profile of all inputs. It lacks verifications, which no exchange shows.
    pub profile: Profile,
}

impl Exchanges {
    /// Makes the first pass. The inputs must be files or memory, as they are read twice.
    pub fn new(
        inputs: Vec<Input>,
        settings: &ReadSettings,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Self, ReadError> {
        let settings = ReadSettings { software_left_out: Resolver::ALL.into(), ..settings.clone() };
        let pipeline = Pipeline::new(&settings);
        let (profile, first_pass) = pass(&inputs, &settings, pipeline, progress, |_, _| {})?;
        Ok(Self { inputs, settings, first_pass, profile })
    }

    /// Makes the second pass, and shows each exchange to `each` when it has ended. Setting `cancel`
    /// ends this pass alone. Returns its Profile, which differs if an input has changed.
    pub fn for_each(
        &self,
        cancel: Arc<AtomicBool>,
        mut each: impl FnMut(Exchange),
    ) -> Result<Profile, ReadError> {
        let settings = ReadSettings { cancel, ..self.settings.clone() };
        let mut pipeline = Pipeline::new(&settings);
        pipeline.summariser.decoder.report_ip_addresses();
        pipeline.recorder.exchanges.ended = Some(Vec::new());
        let (servers, mut addresses) =
            (&self.first_pass.exchanges.layouts.servers, AddressBook::default());
        let mut show_ended = |recorder: &mut Recorder, batch: &Paired| {
            batch.ip_addresses.iter().for_each(|&entry| addresses.add(entry));
            let ended = recorder.exchanges.ended.iter_mut().flat_map(|ended| ended.drain(..));
            for (details, mut layout) in ended {
                servers.describe(details.server, &mut layout.layout.head);
                let [client, server] = addresses.look_up(details.client, details.server);
                each(Exchange {
                    time: details.time,
                    client,
                    server,
                    question: details.question,
                    rcode: details.rcode,
                    round_trip: details.round_trip,
                    edns_size: details.edns.flatten().map(|edns| edns.size),
                    dnssec_ok: details.edns.map(|edns| edns.is_some_and(|it| it.dnssec_ok)),
                    layout,
                });
            }
        };
        let (profile, mut recorder) =
            pass(&self.inputs, &settings, pipeline, &mut |_| {}, &mut show_ended)?;
        // Truncated responses that were never retried end with the capture.
        show_ended(&mut recorder, &Paired::default());
        Ok(profile)
    }
}

fn pass(
    inputs: &[Input],
    settings: &ReadSettings,
    pipeline: Pipeline,
    progress: &mut dyn FnMut(Progress),
    mut observe: impl FnMut(&mut Recorder, &Paired),
) -> Result<(Profile, Recorder), ReadError> {
    let meter = Meter::new(settings.cancel.clone());
    let result = discover(inputs, &meter, false).and_then(|found| {
        let found = found.without_profiles()?;
        let (mut profile, recorder) =
            pipeline.read(found.captures, &meter, |recorder, batch| {
                observe(recorder, batch);
                progress(Progress { done: meter.bytes(), total: found.bytes });
            })?;
        found.warnings.into_iter().for_each(|warning| warning.note_in(&mut profile.reading));
        Ok((profile, recorder))
    });
    meter.check_cancelled().and(result)
}
