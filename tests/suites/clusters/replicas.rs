//! `replicas`, `logs` and `port-forward`, and the replica that each command picks.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};

use adsum_tests::eventually;
use adsum_tests::lab::{Cluster, SERVE, probed, workload};
use adsum_tests::process::User;
use serde_json::json;

use super::{SingleCluster, front_page};
use crate::assert_mentions;

/// Its first run crashes, and its second stays up without ever being ready.
fn crashing_once() -> serde_json::Value {
    let script =
        format!("if [ ! -e /state/ran ]; then touch /state/ran; echo last words; exit 3; fi; echo again; {SERVE}");
    let mut object = probed(workload("Deployment", "web", 2, "v2", &script), "test -e /state/ready");
    let pod = &mut object["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": "state", "emptyDir": {}}]);
    pod["containers"][0]["volumeMounts"] = json!([{"name": "state", "mountPath": "/state"}]);
    object
}

#[test]
fn through_a_rollout_exec_picks_what_is_ready_and_logs_what_crashed() {
    let lab = SingleCluster::start("", "--allow-exec --allow-logs");
    let user = &lab.server.user;
    lab.serve_web(2);
    let pods = lab.pods("web");
    assert_eq!(pods.len(), 2);
    for pod in pods {
        assert_eq!(user.run(&format!("exec shop/web --replica {pod} -- hostname")).trim(), pod);
    }

    lab.cluster.apply(&crashing_once());
    eventually(|| user.try_run("logs shop/web --version v2 --current").1, |log| log == "again\n");
    let table = eventually(|| user.run("replicas shop/web"), |table| table.contains("1 restart"));
    let rows = Vec::from_iter(table.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace())[2..5].join(" ")));
    assert_eq!(rows, ["v2 no 1", "v1 yes 0", "v1 yes 0"], "{table}");
    assert_eq!(user.run("exec shop/web -- cat /www/index.html"), "v1\n");
    let (code, log, note) = user.try_run("logs shop/web");
    assert_eq!((code, &*log), (Some(0), "last words\n"));
    assert_mentions(&note, &["Previous run of container app of web-", "(v2, not ready) in east", "exited with code 3"]);
    assert_eq!(user.run("logs shop/web --previous"), log);
    user.run("env set all !nothing");
    assert_eq!(user.run("logs shop/web --env all"), log);
    assert_eq!(user.run("replicas shop/web -o name").lines().filter(|name| name.starts_with("web-")).count(), 3);
    assert_mentions(&user.fail("logs shop/web --version v1 --previous"), &["has no previous run"]);

    let mut following = user.start("logs shop/web -f");
    following.await_output("again");
    user.run("exec shop/web --version v2 -- touch /state/ready");
    // A command can fail meanwhile, in an old replica that the rollout has just stopped.
    eventually(|| user.try_run("exec shop/web -- cat /www/index.html").1, |version| version == "v2\n");
    lab.cluster.kubectl("delete deployment web");
    assert_eq!(following.wait(), Some(0));
    assert_mentions(&following.stderr(), &["The container has ended."]);

    lab.cluster.apply(&probed(workload("Deployment", "crash", 1, "v1", "seq 3; exit 1"), "false"));
    lab.await_verdict("crash", "failed ContainerExited", "");
    assert_eq!(user.run("logs shop/crash --tail 2"), "2\n3\n");
    let stamped = user.run("logs shop/crash --tail 1 --timestamps --since 1h");
    assert!(stamped.starts_with("20") && stamped.ends_with("Z 3\n"), "{stamped}");
}

#[test]
fn up_forwards_ports_and_follows_a_replaced_replica() {
    let cluster = Cluster::up("east");
    let user = User::default();
    let serving =
        format!("httpd -h /www; nc -ll -p 7 -e cat & nc -ll -p 8 -e sh -c 'echo first; sleep 8; echo last' & {SERVE}");
    let roll = |tag| {
        let mut object = workload("Deployment", "web", 1, tag, &serving);
        let probe = json!({"tcpSocket": {"port": 7}, "periodSeconds": 1});
        object["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = probe;
        cluster.apply(&object);
        user.run(&format!("wait shop/web --version {tag} --hold 0s"));
    };
    let up = user.start(&format!("up --listen 127.0.0.1:0 --allow-exec --kubeconfig {}", cluster.kubeconfig));
    up.await_output("In another terminal");
    roll("v1");
    let mut forward = user.start("port-forward shop/web :80 :7 :9 :8");
    eventually(|| forward.stdout().lines().count(), |lines| *lines == 4);
    let addresses = Vec::from_iter(forward.stdout().lines().map(|line| line.split(' ').nth(2).unwrap().to_owned()));

    std::thread::scope(|scope| {
        (0..8).for_each(|_| drop(scope.spawn(|| assert_eq!(front_page(&addresses[0]).unwrap(), "v1\n"))));
    });
    let sent = Vec::from_iter((0..5_000_000_u32).map(|number| (number % 251) as u8));
    let mut echoed = vec![0; 5_000_000];
    let socket = TcpStream::connect(&addresses[1]).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| (&socket).write_all(&sent).and_then(|()| socket.shutdown(Shutdown::Write)).unwrap());
        (&socket).read_exact(&mut echoed).unwrap();
    });
    assert!(echoed == sent, "other bytes came back");
    let mut pausing = TcpStream::connect(&addresses[3]).unwrap();
    let mut answer = String::new();
    pausing.shutdown(Shutdown::Write).and_then(|()| pausing.read_to_string(&mut answer)).unwrap();
    assert_eq!(answer, "first\nlast\n");
    // The echo never learns of the end of its input, so nothing says that its answer is whole.
    assert_eq!((&socket).read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);

    assert!(front_page(&addresses[2]).is_err(), "a closed port is no empty answer");
    forward.await_output("nothing listens on port 9 of web-");
    cluster.kubectl("delete deployment web --cascade=foreground");
    assert!(front_page(&addresses[0]).is_err());
    roll("v2");
    assert_eq!(front_page(&addresses[0]).unwrap(), "v2\n");
    assert_mentions(&forward.await_output("Now to web-"), &["(v2)"]);
    assert_mentions(&user.fail(&format!("port-forward shop/web {}:80", &addresses[0][10..])), &["cannot listen"]);

    let mut open = TcpStream::connect(&addresses[1]).unwrap();
    open.write_all(b"part").and_then(|()| open.read_exact(&mut [0; 4])).unwrap();
    forward.signal("INT");
    assert_eq!(forward.wait(), Some(0));
    assert_eq!(open.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset, "it must not read as complete");
}
