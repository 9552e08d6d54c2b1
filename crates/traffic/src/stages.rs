//! Reads one capture on two threads: one decodes, and the other records.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::sync::{Mutex, PoisonError};

use dnsgauge_profile::{Damage, Eviction, Profile, Reading};

use crate::ReadSettings;
use crate::dns::Walker;
use crate::error::{Cause, ReadError};
use crate::input::{Meter, Source, read_in_time_order};
use crate::network::{Clues, MULTICAST_DNS, Network, Payload, Sink};
use crate::pairing::{Paired, Pending};
use crate::record::Sketches;

/// Batches in flight. This many lets either thread run on while the other tidies a table or wakes.
const QUEUE: usize = 128;

/// A batch is handed over after this many packets even if it is empty, so that progress shows.
const PACKETS_PER_REPORT: u32 = 1 << 16;

/// The work on batches that are recorded. It falls to whichever thread has time, in their order.
struct Afterwork(Mutex<(Receiver<Paired>, Sketches)>);

impl Afterwork {
    /// Does it for one batch, which is then free.
    fn step(&self) -> Option<Paired> {
        let (recorded, sketches) = &mut *self.0.try_lock().ok()?;
        recorded.try_recv().ok().inspect(|batch| sketches.add(batch))
    }

    fn finish(self, profile: &mut Profile) {
        while self.step().is_some() {}
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).1.finish(profile);
    }
}

pub fn read_captures(
    sources: Vec<Source>,
    name: &str,
    settings: &ReadSettings,
    meter: &Meter,
    report: &mut dyn FnMut(),
) -> Result<Profile, ReadError> {
    let ports = settings.ports();
    let (full, batches) = sync_channel(QUEUE);
    let ((recycle, empty), (pass_on, recorded)) = (channel(), channel());
    let afterwork = Afterwork(Mutex::new((recorded, Sketches::default())));
    let decoder = Decoder {
        walker: settings.walker(),
        pending: Pending::new(),
        paired: Paired::default(),
        full,
        empty,
        reading: Reading::default(),
        afterwork: &afterwork,
    };
    let mut recorder = settings.recorder();
    let (mut profile, decoded) = std::thread::scope(|scope| {
        let decoding = scope.spawn(|| decoder.run(sources, ports.clone(), meter));
        let next = || loop {
            if let Ok(batch) = batches.try_recv() {
                return Some(batch);
            }
            let Some(done) = afterwork.step() else { return batches.recv().ok() };
            // The decoder takes no more batches once it has ended.
            _ = recycle.send(done);
        };
        while let Some(mut batch) = next() {
            recorder.add(&mut batch);
            _ = pass_on.send(batch);
            report();
        }
        (
            recorder.cut(None),
            decoding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    });
    let (reading, clues) = decoded?;
    afterwork.finish(&mut profile);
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
struct Decoder<'a> {
    walker: Walker,
    pending: Pending,
    paired: Paired,
    full: SyncSender<Paired>,
    empty: Receiver<Paired>,
    reading: Reading,
    afterwork: &'a Afterwork,
}

impl Decoder<'_> {
    fn run(
        mut self,
        sources: Vec<Source>,
        ports: Vec<u16>,
        meter: &Meter,
    ) -> Result<(Reading, Clues), ReadError> {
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
        while self.afterwork.step().is_some() {}
        Ok((totals, clues))
    }

    fn hand_over(&mut self) {
        let mut next =
            self.empty.try_recv().ok().or_else(|| self.afterwork.step()).unwrap_or_default();
        next.clear();
        // Sending fails only if the other stage has panicked, which the scope then reports.
        let _ = self.full.send(std::mem::replace(&mut self.paired, next));
    }
}

impl Sink for Decoder<'_> {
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
