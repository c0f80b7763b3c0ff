//! The servers as child processes, on a core of their own.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sched::{CpuSet, sched_setaffinity};
use nix::unistd::Pid;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Rmcp,
    Lathe,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Rmcp, Self::Lathe];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rmcp => "rmcp",
            Self::Lathe => "lathe",
        }
    }
}

pub const SERVER_CORE: &[usize] = &[0];
pub const BOTH_CORES: &[usize] = &[0, 1];
const LOAD_CORE: &[usize] = &[1];

/// Moves this thread, and the children that it starts from now on.
pub fn pin(cores: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    cores.iter().try_for_each(|core| set.set(*core))?;
    sched_setaffinity(Pid::from_raw(0), &set).context("the benchmark needs cores 0 and 1")
}

pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env("RUST_LOG", "warn")
        .env("MCP_STATE_KEYS", "a secret that only the benchmark uses");
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command, cores: &[usize]) -> Result<Self> {
        pin(cores)?;
        let child = command.spawn();
        pin(LOAD_CORE)?;
        Ok(Self(child?))
    }

    pub fn listen(command: &mut Command, cores: &[usize]) -> Result<(Self, SocketAddr)> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let process = Self::start(command.args(["--http", &address.port().to_string()]), cores)?;
        let started = Instant::now();
        while TcpStream::connect(address).is_err() {
            ensure!(
                started.elapsed() < Duration::from_secs(60),
                "{command:?} does not listen"
            );
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok((process, address))
    }

    /// User and system time of all its threads so far.
    pub fn cpu_time(&self) -> Result<Duration> {
        Ok(
            nix::time::clock_getcpuclockid(Pid::from_raw(self.0.id().try_into()?))?
                .now()?
                .into(),
        )
    }

    /// One of the sizes in Linux's account of it, in bytes.
    pub fn memory(&self, field: &str) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
        Ok(kilobytes.context("no such size")?.trim().parse::<f64>()? * 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
