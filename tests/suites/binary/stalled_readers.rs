//! Clients that ask for a long list and do not read it.

use std::io::{Read, Write};
use std::net::TcpStream;

use adsum_tests::live_collector::LiveCollector;
use adsum_tests::process::User;
use adsum_tests::scripted::report;
use adsum_tests::usage::memory;
use adsum_tests::{endpoint, eventually};

use super::ADMIN;

#[test]
fn a_hundred_stalled_readers_of_ten_thousand_records_hold_little_memory() {
    let mut user = User::default();
    user.set("ADSUM_TOKEN", ADMIN);
    let aggregator = user.start("aggregator --listen 127.0.0.1:0");
    let url = aggregator.url();
    user.set("ADSUM_ENDPOINT", &url);
    let token = user.run("token create --role collector --location oslo");
    let reports = || (0..10_000).map(|number| report(&format!("shop/app-{number}"), "v1", 3)).collect();
    let _oslo = LiveCollector::start(endpoint(&url, token.trim()), "oslo", reports);
    eventually(|| user.items("locations"), |it| it[0]["freshness"] == "live");

    let before = memory(aggregator.id(), "VmRSS");
    let stall = |_| {
        let mut socket = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        write!(socket, "GET /v1/deployments?limit=5000 HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {ADMIN}\r\n\r\n")
            .unwrap();
        let mut status = [0; 12];
        socket.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
        socket
    };
    let _stalled = Vec::from_iter((0..100).map(stall));
    assert_eq!(user.items("get-deployments shop/app-7").len(), 1);
    let after = memory(aggregator.id(), "VmRSS");
    println!("{before:.0} MiB before, and {after:.0} MiB with 100 stalled readers");
    assert!(after - before < 100.0, "{before} MiB grew to {after}");
}
