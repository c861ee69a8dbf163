//! `exec` and `connect`, on real pods.

use std::io::Write;
use std::process::Stdio;

use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, kubeconfig, workload};
use adsum_tests::nginx::{IDLE_TIMEOUT, Nginx};
use adsum_tests::process::Process;
use adsum_tests::tmux::Tmux;
use adsum_tests::usage::memory;
use serde_json::json;

use super::SingleCluster;
use crate::assert_mentions;

const COPY_BYTES: u64 = 200_000_000;
/// A tenth of the copy, in MiB.
const FLAT: f64 = 20.0;

fn serving_web(flags: &str) -> SingleCluster {
    let lab = SingleCluster::start(flags, "--allow-exec --allow-logs");
    lab.serve_web(1);
    lab
}

#[test]
fn a_command_has_its_streams_its_exit_code_and_a_terminal() {
    let mut lab = serving_web("--silent-after 12s");
    for (line, code, output, errors) in [
        ("adsum exec shop/web -- sh -c 'echo out; echo err >&2; exit 7'", 7, "out\n", "err\n"),
        ("adsum exec web --location east -- printf '%s|' 'a b' '' '&c=%20+é'", 0, "a b||&c=%20+é|", ""),
        (
            "printf 'b\\na\\n' | adsum exec shop/web -i -- sh -c 'sort; echo after the end'",
            0,
            "a\nb\nafter the end\n",
            "",
        ),
        ("adsum exec shop/web -- true \"$(printf %20470s)\"", 0, "", ""),
        ("adsum exec shop/web -t -- sh -c 'sleep 1; test -t 1 && echo late >&2'", 0, "late\r\n", ""),
        ("adsum exec shop/web -i -- wc -c", 0, "0\n", ""),
        ("echo unasked | adsum exec shop/web -- wc -c; exit ${PIPESTATUS[1]}", 0, "0\n", ""),
        ("mkfifo typed; exec <>typed; echo y >&0; adsum exec shop/web -i -- head -n 1", 0, "y\n", ""),
        ("adsum exec shop/web -- yes | head -n 1", 141, "y\n", ""),
        ("echo 'cat /www/index.html; exit 4' | adsum connect shop/web", 4, "v1\n", ""),
    ] {
        assert_eq!(lab.server.user.shell(line).outcome(), (Some(code), output.into(), errors.into()), "{line}");
    }
    let (code, _, message) = lab.server.user.try_run("exec shop/web -- absent");
    assert_eq!(code, Some(125));
    assert_mentions(&message, &["could not be run", "\"absent\"", "not found"]);
    let unended = "mkfifo copy; exec <>copy; head -c 99999 /dev/zero >copy & adsum exec shop/web -i -- head -c 99999";
    let (code, _, note) = lab.server.user.shell(unended).outcome();
    assert!(code == Some(0) && note.contains("the command ended before its input did"), "{code:?} {note}");
    let cut = "mkfifo cut; exec <>cut; head -c 99999 /dev/zero >cut & adsum exec shop/web -i -- sh -c 'head -c 99999 >/tmp/f'";
    let (code, _, message) = lab.server.user.shell(cut).outcome();
    assert!(code == Some(125) && message.contains("the command ended before its input did"), "{code:?} {message}");
    in_a_terminal(&lab);
    over_the_protocol_of_older_clusters(&mut lab);
}

/// A proxy offers the API server only version 4, which is all that Kubernetes had before 1.30.
fn over_the_protocol_of_older_clusters(lab: &mut SingleCluster) {
    let (cluster, credential) = lab.cluster.access();
    let only_v4 = "proxy_buffering off; proxy_set_header Sec-WebSocket-Protocol v4.channel.k8s.io;";
    let proxy = Nginx::before(cluster["server"].as_str().unwrap(), only_v4, &lab.server.user, &lab.cluster);
    let behind = json!({"server": proxy.url, "insecure-skip-tls-verify": true});
    lab.server.user.write("older", &kubeconfig(&[("older", behind, credential)]));
    lab.restart_with("--kubeconfig older --context older --allow-exec");

    let command = lab.server.user.shell("echo in | adsum exec shop/web -i -- sh -c 'head -n 1; exit 3'");
    let (code, output, _) = command.outcome();
    assert_eq!((code, &*output), (Some(3), "in\n"));
    lab.server.user.start("exec shop/web -i -- cat").await_output("cannot pass on the end of input");
}

fn in_a_terminal(lab: &SingleCluster) {
    let tmux = Tmux::start(&lab.server.user, "sh");
    tmux.enter("before=$(stty -g); adsum connect shop/web; echo \"ended $? $(stty -g | grep -cx $before)\"");
    assert_mentions(&tmux.await_text("/ # "), &["In container app of web-"]);
    tmux.enter("sh -c 'while :; do stty size; sleep 0.2; done'");
    tmux.await_text("24 110");
    tmux.resize(91, 17);
    tmux.await_text("17 91");
    tmux.press("C-c");
    tmux.await_text("^C");
    tmux.enter("echo \"interrupted $? in $(cat /www/index.html)\"");
    tmux.await_text("interrupted 130 in v1");
    tmux.enter("exit 5");
    tmux.await_text("ended 5 1");

    // Without a remote terminal, Ctrl-C ends adsum itself.
    tmux.enter("adsum exec shop/web -- sh -c 'echo $((6 * 7)) began; sleep 999'");
    tmux.await_text("42 began");
    tmux.press("C-c");
    eventually(|| lab.server.user.items("audit")[0]["reason"].clone(), |reason| reason == "client_left");
}

#[test]
fn large_copies_arrive_whole_in_flat_memory_and_hold_up_no_status() {
    let lab = serving_web("--silent-after 12s");
    let user = &lab.server.user;
    let peak = |process: &Process| memory(process.id(), "VmHWM");
    let idle = user.shell("exec adsum exec shop/web -- sh -c 'echo began; sleep 999'");
    idle.await_output("began");
    let before = [&lab.server.process, &lab.collector, &idle].map(peak);

    // One copy in each direction is stuck on a reader that never reads, beside the two that are checked.
    let stuck = [
        user.shell("mkfifo unread; exec adsum exec shop/web -- cat /dev/zero 1<>unread"),
        user.shell("exec adsum exec shop/web -i -- sleep 999 </dev/zero"),
    ];
    let (_, checksum, _) = user.shell(&format!("head -c {COPY_BYTES} /dev/urandom | tee sent | sha256sum")).outcome();
    let arrived = user.shell("adsum exec shop/web -i -- sh -c 'tee /tmp/copy | sha256sum' <sent").outcome();
    assert_eq!(arrived, (Some(0), checksum.clone(), String::new()));
    let returned = user.shell("adsum exec shop/web -- cat /tmp/copy | sha256sum").outcome();
    assert_eq!(returned, (Some(0), checksum, String::new()));

    let endless = [
        user.shell("exec adsum exec shop/web -- sh -c 'echo began >&2; cat /dev/zero' >/dev/null"),
        user.shell("exec adsum exec shop/web -i -- sh -c 'echo began; cat >/dev/null; exit' </dev/zero"),
    ];
    endless.iter().for_each(|copy| drop(copy.await_output("began")));
    let watch = lab.server.watch("");
    lab.cluster.apply(&workload("Deployment", "cart", 1, "v1", SERVE));
    let seen = super::await_line(&watch, "cart@east ready live");
    assert!(seen.iter().all(|line| line.ends_with("live")), "{seen:?}");
    let open = user.items("audit").iter().filter(|entry| entry.get("endedAt").is_none()).count();
    assert_eq!(open, 5, "the copies must still be under way");

    let clients = stuck.iter().chain(&endless).map(peak).fold(0.0, f64::max);
    let after = [peak(&lab.server.process), peak(&lab.collector), clients];
    assert!(before.iter().zip(after).all(|(before, after)| after - before < FLAT), "from {before:?} to {after:?} MiB");
}

#[test]
fn a_quiet_or_stalled_session_outlasts_a_proxys_idle_timeout_on_both_of_its_legs() {
    let mut lab = serving_web("--silent-after 12s");
    let proxy = Nginx::before(&format!("https://127.0.0.1:{}", lab.server.port), "", &lab.server.user, &lab.cluster);
    lab.server.user.set("ADSUM_ENDPOINT", &proxy.url);
    lab.restart_both();

    let mut typed = lab.server.user.command("exec shop/web -i -- cat");
    let mut typed = typed.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let followed = lab.server.user.start("logs shop/web -f");
    followed.await_output("Log of");
    // Also longer than any patience of our own, and than the 30 s for which an HTTP client lets data go unacknowledged.
    let quiet = 5 * IDLE_TIMEOUT.as_secs();
    let stalled = [
        format!("head -c 99999999 /dev/zero | adsum exec shop/web -i -- sh -c 'sleep {quiet}; wc -c'"),
        format!("adsum exec shop/web -- head -c 99999999 /dev/zero | (sleep {quiet}; wc -c)"),
        // The command ends while the end of its output is still on its way.
        "adsum exec shop/web -- head -c 99999999 /dev/zero | (head -c 49999999; for _ in {1..50}; do head -c 1000000; sleep 0.7; done) | wc -c".to_owned(),
    ];
    let [upload, download, slow] = stalled.map(|line| lab.server.user.shell(&line));
    let waking = format!("adsum exec shop/web -- sh -c 'sleep {quiet}; echo awake | tee /proc/1/fd/1'");
    assert_eq!(lab.server.user.shell(&waking).outcome(), (Some(0), "awake\n".into(), String::new()));

    upload.await_output("the command has read no input");
    for (code, count, message) in [upload, download, slow].map(Process::outcome) {
        assert_eq!((code, &*count), (Some(0), "99999999\n"), "{message}");
    }
    followed.await_output("awake");
    typed.stdin.take().unwrap().write_all(b"still here").unwrap();
    let echoed = typed.wait_with_output().unwrap();
    assert_eq!((echoed.status.code(), &*echoed.stdout), (Some(0), &b"still here"[..]));
}
