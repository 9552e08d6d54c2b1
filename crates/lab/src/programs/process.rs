//! Finding, starting and stopping programs.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io};

use nix::sys::signal::{Signal, killpg};
use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;

use crate::LabError;
use crate::error::Doing;
use crate::network::Namespace;

/// How long a program may take to start. Loading a large zone is slow.
const MAX_START: Duration = Duration::from_secs(120);

/// Finds a program, also where an ordinary user's PATH does not look.
pub fn find(program: &'static str, package: &'static str) -> Result<PathBuf, LabError> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders =
        env::split_paths(&path).chain(["/usr/local/sbin", "/usr/sbin", "/sbin"].map(PathBuf::from));
    let found =
        folders.filter_map(|it| std::path::absolute(it.join(program)).ok()).find(|it| it.is_file());
    found.ok_or(LabError::Missing(program, package))
}

/// Runs a tool to its end, and returns what it printed.
pub fn output_of(name: &str, command: &mut Command) -> Result<String, LabError> {
    let output = command.stdin(Stdio::null()).output().doing("start a program")?;
    if !output.status.success() {
        let said = [output.stdout, output.stderr].concat();
        return Err(LabError::Program(
            name.into(),
            last_lines(String::from_utf8_lossy(&said).lines()),
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn last_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines = Vec::from_iter(lines);
    lines[lines.len().saturating_sub(4)..].join(" | ")
}

/// A server or resolver, which is killed with its children when this is dropped.
pub struct Process {
    name: String,
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(
        name: &str,
        mut command: Command,
        folder: &Path,
        namespace: &Namespace,
    ) -> Result<Self, LabError> {
        let log = folder.join(format!("{name}.log"));
        let start = || -> io::Result<Child> {
            let file = File::create(&log)?;
            // With a process group of its own, it does not get the signals that a terminal sends to
            // the user's command.
            command.process_group(0).current_dir(folder).stdin(Stdio::null());
            command.stdout(file.try_clone()?).stderr(file).spawn()
        };
        Ok(Self { name: name.into(), child: namespace.run(start).doing("start a program")?, log })
    }

    pub fn wait_until(&mut self, mut is_ready: impl FnMut() -> bool) -> Result<(), LabError> {
        let start = Instant::now();
        while !is_ready() {
            self.check()?;
            if start.elapsed() > MAX_START {
                return Err(self.failure());
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// Fails if the process has ended.
    pub fn check(&mut self) -> Result<(), LabError> {
        if matches!(self.child.try_wait(), Ok(None)) { Ok(()) } else { Err(self.failure()) }
    }

    /// The CPU time of all its threads, in user and kernel mode.
    pub fn cpu_time(&self) -> Result<Duration, LabError> {
        clock_getcpuclockid(self.id())
            .and_then(clock_gettime)
            .map(Into::into)
            .doing("read a program's CPU time")
    }

    /// How long its threads have waited for a core, if the kernel says.
    pub fn time_waited(&self) -> Option<Duration> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.id())).ok()?;
        let waited = |thread: io::Result<fs::DirEntry>| {
            let text = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
            Some(Duration::from_nanos(text.split_whitespace().nth(1)?.parse().ok()?))
        };
        threads.map(waited).sum()
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    /// BIND listens before it has loaded its zones, so this waits for "running" in its log.
    pub fn wait_for_bind(&mut self) -> Result<(), LabError> {
        let log = self.log.clone();
        self.wait_until(|| fs::read_to_string(&log).is_ok_and(|it| it.contains(" running\n")))
    }

    /// The last lines of its log that contain `text`.
    pub fn log_lines_about(&self, text: &str) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        last_lines(String::from_utf8_lossy(&log).lines().filter(|line| line.contains(text)))
    }

    fn failure(&self) -> LabError {
        LabError::Program(self.name.clone(), self.log_lines_about(""))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = killpg(self.id(), Signal::SIGKILL);
        _ = self.child.wait();
    }
}
