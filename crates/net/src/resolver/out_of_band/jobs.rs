//! The jobs that run beside the clients' queries.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc;

use super::lookup::FetchNetwork;
use crate::resolver::counters::Counter;
use crate::resolver::runtime::Runtime;
use crate::resolver::state::{Job, OutOfBand, Resolver};
use crate::resolver::work::Work;

/// The most prefetch jobs at once. Beyond this, the clients' queries do that work themselves.
const MAX_JOBS_AHEAD: usize = 1024;

impl<R: Runtime> Resolver<R> {
    /// Runs the jobs that fetch keys, and never returns. It must be polled while queries are
    /// answered.
    pub async fn run_jobs(&self) {
        /// Hands the queue back when this future is dropped, so that a later call can go on.
        struct Lent<'a>(&'a OutOfBand, Option<mpsc::UnboundedReceiver<Job>>);
        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                self.0.store.cancel_fetches();
                self.0.queue.replace(self.1.take());
            }
        }
        let (mut lent, mut running) =
            (Lent(&self.out_of_band, self.out_of_band.queue.take()), FuturesUnordered::new());
        while let Some(queue) = &mut lent.1 {
            tokio::select! {
                biased;
                Some(()) = running.next() => {}
                Some(job) = queue.recv() => {
                    if matches!(job, Job::Fetch(..)) || running.len() < MAX_JOBS_AHEAD {
                        running.push(self.run_job(job));
                    }
                }
            }
        }
    }

    async fn run_job(&self, job: Job) {
        let mut work = Work::for_prefetch(self.runtime.now(), self.settings.expected_delay);
        match job {
            Job::Prefetch(reference) => _ = self.out_of_band_key(&reference, &mut work).await,
            Job::ValidateKeys(zone) => _ = self.trust(zone.name(), &mut work).await,
            Job::Fetch(fetch) => {
                self.counters.add(Counter::KeyFetches, 1);
                let network = FetchNetwork::new(self);
                match self.out_of_band.store.run(fetch, network, || self.seconds()).await {
                    Some(bytes) => self.counters.add(Counter::KeyBytes, bytes),
                    None => self.counters.add(Counter::FailedKeyFetches, 1),
                }
            }
        }
    }
}
