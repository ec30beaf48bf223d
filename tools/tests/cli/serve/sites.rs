//! Served sites on loopback, in a scratch folder. The benchmark uses this too.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

pub(crate) const NAMES: [&str; 3] = ["a", "b", "c"];

/// A process that is killed when this is dropped.
pub(crate) struct Running(pub(crate) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A free port below those that the system hands out, so that it stays free across a restart.
pub(crate) fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 12_000 + (std::process::id() % 100 * 200 + TAKEN.fetch_add(1, Ordering::Relaxed));
    let mut ports = std::iter::repeat_with(|| next() as u16).take(1_000);
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) struct Sites {
    pub(crate) running: [Option<Running>; 3],
    pub(crate) ports: [u16; 3],
    pub(crate) folder: tempfile::TempDir,
    program: PathBuf,
}

impl Sites {
    /// Writes `mine.ron`, with three sites and these other fields. None is started.
    pub(crate) fn new(program: impl Into<PathBuf>, fields: &str) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let ports = [(); 3].map(|()| free_port());
        let site =
            |n: usize| format!(r#"(name: "{}", address: "127.0.0.1:{}")"#, NAMES[n], ports[n]);
        let text = format!("Scenario(sites: [{}], {fields})", [0, 1, 2].map(site).join(", "));
        std::fs::write(folder.path().join("mine.ron"), text).unwrap();
        Self { running: [None, None, None], ports, folder, program: program.into() }
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).args(arguments.split_whitespace());
        command
    }

    /// Starts a site, whose diagnostics go to `NAME.log`, and waits until it listens.
    pub(crate) fn start(&mut self, site: usize, options: &str) {
        let name = NAMES[site];
        let line = format!("serve mine.ron --attached --site {name} --data {name} {options}");
        self.start_with(site, self.command(&line));
    }

    pub(crate) fn start_with(&mut self, site: usize, mut command: Command) {
        let log = self.path(format!("{}.log", NAMES[site]));
        let log = std::fs::File::options().create(true).append(true).open(log).unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        let mut running = Running(command.spawn().unwrap());
        let ready = BufReader::new(running.0.stdout.take().unwrap()).lines().next();
        assert!(ready.is_some(), "{}", self.log(site));
        self.running[site] = Some(running);
    }

    pub(crate) fn log(&self, site: usize) -> String {
        std::fs::read_to_string(self.path(format!("{}.log", NAMES[site]))).unwrap()
    }

    pub(crate) fn json(&self, arguments: &str) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{arguments}: {}", String::from_utf8_lossy(&output.stderr)))
    }

    pub(crate) fn primary(&self) -> usize {
        eventually("a primary", || {
            let status = self.json("client mine.ron status");
            status["sites"].as_array()?.iter().position(|site| site["role"] == "primary")
        })
    }
}
