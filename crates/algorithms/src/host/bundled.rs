//! The Hosts that ship with dnsgauge.

use super::Host;

macro_rules! files {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../hosts/", $name, ".toml")))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "reference",
    "hageman-openssl-1.0.0",
    "hageman-openssl-1.0.1f",
    "hageman-openssl-1.0.2d",
    "rpi3-openssl-1.0.1f",
    "rpi3-openssl-1.0.2k",
    "rpi3-openssl-1.1.0e",
    "i7-4500u-openssl-1.0.1f",
    "i7-4500u-openssl-1.0.2k",
    "i7-4500u-openssl-1.1.0e",
    "beernink",
];

impl Host {
    /// The bundled Host of this name, in any letter case.
    pub fn bundled(name: &str) -> Option<Self> {
        let (_, text) = FILES.iter().find(|file| file.0.eq_ignore_ascii_case(name.trim()))?;
        Some(Self::parse(text).expect("the bundled hosts are tested"))
    }

    /// The names of the bundled Hosts.
    pub fn bundled_names() -> Vec<&'static str> {
        FILES.iter().map(|file| file.0).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

    #[test]
    fn bundled_hosts_have_their_own_names_and_known_algorithms() {
        let catalogue = Catalogue::builtin();
        for name in Host::bundled_names() {
            let host = Host::bundled(name).unwrap();
            assert_eq!(host.name, name);
            assert!(host.costs.iter().all(|cost| catalogue.find(&cost.algorithm).is_ok()));
            assert!(host.relative_costs.iter().all(|cost| catalogue.find(&cost.algorithm).is_ok()));
            assert_eq!(host.tcp_fallback.is_some(), name == "reference");
        }
    }
}
