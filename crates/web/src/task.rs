//! A task that ends with its owner.

use tokio::task::{JoinHandle, spawn_local};

pub struct Task(JoinHandle<()>);

impl Task {
    pub fn spawn<T>(work: impl Future<Output = T> + 'static) -> Self {
        Self(spawn_local(async { _ = work.await }))
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
