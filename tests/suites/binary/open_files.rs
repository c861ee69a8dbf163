//! The limit on open files, of which each watch takes one.

use adsum_tests::background::block_on;
use adsum_tests::eventually;
use adsum_tests::lab::kubeconfig;
use adsum_tests::process::{User, fixed_port};
use serde_json::json;

use super::write_dead_kubeconfig;
use crate::assert_mentions;

/// `collector` and `up`, each with 100 namespaces.
fn commands() -> [String; 2] {
    let namespaces = Vec::from_iter((0..100).map(|number| format!("team-{number}"))).join(",");
    let collector = format!("collector --location east --endpoint http://127.0.0.1:{}", fixed_port());
    [collector, "up --listen 127.0.0.1:0".into()].map(|it| format!("ADSUM_TOKEN=any adsum {it} -n {namespaces}"))
}

#[test]
fn a_hundred_namespaces_are_watched_under_the_usual_soft_limit() {
    for command in commands() {
        // It never answers, so every connection stays open.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listener = block_on(async { socket.listen(4_096).unwrap().into_std().unwrap() });
        let server = format!("http://{}", listener.local_addr().unwrap());
        let user = User::default();
        user.write("mute", &kubeconfig(&[("mute", json!({"server": server}), json!({}))]));
        let running = user.shell(&format!("ulimit -Sn 1024 && exec env {command} --kubeconfig mute"));
        eventually(|| std::fs::read_dir(format!("/proc/{}/fd", running.id())).unwrap().count(), |open| *open > 1_200);
    }
}

#[test]
fn a_hard_limit_that_is_too_low_stops_the_start() {
    let user = User::default();
    write_dead_kubeconfig(&user);
    for command in commands() {
        let (code, _, message) =
            user.shell(&format!("ulimit -n 1024 && exec env {command} --kubeconfig dead")).outcome();
        assert_eq!(code, Some(1));
        assert_mentions(&message, &["open files", "the hard limit is 1024", "LimitNOFILE", "--namespace"]);
    }
}
