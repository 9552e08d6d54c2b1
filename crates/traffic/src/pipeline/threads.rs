//! Runs the stages side by side on two threads.
//!
//! A new thread summarises, and the calling thread records. Whichever of the two has time fills the
//! sketches. Batches go round in a circle, so that their memory is reused.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel, sync_channel};
use std::time::Duration;

use crate::pairing::Paired;
use crate::record::Sketches;

/// The most batches in flight. This many lets either thread run on while the other one tidies a
/// table or wakes up.
const MAX_QUEUED_BATCHES: usize = 128;

/// If no batch comes for this long, an empty one is recorded, so that progress is still reported.
const MAX_SILENCE: Duration = Duration::from_millis(100);

/// The last stage, with the recorded batches that wait for it.
struct SketchStage<'a>(Mutex<(Receiver<Paired>, &'a mut Sketches)>);

impl SketchStage<'_> {
    /// Adds the next batch to the sketches, and returns it for reuse. Returns `None` if no batch
    /// waits, or if the other thread is at work here.
    fn step(&self) -> Option<Paired> {
        let (recorded, sketches) = &mut *self.0.try_lock().ok()?;
        recorded.try_recv().ok().inspect(|batch| sketches.add(batch))
    }

    fn catch_up(&self) {
        while self.step().is_some() {}
    }
}

/// Runs `summarise` with a function to hand batches to, and returns its result. Each batch then
/// goes to `record` and to the sketches, in order.
pub fn run<T: Send>(
    summarise: impl FnOnce(&mut dyn FnMut(&mut Paired)) -> T + Send,
    mut record: impl FnMut(&mut Paired),
    sketches: &mut Sketches,
) -> T {
    let (to_sketch, recorded) = channel();
    let sketch_stage = &SketchStage(Mutex::new((recorded, sketches)));
    let result = std::thread::scope(|scope| {
        // These belong to the scope, so that a panic on either thread also ends the other.
        let (to_record, summarised) = sync_channel(MAX_QUEUED_BATCHES);
        let (to_reuse, reusable) = channel();
        let summarising = scope.spawn(move || {
            let result = summarise(&mut move |batch| {
                let next = reusable.try_recv().ok().or_else(|| sketch_stage.step());
                _ = to_record.send(std::mem::replace(batch, next.unwrap_or_default()));
            });
            sketch_stage.catch_up();
            result
        });
        let next = || loop {
            if let Ok(batch) = summarised.try_recv() {
                return Ok(batch);
            }
            let Some(done) = sketch_stage.step() else {
                return summarised.recv_timeout(MAX_SILENCE);
            };
            // This fails once the summariser has ended, and then the batch is no longer needed.
            _ = to_reuse.send(done);
        };
        loop {
            match next() {
                Ok(mut batch) => {
                    record(&mut batch);
                    _ = to_sketch.send(batch);
                }
                Err(RecvTimeoutError::Timeout) => record(&mut Paired::default()),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        summarising.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    sketch_stage.catch_up();
    result
}
