//! The addresses that keys may be fetched from.
//!
//! A zone chooses its key URLs, so it must not be able to point the resolver at internal hosts.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;

/// The blocks of IANA's special-purpose registries that are not the public Internet (RFC 6890).
/// Teredo and 6to4 are among them, as they lead to any IPv4 address.
static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let blocks = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
        192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 \
        203.0.113.0/24 224.0.0.0/3 ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
    blocks.split(' ').flat_map(str::parse).collect()
});

/// Whether an address is public, or in a network that the operator has allowed.
pub fn is_allowed(address: IpAddr, allowed: &[IpNet]) -> bool {
    let address = address.to_canonical();
    let is_in = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
    !address.is_unspecified() && (is_in(allowed) || !is_in(&SPECIAL))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass_unless_allowed() {
        assert_eq!(SPECIAL.len(), 21);
        let passes = |text: &str, allowed: &str| {
            is_allowed(text.parse().unwrap(), &Vec::from_iter(allowed.parse()))
        };
        let refused = "0.0.0.0 0.1.2.3 127.8.8.8 10.0.0.1 172.31.255.255 192.168.1.1 169.254.3.4 \
            100.127.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff02::1 \
            ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1";
        refused.split(' ').for_each(|it| assert!(!passes(it, ""), "{it}"));
        let public = "172.32.0.0 100.128.0.0 223.255.255.255 ::ffff:11.0.0.1 2a00::1 2001:200::1";
        public.split(' ').for_each(|it| assert!(passes(it, ""), "{it}"));
        assert!(passes("::ffff:10.1.0.1", "10.1.0.0/16") && !passes("10.2.0.1", "10.1.0.0/16"));
        assert!(!passes("0.0.0.0", "0.0.0.0/0"));
    }
}
