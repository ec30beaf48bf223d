//! Every reader meets damaged files with a result or an error, and never with a crash or a hang.
//!
//! `BACKSTAY_FUZZ_CASES=5000 cargo test --test cli fuzz` searches further.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use backstay::actors::random::Random;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::Shell;

const RTT: &str = "from,to,rtt\ns0,s1,20.5\ns0,s2,30 ms\ns1,s2,40\n";
const LOG: &str = "time,site,fragment,op,kb,count\n2024-03-01 10:00,s0,f,read,12.5,2\n2024-03-02 10:00,s1,f,update,3,1\n";
const LOAD: &str = "new copy --from uses.ron";
const LATENCY: &str = "place log.csv --latency it";

/// A sound file, and a command that reads it as `it`.
const SAMPLES: [(&str, &str); 17] = [
    (
        include_str!("../../../scenarios/library/two-host/three-continents.ron"),
        "new copy --from it",
    ),
    (include_str!("../../../scenarios/library/chord/transfers.ron"), "new copy --from it"),
    ("recordcount=10\nreadproportion=0.5\nrequestdistribution=zipfian\ntarget=5\n", LOAD),
    (RTT, LATENCY),
    (",s0,s1\ns0,0,20\ns1,21,0\n", LATENCY),
    ("name,lat,lon\ns0,59.9,10.7\ns1,-33.9,151.2\n", LATENCY),
    (r#"{"data": {"s0": {"s1": 20.5}, "s1": {"s0": 21}}}"#, LATENCY),
    (
        r#"<graphml><key id="a" for="node" attr.name="Latitude"/><key id="o" for="node" attr.name="Longitude"/>
        <graph><node id="s0"><data key="a">1</data><data key="o">2</data></node>
        <node id="s1"><data key="a">5</data><data key="o">9</data></node><edge source="s0" target="s1"/></graph></graphml>"#,
        LATENCY,
    ),
    (LOG, "place it --latency rtt.csv"),
    (
        r#"{"sites": [{"name": "a", "capacity_kb": 9}, {"name": "b"}], "cost_ms_per_kb": [[0, 2], [2, 0]],
        "fragments": [{"name": "f", "size_kb": 5, "replicas": ["a"]}],
        "reads": [{"site": "b", "count": 40, "path": [{"fragment": "f", "kb": 1}]}]}"#,
        "place it",
    ),
    ("2 2\n10 5\n10 7\n1 3 4\n1 6 2\n", "allocate it --format orlib"),
    (
        r#"(sites: [(name: "a", queries: 2, updates: 1), (name: "b", queries: 3, updates: 1)], costs: [[0, 6], [6, 0]])"#,
        "allocate it",
    ),
    ("site,down,up\na,1h,2h\nb,5h,5.5h\na,20h,23h\nb,31h,32h\n", "model availability --outages it"),
    ("name,age\nann,31\n\"b, c\",45\ndi,52\n", "model query sample it --where age<50"),
    (
        "{:process 0, :type :invoke, :f :write, :value 1}\n{:process 0, :type :ok, :f :write, :value 1}\n\
         {:process 1, :type :invoke, :f :cas, :value [1 2]}\n{:process 1, :type :info, :f :cas, :value [1 2]}\n",
        "check it --model cas-register",
    ),
    (
        r#"[{"process": 0, "type": "invoke", "f": "read", "value": null}, {"process": 0, "type": "ok", "f": "read", "value": null}]"#,
        "check it --model cas-register",
    ),
    (
        "INFO  jepsen.util - 0\t:invoke\t:write\t4\nINFO  jepsen.util - 0\t:ok\t:write\t4\n",
        "check it --model cas-register",
    ),
];
const TOKENS: [&str; 30] = [
    "0",
    "-1",
    "1e308",
    "1e-320",
    "NaN",
    "inf",
    "4294967295",
    "18446744073709551616",
    "é",
    "👨‍🔬",
    "\0",
    "\u{feff}",
    "\r",
    "\n",
    "\"",
    "\\",
    "#",
    ",",
    ";",
    "\t",
    " ",
    "(",
    "[",
    "{",
    "<a>",
    "]",
    "#_",
    "'",
    "/*",
    "Some(",
];

fn mutate(text: &mut String, random: &mut Random) {
    let start = text.floor_char_boundary(random.random_range(0..=text.len()));
    let end = text.floor_char_boundary(start + random.random_range(0..24));
    let token = TOKENS.choose(random).unwrap();
    match random.random_range(0..8) {
        0 => text.replace_range(start..end, ""),
        1 => text.insert_str(start, &text[start..end].repeat(random.random_range(1..4))),
        2 => text.truncate(start),
        3 => text.insert_str(start, &token.repeat(20_000)),
        4 => text.insert_str(start, token),
        _ => {
            let digits = |it: char| it.is_ascii_digit() || it == '.';
            let from = text[start..].find(digits).map_or(start, |at| start + at);
            let to = text[from..].find(|it| !digits(it)).map_or(text.len(), |at| from + at);
            text.replace_range(from..to, TOKENS[..8].choose(random).unwrap());
        }
    }
}

impl Shell {
    /// The exit status with 2 GiB of address space, unless the command crashes or hangs.
    fn capped(&self, arguments: &str) -> Option<i32> {
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -v 2097152; exec \"$@\"", "-", env!("CARGO_BIN_EXE_backstay")]);
        command.current_dir(&self.0).args(arguments.split(' ')).env("RAYON_NUM_THREADS", "1");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let started = Instant::now();
        while child.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(60) {
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = child.kill();
        let _ = std::fs::remove_file(self.0.path().join("copy.ron"));
        child.wait().unwrap().code().filter(|code| (0..=3).contains(code))
    }

    fn with_companions() -> Self {
        let shell = Self::new();
        shell.write("rtt.csv", RTT);
        shell.write("log.csv", LOG);
        shell.write(
            "uses.ron",
            r#"Scenario(protocol: "two-host", sites: 3, workload: (ycsb: "it"))"#,
        );
        shell
    }
}

#[test]
fn no_damaged_file_crashes_its_reader() {
    let cases = std::env::var("BACKSTAY_FUZZ_CASES").map_or(15, |cases| cases.parse().unwrap());
    let (shell, mut crashes) = (Shell::with_companions(), Vec::new());
    for (sample, command) in SAMPLES {
        shell.write("it", sample);
        assert_eq!(shell.capped(command), Some(0), "{sample}");
        for seed in 0..cases {
            let (mut text, mut random) = (sample.to_owned(), Random::new(seed));
            (0..random.random_range(1..4)).for_each(|_| mutate(&mut text, &mut random));
            shell.write("it", &text);
            if shell.capped(command).is_none() {
                let kept =
                    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("crash-{}", crashes.len()));
                std::fs::write(&kept, text).unwrap();
                crashes.push(format!("{command}, on {}", kept.display()));
            }
        }
    }
    assert!(crashes.is_empty(), "{}", crashes.join("\n"));
}

#[test]
fn deep_nesting_and_huge_files_are_refused_within_the_memory_cap() {
    let shell = Shell::with_companions();
    let mut commands = SAMPLES.map(|(_, command)| command).to_vec();
    commands.dedup();
    for command in commands.into_iter().chain(["merge it"]) {
        for opening in ["[", "(a:", "{\"a\":", "<a>", "{:value ["] {
            shell.write("it", &opening.repeat(50_000));
            assert_eq!(shell.capped(command), Some(2), "{command} on {opening}");
        }
        shell.write("it", &format!("a\n{}", ",".repeat(5 << 20)));
        assert_eq!(shell.capped(command), Some(2), "{command} on one long row");
        std::fs::File::create(shell.0.path().join("it")).unwrap().set_len(3 << 30).unwrap();
        assert_eq!(shell.capped(command), Some(2), "{command} on 3 GiB");
    }
}
