//! Callers that a site must turn away while it serves the rest.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::sites::{Sites, eventually};
use super::{PROGRAM, TWO_HOST};

fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

/// The handshake with `a`, of one client whose sessions start at zero, or else of site `c`.
fn hello(version: u8, is_site: bool) -> Vec<u8> {
    let hash = |text: &str| xxhash_rust::xxh3::xxh3_64(text.as_bytes());
    let start = (*b"backstay", version, "mine", "two-host", hash("a\nb\nc"), 0u8);
    let body = match is_site {
        true => postcard::to_stdvec(&(start, 0u8, 2u8, hash("(None,10)"))),
        false => postcard::to_stdvec(&(start, [1u8, 0, 0, 1])),
    };
    framed(&body.unwrap())
}

fn call(sites: &Sites, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", sites.ports[0])).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream.write_all(bytes).unwrap();
    stream
}

#[track_caller]
fn assert_closed(stream: TcpStream) {
    // An open connection pulses four bytes a second, so this also ends in time.
    let mut rest = stream.take(150);
    let outcome = rest.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(..150) | Err(ErrorKind::ConnectionReset)), "{outcome:?}");
}

#[track_caller]
fn assert_logged(sites: &Sites, site: usize, cause: &str) {
    eventually(cause, || sites.log(site).contains(cause).then_some(()));
}

#[test]
fn garbage_giants_and_stalls_are_refused_in_bounded_memory() {
    let mut sites = Sites::started(TWO_HOST, "");
    sites.answers("put x 1", "done");
    // From here on a has one live peer, and one that takes no bytes.
    sites.running[2].as_ref().unwrap().signal("STOP");
    let [client, site] = [false, true].map(|is_site| hello(1, is_site));
    let after = |hello: &[u8], bytes: &[u8]| [hello, bytes].concat();
    let giant = u32::MAX.to_be_bytes();
    for (bytes, cause) in [
        (b"GET / HTTP/1.1\r\n\r\n".to_vec(), "over the limit of 4096 bytes"),
        (framed(b"hello"), "not Backstay's handshake"),
        (hello(9, false), "speaks format 1, not 9"),
        (after(&client, &framed(&[0xff; 20])), "a frame is garbage"),
        (after(&client, &framed(&[1, 0, 0, 1, 99])), "not in this protocol's format"),
        (after(&client, &framed(&[0, 0, 0])), "not one that this caller may send"),
        (after(&client, &giant), "over the limit of 1048576 bytes"),
        (after(&site, &giant), "over the limit of 268435456 bytes"),
    ] {
        assert_closed(call(&sites, &bytes));
        assert_logged(&sites, 0, cause);
    }

    let half_a_frame = [&client[..], &1_000_000u32.to_be_bytes(), &[0; 500_000]].concat();
    let mut stalled: Vec<_> = (0..20).map(|_| call(&sites, &half_a_frame)).collect();
    stalled.extend((0..200).map(|_| call(&sites, b"")));
    stalled.push(call(&sites, &site));
    // One more asks again and again, and never reads an answer.
    let mut deaf = call(&sites, &client);
    deaf.set_write_timeout(Some(Duration::from_secs(2))).unwrap();
    let _ = deaf.write_all(&framed(&[1, 0, 0, 1, 0, 1, b'x']).repeat(20_000));
    sites.answers(r#"call Add("x",1)"#, "2");
    stalled.into_iter().for_each(assert_closed);
    assert_logged(&sites, 0, "stalled for 5s");
    assert_logged(&sites, 0, "cannot reach c: it stalled");

    if cfg!(target_os = "linux") {
        let process = sites.running[0].as_ref().unwrap().0.id();
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        assert!(peak.parse::<u32>().unwrap() < 100_000, "{peak} KiB");
    }
    sites.running[2] = None;
    sites.answers("get x", "2");
}

#[test]
fn the_handshake_refuses_another_cluster_protocol_or_config() {
    let mut sites = Sites::new(PROGRAM, TWO_HOST);
    sites.start(0, "");
    sites.refuses("client mine.ron get x --cluster other", r#"in the cluster "mine", not "other""#);
    sites.refuses("client mine.ron get x --set protocol=chord", r#"runs "two-host", not "chord""#);
    sites.refuses("client mine.ron get x --set sites[2].name=d", "lists other sites");
    sites.start(1, "--set config.acks=1");
    assert_logged(&sites, 1, "another `config`");
    sites.start(2, "--set workload.keys=11");
    assert_logged(&sites, 2, "another `config` or number of `keys`");
    assert_eq!(sites.run("client mine.ron get x --timeout 100ms").0, 3);
}

#[test]
fn tls_refuses_a_missing_foreign_or_borrowed_certificate() {
    let mut sites = Sites::new(PROGRAM, TWO_HOST);
    for folder in ["ours", "theirs"] {
        assert_eq!(sites.run(&format!("certificates mine.ron --out {folder}")).0, 0);
    }
    sites.refuses("certificates mine.ron --out ours", "already exists");
    (0..3).for_each(|site| sites.start(site, "--tls ours"));
    sites.answers("put x 1 --tls ours", "done");

    sites.refuses("client mine.ron get x", "may need `--tls`");
    sites.refuses("client mine.ron get x --tls theirs", "UnknownIssuer");
    // This caller trusts the sites, so it is they that refuse.
    std::fs::copy(sites.path("ours/authority.pem"), sites.path("theirs/authority.pem")).unwrap();
    sites.refuses("client mine.ron get x --tls theirs", "UnknownCA");
    assert_closed(without_certificate(&sites));
    assert_logged(&sites, 0, "no certificates");

    sites.running[2] = None;
    std::fs::copy(sites.path("ours/client.pem"), sites.path("theirs/site-c.pem")).unwrap();
    sites.start(2, "--tls theirs");
    assert_logged(&sites, 0, "certificate is not c's");
    sites.answers("get x --tls ours", "1");
}

fn without_certificate(sites: &Sites) -> TcpStream {
    use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};
    use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore};

    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(sites.path("ours/authority.pem")).unwrap()).unwrap();
    #[allow(deprecated, reason = "there is only one provider to choose")]
    let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let mut tls =
        ClientConnection::new(config.into(), "site0.invalid".try_into().unwrap()).unwrap();
    let mut stream = call(sites, b"");
    tls.complete_io(&mut stream).unwrap();
    stream
}

#[test]
fn a_bad_address_is_refused_with_the_scenario() {
    let sites = Sites::new(PROGRAM, TWO_HOST);
    let set = |address: &str| format!(r#"run mine.ron --set sites[0].address="{address}""#);
    for address in ["a", "a:0", "a:65536", ":80", "http://a:80"] {
        sites.refuses(&set(address), "not an address");
    }
    sites.refuses(&set(&format!("127.0.0.1:{}", sites.ports[1])), "two sites have this address");
}
