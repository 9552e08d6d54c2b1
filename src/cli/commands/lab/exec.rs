//! `dnsgauge lab exec`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use clap::Args;
use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_files as files;
use dnsgauge_lab::experiment::Choices;
use dnsgauge_lab::hierarchy::{Adopting, Hierarchy};
use dnsgauge_lab::{Lab, ResolverKind, ResolverSetting, Sandbox, Tuning};
use dnsgauge_wire::NameBuf;

use super::flags::{LabFlags, NO_KEYS_OUT_OF_BAND};
use crate::error::{Error, Status};
use crate::flags::adoption::Order;
use crate::flags::values::{parse_lab_plan, share};
use crate::keys;
use crate::output::tell;

pub const ABOUT_ENVIRONMENT: &str = "COMMAND sees DNSGAUGE_RESOLVER (an address, port 53), DNSGAUGE_NAME (a name with an A \
     record), DNSGAUGE_ROOT_SERVER, DNSGAUGE_PROBE_ZONE and DNSGAUGE_PROBE_LOG (of a campaign), and DNSGAUGE_LAB (the folder of zones and logs).\n\n\
     Try: dnsgauge lab exec --plan mldsa44 -- sh -c 'dig @$DNSGAUGE_RESOLVER $DNSGAUGE_NAME'";

#[derive(Args)]
pub struct Arguments {
    /// What every zone is signed with [default: ecdsap256, and oob:uov1s with a flag for keys out of band]
    #[arg(long, value_name = "PLAN")]
    plan: Option<String>,
    /// Sign with ecdsap256 and pad every RRset to the plan's size, so that any resolver validates it
    #[arg(long, requires = "plan", conflicts_with = "sign_on_the_fly")]
    padded: bool,
    /// Give the plan only to the root, the TLDs and this share of the signed zones below them; the others have ecdsap256, as all do at 0
    #[arg(long, value_name = "SHARE", value_parser = share, requires = "plan")]
    adoption: Option<f64>,
    /// Which zones that share takes: evenly spaced ones, or the first [default: uniform]
    #[arg(long, value_enum, requires = "adoption", ignore_case = true)]
    order: Option<Order>,
    /// One of an installed resolver's own settings, as outgoing-num-tcp=100; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<ResolverSetting>,
    /// Keep the keys out of band off their server, so that fetching them fails
    #[arg(long, alias = "withhold-key")]
    withhold_keys: bool,
    /// A zone of your own, in place of generated ones; repeatable
    #[arg(long, value_name = "FILE", conflicts_with_all = ["zones", "hosts", "signed_share"])]
    zone: Vec<PathBuf>,
    /// The name of the --zone, if its file has relative names before any $ORIGIN
    #[arg(long, value_name = "NAME", requires = "zone")]
    origin: Option<NameBuf>,
    /// An algorithm for the lab's campaign, or `all`; repeatable [default: mldsa44, ed25519]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    probe_algorithm: Vec<String>,
    /// Turn off the resolver's validation
    #[arg(long)]
    no_validation: bool,
    /// Drop DNS over TCP between the resolver and the servers
    #[arg(long)]
    block_tcp: bool,
    /// With --resolver bind, an algorithm that it treats as unknown
    #[arg(long, value_name = "NAME")]
    disable_algorithm: Option<String>,
    /// Let the built-in resolver accept only a post-quantum chain of trust where there is one, as it does by default
    #[arg(long, conflicts_with = "no_validation")]
    require_post_quantum: bool,
    /// Let the built-in resolver accept any one valid chain of trust (RFC 6840), as the installed ones do
    #[arg(long, conflicts_with = "require_post_quantum")]
    accept_any_path: bool,
    /// Let Unbound or BIND send dnstap to $DNSGAUGE_LAB/dnstap.sock, once something listens there
    #[arg(long)]
    dnstap: bool,
    /// Record every packet in the lab, as pcap
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,
    /// What to run; its output and exit status are passed through
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    lab: LabFlags,
}

pub fn run(sandbox: &Sandbox, arguments: Arguments) -> Result<Status, Error> {
    let is_about_keys = arguments.withhold_keys || arguments.lab.are_about_keys();
    let usual = if is_about_keys { "oob:uov1s" } else { "ecdsap256" };
    let plan = parse_lab_plan(arguments.plan.as_deref().unwrap_or(usual))?;
    if is_about_keys && !plan.has_keys_out_of_band() {
        return Err(Error::Usage(NO_KEYS_OUT_OF_BAND));
    } else if arguments.adoption.is_some() && !matches!(plan, Plan::Signed(_)) {
        return Err(Error::Usage("--adoption takes a plan that signs zones; name an algorithm"));
    }
    let settings = Choices { plans: Some(vec![plan.to_string()]), ..arguments.lab.choices() };
    let settings = settings.check()?;
    if let Some(path) = &arguments.capture {
        if files::is_dash(path) {
            return Err(Error::Usage(
                "standard output belongs to the command; give --capture a file",
            ));
        }
        files::check_capture_writable(path)?;
        arguments
            .zone
            .iter()
            .try_for_each(|zone| files::check_not_input([path.as_path()], zone))?;
    }
    let mut given = Vec::new();
    for path in &arguments.zone {
        let (zone, warnings) = keys::load_zone(path, arguments.origin.as_ref().map(NameBuf::name))?;
        warnings
            .iter()
            .for_each(|warning| tell("warning", &format!("{}: {warning}", path.display())));
        given.push(zone);
    }
    let hierarchy = if given.is_empty() {
        Hierarchy::generate(settings.spec())
    } else {
        Hierarchy::of_zones(given)?
    };
    let adopting = match arguments.order {
        Some(Order::Popular) => Adopting::FirstZones,
        Some(Order::Uniform) | None => Adopting::SpreadZones,
    };
    let hierarchy = hierarchy.with_adoption(arguments.adoption.unwrap_or(1.0), adopting);
    let mut setup = settings.setup();
    setup.keys.is_withheld = arguments.withhold_keys;
    setup.is_padded = arguments.padded;
    setup.blocks_tcp = arguments.block_tcp;
    let disabled = arguments.disable_algorithm.map(|name| Catalogue::builtin().find(&name));
    // A post-quantum KSK over a classical ZSK leaves no post-quantum path to any data.
    let is_split = plan.schemes().iter().any(|it| it.ksk().post_quantum && !it.zsk().post_quantum);
    let accepts_any_path = arguments.accept_any_path || is_split && !arguments.require_post_quantum;
    setup.tuning = Tuning {
        skips_validation: arguments.no_validation,
        disabled_algorithm: disabled.transpose()?.and_then(|it| it.number),
        requires_post_quantum: !accepts_any_path,
        ..Tuning::default()
    };
    if setup.tuning.disabled_algorithm.is_some() && setup.resolver != ResolverKind::Bind {
        return Err(Error::Usage("only BIND can disable an algorithm; add --resolver bind"));
    } else if !arguments.set.is_empty() && setup.resolver == ResolverKind::Builtin {
        return Err(Error::Usage(
            "only an installed resolver takes --set; name one with --resolver",
        ));
    } else if arguments.require_post_quantum && setup.resolver != ResolverKind::Builtin {
        return Err(Error::Usage(
            "only the built-in resolver can require that; leave out --resolver",
        ));
    }
    let start =
        || Lab::start(sandbox, hierarchy.with_probe(arguments.probe_algorithm), &plan, setup);
    let mut lab = crate::progress::during("starting the lab", start)?;
    if arguments.capture.is_some() {
        lab.start_capture()?;
    }
    if arguments.dnstap {
        lab.use_dnstap();
    }
    lab.configure_resolver(&arguments.set);
    lab.restart_resolver()?;
    let status = lab.run(Command::new(&arguments.command[0]).args(&arguments.command[1..]))?;
    if let Some(path) = &arguments.capture {
        let (capture, lost) = lab.finish_capture()?;
        files::write_capture(path, &capture)?;
        if lost > 0 {
            tell(
                "warning",
                &format!(
                    "the capture lacks {lost} packets, which came too fast or after its first 2 GiB"
                ),
            );
        }
    }
    Ok(Status::Passed(status))
}
