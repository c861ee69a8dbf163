//! Copies to and from a real pod, by `adsum exec` and by `kubectl exec` in turns, and status beside them.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, workload};
use adsum_tests::process::User;
use adsum_tests::usage::{cpu, memory};

use crate::figures::print;
use crate::timed::Timed;

const CHANGES: usize = 51;

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// How long a command takes from its start to its end; nothing unless it succeeds, and prints this many bytes.
fn timed(mut command: Command, expected: usize) -> Option<Duration> {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = child.stdout.take().unwrap();
    let mut buffer = vec![0; 1 << 20];
    let mut bytes = 0;
    while let length @ 1.. = output.read(&mut buffer).unwrap() {
        bytes += length;
    }
    (child.wait().unwrap().success() && bytes == expected).then(|| started.elapsed())
}

pub fn run(megabytes: usize, rounds: usize) {
    let cluster = Cluster::up("bench");
    let mut user = User::default();
    let bytes = megabytes * 1_000_000;
    user.make_certificate();
    user.set("ADSUM_TOKEN", "the-benchmarks-admin-token");
    user.set("ADSUM_CA_FILE", "tls.crt");
    let aggregator =
        user.start("aggregator --listen 127.0.0.1:0 --data-dir store --tls-cert tls.crt --tls-key tls.key");
    user.set("ADSUM_ENDPOINT", &aggregator.url());
    user.write("token", &user.run("token create --role collector --location east"));
    let collector = user.start(&format!(
        "collector --location east --token-file token --allow-exec --kubeconfig {}",
        cluster.kubeconfig
    ));
    cluster.apply(&workload("StatefulSet", "web", 1, "v1", SERVE));
    eventually(|| user.try_run("exec shop/web -- true"), |(code, ..)| *code == Some(0));
    let filling =
        format!("head -c {bytes} /dev/urandom | tee data | adsum exec shop/web -i -- sh -c 'cat >/tmp/data; exit'");
    let before = [&aggregator, &collector].map(|server| memory(server.id(), "VmHWM"));
    assert_eq!(user.shell(&filling).wait(), Some(0));

    let exec = |kubectl: bool, rest: &str| {
        let mut command = user.program(if kubectl { cluster.program("kubectl") } else { "adsum".into() });
        let target = if kubectl { "-n shop web-0" } else { "shop/web --location east" };
        command.env("KUBECONFIG", &cluster.kubeconfig).arg("exec").args(target.split(' ')).args(rest.split(' '));
        command
    };
    let nothing = |kubectl| timed(exec(kubectl, "-- true"), 0);
    let upload = |kubectl| {
        let mut command = exec(kubectl, "-i -- sh -c");
        command.arg(format!("dd of=/dev/null bs=1000000 iflag=fullblock 2>&1 | grep -qx '{megabytes}+0 records in'"));
        command.stdin(File::open(user.home().join("data")).unwrap());
        timed(command, 0)
    };
    let download = |kubectl| timed(exec(kubectl, "-- cat /tmp/data"), bytes);
    let in_turns = |copy: &dyn Fn(bool) -> Option<Duration>| {
        // kubectl now and then loses the end of its output. Only its whole copies count.
        let theirs = || (0..5).find_map(|_| copy(true)).expect("kubectl keeps failing");
        let (ours, theirs) = (0..rounds).map(|_| (copy(false).expect("adsum failed"), theirs())).unzip();
        (median(ours), median(theirs))
    };

    let (ours, theirs) = in_turns(&nothing);
    print("A command that does nothing", format!("{ours:.0?}; kubectl {theirs:.0?}"));
    for (what, copy) in [("To the pod", &upload as &dyn Fn(bool) -> Option<Duration>), ("From the pod", &download)] {
        let used = [aggregator.id(), collector.id()].map(cpu);
        let (ours, theirs) = in_turns(copy);
        let rate = |time: Duration| megabytes as f64 / time.as_secs_f64();
        let ratio = theirs.div_duration_f64(ours);
        print(what, format!("{:.0} MB/s; kubectl {:.0} MB/s; ratio {ratio:.2}", rate(ours), rate(theirs)));
        let each = |server, before| (cpu(server) - before) / rounds as u32;
        let relay = each(aggregator.id(), used[0]);
        let far_end = each(collector.id(), used[1]);
        print("  CPU a copy", format!("aggregator {relay:.0?}, collector {far_end:.0?}"));
    }

    print("From a change to its line, at rest", status_lag(&cluster, &user, "rest"));
    let copies = [
        user.shell("exec adsum exec shop/web -- cat /dev/zero >/dev/null"),
        user.shell("exec adsum exec shop/web -i -- sh -c 'cat >/dev/null; exit' </dev/zero"),
    ];
    print("The same, beside an endless copy each way", status_lag(&cluster, &user, "busy"));
    for (what, server, before) in [("aggregator", &aggregator, before[0]), ("collector", &collector, before[1])] {
        let peak = memory(server.id(), "VmHWM");
        print(&format!("Peak memory of the {what}"), format!("{peak:.1} MiB, from {before:.1} before any copy"));
    }
    let client = copies.iter().map(|copy| memory(copy.id(), "VmHWM")).fold(0.0, f64::max);
    print("Peak memory of the client", format!("{client:.1} MiB"));
}

/// How much later than a plain `kubectl` watch adsum's shows a new Deployment.
fn status_lag(cluster: &Cluster, user: &User, prefix: &str) -> String {
    let shown = Timed::start(user.command("get-deployments --watch -o json"));
    let raw = Timed::start(cluster.kubectl_command("get --raw /apis/apps/v1/deployments?watch=true"));
    shown.first(&["web"]);
    let lag = |number| {
        let name = format!("{prefix}-{number}-x");
        cluster.apply(&workload("Deployment", &name, 0, "v1", SERVE));
        shown.first(&[&name]).saturating_duration_since(raw.first(&[&name]))
    };
    let lags = Vec::from_iter((0..CHANGES).map(lag));
    format!("median {:.1?}, worst {:.1?}", median(lags.clone()), lags.iter().max().unwrap())
}
