//! Runs the stages that turn inputs into one Profile.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};

use dnsgauge_profile::{Damage, DomainName, Eviction, Profile, Reading};

use crate::dns::Walker;
use crate::error::{Cause, ReadError};
use crate::input::{
    Contents, Input, Meter, Source, discover, load_profile, open, read_in_time_order,
};
use crate::network::{Clues, Layer, MULTICAST_DNS, Network, Payload, Sink};
use crate::pairing::{Paired, Pending};
use crate::record::{Recorder, Sketches};

/// Batches in flight. This many lets either thread run on while the other tidies a table or wakes.
const QUEUE: usize = 128;

/// A batch is handed over after this many packets even if it is empty, so that progress shows.
const PACKETS_PER_REPORT: u32 = 1 << 16;

/// The choices that are fixed when a capture is read.
#[derive(Clone, Debug, Default)]
pub struct ReadSettings {
    /// The ports that DNS is on; 53 if there are none.
    pub ports: Vec<u16>,
    /// The addresses of the resolver that the capture is of.
    pub resolver_addresses: Vec<IpAddr>,
    /// The zones that plans may be limited to, each with all below it.
    pub chosen_zones: BTreeSet<DomainName>,
    /// Whether each file is a capture of its own, so that all cores can read.
    pub is_independent: bool,
}

impl ReadSettings {
    pub(crate) fn ports(&self) -> Vec<u16> {
        if self.ports.is_empty() { vec![53] } else { self.ports.clone() }
    }

    /// The ports of TCP and UDP that a capture must keep.
    pub fn ports_with_tunnels(&self) -> Vec<u16> {
        [&self.ports()[..], &Layer::TUNNELS.map(|it| it.0)].concat()
    }

    pub(crate) fn walker(&self) -> Walker {
        Walker::new(self.chosen_zones.iter().cloned().collect())
    }

    pub(crate) fn recorder(&self) -> Recorder {
        Recorder::new(self.resolver_addresses.iter().map(|&it| it.into()).collect())
    }
}

/// How far reading has come, in bytes before decompression.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What has been read.
    pub done: u64,
    /// What there is to read, unless some comes through a pipe.
    pub total: Option<u64>,
}

/// Reads all captures among `inputs` as one, and adds any saved Profiles among them.
pub fn read(
    inputs: &[Input],
    settings: &ReadSettings,
    progress: &mut dyn FnMut(Progress),
) -> Result<Profile, ReadError> {
    let meter = Meter::default();
    let mut found = discover(inputs, &meter)?;
    let total = found.bytes;
    let mut report = || progress(Progress { done: meter.load(Ordering::Relaxed), total });
    let mut warnings = std::mem::take(&mut found.warnings);

    // Profiles come first, as they are quick to refuse.
    let mut sum: Option<Profile> = None;
    for source in std::mem::take(&mut found.profiles) {
        let name = source.name.clone();
        let profile = profile_in(source.open(&meter)?).map_err(|cause| cause.of(&name))?;
        if !settings.chosen_zones.is_empty() && settings.chosen_zones != profile.chosen_zones {
            return Err(Cause::OtherZones(profile.chosen_zones_text()).of(&name));
        }
        if !settings.ports.is_empty() || !settings.resolver_addresses.is_empty() {
            warnings.push(format!(
                "{name}: --port and --resolver-address do not change a saved Profile"
            ));
        }
        add(&mut sum, profile, &name)?;
        report();
    }
    if !found.captures.is_empty() {
        let name = match &found.captures[..] {
            [only] => only.name.clone(),
            all => format!("{} and {} more", all[0].name, all.len() - 1),
        };
        let mut settings = settings.clone();
        if let Some(saved) = &sum {
            settings.chosen_zones.clone_from(&saved.chosen_zones);
        }
        let profile = match settings.is_independent {
            true => read_each(found.captures, &settings, &meter, &mut report)?,
            false => read_captures(found.captures, &name, &settings, &meter, &mut report)?,
        };
        add(&mut sum, profile, &name)?;
    }
    let mut profile = sum.ok_or_else(|| Cause::EmptyFolder.of("the list of inputs"))?;
    warnings.into_iter().for_each(|warning| profile.reading.note(warning));
    Ok(profile)
}

/// Reads one saved Profile, and refuses anything else.
pub fn read_profile(input: &Input) -> Result<Profile, ReadError> {
    open(input, None).and_then(profile_in).map_err(|cause| cause.of(&input.name()))
}

/// Whether an input holds a capture, even one that cannot be used.
pub fn is_capture(input: &Input) -> bool {
    matches!(open(input, None), Ok(Contents::Capture(_)) | Err(Cause::UnknownLinkType(_)))
}

fn profile_in(contents: Contents) -> Result<Profile, Cause> {
    match contents {
        Contents::Profile(buffer) => load_profile(buffer),
        Contents::Capture(_) => Err(Cause::NotAProfile),
    }
}

fn add(sum: &mut Option<Profile>, profile: Profile, name: &str) -> Result<(), ReadError> {
    match sum {
        Some(sum) => sum.merge(&profile).map_err(|error| Cause::Merge(error).of(name))?,
        None => *sum = Some(profile),
    }
    Ok(())
}

/// Reads each file by itself on all cores, and merges in the order of their names. One without DNS
/// gives a warning, unless all do.
fn read_each(
    mut sources: Vec<Source>,
    settings: &ReadSettings,
    meter: &Meter,
    report: &mut dyn FnMut(),
) -> Result<Profile, ReadError> {
    sources.sort_by(|a, b| a.name.cmp(&b.name));
    let count = sources.len();
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(count);
    let mut shares = Vec::from_iter((0..cores).map(|_| Vec::new()));
    sources.into_iter().enumerate().for_each(|(at, source)| shares[at % cores].push(source));
    std::thread::scope(|scope| {
        let start = |share: Vec<Source>| {
            let (sender, results) = sync_channel(1);
            let read = move |source: Source| {
                let name = source.name.clone();
                let profile = read_captures(vec![source], &name, settings, meter, &mut || {});
                sender.send((name, profile)).ok()
            };
            scope.spawn(|| share.into_iter().try_for_each(read));
            results
        };
        let (results, mut sum, mut failures) =
            (Vec::from_iter(shares.into_iter().map(start)), None, Vec::new());
        for (name, profile) in results.iter().cycle().take(count).map_while(|it| it.recv().ok()) {
            match profile {
                Ok(profile) => add(&mut sum, profile, &name)?,
                Err(error) => failures.push(error),
            }
            report();
        }
        let mut failures = failures.into_iter();
        let mut sum = sum.ok_or_else(|| {
            failures.next().unwrap_or(Cause::EmptyFolder.of("the list of inputs"))
        })?;
        failures.for_each(|it| sum.reading.note(format!("{}: skipped, as {}", it.input, it.cause)));
        Ok(sum)
    })
}

fn read_captures(
    sources: Vec<Source>,
    name: &str,
    settings: &ReadSettings,
    meter: &Meter,
    report: &mut dyn FnMut(),
) -> Result<Profile, ReadError> {
    let ports = settings.ports();
    let (full, batches) = sync_channel(QUEUE);
    let (recycle, empty) = channel();
    let decoder = Decoder {
        walker: settings.walker(),
        pending: Pending::new(),
        paired: Paired::default(),
        full,
        empty,
        reading: Reading::default(),
        sketches: Sketches::default(),
    };
    let mut recorder = settings.recorder();
    let (mut profile, decoded) = std::thread::scope(|scope| {
        let decoding = scope.spawn(|| decoder.run(sources, ports.clone(), meter));
        for mut batch in batches {
            recorder.add(&mut batch);
            // The decoder takes no more batches once it has failed.
            let _ = recycle.send(batch);
            report();
        }
        drop(recycle);
        (
            recorder.cut(None),
            decoding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    });
    let (reading, clues, sketches) = decoded?;
    sketches.finish(&mut profile);
    profile.reading.merge(&reading);
    profile.chosen_zones.clone_from(&settings.chosen_zones);
    if profile.observed.queries + profile.observed.responses == 0 {
        return Err(explain_no_dns(&reading, &clues, &ports).of(name));
    }
    Ok(profile)
}

fn explain_no_dns(reading: &Reading, clues: &Clues, ports: &[u16]) -> Cause {
    let busiest =
        clues.other_ports.iter().max_by_key(|&(port, count)| (port != MULTICAST_DNS, count));
    let cut = [Damage::BadHeader, Damage::ShortMessage].map(|cause| reading.damage.get(cause));
    let mut hint = match (clues.unknown_link_type, busiest) {
        (Some(link_type), None) => return Cause::UnknownLinkType(link_type),
        _ if reading.packets == 0 => {
            let notes = reading.notes().take(2).reduce(|a, b| a + "; " + &b);
            return notes.map_or(Cause::NoPackets, Cause::NothingUsable);
        }
        (_, Some((MULTICAST_DNS, _))) => {
            format!("there is multicast DNS, which --port {MULTICAST_DNS} would read")
        }
        (_, Some((port, _))) => format!("port {port} seems to carry DNS, so try --port {port}"),
        _ if cut.iter().sum::<u64>() * 2 > reading.packets => {
            "most are cut or damaged before the end of a DNS header, so capture with `-s 0`".into()
        }
        _ if reading.damage.get(Damage::IncompleteFragments) > 0 => {
            "only first fragments were captured, which a filter on ports causes".into()
        }
        _ => "if DNS is on another port, name it with --port; encrypted DNS cannot be read".into(),
    };
    hint.extend(reading.notes().take(1).map(|note| format!(" ({note})")));
    let ports = ports.iter().map(u16::to_string).collect::<Vec<_>>().join(" or ");
    Cause::NoDns { ports, packets: reading.packets, hint }
}

/// The first stage: files to batches of messages.
struct Decoder {
    walker: Walker,
    pending: Pending,
    paired: Paired,
    full: SyncSender<Paired>,
    empty: Receiver<Paired>,
    reading: Reading,
    sketches: Sketches,
}

impl Decoder {
    fn run(
        mut self,
        sources: Vec<Source>,
        ports: Vec<u16>,
        meter: &Meter,
    ) -> Result<(Reading, Clues, Sketches), ReadError> {
        let mut network = Network::new(ports);
        let mut packets = 0u32;
        let warnings = read_in_time_order(sources, meter, |captured| {
            network.add(captured, &mut self);
            packets = packets.wrapping_add(1);
            if packets.is_multiple_of(PACKETS_PER_REPORT) {
                self.hand_over();
            }
        })?;
        let mut totals = Reading::default();
        let clues = network.finish(&mut self, &mut totals);
        self.hand_over();
        totals.evictions.add(Eviction::PendingQueries, self.pending.finish(&mut self.paired));
        self.hand_over();
        totals.merge(&self.reading);
        warnings.into_iter().for_each(|warning| totals.note(warning));
        drop(self.full);
        self.empty.iter().for_each(|batch| self.sketches.add(&batch));
        Ok((totals, clues, self.sketches))
    }

    fn hand_over(&mut self) {
        let mut next = self.empty.try_recv().unwrap_or_default();
        self.sketches.add(&next);
        next.clear();
        // Sending fails only if the other stage has panicked, which the scope then reports.
        let _ = self.full.send(std::mem::replace(&mut self.paired, next));
    }
}

impl Sink for Decoder {
    #[inline]
    fn payload(&mut self, payload: Payload<'_>) {
        if let Some(cause) = self.walker.walk(&payload, &mut self.paired.batch) {
            self.damage(cause);
        }
        self.pending.pair(&mut self.paired);
        if self.paired.batch.is_full() {
            self.hand_over();
        }
    }

    fn damage(&mut self, cause: Damage) {
        self.reading.damage.add(cause, 1);
    }
}
