//! The resolvers that the system is set up to use.

use std::net::{SocketAddr, ToSocketAddrs};

use resolv_conf::Config;

use crate::client::DNS_PORT;

/// The file that names them.
pub const RESOLV_CONF: &str = "/etc/resolv.conf";

/// The C library uses no more (`MAXNS` in resolv.conf(5)).
const MAX_RESOLVERS: usize = 3;

/// The resolvers in the text of a resolv.conf. Other lines are skipped, as the C library does.
pub fn resolvers_in(text: &str) -> Vec<SocketAddr> {
    let (config, _) = Config::parse_with_errors(text.as_bytes());
    // The text is always an address, so this looks up only the interface in `fe80::1%eth0`.
    let addresses = config.nameservers.iter().take(MAX_RESOLVERS);
    addresses.filter_map(|it| (it.to_string(), DNS_PORT).to_socket_addrs().ok()?.next()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_three_are_taken_whatever_else_the_file_holds() {
        let text = "# nameserver 192.0.2.9\nsearch example\noptions unheard-of\nnameserver nonsense\n\
                    nameserver 192.0.2.1 # first\r\nnameserver\t2001:db8::1\nnameserver 192.0.2.3\n\
                    nameserver 192.0.2.4";
        let found = Vec::from_iter(resolvers_in(text).iter().map(SocketAddr::to_string));
        assert_eq!(found, ["192.0.2.1:53", "[2001:db8::1]:53", "192.0.2.3:53"]);
    }
}
