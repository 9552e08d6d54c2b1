//! A server that the user names, with or without its version.

use std::str::FromStr;

use crate::servers::Server;
use crate::version::Version;

/// An authoritative server that the user named, as `NAME` or `NAME:VERSION`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct StatedServer {
    /// Its row.
    pub server: &'static Server,
    version: Option<Version>,
}

/// Text that names no server.
#[derive(Debug, thiserror::Error)]
#[error(
    "no server is called {0:?}; the choices are {choices}, with or without a version, as in \
     bind:9.18",
    choices = choices()
)]
pub struct UnknownServer(String);

fn choices() -> String {
    let mut names = Vec::from_iter(Server::authoritative().map(|row| row.name));
    let last = names.pop().unwrap_or_default();
    format!("{} and {last}", names.join(", "))
}

impl StatedServer {
    /// Whether the user named a release too.
    pub fn has_version(&self) -> bool {
        self.version.is_some()
    }

    /// Says which rules the stated version gets, unless they are simply the measured ones.
    pub fn about_version(&self) -> Option<String> {
        let (title, stated) = (self.server.title, self.version?);
        if self.server.earlier.is_some() {
            return self.server.about_earlier_release(stated);
        }
        let [major, minor] = self.server.version.filter(|&it| !stated.is_in_series(it))?;
        Some(format!(
            "{title} {stated} follows the newest rules that are known; {title} {major}.{minor} was \
             measured."
        ))
    }
}

impl FromStr for StatedServer {
    type Err = UnknownServer;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let unknown = || UnknownServer(text.into());
        let (name, version) = text.split_once(':').map_or((text, None), |it| (it.0, Some(it.1)));
        let latest = Server::authoritative().find(|row| row.name.eq_ignore_ascii_case(name.trim()));
        let latest = latest.ok_or_else(unknown)?;
        let version = version.map(str::parse).transpose().map_err(|_| unknown())?;
        Ok(Self { server: version.map_or(latest, |it| latest.at_version(it)), version })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Glue;

    #[test]
    fn a_stated_version_selects_the_rules_of_its_release() {
        let rules = |text: &str| text.parse::<StatedServer>().unwrap().server.rules;
        for (text, glue) in [
            ("bind", Glue::FirstInDomain),
            ("bind:9.20", Glue::FirstInDomain),
            ("bind:9.18.49-1~deb12u1", Glue::None),
            ("nsd:4.1.9", Glue::None),
            ("nsd:4.1.10", Glue::First),
            ("knot:2.2.0", Glue::None),
            ("knot:2.2", Glue::All),
            ("knot:2.3.0", Glue::InDomain),
        ] {
            assert_eq!(rules(text).required_glue, glue, "{text}");
        }
        let sizes = ["nsd:4.1.26", "nsd:4.1", "nsd:4.3.3", "nsd:4.3"]
            .map(|text| rules(text).optional_up_to.unwrap()[0].0);
        assert_eq!(sizes, [1480, 1460, 1460, 1232]);
        assert!(rules("pdns:4.0").truncates_any && !rules("pdns:4.0.1").truncates_any);
    }

    #[test]
    fn a_stated_server_may_have_a_version() {
        let about = |text: &str| text.parse::<StatedServer>().map(|it| it.about_version());
        for text in ["BIND", "bind:9", " nsd : 4.6.1-1"] {
            assert_eq!(about(text).unwrap(), None, "{text}");
        }
        assert!(about("bind:9.1").unwrap().unwrap().starts_with("BIND 9.1 follows"));
        for text in ["other", "unbound", "bind:", "bind:x", "bind:9.x", ""] {
            assert!(about(text).is_err(), "{text}");
        }
    }
}
