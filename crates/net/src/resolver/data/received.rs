//! What comes back from authoritative servers.

use std::net::IpAddr;
use std::rc::Rc;

use dnsgauge_sk::ChildStatus;
use dnsgauge_wire::Response;

use super::delegation::Delegation;

pub type ExchangeResult = Result<Received, ExchangeError>;

/// A response that matches its query.
#[derive(Clone)]
pub struct Received {
    pub response: Response,
    /// Is present if an SK-DNSSEC MAC authenticates the response.
    pub sk_status: Option<ChildStatus>,
}

#[derive(Clone, Copy, Debug)]
pub enum ExchangeError {
    /// No response came. It may be worth asking again.
    Timeout,
    /// The server cannot be reached, or misbehaves. Asking again will not help.
    Failed,
    /// Every response lacked its MAC or had a wrong one.
    BadMac,
    /// This machine has run out of sockets, so the server was not asked.
    NoSocket,
}

/// A response that is not a referral, and where it came from.
#[derive(Clone)]
pub struct FinalResponse {
    pub response: Response,
    /// Is present if an SK-DNSSEC MAC authenticates the response.
    pub sk_status: Option<ChildStatus>,
    pub delegation: Rc<Delegation>,
    pub server: IpAddr,
}
