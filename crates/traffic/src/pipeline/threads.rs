//! Runs the stages side by side.
//!
//! A new thread summarises, and the calling thread records. The later stages belong to no thread:
//! whichever has time runs one for a while. Batches go round in a circle, so that their memory is
//! reused, and every stage gets them in order.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::pairing::Paired;
use crate::record::Stage;

/// The most batches in flight. This many lets the others run on while a stage tidies a table.
const MAX_BATCHES: usize = 48;

/// A thread stays with a stage for up to this many batches, as the stage's tables are in its cache.
const BATCHES_IN_A_TURN: usize = 12;

/// If no batch comes for this long, an empty one is recorded, so that progress is still reported.
const MAX_SILENCE: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Queues<'a> {
    summarised: VecDeque<Paired>,
    /// Each later stage, unless a thread has taken it, with the batches that wait for it.
    stages: Vec<(Option<&'a mut dyn Stage>, VecDeque<Paired>)>,
    spare: Vec<Paired>,
    in_flight: usize,
    has_input_ended: bool,
    has_panicked: bool,
}

struct Shared<'a> {
    queues: Mutex<Queues<'a>>,
    changed: Condvar,
}

type Locked<'s, 'a> = MutexGuard<'s, Queues<'a>>;

/// Lets the other threads end if this one panics.
struct OnPanic<'s, 'a>(&'s Shared<'a>);

/// Runs `summarise` with a function to hand batches to, and returns its result. Each batch then goes
/// to `record` and to the `stages`, for which up to `spare_cores` further threads are started.
pub fn run<'a, T: Send>(
    summarise: impl FnOnce(&mut dyn FnMut(&mut Paired)) -> T + Send,
    record: impl FnMut(&mut Paired),
    stages: impl IntoIterator<Item = &'a mut dyn Stage>,
    spare_cores: usize,
) -> T {
    let stages = Vec::from_iter(stages.into_iter().map(|stage| (Some(stage), VecDeque::new())));
    let further_threads = spare_cores.min(stages.len());
    let queues = Mutex::new(Queues { stages, ..Queues::default() });
    let shared = &Shared { queues, changed: Condvar::new() };
    std::thread::scope(|scope| {
        let _guard = OnPanic(shared);
        let summarising = scope.spawn(move || {
            let _guard = OnPanic(shared);
            let result = summarise(&mut |batch| shared.hand_over(batch));
            shared.lock().has_input_ended = true;
            shared.changed.notify_all();
            shared.run_stages_to_the_end();
            result
        });
        for _ in 0..further_threads {
            scope.spawn(|| shared.run_stages_to_the_end());
        }
        shared.record_to_the_end(record);
        summarising.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Queues<'_> {
    fn is_done(&self) -> bool {
        self.has_input_ended && self.in_flight == 0 || self.has_panicked
    }

    /// The stages that have batches waiting, and that no thread has taken.
    fn ready(&self) -> impl DoubleEndedIterator<Item = usize> {
        let stages = self.stages.iter().enumerate();
        stages.filter(|(_, it)| it.0.is_some() && !it.1.is_empty()).map(|it| it.0)
    }

    /// Puts a batch into the queue of a stage, or after the last one among the spares.
    fn pass_to(&mut self, stage: usize, mut batch: Paired) {
        if let Some((_, queue)) = self.stages.get_mut(stage) {
            return queue.push_back(batch);
        }
        batch.clear();
        self.spare.push(batch);
        self.in_flight -= 1;
    }
}

impl<'a> Shared<'a> {
    fn lock(&self) -> Locked<'_, 'a> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Swaps a full batch for an empty one.
    fn hand_over(&self, batch: &mut Paired) {
        let mut queues = self.lock();
        if queues.has_panicked {
            return;
        }
        queues.summarised.push_back(std::mem::take(batch));
        queues.in_flight += 1;
        self.changed.notify_all();
        while queues.in_flight >= MAX_BATCHES && !queues.has_panicked {
            queues = self.run_last_stage_or_wait(queues);
        }
        *batch = queues.spare.pop().unwrap_or_default();
    }

    fn record_to_the_end(&self, mut record: impl FnMut(&mut Paired)) {
        let mut queues = self.lock();
        while !queues.is_done() {
            // The other threads start from the last stage, so stages seldom move between cores.
            let first_ready = queues.ready().next();
            if let Some(mut batch) = queues.summarised.pop_front() {
                drop(queues);
                record(&mut batch);
                queues = self.lock();
                queues.pass_to(0, batch);
                self.changed.notify_all();
            } else if let Some(stage) = first_ready {
                queues = self.take_turn(queues, stage);
            } else {
                let waited = self.changed.wait_timeout(queues, MAX_SILENCE);
                let is_silent = waited.unwrap_or_else(PoisonError::into_inner).1.timed_out();
                if is_silent {
                    record(&mut Paired::default());
                }
                queues = self.lock();
            }
        }
    }

    fn run_stages_to_the_end(&self) {
        let _guard = OnPanic(self);
        let mut queues = self.lock();
        while !queues.is_done() {
            queues = self.run_last_stage_or_wait(queues);
        }
    }

    fn run_last_stage_or_wait<'s>(&'s self, queues: Locked<'s, 'a>) -> Locked<'s, 'a> {
        let last_ready = queues.ready().next_back();
        match last_ready {
            Some(stage) => self.take_turn(queues, stage),
            None => self.changed.wait(queues).unwrap_or_else(PoisonError::into_inner),
        }
    }

    fn take_turn<'s>(&'s self, mut queues: Locked<'s, 'a>, index: usize) -> Locked<'s, 'a> {
        let Some(stage) = queues.stages[index].0.take() else { return queues };
        for _ in 0..BATCHES_IN_A_TURN {
            let Some(batch) = queues.stages[index].1.pop_front() else { break };
            drop(queues);
            stage.add(&batch);
            queues = self.lock();
            queues.pass_to(index + 1, batch);
            self.changed.notify_all();
        }
        queues.stages[index].0 = Some(stage);
        self.changed.notify_all();
        queues
    }
}

impl Drop for OnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.lock().has_panicked = true;
            self.0.changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It notes the number that each batch carries, and fails at the given one.
    struct Numbers(Vec<usize>, usize);

    impl Stage for Numbers {
        fn add(&mut self, batch: &Paired) {
            assert_ne!(batch.queries.len(), self.1);
            self.0.push(batch.queries.len());
        }
    }

    fn numbers_seen(spare_cores: usize, fails_at: usize) -> [Vec<usize>; 3] {
        let mut stages = [usize::MAX, fails_at, usize::MAX].map(|it| Numbers(Vec::new(), it));
        let summarise = |hand_over: &mut dyn FnMut(&mut Paired)| {
            for number in 0..1000 {
                hand_over(&mut Paired { queries: vec![None; number], ..Paired::default() });
            }
        };
        run(summarise, |_| {}, stages.iter_mut().map(|it| it as &mut dyn Stage), spare_cores);
        stages.map(|it| it.0)
    }

    #[test]
    fn every_stage_gets_every_batch_in_order_and_a_panic_ends_all_threads() {
        for spare_cores in [0, 1, 8] {
            let in_order = Vec::from_iter(0..1000);
            assert!(numbers_seen(spare_cores, usize::MAX).iter().all(|it| *it == in_order));
            assert!(std::panic::catch_unwind(|| numbers_seen(spare_cores, 300)).is_err());
        }
    }
}
