//! Output files are written whole or not at all, and never over an input.

use crate::Shell;

impl Shell {
    fn files(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_any_other_is() {
    let shell = Shell::new();
    shell.run("new mine --from two-host/pair");
    shell.write("folder/kept", "");
    for (html, cause) in [
        ("missing/page.html", "cannot write missing/page.html"),
        ("folder", "cannot write folder"),
        ("folder/../mine.ron", "would replace an input"),
        ("folder/../run.txt", "would both be written"),
    ] {
        let output = shell.run(&format!("run mine.ron --trace run.txt --html {html}"));
        assert!(output.status == 2 && output.stderr.contains(cause), "{}", output.stderr);
        assert_eq!(shell.files(), ["folder", "mine.ron"]);
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let shell = Shell::new();
    shell.run("run placement/flash-crowd --set config.migrate=false --snapshot s.json");
    shell.write("old", "as it was");
    for arguments in [
        "run two-host/starter --trace old",
        "run two-host/starter --history old",
        "run two-host/pair --html old",
        "compare two-host/pair --seeds 1 --html old",
        "place s.json --algorithm thesis --save-snapshot old",
        "study availability --html old",
    ] {
        let mut limited = std::process::Command::new("sh");
        let script = r#"trap '' XFSZ; ulimit -f 1; exec "$@""#;
        limited
            .args(["-c", script, "-", env!("CARGO_BIN_EXE_backstay")])
            .args(arguments.split(' '));
        let stderr = limited.current_dir(&shell.0).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&stderr).contains("File too large"), "{arguments}");
        assert_eq!((shell.files().len(), &*shell.read("old")), (2, "as it was"), "{arguments}");
    }
}

#[cfg(unix)]
#[test]
fn private_files_stay_private() {
    use std::os::unix::fs::PermissionsExt;

    let shell = Shell::new();
    let path = |name: &str| shell.0.path().join(name);
    shell.write("run.txt", "");
    std::fs::set_permissions(path("run.txt"), PermissionsExt::from_mode(0o600)).unwrap();
    shell.run("run two-host/pair --trace run.txt");
    let made = shell.json("certificates two-host/starter --set sites=4 --set faults=[]");
    assert_eq!(made["files"].as_array().unwrap().len(), 6);
    for name in ["run.txt", made["files"][5].as_str().unwrap()] {
        let file = path(name).metadata().unwrap();
        assert!(file.len() > 0 && file.permissions().mode() & 0o777 == 0o600, "{name}");
    }
}
