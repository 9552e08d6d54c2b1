//! Traffic as it happens. Sources run on threads of their own, and never wait for the analysis.

mod console;
mod dnstap;
#[cfg(target_os = "linux")]
mod filter;
#[cfg(target_os = "linux")]
mod interface;
mod queue;
mod spool;
mod stop;
mod window;

pub use self::console::Console;
pub use self::dnstap::DnstapSocket;
#[cfg(target_os = "linux")]
pub use self::interface::capture;
pub use self::queue::{Queue, now, queue};
pub use self::spool::{Spool, Spooled};
pub use self::stop::Stop;
pub use self::window::Window;

/// Reading an interface takes packet(7), which only Linux has.
#[cfg(not(target_os = "linux"))]
pub fn capture(
    name: &str,
    _: &[u16],
    _: queue::Feed,
    _: Console,
) -> Result<(), crate::error::Error> {
    let fault = "this works only on Linux; use --dnstap, or capture with tcpdump and run `analyze`";
    Err(crate::error::Error::Input(format!("--interface {name}"), fault.into()))
}
