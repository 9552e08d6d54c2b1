//! The lab's two network namespaces, which have no route out.
//!
//! ```text
//! near: clients and the resolver            far: the servers
//!                       near0 ═══ mid0 ·· relay ·· mid1 ═══ far0
//! ```
//!
//! Without delay or loss, `near0` and `far0` are joined directly.

mod counts;
mod frames;
mod netlink;
mod relay;
mod ring;
mod tap;
mod worker;

use std::fs::File;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sched::{CloneFlags, setns, unshare};

pub use self::counts::PacketCounts;
use self::netlink::Netlink;
pub use self::relay::Impairment;
pub use self::tap::Tap;
use self::worker::Worker;
use crate::names::RESOLVER;

const PREFIX_BITS: u8 = 15;

pub struct Network {
    relay: Option<Worker<()>>,
    is_impaired: Arc<AtomicBool>,
    pub near: Namespace,
    pub far: Namespace,
}

pub struct Namespace(File);

impl Namespace {
    fn new() -> io::Result<Self> {
        on_thread(|| {
            unshare(CloneFlags::CLONE_NEWNET)?;
            File::open("/proc/thread-self/ns/net").map(Self)
        })
    }

    /// Sockets and processes that `work` makes stay in this namespace.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        on_thread(|| {
            setns(&self.0, CloneFlags::CLONE_NEWNET)?;
            work()
        })
    }
}

fn on_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Network {
    pub fn new(servers: &[Ipv4Addr], impairment: Impairment) -> io::Result<Self> {
        let (near, far, is_impaired) = (Namespace::new()?, Namespace::new()?, Arc::default());
        let relay = far.run(|| {
            let (netlink, mut relay) = (Netlink::open()?, None);
            if impairment.is_none() {
                netlink.add_pair("far0", "near0", Some(&near.0))?;
            } else {
                netlink.add_pair("mid0", "near0", Some(&near.0))?;
                netlink.add_pair("mid1", "far0", None)?;
                let ends = [netlink.bring_up("mid0", false)?, netlink.bring_up("mid1", false)?];
                relay = Some(relay::start(ends, impairment, Arc::clone(&is_impaired))?);
            }
            connect(&netlink, "far0", servers).map(|()| relay)
        })?;
        near.run(|| connect(&Netlink::open()?, "near0", &[RESOLVER]))?;
        Ok(Self { relay, is_impaired, near, far })
    }

    /// Delay and loss start with this, so that setting up neither waits nor fails for them.
    pub fn impair(&self) {
        self.is_impaired.store(self.relay.is_some(), Ordering::SeqCst);
    }
}

fn connect(netlink: &Netlink, link: &str, addresses: &[Ipv4Addr]) -> io::Result<()> {
    netlink.bring_up("lo", false)?;
    let index = netlink.bring_up(link, true)?;
    addresses.iter().try_for_each(|&address| netlink.add_address(index, address, PREFIX_BITS))
}
