//! The commands that the manual and the help show are real.

use std::path::Path;

use crate::Shell;

/// Runs the `backstay` lines of each page's `sh` blocks in order, in an empty folder. One that is
/// meant to exit with 1 says `fails` in its comment. A `ron` or `csv` block after a line that ends
/// with a file's name and a colon becomes that file.
#[test]
fn every_command_in_the_manual_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let mut count = 0;
    for page in pages.chain([root.join("README.md")]) {
        let (shell, text) = (Shell::new(), std::fs::read_to_string(&page).unwrap());
        let parts: Vec<_> = text.split("```").collect();
        let blocks = || parts.chunks_exact(2).map(|it| (it[0], it[1].split_once('\n').unwrap()));
        for (before, (_, body)) in blocks() {
            if let Some(before) = before.trim_end().strip_suffix("`:") {
                shell.write(before.rsplit('`').next().unwrap(), body);
            }
        }
        let commands = blocks().filter(|(_, block)| block.0 == "sh").flat_map(|it| it.1.1.lines());
        for line in commands.filter(|line| line.starts_with("backstay ")) {
            let words = shlex::split(line).unwrap();
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_backstay"));
            // Studies have tests of their own, and take up to a minute.
            let help = (words[1] == "study").then_some("--help");
            let output =
                command.current_dir(&shell.0).args(&words[1..]).args(help).output().unwrap();
            let stderr = String::from_utf8_lossy(&output.stderr);
            let wanted = i32::from(line.contains("fails"));
            assert!(
                output.status.code() == Some(wanted) || stderr.contains("`step` needs a terminal"),
                "{}: {line}: {}\n{stderr}",
                page.display(),
                output.status
            );
            count += 1;
        }
    }
    assert!(count > 20, "{count}");
}

#[test]
fn completions_name_the_commands_and_options() {
    for name in ["bash", "zsh", "fish"] {
        let script = Shell::new().run(&format!("completions {name}")).stdout;
        assert!(script.contains("explore") && script.contains("fail-fast"), "{name}");
    }
}
