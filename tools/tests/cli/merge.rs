use std::process::Stdio;

use crate::Shell;

const FLAWED: &str = "explore two-host/starter --set config.takeover=FirstLive";

impl Shell {
    fn run_shards(&self, sweep: &str, count: u32) {
        for shard in (1..=count).rev() {
            let output = self.run(&format!("{sweep} --shard {shard}/{count} --out parts"));
            assert!(output.status != 2, "{}", output.stderr);
        }
    }
}

#[test]
fn merged_shards_give_what_one_machine_gives() {
    let sweeps = [
        format!("{FLAWED} --runs 50"),
        format!("{FLAWED} --runs 90 --fail-fast"),
        "explore two-host/starter --runs 2".into(),
        "explore two-host/pair --exhaustive 1".into(),
        "compare two-host/starter --set duration=3s --vary config.acks=1,2 --seeds 5".into(),
    ];
    for sweep in sweeps {
        let (whole, split) = (Shell::new(), Shell::new());
        split.run_shards(&sweep, 3);
        let (expected, merged) = (whole.json(&sweep), split.json("merge parts"));
        assert_eq!(merged, expected, "{sweep}");
        for failure in expected["failures"].as_array().into_iter().flatten() {
            let file = failure["file"].as_str().unwrap();
            assert_eq!(split.read(file), whole.read(file));
        }
    }
}

#[test]
fn a_killed_shard_is_named_and_a_repeated_one_counts_once() {
    let (shell, sweep) = (Shell::new(), "explore two-host/starter --runs 300");
    shell.run(&format!("{sweep} --shard 1/3 --out parts"));
    let mut killed = shell.command(&format!("{sweep} --shard 2/3 --out parts"));
    let mut killed = killed.stdout(Stdio::null()).spawn().unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    let output = shell.run("merge parts");
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("missing: 2/3, 3/3"), "{}", output.stderr);

    for again in ["2/3 --out parts", "3/3 --out other", "1/3 --out other"] {
        shell.run(&format!("{sweep} --shard {again}"));
    }
    assert_eq!(shell.json("merge parts other"), shell.json(sweep));
}

#[test]
fn shards_that_do_not_belong_together_are_refused() {
    let (shell, sweep) = (Shell::new(), "explore two-host/starter --runs 4");
    shell.run(&format!("{sweep} --shard 1/2 --out one"));
    let refuses = |arguments: &str, cause: &str| {
        let output = shell.run(arguments);
        assert!(output.status == 2 && output.stderr.contains(cause), "{cause}: {}", output.stderr);
    };
    for (other, cause) in [
        ("--seed 9 --shard 2/2", "different scenarios"),
        ("--fail-fast --shard 2/2", "--fail-fast"),
        ("--shard 2/3", "of 2 shards and of 3"),
    ] {
        let folder = format!("other{}", cause.len());
        shell.run(&format!("{sweep} {other} --out {folder}"));
        refuses(&format!("merge one {folder}"), cause);
    }
    shell.run(&format!("{sweep} --seed 9 --shard 1/2 --out both"));
    shell.run(&format!("{sweep} --shard 1/2 --out both"));
    refuses("merge both", "different scenarios");
    assert_eq!(shell.run("compare two-host/pair --seeds 1 --shard 1/3").status, 0);
    let text = shell.read("one/1-of-2.shard");
    for (changed, cause) in [
        (text.replace(env!("CARGO_PKG_VERSION"), "9.9.9"), "version 9.9.9"),
        (text.replace("digest:Some(", "digest:Some(1),old:("), "versions of the protocol"),
        (text[..text.len() / 2].to_owned(), "not a whole shard"),
    ] {
        shell.write("two/2-of-2.shard", &changed);
        refuses("merge one two", cause);
    }
    refuses(&format!("{sweep} --shard 0/2"), "K from 1");
    refuses("explore two-host/starter --time 1s --shard 1/2", "would not add up");
    refuses("merge .", "no shard");
}
