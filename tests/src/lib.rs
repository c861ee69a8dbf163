//! What the suites and the benchmarks share. A failure here is a panic, since only they use it.

pub mod authority;
pub mod background;
pub mod browser;
pub mod checkers;
pub mod cpln;
pub mod daemon;
pub mod issuer;
pub mod lab;
pub mod lagging_proxy;
pub mod live_collector;
pub mod nginx;
pub mod node;
pub mod postgres;
pub mod process;
pub mod receiver;
pub mod relay;
pub mod scripted;
pub mod service;
pub mod tinyproxy;
pub mod tmux;
pub mod traefik;
pub mod usage;

use std::fmt::Debug;
use std::time::{Duration, Instant};

use adsum_transport::{Endpoint, EndpointSettings, TokenSource};

/// How long any one condition is waited for. It is only there to turn a hang into a failure.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(150);

/// Looks until what is seen is as wanted, and returns that.
#[track_caller]
pub fn eventually<T: Debug>(mut look: impl FnMut() -> T, wanted: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let looking = Instant::now();
        let seen = look();
        if wanted(&seen) {
            return seen;
        }
        assert!(started.elapsed() < WAIT_TIMEOUT, "gave up waiting; last seen: {seen:#?}");
        // A look that runs a program is costly, and is repeated less often so that other tests get the CPU.
        std::thread::sleep((looking.elapsed() * 5).clamp(Duration::from_millis(25), Duration::from_millis(500)));
    }
}

/// Fails unless the running test is in one of these modules, which is how `tests/run` knows what the test needs.
#[track_caller]
fn assert_in_module(modules: &[&str]) {
    // A test's thread is named after the test. Other threads, such as a benchmark's, have no path in their names.
    let thread = std::thread::current();
    let Some((path, _)) = thread.name().and_then(|name| name.rsplit_once("::")) else { return };
    assert!(path.split("::").any(|it| modules.contains(&it)), "move this test into a module named one of {modules:?}");
}

/// An aggregator on loopback, without TLS.
pub fn endpoint(url: &str, token: &str) -> Endpoint {
    let token = TokenSource::Value(token.into());
    Endpoint::new(EndpointSettings { url: url.to_owned(), token, ca_file: None, allow_plaintext: false }).unwrap()
}
