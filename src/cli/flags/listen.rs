//! The flags that `serve` and `resolve` share.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{Args, value_parser};
use dnsgauge_net::sockets::{Listener, TcpLimits};
use dnsgauge_wire::USUAL_UDP_LIMIT;

use super::values::{address, number_from};
use crate::error::Error;
use crate::output::tell;

#[derive(Args)]
#[command(next_help_heading = "Sockets")]
pub struct Listen {
    /// Where to listen, over UDP and TCP; port 0 takes a free one; repeatable
    #[arg(long, value_name = "ADDR:PORT", default_value = "127.0.0.1:5300", value_parser = address)]
    listen: Vec<SocketAddr>,
    /// The largest message that is sent over UDP
    #[arg(long, value_name = "BYTES", default_value_t = USUAL_UDP_LIMIT, value_parser = value_parser!(u16).range(512..=65_000))]
    pub udp_limit: u16,
    /// How many TCP connections stay open; a new one closes the one that has been idle longest
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = value_parser!(u16).range(1..))]
    tcp_connections: u16,
    /// How long a TCP client may take to send a query, or to read its response
    #[arg(long, value_name = "SECONDS", default_value_t = 10.0, value_parser = number_from(0.01..=3600.0))]
    tcp_idle: f64,
}

impl Listen {
    pub fn bind(&self) -> Result<Vec<Listener>, Error> {
        self.listen.iter().map(|&address| Ok(Listener::bind(address)?)).collect()
    }

    pub fn limits(&self) -> TcpLimits {
        TcpLimits {
            connections: self.tcp_connections.into(),
            idle: Duration::from_secs_f64(self.tcp_idle),
        }
    }
}

/// Scripts wait for these lines.
pub fn announce(listeners: &[Listener]) {
    listeners.iter().for_each(|listener| tell("listening", &listener.address().to_string()));
}
