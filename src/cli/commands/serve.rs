//! `dnsgauge serve`

use std::path::PathBuf;
use std::sync::Arc;

use clap::{ArgGroup, Args};
use dnsgauge_algorithms::Plan;
use dnsgauge_net::server::{OnlineSigner, Server};
use dnsgauge_net::sockets::{fill_random, run_server};
use dnsgauge_out_of_band::KeyFiles;
use dnsgauge_signing::Key;
use dnsgauge_sk::{Child, Protection, SkServer};
use dnsgauge_wire::{NameBuf, RrSet, Rrsig, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::digest_type::SHA256;
use dnsgauge_zone::out_of_band::Hosting;
use dnsgauge_zone::text::record_without_ttl;

use crate::error::Error;
use crate::flags::key_server::KeyServer;
use crate::flags::listen::{Listen, announce};
use crate::flags::values::parse_plan;
use crate::keys::{self, KeyFolder, SkFolder};
use crate::output::tell;

/// A TLD may have millions of children without keys, so only this many of a kind are named.
const MAX_UNPROTECTED_NAMED: usize = 20;

#[derive(Args)]
#[command(group(ArgGroup::new("keys").multiple(true).requires("sign_on_the_fly")))]
pub struct Arguments {
    /// Zone files, signed or not
    #[arg(value_name = "ZONEFILE", required_unless_present = "key_listen")]
    files: Vec<PathBuf>,
    /// The zone's name, if its one file has relative names before any $ORIGIN
    #[arg(long, value_name = "NAME")]
    origin: Option<NameBuf>,
    /// Send no NS RRset with an answer, and addresses only for NS records
    #[arg(long)]
    minimal_responses: bool,
    /// Sign each answer when it is asked for, with compact denial of existence (RFC 9824)
    #[arg(long, requires = "keys")]
    sign_on_the_fly: bool,
    /// The plan to sign with; without --key-dir, keys are made and their DS is printed
    #[arg(long, value_name = "PLAN", group = "keys")]
    plan: Option<String>,
    /// The folder with the keys to sign with
    #[arg(long, value_name = "DIR", group = "keys")]
    key_dir: Option<PathBuf>,
    /// Speak SK-DNSSEC, with the keys of the zones and of their children in this folder
    #[arg(long, value_name = "DIR", help_heading = "SK-DNSSEC")]
    sk_key_dir: Option<PathBuf>,
    /// Allow keys for the SK-DNSSEC paper's ciphers, which are weak and only for measurement
    #[arg(long, requires = "sk_key_dir", help_heading = "SK-DNSSEC")]
    sk_paper_suite: bool,
    /// How many requests for a first certificate are served each second, separately for UDP and TCP
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1000,
        requires = "sk_key_dir",
        help_heading = "SK-DNSSEC"
    )]
    sk_request_rate: u32,
    #[command(flatten)]
    key_server: KeyServer,
    #[command(flatten)]
    listen: Listen,
}

impl Arguments {
    fn server(&self) -> Result<Server, Error> {
        let (minimal, udp_limit) = (self.minimal_responses, self.listen.udp_limit);
        let Some(folder) = &self.sk_key_dir else { return Ok(Server::new(minimal, udp_limit)) };
        let SkFolder { keyring, warnings, .. } = SkFolder::read(folder, self.sk_paper_suite)?;
        warnings.iter().for_each(|warning| tell("warning", warning));
        Ok(Server::with_sk(
            minimal,
            udp_limit,
            SkServer::new(keyring, self.sk_request_rate, fill_random),
        ))
    }
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let plan = arguments.plan.as_deref().map(parse_plan).transpose()?;
    if plan == Some(Plan::Unsigned) {
        return Err(Error::Usage("the plan `unsigned` has no keys; name an algorithm"));
    }
    let made = plan
        .as_ref()
        .filter(|_| arguments.key_dir.is_none())
        .map(|plan| Key::generate_all(plan, &[], &Hosting::default()));
    let made: Option<Arc<[Key]>> = made.transpose()?.map(Into::into);
    let (mut server, mut hosted) = (arguments.server()?, KeyFiles::default());
    for path in &arguments.files {
        let (mut zone, mut warnings) =
            keys::load_zone(path, arguments.origin.as_ref().map(NameBuf::name))?;
        let signer = if let Some(folder) = &arguments.key_dir {
            let chosen = KeyFolder::open(folder, zone.origin())?.choose_for(
                &zone,
                plan.as_ref(),
                keys::now(),
            )?;
            warnings.extend(chosen.warnings);
            chosen.files.into_iter().for_each(|file| hosted.add(file));
            let signer = OnlineSigner::new(&mut zone, chosen.signing.into(), &[]);
            chosen.apex.iter().for_each(|keys| keys.put(&mut zone));
            Some(signer)
        } else if let Some(keys) = &made {
            let entry_points = keys.iter().filter(|key| key.role.signs(true));
            for ds in entry_points.filter_map(|key| key.dnskey().ds(zone.origin(), SHA256)) {
                let line = record_without_ttl(zone.origin(), Type::DS, &ds);
                dnsgauge_files::write("-".as_ref(), |out| writeln!(out, "{line}"))?;
            }
            Some(OnlineSigner::new(&mut zone, keys.clone(), &[]))
        } else {
            warnings.extend(
                is_out_of_date(&zone)
                    .then(|| "its signatures are not valid now; sign it again".into()),
            );
            None
        };
        warnings
            .iter()
            .for_each(|warning| tell("warning", &format!("{}: {warning}", path.display())));
        server.add(zone, signer).map_err(|error| Error::about(path, error))?;
    }
    let protection = server.protection();
    if let Some(folder) = &arguments.sk_key_dir
        && !protection.iter().any(|zone| zone.has_master_key)
    {
        return Err(Error::about(
            folder,
            "it holds no master key of these zones; make them with `dnsgauge sk keygen`",
        ));
    }
    protection.into_iter().for_each(tell_protection);
    let listeners = arguments.listen.bind()?;
    let sites = arguments.key_server.start(&arguments.files, hosted, &mut server)?;
    sites.iter().for_each(|site| tell("keys", &site.0.url()));
    run_server(Arc::new(server), &listeners, arguments.listen.limits(), sites, || {
        announce(&listeners)
    })
    .map_err(Error::Sockets)
}

/// Lists the children that SK-DNSSEC protects. A child whose master key is missing still resolves,
/// but insecurely, so the operator would not otherwise notice.
fn tell_protection(Protection { zone, has_master_key, children }: Protection<'_>) {
    if !has_master_key {
        return tell("sk", &format!("{zone} has no master key here, and is served without MACs"));
    }
    let of_kind = |kind| children.iter().filter(move |child| child.1 == kind).map(|child| child.0);
    let (protected, all) = (of_kind(Child::Protected).count(), children.len());
    tell("sk", &format!("{zone} is served with MACs; children protected: {protected} of {all}"));
    of_kind(Child::Protected).for_each(|child| tell("sk", &format!("{zone} protects {child}")));
    for (kind, fate) in [
        (Child::Signed, "has a DS, and no master key, for"),
        (Child::Insecure, "has neither a master key nor a DS, and so leaves insecure:"),
    ] {
        let named =
            Vec::from_iter(of_kind(kind).take(MAX_UNPROTECTED_NAMED).map(|it| it.to_string()));
        match of_kind(kind).count() - named.len() {
            _ if named.is_empty() => {}
            0 => tell("sk", &format!("{zone} {fate} {}", named.join(" "))),
            more => tell("sk", &format!("{zone} {fate} {} and {more} more", named.join(" "))),
        }
    }
}

fn is_out_of_date(zone: &Zone) -> bool {
    let is_valid = |set: &RrSet| {
        set.records().filter_map(Rrsig::new).any(|it| it.time_left(keys::now()).is_ok())
    };
    zone.apex().signatures(Type::SOA).is_some_and(|set| !is_valid(set))
}
