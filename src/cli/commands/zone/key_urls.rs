//! The flag that says where keys out of band are published.

use std::net::IpAddr;

use clap::Args;
use dnsgauge_algorithms::Plan;
use dnsgauge_web::{Scheme, Url};
use dnsgauge_wire::Name;
use dnsgauge_zone::out_of_band::{Hosting, Location, MAX_FOLDER_BYTES, MAX_HINTS, MAX_LOCATIONS};

use crate::error::Error;

#[derive(Args)]
pub struct KeyUrls {
    /// For an oob: plan, the URL of a folder with the key files (http, https, h3, ftp or dns), which
    /// its host's addresses may follow; repeatable [default: https://keys.ORIGIN/]
    #[arg(long, value_name = "URL[,ADDR...]", value_parser = folder)]
    key_url: Vec<Location>,
}

impl KeyUrls {
    /// The folders that were given, if any were.
    pub fn given(&self) -> Result<Option<Hosting>, Error> {
        if self.key_url.len() > MAX_LOCATIONS {
            return Err(Error::Usage("a key has at most 8 URLs; leave some --key-url out"));
        }
        Ok((!self.key_url.is_empty())
            .then(|| Hosting { folders: self.key_url.clone(), padded_to: 0 }))
    }

    /// Where the new keys of a plan go.
    pub fn hosting(
        &self,
        plan: &Plan,
        origin: Name<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Hosting, Error> {
        match (self.given()?, plan.has_keys_out_of_band()) {
            (Some(hosting), true) => Ok(hosting),
            (Some(_), false) => Err(Error::Usage(
                "only keys out of band have a URL; put oob: before the plan, or leave out --key-url",
            )),
            (None, false) => Ok(Hosting::default()),
            (None, true) => {
                let usual =
                    folder(&format!("https://keys.{}", origin.to_string().trim_end_matches('.')))
                        .ok();
                warnings.extend(usual.iter().map(|it| {
                    format!("without --key-url, resolvers will look for the keys in {}; changing that later is a key rollover", it.url)
                }));
                Ok(Hosting { folders: Vec::from_iter(usual), padded_to: 0 })
            }
        }
    }
}

fn folder(text: &str) -> Result<Location, &'static str> {
    let mut parts = text.split(',').map(str::trim);
    let url: Url = parts.next().unwrap_or_default().parse()?;
    let hints = parts.map(|it| it.trim_matches(['[', ']']).parse::<IpAddr>());
    let hints: Vec<_> =
        hints.collect::<Result<_, _>>().map_err(|_| "after a comma, give an IP address")?;
    let faults = [
        (hints.len() > MAX_HINTS, "give at most 4 addresses"),
        (url.port == 0, "give a port from 1"),
        (url.path.contains('?'), "a folder has no query; remove the ? and what follows"),
        (url.scheme == Scheme::Dns && url.path != "/", "a dns URL has no path"),
        (url.to_string().len() > MAX_FOLDER_BYTES, "it is longer than 200 bytes; shorten it"),
    ];
    match faults.into_iter().find(|fault| fault.0) {
        Some(fault) => Err(fault.1),
        None => Ok(Location { url: url.to_string(), hints }),
    }
}
