//! The private namespaces that every lab runs in.
//!
//! dnsgauge starts itself again as process 1 of a new PID namespace, with its files in a tmpfs of a
//! new mount namespace. When that process ends, however it does, the kernel takes all of it away.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{env, fs, io};

use nix::libc::{SI_KERNEL, siginfo_t};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getegid, geteuid};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::LabError;
use crate::error::Doing;
use crate::names::RESOLVER;

/// The environment variable that passes the outer process's ID to the inner one.
const PARENT: &str = "DNSGAUGE_LAB_PARENT";

/// The first of these that exists is covered by the tmpfs. A new folder would be left behind.
const COVERED: [&str; 3] = ["/run/lock", "/run", "/var/tmp"];

const STOPS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

type Signals = SignalsInfo<WithRawSiginfo>;

/// Which side of the namespaces this process is on.
pub enum Entered {
    /// This process is outside. Its copy inside has ended with this exit status.
    Outside(u8),
    /// This process is inside.
    Inside(Sandbox),
}

/// Proof that this process is inside.
pub struct Sandbox {
    /// The dnsgauge binary.
    pub(crate) program: PathBuf,
    pub(crate) folder: PathBuf,
    /// The process of the user's command, while it runs.
    command: Arc<AtomicI32>,
}

impl Sandbox {
    /// Starts this program again inside new namespaces, unless it is there already. Call it before
    /// any thread is started, or any input is read.
    pub fn enter() -> Result<Entered, LabError> {
        let program = env::current_exe().doing("find its own program")?;
        match env::var(PARENT).ok().filter(|_| std::process::id() == 1) {
            Some(parent) => Self::inside(program, &parent).map(Entered::Inside),
            None => run_inside(&program).map(Entered::Outside),
        }
    }

    fn inside(program: PathBuf, parent: &str) -> Result<Self, LabError> {
        set_pdeathsig(Signal::SIGKILL).doing("tie itself to its parent")?;
        // The parent may have been killed before that call. /proc is still the outer one, and shows
        // it.
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        if status
            .lines()
            .filter_map(|line| line.strip_prefix("PPid:"))
            .any(|id| id.trim() != parent)
        {
            std::process::exit(128 + Signal::SIGKILL as i32);
        }
        let none = None::<&str>;
        mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none).map_err(refused)?;
        let covered = COVERED.into_iter().find(|path| Path::new(path).is_dir()).unwrap_or("/tmp");
        mount(Some("tmpfs"), covered, Some("tmpfs"), MsFlags::empty(), none).map_err(refused)?;
        let folder = PathBuf::from(covered);
        let stub = folder.join("resolv.conf");
        fs::write(&stub, format!("nameserver {RESOLVER}\noptions edns0 trust-ad\n"))
            .doing("write its files")?;
        // Containers may forbid these two, which only make `ps` and a bare `dig` work.
        _ = mount(Some(&stub), "/etc/resolv.conf", none, MsFlags::MS_BIND, none);
        _ = mount(
            Some("proc"),
            "/proc",
            Some("proc"),
            MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC,
            none,
        );

        let (mut signals, command) =
            (Signals::new(STOPS).doing("catch signals")?, Arc::new(AtomicI32::new(0)));
        let running = command.clone();
        std::thread::spawn(move || {
            for signal in &mut signals {
                match running.load(Ordering::SeqCst) {
                    0 => std::process::exit(128 + signal.si_signo),
                    ..0 => {}
                    id => pass_on(signal, id),
                }
            }
        });
        Ok(Self { program, folder, command })
    }

    /// Runs the user's command, passes signals on to it, and returns its status as a shell would.
    pub(crate) fn run(&self, command: &mut Command) -> Result<u8, LabError> {
        let failed = |command: &Command, error| {
            LabError::Command(command.get_program().to_string_lossy().into(), error)
        };
        let mut child =
            command.env_remove(PARENT).spawn().map_err(|error| failed(command, error))?;
        self.command.store(child.id() as i32, Ordering::SeqCst);
        let status = child.wait().map_err(|error| failed(command, error));
        // A late signal must not stop the capture from being saved.
        self.command.store(-1, Ordering::SeqCst);
        status.map(as_shell)
    }
}

fn run_inside(program: &Path) -> Result<u8, LabError> {
    let (user, group) = (geteuid(), getegid());
    match unshare(CloneFlags::CLONE_NEWUSER) {
        Ok(()) => {
            let maps = [
                ("setgroups", "deny".into()),
                ("uid_map", format!("0 {user} 1")),
                ("gid_map", format!("0 {group} 1")),
            ];
            let write =
                |(file, text): (_, String)| fs::write(Path::new("/proc/self").join(file), text);
            maps.into_iter().try_for_each(write).map_err(refused)?;
        }
        Err(_) if user.is_root() => {}
        Err(error) => return Err(refused(error)),
    }
    unshare(
        CloneFlags::CLONE_NEWNET
            | CloneFlags::CLONE_NEWNS
            | CloneFlags::CLONE_NEWPID
            | CloneFlags::CLONE_NEWIPC,
    )
    .map_err(refused)?;
    let mut signals = Signals::new(STOPS.iter().chain(&[SIGCHLD])).doing("catch signals")?;
    let mut command = Command::new(program);
    let mut child = command
        .args(env::args_os().skip(1))
        .env(PARENT, std::process::id().to_string())
        .spawn()
        .doing("start itself")?;
    for signal in &mut signals {
        match child.try_wait().doing("wait for itself")? {
            Some(status) => return Ok(as_shell(status)),
            None if signal.si_signo == SIGCHLD => {}
            None => pass_on(signal, child.id() as i32),
        }
    }
    child.wait().map(as_shell).doing("wait for itself")
}

fn refused(error: impl Into<io::Error>) -> LabError {
    LabError::NoNamespaces(error.into())
}

fn pass_on(signal: siginfo_t, id: i32) {
    // A terminal sends Ctrl-C and the like to the whole process group, so the command has them
    // already.
    if signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP {
        // The process may just have ended.
        _ = kill(Pid::from_raw(id), Signal::try_from(signal.si_signo).ok());
    }
}

fn as_shell(status: ExitStatus) -> u8 {
    status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8
}
