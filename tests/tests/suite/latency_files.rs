//! Latency files in every shape, and tables as people save them.

use backstay::scenarios::inputs::latency::{LatencyTable, round_trip_ms_between};
use backstay::scenarios::inputs::{InputError, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn parse(text: &str) -> Result<LatencyTable, InputError> {
    LatencyTable::parse(&Source::new("f", text))
}

fn between(table: &LatencyTable, from: &str, to: &str) -> Result<f64, InputError> {
    table.round_trip_ms(table.find(from)?, table.find(to)?)
}

fn graphml(nodes: &[(&str, Option<(f64, f64)>)], edges: &[(usize, usize)]) -> String {
    let mut text = String::from(r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">"#);
    for key in ["label", "Latitude", "Longitude"] {
        text += &format!(r#"<key attr.name="{key}" for="node" id="{key}"/>"#);
    }
    for (id, (label, position)) in nodes.iter().enumerate() {
        text += &format!(r#"<node id="{id}"><data key="label">{label}</data>"#);
        if let Some((north, east)) = position {
            text += &format!(
                r#"<data key="Latitude">{north}</data><data key="Longitude">{east}</data>"#
            );
        }
        text += "</node>";
    }
    for (from, to) in edges {
        text += &format!(r#"<edge source="{from}" target="{to}"/>"#);
    }
    text + "</graphml>"
}

#[test]
fn every_way_to_save_the_same_figures_reads_alike() {
    for text in [
        "from,Oslo,東京,Rio\nOslo,,12.5,1200\n東京,12.5,0,7\nRio,1200,7,\n",
        "Latency, March\r\n\r\n;Oslo;東京;Rio\r\nOslo;-;12,5;1.200\r\n;;;\r\n東京;;;7 ms\r\nRio;;;\r\n",
        "Title,,,\n,Oslo,東京,Rio\nOslo\n東京,\"12,5\"\nRio,1.2 s,7\n",
        "Oslo\t東京\tRio\n0\t12.5\t1,200\n12.5\t0\t7\n1200\t7\t0\n",
        "Oslo 東京 Rio\nOslo   0 12.5 1200\n東京 12.5    0    7\nRio 1200    7    0\n",
        "Oslo,0,12.5,1200\r東京,12.5,0,7\rRio,1200,7,0\r",
        "note,From Region,TO,RTT (s)\na;b,Oslo,東京,0.0125\na;b,rio,OSLO,1.2\na;b,Rio,東京,7ms\n",
        "src|dst|ms\nOslo|東京|12\nOslo|東京|13\nsrc|dst|ms\nRio|東京|1\nRio|東京|7\nRio|東京|90\nRio|Oslo|1 200",
        "from,to,rtt\n,,(s)\nOslo,東京,0.0125\nOslo,Rio,１.２\nRio,東京,7 ms\nTotal,,1.22\n",
        "from,Oslo,東京,Rio\n,s,s,s\nOslo,,0.0125,1.2\n東京,,,0.007\nRio,,,\nSum,0,0.0125,1.207\n",
        "Round trips (s)\n,Oslo,東京,Rio\nOslo,,0.0125,1.2\n東京,,,0.007\nRio,,,\n",
        "Pings (US)\nRio,東京,Oslo,,Remarks\n1200,12.5,0,Oslo,checked\n7,0,12.5,東京,\n0,7,1200,Rio,\n",
        "```\n| | Oslo | 東京 | Rio |\n|---|--:|--:|--:|\n| Oslo | 0 | 12.5 | 1200 |\n| 東京 | | | 7 |\n| Rio | | | |\n```",
        "Pings\n// in March\n{\"Oslo\": {\"東京\": 12.5, \"Rio\": \"n/a\",}, \"Rio\": {\"Oslo\": 1200, \"東京\": 7},}",
        r#"{"unit": 1, "data": {"Oslo": {"東京": 12.5, "Rio": null}, "Rio": {"Oslo": "1.2 s", "東京": 7}}}"#,
    ] {
        let table = parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        let figures = [("oslo", "東京"), ("Oslo", "R io"), ("東京", "Rio"), ("Rio", "Rio")]
            .map(|(from, to)| between(&table, from, to).unwrap());
        assert_eq!(figures, [12.5, 1200.0, 7.0, 0.5], "{text}");
        assert_eq!(table.regions().len(), 3, "{text}");
        assert!(table.is_measured());
    }
}

#[test]
fn a_matrix_without_names_has_numbered_regions_and_keeps_direction() {
    for text in ["0\t5\n6\t0\n", "RTT\n,5\n6,\n", ",0,1\n0,0,5\n1,6,0\n", "from,0,1\n0,0,5\n1,6,0"]
    {
        let table = parse(text).unwrap();
        assert_eq!(table.regions(), ["0", "1"], "{text}");
        assert_eq!((table.round_trip_ms(0, 1), table.round_trip_ms(1, 0)), (Ok(5.0), Ok(6.0)));
    }
}

#[test]
fn bad_and_ambiguous_files_name_the_cause_and_its_place() {
    for (text, expected) in [
        ("", "f:1:1: the file is empty"),
        ("from;to;rtt\r\n\r\né;b;1,234\r\n", "f:3:5: `1,234` could be 1.234 or 1234"),
        ("from,to,rtt\na,b,12,5\n", "f:2:8: this row has more cells"),
        ("from,to,rtt\n\"a,x\",b, -3\n", "f:2:10: `-3` is negative"),
        ("from,to,rtt\na,b,3 kg\n", "f:2:5: `kg` is not a unit"),
        ("from,to,rtt\na,,3\n", "f:2:3: a name is missing"),
        ("from,to,speed\na,b,3\n", "f:1:1: the header has no `rtt` column"),
        ("from,to,ping,latency\na,b,3,4\n", "f:1:14: both `ping` and `latency`"),
        ("from,to,rtt,note\na,b,3,\"x\nb,c,4,y\n", "f:2:7: this quote is never closed"),
        (",a,b\na,0,fast\nb,1,0\n", "f:2:5: `fast` is not a number"),
        (",a,a\na,0,1\nb,1,0\n", "f:1:4: `a` appears twice"),
        (",a,b,c\na,0,1\nb,1,0,2\nc,1,2,0\n", "f:2:6: this row has 2 figures"),
        ("0,1,2\n1,0,3\n", "f:1:5: this row has 3 figures"),
        (",1,2\n1,,3\n2,3,\n", "f:1:1: the first row could be labels"),
        ("city,lat,lon\na,139,35\n", "f:2:3: latitude 139"),
        ("{\"a\":\n {\"b\": true}}", "f:2:11: invalid type: boolean `true`, expected a number"),
        ("{\"a\":\n {\"b\": -1}}", "f:2:9: `-1` is negative"),
        (r#"{"unit": "ms", "data": {"a": {"b": 1} "c": {}}}"#, "f:1:39: expected `,` or `}`"),
        ("from,to,rtt\ra,b,3\rb,c,fast\r", "f:3:5: `fast` is not a number"),
        ("from,to,rtt (ms)\n,,s\na,b,3\n", "f:2:3: the header gives this column another unit"),
        (
            &format!("from,to,rtt\na,b,3\n{}", ",".repeat(5 << 20)),
            "f:3:1: this row is past the limit",
        ),
        (&"<a>".repeat(100_000), "f:1:1: this is not well-formed XML"),
    ] {
        let error = parse(text).expect_err(text).to_string();
        assert!(error.starts_with(expected), "{text}: {error}");
    }
}

#[test]
fn unknown_regions_and_missing_pairs_come_with_a_hint() {
    let table = parse("from,to,rtt\noslo,rome,30\nrome,lima,200\n").unwrap();
    assert_eq!(table.find("olso").unwrap_err().hint.unwrap(), "did you mean `oslo`?");
    let error = between(&table, "oslo", "lima").unwrap_err();
    assert_eq!(error.to_string(), "f has no latency between `oslo` and `lima`");
    assert!(error.hint.is_some());
}

#[test]
fn a_region_may_be_called_data_or_total() {
    let table = parse(r#"{"data": {"b": 3}, "b": {"data": 4}}"#).unwrap();
    assert_eq!(between(&table, "data", "b"), Ok(3.0));
    assert_eq!(between(&parse(",a,Total\na,0,3\nTotal,4,0").unwrap(), "total", "a"), Ok(4.0));
}

#[test]
fn coordinates_give_the_great_circle_in_fibre() {
    let table = parse("Name;Lat;Long\npole;90;0\nquito;0,0;78,5°W\n").unwrap();
    let quarter_of_the_globe_km = 10_007.5;
    assert!(
        (between(&table, "pole", "quito").unwrap() - quarter_of_the_globe_km * 0.015).abs() < 0.01
    );
    assert_eq!(round_trip_ms_between((10.0, 180.0), (10.0, -180.0)), 0.5);
    assert!(!table.is_measured());
}

#[test]
fn a_topology_gives_shortest_paths() {
    let (a, b, c) = ((0.0, 170.0), (0.0, -170.0), (40.0, -170.0));
    let nodes = [("a", Some(a)), ("hub", None), ("x", Some(b)), ("x", Some(c)), ("isle", Some(a))];
    let table = parse(&graphml(&nodes, &[(0, 1), (1, 2), (2, 3), (3, 2)])).unwrap();
    let expected = round_trip_ms_between(a, b) + round_trip_ms_between(b, c);
    assert!((between(&table, "a", "x#3").unwrap() - expected).abs() < 1e-9);
    assert_eq!(table.find("#2"), Ok(2));
    assert!(table.find("x").unwrap_err().hint.unwrap().ends_with("`x#2`, `x#3`"));
    assert!(between(&table, "a", "hub").unwrap_err().message.contains("no coordinates"));
    assert!(between(&table, "a", "isle").unwrap_err().message.contains("no path"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3_000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_text_panics_the_reader(parts in prop::collection::vec(prop::sample::select(&[
        ",", ",", ";", "\t", " ", "\n", "\n", "\r\n", "\"", "a", "é", "0", "1", "2.5", "-", "ms",
        "from,to,rtt\n", "name,lat,lon\n", "{", "}", ":", "<", ">", "\u{feff}",
    ][..]), 0..24)) {
        if let Ok(table) = parse(&parts.concat()) {
            let last = table.regions().len() - 1;
            prop_assert!(table.round_trip_ms(0, last).map_or(true, |ms| ms > 0.0 && ms.is_finite()));
        }
    }
}

#[test]
#[ignore = "reads the public data"]
fn the_public_files_read_as_published() {
    for (file, regions, from, to, expected) in [
        ("latency/cloudping/p50.json", 33, "ca-central-1", "ap-southeast-3", 230.3..230.4),
        ("latency/azure/latency.csv", 51, "australiacentral", "Brazil South", 302.0..302.1),
        ("latency/intercloud/results.csv", 45, "eu-west-1", "eu-central-1", 22.0..27.0),
        ("latency/intercloud/locations.csv", 53, "eu-west-1", "eu-central-1", 15.0..19.0),
        ("latency/netlatency/PlanetLabData_1", 490, "0", "3", 121.4..121.5),
        ("topologies/graphml/Abilene.graphml", 11, "New York", "Chicago", 17.0..17.4),
        ("topologies/graphml/Arpanet196912.graphml", 4, "UCLA", "UTAH", 20.0..25.0),
        ("topologies/graphml/Arpanet19728.graphml", 29, "MIT", "UCLA", 60.0..90.0),
        ("topologies/graphml/Cogentco.graphml", 197, "Paris", "New York", 87.0..120.0),
        ("topologies/graphml/Geant2012.graphml", 40, "PT", "FI", 50.0..80.0),
        ("topologies/graphml/Roedunet.graphml", 42, "Iasi", "Timis", 7.0..15.0),
    ] {
        let table = LatencyTable::read(&backstay_tests::data_folder().join(file)).unwrap();
        let round_trip = between(&table, from, to).unwrap();
        assert!(expected.contains(&round_trip), "{file}: {round_trip}");
        assert_eq!(table.regions().len(), regions, "{file}");
    }
}

#[test]
fn a_plural_is_not_taken_for_seconds() {
    let error = parse("Region(s),a,b\na,0,20\nb,20,0").err().unwrap();
    assert!(error.to_string().contains("a plural, or seconds"), "{error}");
}
