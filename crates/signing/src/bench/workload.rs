//! The operations of one algorithm, over messages like those that DNSSEC signs.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::{KeyError, PrivateKey, PublicKey, Scheme};
use dnsgauge_algorithms::{Algorithm, Cost, Figure, Operation};
use serde::Serialize;

use crate::bench::timing::{Effort, Run};

/// Verification time depends on the signature, so several messages are signed. Signing stops at
/// this many, or when the time below is up.
const MESSAGES: usize = 64;
const PREPARATION: Duration = Duration::from_millis(100);

/// The range of message sizes, from an A record with its RRSIG fields to a large TXT or DNSKEY
/// RRset. Most messages are short.
const MESSAGE_BYTES: (f64, f64) = (60.0, 1200.0);

/// A key, with messages and their signatures.
pub struct Workload {
    scheme: Scheme,
    key: PrivateKey,
    encoded: Vec<u8>,
    decoded: PublicKey,
    messages: Vec<Vec<u8>>,
    signatures: Vec<Vec<u8>>,
}

/// The combined rates of several threads, by elapsed time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scaling {
    /// How many threads ran.
    pub threads: usize,
    /// Their rate of signing.
    pub sign: Option<Figure>,
    /// Their rate of verifying, with key decoding.
    pub verify: Option<Figure>,
}

impl Workload {
    /// Makes a key, and signs some messages.
    pub fn new(algorithm: &Algorithm) -> Result<Self, KeyError> {
        let scheme = Scheme::of(algorithm)?;
        let key = scheme.generate()?;
        let mut random = fastrand::Rng::with_seed(53);
        let mut message = || {
            let (least, most) = MESSAGE_BYTES;
            let length = least * (most / least).powf(random.f64().powi(2));
            std::iter::repeat_with(|| random.u8(..)).take(length as usize).collect()
        };
        let messages: Vec<Vec<u8>> = std::iter::repeat_with(&mut message).take(MESSAGES).collect();
        let (start, mut signatures) = (Instant::now(), Vec::new());
        while signatures.len() < MESSAGES
            && (signatures.is_empty() || start.elapsed() < PREPARATION)
        {
            signatures.push(key.sign(&messages[signatures.len()])?);
        }
        let encoded = key.public_key();
        Ok(Self { decoded: scheme.decode(&encoded)?, scheme, key, encoded, messages, signatures })
    }

    /// Measures the rates of one core, by the CPU time that each operation takes.
    ///
    /// The operations take turns, so that a slow moment of the machine shows in the deviation.
    pub fn measure(
        &self,
        cost: &mut Cost,
        operations: &[Operation],
        effort: Effort,
    ) -> Result<(), KeyError> {
        let mut rates = vec![Vec::new(); operations.len()];
        for _ in 0..effort.runs {
            for (&operation, rates) in operations.iter().zip(&mut rates) {
                rates.push(self.run(operation, effort.duration)?.per_cpu_second());
            }
        }
        for (&operation, rates) in operations.iter().zip(rates) {
            *cost.figure_mut(operation) = Figure::of_runs(&rates);
        }
        Ok(())
    }

    /// The rates of `threads` threads that share one key.
    pub fn scaling(&self, threads: usize, effort: Effort) -> Result<Scaling, KeyError> {
        let together = |operation| -> Result<f64, KeyError> {
            std::thread::scope(|scope| {
                let spawn = |_| scope.spawn(move || self.run(operation, effort.duration));
                let runs = Vec::from_iter((0..threads).map(spawn)).into_iter();
                let runs = runs.map(|thread| thread.join().unwrap_or(Err(KeyError::Library)));
                runs.map(|run| run.map(|run| run.count as f64 / run.wall.as_secs_f64())).sum()
            })
        };
        let figure = |operation| {
            let rates =
                (0..effort.runs).map(|_| together(operation)).collect::<Result<Vec<_>, _>>();
            rates.map(|rates| Figure::of_runs(&rates))
        };
        Ok(Scaling { threads, sign: figure(Operation::Sign)?, verify: figure(Operation::Verify)? })
    }

    /// Does an operation once. A signature that does not verify is an error, so that a failure is
    /// never timed as a fast run.
    pub(crate) fn perform(&self, operation: Operation, index: u64) -> Result<(), KeyError> {
        let signed = index as usize % self.signatures.len();
        let verify = |key: &PublicKey| {
            let is_good = key.verify(&self.messages[signed], &self.signatures[signed]);
            is_good.then_some(()).ok_or(KeyError::Library)
        };
        match operation {
            Operation::Keygen => black_box(self.scheme.generate()).map(drop),
            Operation::Sign => {
                black_box(self.key.sign(&self.messages[index as usize % MESSAGES])).map(drop)
            }
            Operation::Verify => verify(&self.scheme.decode(black_box(&self.encoded))?),
            Operation::VerifyKept => verify(&self.decoded),
        }
    }

    fn run(&self, operation: Operation, duration: Duration) -> Result<Run, KeyError> {
        Run::of(duration, |index| self.perform(operation, index))
    }
}
