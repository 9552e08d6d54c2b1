//! Three zones on three servers, with a clock that tests move and a wire that they tamper with.

use std::cell::{Cell, RefCell};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_net::resolver::{Counter, Resolver, Runtime, Settings};
use dnsgauge_net::server::Server;
use dnsgauge_signing::{Key, Signer};
use dnsgauge_web::{Download, Url};
use dnsgauge_wire::*;
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Denial, strip};
use dnsgauge_zone::text::{NoIncludes, read_records};

pub const START: u32 = 1_800_000_000;
pub const CLIENT: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const HINTS: &str = ". NS ns.\nns. A 192.0.2.0\n";
const LEAF: &str = "www A 192.0.2.80\nalias CNAME www\n*.wild A 192.0.2.81\nreal.wild TXT t\n";

type Tamper = Box<dyn Fn(&mut Response)>;
type Edit = Box<dyn Fn(&[u8], &mut Vec<u8>)>;
/// None while the server stalls.
type Web = Box<dyn Fn(&Url, IpAddr) -> Option<io::Result<Download>>>;

pub struct World {
    pub servers: RefCell<Vec<Server>>,
    /// Changes the bytes of a query, and then of its response, given the query as it was sent.
    pub edits: RefCell<[Option<Edit>; 2]>,
    pub now: Cell<u32>,
    pub tamper: RefCell<Option<Tamper>>,
    /// Flips bits of messages.
    pub noise: RefCell<Option<fastrand::Rng>>,
    /// Turns each real UDP response into a forged one, which arrives first.
    pub forger: RefCell<Option<Edit>>,
    /// This many queries get no response.
    pub losses: Cell<u32>,
    pub web: RefCell<Web>,
    /// The host and the address of each fetch so far.
    pub fetches: RefCell<Vec<String>>,
}

pub fn seeded(bytes: &mut [u8]) {
    thread_local!(static RANDOM: RefCell<fastrand::Rng> = fastrand::Rng::with_seed(1).into());
    RANDOM.with_borrow_mut(|random| random.fill(bytes));
}

pub fn records(text: &str) -> Vec<Record> {
    read_records("test", text.as_bytes(), None, Some(300), &mut NoIncludes).unwrap()
}

pub fn set(line: &str) -> ReceivedRrSet {
    let Record { owner, rtype, ttl, data } = records(line).remove(0);
    ReceivedRrSet { owner, records: RrSet::new(rtype, ttl, [data]), signatures: None }
}

/// `z.tld.` has this plan, this kind of denial of existence, and these keys that are only published.
pub fn resolver(
    plan: &str,
    denial: &Denial,
    spare: impl Fn(&Key) -> Vec<Vec<u8>>,
    settings: Settings,
) -> Resolver<World> {
    let (servers, anchors) = signed(plan, denial, spare);
    over(servers, anchors.last().unwrap(), settings)
}

pub fn anchored_at(zone: &str) -> Resolver<World> {
    let (servers, anchors) = signed("p256", &Denial::Nsec, |_| Vec::new());
    let anchor = anchors.iter().find(|ds| ds[0].owner.to_string() == zone);
    over(servers, anchor.unwrap(), Settings::default())
}

/// The servers from the root down, and the DS records from the leaf up.
fn signed(
    plan: &str,
    denial: &Denial,
    spare: impl Fn(&Key) -> Vec<Vec<u8>>,
) -> (Vec<Server>, Vec<Vec<Record>>) {
    let keys = [plan, "p256", "p256"].map(|plan| {
        let plan = Plan::parse(plan, &Catalogue::builtin()).unwrap();
        Key::generate_all(&plan, &[], &Default::default()).unwrap()
    });
    signed_tree(&keys, LEAF, &spare(&keys[0][1]), denial, 1000)
}

/// Signs `z.tld.`, `tld.` and the root with these keys, for `seconds`. The first has the records
/// of `leaf`, publishes the `spare` keys too, and uses `denial`.
pub fn signed_tree(
    keys: &[Vec<Key>; 3],
    leaf: &str,
    spare: &[Vec<u8>],
    denial: &Denial,
    seconds: u32,
) -> (Vec<Server>, Vec<Vec<Record>>) {
    let (mut servers, mut ds, mut below) = (Vec::new(), Vec::new(), leaf.to_string());
    let mut anchors = Vec::new();
    for ((origin, address), keys) in [("z.tld.", 2), ("tld.", 1), (".", 0)].into_iter().zip(keys) {
        let cut = format!("$ORIGIN {origin}\n@ NS ns\nns A 192.0.2.{address}\n");
        let text = format!("{cut}@ SOA ns a 1 1 1 1 60\n{below}");
        let (mut zone, _) = Zone::new([records(&text), ds].concat(), None).unwrap();
        let validity = Validity { inception: START, expiration: START + seconds, jitter: 0 };
        let (signer, stripped) = (Signer::new(zone.origin(), keys, validity), strip(&mut zone));
        let (spare, denial) = if address == 2 { (spare, denial) } else { (&[][..], &Denial::Nsec) };
        signer.prepare(&mut zone, &stripped, spare, denial).unwrap();
        signer.sign(&mut zone, &mut |_| {}).unwrap();
        let record = |key: &Key| {
            let data = key.dnskey().ds(zone.origin(), 2).unwrap().into();
            Record { owner: zone.origin().to_buf(), rtype: Type::DS, ttl: 300, data }
        };
        (ds, below) = (keys.iter().filter(|key| key.role.signs(true)).map(record).collect(), cut);
        servers.insert(0, Server::new(true, 1232));
        servers[0].add(zone, None).unwrap();
        anchors.push(ds.clone());
    }
    (servers, anchors)
}

pub fn over(servers: Vec<Server>, anchor: &[Record], settings: Settings) -> Resolver<World> {
    let world = World {
        servers: servers.into(),
        edits: RefCell::default(),
        now: START.into(),
        tamper: None.into(),
        noise: None.into(),
        forger: None.into(),
        losses: 0.into(),
        web: RefCell::new(Box::new(|_, _| Some(Ok(Download::Unavailable)))),
        fetches: RefCell::default(),
    };
    Resolver::new(world, settings, &records(HINTS), anchor).unwrap()
}

pub fn plain(denial: &Denial) -> Resolver<World> {
    resolver("p256", denial, |_| Vec::new(), Settings::default())
}

pub fn bytes_of(response: &Response) -> Vec<u8> {
    let (mut out, question) =
        (Vec::new(), response.question.as_ref().map(|it| (it.0.name(), it.1)));
    let mut writer = MessageWriter::new(
        &mut out,
        response.id,
        response.flags & !15 | response.rcode.0,
        question,
    );
    for (section, sets) in [
        (Section::Answer, &response.answer),
        (Section::Authority, &response.authority),
        (Section::Additional, &response.additional),
    ] {
        for set in sets {
            for records in [&set.records].into_iter().chain(&set.signatures) {
                writer.set(section, set.owner.name(), records, records.ttl);
            }
        }
    }
    out
}

impl Runtime for World {
    fn now(&self) -> Duration {
        Duration::from_secs(self.now.get().into())
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        if bytes.len() == 2 { bytes.fill(7) } else { seeded(bytes) }
    }

    async fn fetch(
        &self,
        url: &Url,
        address: IpAddr,
        _: usize,
        _: Duration,
    ) -> io::Result<Download> {
        self.fetches.borrow_mut().push(format!("{} {address}", url.host));
        for _ in 0..10_000 {
            tokio::task::yield_now().await;
            if let Some(result) = self.web.borrow()(url, address) {
                return result;
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    async fn exchange<T>(
        &self,
        server: SocketAddr,
        transport: Transport,
        query: &[u8],
        _: Duration,
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<T> {
        for _ in 0..3 {
            tokio::task::yield_now().await;
        }
        let (servers, edits) = (self.servers.borrow(), self.edits.borrow());
        let at =
            servers.iter().zip(0..).find(|(_, at)| server.ip() == IpAddr::from([192, 0, 2, *at]));
        let (server, _) = at.ok_or(io::ErrorKind::NetworkUnreachable)?;
        let (mut arrived, mut reply) = (query.to_vec(), Vec::new());
        edits[0].iter().for_each(|edit| edit(query, &mut arrived));
        if !server.answer(&arrived, transport, || self.now.get(), &mut reply) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        edits[1].iter().for_each(|edit| edit(query, &mut reply));
        if let Some(tamper) = &*self.tamper.borrow() {
            let mut response = Response::read(&reply).unwrap();
            tamper(&mut response);
            reply = bytes_of(&response);
        }
        if let Some(random) = &mut *self.noise.borrow_mut() {
            let at = random.usize(..4 * reply.len());
            reply.get_mut(at).into_iter().for_each(|byte| *byte ^= 1 << random.u8(..8));
        }
        if let Some(forge) = self.forger.borrow().as_ref().filter(|_| transport == Transport::Udp) {
            let mut forged = reply.clone();
            forge(query, &mut forged);
            if let Some(taken) = accept(&forged) {
                return Ok(taken);
            }
        }
        let is_lost = self.losses.replace(self.losses.get().saturating_sub(1)) > 0;
        accept(&reply).filter(|_| !is_lost).ok_or(io::ErrorKind::TimedOut.into())
    }
}

pub fn query(name: &str, rtype: Type, flags: u16) -> Vec<u8> {
    let name: NameBuf = name.parse().unwrap();
    write_query(&Query {
        id: 1,
        flags,
        name: name.name(),
        rtype,
        edns: Some(Edns::new(1232, true)),
        sk: None,
    })
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

pub fn with_jobs<T>(resolver: &Resolver<World>, future: impl Future<Output = T>) -> T {
    block_on(async {
        tokio::select! {
            biased;
            () = resolver.run_jobs() => unreachable!(),
            result = future => result,
        }
    })
}

pub trait Asking {
    fn send(&self, query: &[u8]) -> Vec<u8>;
    fn count(&self, counter: Counter) -> u64;

    /// Changes what servers say about one type of question.
    fn tamper(&self, rtype: Type, change: impl Fn(&mut Response) + 'static);

    fn ask(&self, name: &str, rtype: Type) -> Response {
        Response::read(&self.send(&query(name, rtype, flag::RD))).unwrap()
    }

    /// Its rcode, and whether it has AD.
    fn outcome(&self, name: &str, rtype: Type) -> (Rcode, bool) {
        let response = self.ask(name, rtype);
        (response.rcode, response.has(flag::AD))
    }
}

impl Asking for Resolver<World> {
    fn send(&self, query: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        match self.answer_now(query, CLIENT, Transport::Tcp, &mut out) {
            Some(_) => out,
            None => with_jobs(self, self.answer(query, Transport::Tcp)),
        }
    }

    fn count(&self, counter: Counter) -> u64 {
        self.counters().get(counter)
    }

    fn tamper(&self, rtype: Type, change: impl Fn(&mut Response) + 'static) {
        *self.runtime().tamper.borrow_mut() = Some(Box::new(move |response| {
            if response.question.as_ref().is_some_and(|it| it.1 == rtype) {
                change(response);
            }
        }));
    }
}
