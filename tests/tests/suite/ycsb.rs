use backstay::actors::kv::{Op, Store};
use backstay::protocols::two_host::TwoHost;
use backstay::{InputError, Plan};

fn load(protocol: &str, file: &[u8]) -> Result<Plan, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let scenario = format!(
        r#"Scenario(protocol: {protocol:?}, sites: 3, duration: "4s", workload: (clients: 8, ycsb: "load"))"#
    );
    std::fs::write(folder.path().join("load"), file).unwrap();
    std::fs::write(folder.path().join("it.ron"), scenario).unwrap();
    backstay::load(folder.path().join("it.ron"))
}

#[test]
fn reads_of_the_latest_keys_follow_the_inserts() {
    let file = b"recordcount=100\nreadproportion=0.8\nupdateproportion=0\ninsertproportion=0.2\n\
        requestdistribution=latest";
    let report = load("two-host", file).unwrap().run();
    report.assert_passed();
    let operations = report.operations::<TwoHost<Store>>().unwrap();
    let (mut keys, mut recent) = (100, 0);
    for operation in operations {
        let number: u32 = operation.request.key().unwrap().as_str()[1..].parse().unwrap();
        if let Op::Put(..) = operation.request {
            assert_eq!(number, keys);
            keys += 1;
        } else {
            recent += usize::from((keys - 10..keys).contains(&number));
        }
    }
    let share = |count: usize| count as f64 / operations.len() as f64;
    assert!((0.16..0.24).contains(&share(keys as usize - 100)));
    assert!(share(recent) > 0.3);
}

#[test]
fn a_file_reads_the_same_however_it_was_typed() {
    let text = |file: &str| load("two-host", file.as_bytes()).unwrap().scenario().to_ron().unwrap();
    let clean = text("recordcount=50\nreadproportion=0.5\nupdateproportion=0.5\n");
    assert!(clean.contains("keys: 50") && !clean.contains("ycsb"));
    let typed = "\u{feff}Target load for the shop\r\n\r\nRecordCount : \"50\"\r\n! old\r\nreadproportion 0,5 # half\r\nUPDATEPROPORTION = .5";
    assert_eq!(text(typed), clean);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (file, cause) in [
        ("recordcount=9\nreadproportion=95", "load:2:1: `95` is not a proportion"),
        ("recordcount=1e3", "load:1:1: `1e3` is not a count"),
        ("raedproportion=1", "load:1:1: unknown operation"),
        ("requestdistribution=hotspot", "`hotspot` is not a distribution"),
        ("scanproportion=1", "two-host does not have the operations"),
        ("from,to,rtt", "not a YCSB workload"),
    ] {
        let error = load("two-host", file.as_bytes()).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "it reads public data"]
fn every_core_workload_runs() {
    for letter in 'a'..='f' {
        let path = backstay_tests::data_folder().join(format!("workloads/ycsb/workload{letter}"));
        let protocol = if letter == 'e' { "range-scan" } else { "two-host" };
        let plan = load(protocol, &std::fs::read(path).unwrap()).unwrap();
        assert_eq!(plan.scenario().workload.keys, Some(1000));
        plan.run().assert_passed();
    }
}
