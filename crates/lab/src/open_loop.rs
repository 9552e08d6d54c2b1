//! A client that sends each query at its time, whether or not earlier ones have been answered.
//!
//! A client that waits would slow down with the resolver, and so could never overload it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use dnsgauge_wire::tcp::frame;
use dnsgauge_wire::{Query, Rcode, Response, flag, write_query};
use fastrand::Rng;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, UdpSocket};
use tokio::time::{Instant, sleep_until, timeout};

use crate::Question;

/// How long a stub resolver waits for an answer: the default of resolv.conf(5).
const PATIENCE: Duration = Duration::from_secs(5);

/// A client that sends its queries later than this on average has not kept to its rate.
const MAX_MEAN_LATENESS: Duration = Duration::from_millis(50);

/// More than any UDP response in the lab.
const UDP_BUFFER_BYTES: usize = 4096;

/// What became of one question.
#[derive(Clone, Copy)]
struct Answer {
    /// From the first query to the final response, with any retry over TCP.
    latency: Duration,
    rcode: Rcode,
    is_authenticated: bool,
}

impl Answer {
    fn is_good(&self) -> bool {
        [Rcode::NOERROR, Rcode::NXDOMAIN].contains(&self.rcode)
    }
}

/// The client's own record of its lookups.
pub struct Lookups {
    /// In the order of the questions. It is `None` where no response came in time.
    answers: Vec<Option<Answer>>,
    /// How long after its time the average query was sent.
    mean_lateness: Duration,
}

impl Lookups {
    /// The number of lookups.
    pub fn count(&self) -> usize {
        self.answers.len()
    }

    /// The share that got an error or no response.
    pub fn failed_share(&self) -> f64 {
        let good = self.answers.iter().flatten().filter(|it| it.is_good()).count();
        (self.count() - good) as f64 / self.count().max(1) as f64
    }

    /// Whether the client failed to keep to its rate.
    pub fn is_late(&self) -> bool {
        self.mean_lateness > MAX_MEAN_LATENESS
    }

    /// The number of responses with AD.
    pub fn authenticated(&self) -> usize {
        self.answers.iter().flatten().filter(|it| it.is_authenticated).count()
    }

    /// The number of questions that were answered without AD, though they had it in `before`.
    pub fn no_longer_authenticated(&self, before: &Self) -> usize {
        let pairs = self.answers.iter().zip(&before.answers).filter_map(|(a, b)| a.zip(*b));
        pairs
            .filter(|(now, was)| now.is_good() && was.is_authenticated && !now.is_authenticated)
            .count()
    }

    /// The mean latency of the lookups that got a response.
    pub fn mean_ms(&self) -> Option<f64> {
        dnsgauge_statistics::mean(&self.latencies_ms())
    }

    /// The latency that this share of them did not exceed.
    pub fn quantile_ms(&self, share: f64) -> Option<f64> {
        let mut all = self.latencies_ms();
        all.sort_by(f64::total_cmp);
        all.get(((all.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied()
    }

    fn latencies_ms(&self) -> Vec<f64> {
        self.answers.iter().flatten().map(|it| it.latency.as_secs_f64() * 1000.0).collect()
    }
}

/// Where queries go, and how often.
#[derive(Clone, Copy)]
pub struct Pace {
    pub client: Ipv4Addr,
    pub server: Ipv4Addr,
    pub per_second: f64,
    /// Decides the gaps between queries, which are those of a Poisson process.
    pub seed: u64,
}

/// Sends each question once, from a port of its own, and retries truncated responses over TCP.
pub fn ask(questions: &[Question], pace: Pace) -> io::Result<Lookups> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (client, server) =
        (SocketAddr::from((pace.client, 0)), SocketAddr::from((pace.server, 53)));
    runtime.block_on(async {
        let (mut random, mut due) = (Rng::with_seed(pace.seed), Instant::now());
        let (mut lookups, mut lateness) = (Vec::new(), Duration::ZERO);
        for question in questions {
            let flags = if question.zone.is_some() { 0 } else { flag::RD | flag::AD };
            let Question { rtype, edns, .. } = *question;
            let (id, name) = (random.u16(..), question.name.name());
            let query = write_query(&Query { id, flags, name, rtype, edns, sk: None });
            due += Duration::from_secs_f64(-(1.0 - random.f64()).ln() / pace.per_second);
            sleep_until(due).await;
            lateness += due.elapsed();
            // A lack of sockets ends the run, since it is no failure of the server's.
            let udp = UdpSocket::bind(client).await?;
            udp.connect(server).await?;
            lookups.push(tokio::spawn(timeout(PATIENCE, look_up(udp, query))));
        }
        let mut answers = Vec::new();
        for lookup in lookups {
            answers.push(lookup.await?.unwrap_or(Ok(None))?);
        }
        let mean_lateness = lateness.div_f64(questions.len().max(1) as f64);
        Ok(Lookups { answers, mean_lateness })
    })
}

async fn look_up(udp: UdpSocket, query: Vec<u8>) -> io::Result<Option<Answer>> {
    let mut buffer = vec![0; UDP_BUFFER_BYTES];
    udp.writable().await?;
    let started = Instant::now();
    udp.send(&query).await?;
    let Ok(length) = udp.recv(&mut buffer).await else { return Ok(None) };
    let mut latency = started.elapsed();
    let mut response = Response::read(&buffer[..length]);
    if response.as_ref().is_some_and(|it| it.has(flag::TC)) {
        let tcp = TcpSocket::new_v4()?;
        tcp.bind(SocketAddr::new(udp.local_addr()?.ip(), 0))?;
        let message = over_tcp(tcp, udp.peer_addr()?, &query).await;
        latency = started.elapsed();
        response = message.ok().and_then(|message| Response::read(&message));
    }
    Ok(response.map(|it| Answer { latency, rcode: it.rcode, is_authenticated: it.has(flag::AD) }))
}

async fn over_tcp(socket: TcpSocket, server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let mut stream = socket.connect(server).await?;
    stream.write_all(&frame(query)).await?;
    let mut message = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut message).await?;
    Ok(message)
}
