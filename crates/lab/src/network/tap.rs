//! Captures every packet of a namespace, as pcap.

use std::io;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::frames::complete_checksum;
use super::ring::Ring;
use super::worker::Worker;

/// The limit on the capture. It is held in memory, so that a killed lab leaves no partial file.
const MAX_BYTES: usize = 2 << 30;

/// Waking for each packet would take the CPU from what is measured.
const TICK: Duration = Duration::from_millis(5);

/// The pcap header's values for timestamps in nanoseconds, and for Ethernet.
const MAGIC: u32 = 0xa1b2_3c4d;
const ETHERNET: u32 = 1;

const FILE_HEADER_BYTES: usize = 24;
const RECORD_HEADER_BYTES: usize = 16;

pub struct Tap(Worker<io::Result<(Vec<u8>, u64)>>);

impl Tap {
    pub fn start() -> io::Result<Self> {
        let mut ring = Ring::open()?;
        Ok(Self(Worker::start(move |stop| {
            let mut file =
                [MAGIC, 4 << 16 | 2, 0, 0, 0xffff, ETHERNET].map(u32::to_le_bytes).concat();
            let (mut lost, mut is_last) = (0, false);
            while !is_last {
                std::thread::sleep(TICK);
                is_last = stop.load(Ordering::SeqCst);
                // Loopback shows each packet as it leaves and as it arrives.
                for mut frame in std::iter::from_fn(|| ring.take())
                    .filter(|it| !(it.is_loopback && it.is_outgoing))
                {
                    if file.len() > MAX_BYTES {
                        lost += 1;
                    } else if frame.is_loopback || frame.bytes.get(12..14) == Some(&[8, 0]) {
                        complete_checksum(&mut frame.bytes);
                        let header = [
                            frame.time.as_secs() as u32,
                            frame.time.subsec_nanos(),
                            frame.bytes.len() as u32,
                            frame.length,
                        ];
                        file.extend(header.map(u32::to_le_bytes).as_flattened());
                        file.extend(frame.bytes);
                    }
                }
            }
            Ok((file, lost + u64::from(ring.lost()?)))
        })))
    }

    /// Stops capturing. Returns the file, and how many packets it lacks.
    pub fn finish(mut self) -> io::Result<(Vec<u8>, u64)> {
        self.0.finish().unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
    }
}

/// The frames of a file that a [`Tap`] wrote, each with its time.
pub fn frames(file: &[u8]) -> impl Iterator<Item = (Duration, &[u8])> {
    let mut rest = file.get(FILE_HEADER_BYTES..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (header, after) = rest.split_first_chunk::<RECORD_HEADER_BYTES>()?;
        let field = |at: usize| header[at..].first_chunk().copied().map(u32::from_le_bytes);
        let (time, length) = (Duration::new(field(0)?.into(), field(4)?), field(8)?);
        let frame;
        (frame, rest) = after.split_at_checked(length as usize)?;
        Some((time, frame))
    })
}
