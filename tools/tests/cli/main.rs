//! The command line, as a user runs it.

mod check;
mod compare;
mod conventions;
mod explore;
mod files;
#[cfg(target_os = "linux")]
mod fuzz;
mod manual;
mod merge;
mod pages;
mod place;
mod planning;
mod run;
#[cfg(all(unix, feature = "protocols", feature = "serve"))]
mod serve;
#[cfg(all(unix, feature = "tui"))]
mod step;
mod studies;

use std::process::Command;

use tempfile::TempDir;

/// A scratch folder to run the binary in.
struct Shell(TempDir);

struct Output {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Shell {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The binary with these arguments, which are parted by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_backstay"));
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    fn run(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Output { status: output.status.code().unwrap(), stdout, stderr }
    }

    fn json(&self, arguments: &str) -> serde_json::Value {
        let output = self.run(&format!("{arguments} --json"));
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr))
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Writes `far/away.ron`, whose latencies are in a file beside it.
    fn write_scenario_with_file(&self, config: &str) {
        self.write("far/rtt.csv", "from,to,rtt\ns0,s1,20\ns0,s2,30\ns1,s2,40\n");
        let network = r#"network: (latency: File("rtt.csv"))"#;
        self.write(
            "far/away.ron",
            &format!(r#"Scenario(protocol: "two-host", config: ({config}), sites: 3, {network})"#),
        );
    }
}
