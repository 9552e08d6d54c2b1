//! The fetches that are under way, and who waits for each.
//!
//! When there are too many, the oldest are given up. Honest fetches are short, so refusing new ones
//! instead would let a few stalled servers lock everybody out.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use dnsgauge_signing::FetchedKey;
use dnsgauge_wire::ExtendedError;
use futures_util::future::{AbortHandle, AbortRegistration};
use tokio::sync::oneshot;

const MAX_FETCHES: usize = 256;

/// The most queries that wait for keys. That is a quarter of all that a resolver lets wait.
const MAX_WAITING: usize = 1024;

/// A key, or the reason why it could not be fetched.
pub type FetchResult = Result<Rc<FetchedKey>, ExtendedError>;

struct Flight {
    name: Vec<u8>,
    abort: AbortHandle,
    waiting: VecDeque<oneshot::Sender<FetchResult>>,
}

/// The fetches in flight, the oldest first.
#[derive(Default)]
pub struct InFlight(RefCell<Vec<Flight>>);

impl InFlight {
    /// Waits for a fetch, and calls `start` if it is not yet in flight. The wait fails if the fetch
    /// is given up.
    pub fn join(
        &self,
        name: Vec<u8>,
        start: impl FnOnce(AbortRegistration),
    ) -> oneshot::Receiver<FetchResult> {
        let (mut flights, (sender, receiver)) = (self.0.borrow_mut(), oneshot::channel());
        if flights.iter().map(|it| it.waiting.len()).sum::<usize>() >= MAX_WAITING {
            flights.iter_mut().find_map(|it| it.waiting.pop_front());
        }
        if let Some(flight) = flights.iter_mut().find(|it| it.name == name) {
            flight.waiting.push_back(sender);
            return receiver;
        } else if flights.len() == MAX_FETCHES {
            flights.remove(0).abort.abort();
        }
        let (abort, registration) = AbortHandle::new_pair();
        flights.push(Flight { name, abort, waiting: [sender].into() });
        start(registration);
        receiver
    }

    pub fn has(&self, name: &[u8]) -> bool {
        self.0.borrow().iter().any(|it| it.name == name)
    }

    pub fn clear(&self) {
        self.0.take();
    }

    pub fn finish(&self, name: &[u8], outcome: &FetchResult) {
        for flight in self.0.borrow_mut().extract_if(.., |it| it.name == name) {
            flight.waiting.into_iter().for_each(|it| _ = it.send(outcome.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use oneshot::error::TryRecvError::{Closed, Empty};

    use super::*;

    #[test]
    fn the_oldest_fetch_and_the_oldest_query_give_way() {
        let (flights, mut aborts) = (InFlight::default(), Vec::new());
        let mut join =
            |name: usize| flights.join(name.to_be_bytes().into(), |it| aborts.push(it.handle()));
        let mut waits = Vec::from_iter((0..=MAX_FETCHES).map(&mut join));
        waits.extend((MAX_FETCHES..=MAX_WAITING).map(|_| join(7)));
        let states = Vec::from_iter(waits.iter_mut().map(|it| it.try_recv().err().unwrap()));
        assert_eq!(states[..2], [Closed, Closed]);
        assert!(states[2..].iter().all(|it| *it == Empty));
        assert_eq!(aborts.len(), MAX_FETCHES + 1);
        assert!(aborts[0].is_aborted() && !aborts[1].is_aborted());
    }
}
