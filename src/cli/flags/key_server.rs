//! The flags with which `serve` hosts keys that are out of band.

use std::path::PathBuf;

use clap::Args;
use dnsgauge_net::server::Server;
use dnsgauge_net::sockets::Sites;
use dnsgauge_out_of_band::KeyFiles;
use dnsgauge_web::{Host, Scheme, Url};
use dnsgauge_wire::NameBuf;
use dnsgauge_zone::out_of_band::key_file_name;

use crate::error::Error;
use crate::flags::web::Tls;
use crate::keys::key_files;

#[derive(Args)]
#[command(next_help_heading = "Keys out of band")]
pub struct KeyServer {
    /// Host key files on http://, https://, h3:// or ftp://ADDR:PORT, or as chunks in the zone
    /// dns://NAME; repeatable
    #[arg(long, value_name = "URL", value_parser = listen_url)]
    key_listen: Vec<Url>,
    /// A folder of key files; repeatable [default: each zone file's name with .keys]
    #[arg(long, value_name = "DIR", requires = "key_listen")]
    key_files: Vec<PathBuf>,
    #[command(flatten)]
    tls: Tls,
}

impl KeyServer {
    /// Hosts `files` and the key files of the folders.
    pub fn start(
        &self,
        zones: &[PathBuf],
        mut files: KeyFiles,
        server: &mut Server,
    ) -> Result<Sites, Error> {
        let usual = zones.iter().filter_map(|zone| key_files::usual_folder(zone));
        let usual = usual
            .filter(|it| it.is_dir() && self.key_files.is_empty() && !self.key_listen.is_empty());
        for folder in usual.chain(self.key_files.clone()) {
            for (name, file) in key_files::read(&folder)? {
                if key_file_name(&file) != name {
                    let fault = "it is not the key that its name stands for; let `zone sign` write it again";
                    return Err(Error::about(&folder.join(name), fault));
                }
                files.add(file);
            }
        }
        if files.is_empty() && !self.key_listen.is_empty() {
            crate::output::tell(
                "warning",
                "there is no key file to host; name their folder with --key-files",
            );
        }
        let mut sites = Sites::new();
        for url in &self.key_listen {
            if let Host::Address(address) = url.host {
                sites.push((
                    self.tls.bind(url.scheme, (address, url.port).into())?,
                    files.handler(),
                ));
                continue;
            }
            let failed = |fault: String| Error::Input(format!("--key-listen {url}"), fault);
            let zone =
                url.host.to_string().parse().ok().and_then(|host: NameBuf| files.zone(host.name()));
            let zone = zone
                .ok_or_else(|| failed("the name leaves no room for chunks; shorten it".into()))?;
            server.add(zone, None).map_err(|error| failed(error.to_string()))?;
        }
        Ok(sites)
    }
}

fn listen_url(text: &str) -> Result<Url, &'static str> {
    let url: Url = text.parse()?;
    match url.host {
        Host::Name(_) if url.scheme != Scheme::Dns => {
            Err("give an address of this machine, as in http://127.0.0.1:8080")
        }
        _ => Ok(url),
    }
}
