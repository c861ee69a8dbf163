//! What a session does after its pick, where that takes minutes or a kubelet that misbehaves.

use std::time::Duration;

use adsum_model::link::Question;
use adsum_model::session::{FromReplica, INPUT, OUTPUT, ToReplica};
use adsum_transport::{CHUNK_BYTES, Packet, Tunnel};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::time::{Instant, timeout};

use crate::faults::Fault;
use crate::harness::{Harness, allowing_sessions};
use crate::written::{deployment, play_with, with};

const POD: &str = "/pods/web-v1-0";

/// A collector that allows everything, with these faults ahead of the answer for its one pod.
async fn serving(faults: &[(&'static str, Fault)]) -> Harness {
    let mut objects = deployment(1);
    objects[2] = with(objects[2].take(), json!({"status": {"podIP": "10.0.0.7"}}));
    let pod = Fault::Body(objects[2].to_string().leak());
    let mut harness = play_with(allowing_sessions(), &[(0, objects)]);
    harness.cluster.set(&[faults, &[(POD, pod)]].concat());
    harness.run(1).await;
    harness
}

fn order(action: Value) -> Question {
    let workload = json!({"namespace": "shop", "kind": "Deployment", "name": "web"});
    let order = json!({"ticket": "any", "pick": {"workload": workload, "action": action}});
    Question::DialBack(serde_json::from_value(order).unwrap())
}

impl Harness {
    async fn open(&mut self, action: Value) -> Tunnel {
        assert_eq!(self.ask(order(action)).await, "");
        self.tunnels.recv().await.unwrap()
    }

    /// The user's end of a connection to port 80, and the API server's.
    async fn connect(&mut self) -> (Tunnel, DuplexStream) {
        let mut user = self.open(json!({"type": "connection", "port": 80})).await;
        assert_eq!(next_message(&mut user).await, "started");
        let mut pod = self.cluster.upgraded.lock().pop().unwrap();
        write_message(&mut pod, &[0, 80, 0]).await;
        (user, pod)
    }
}

/// A short binary websocket message.
async fn write_message(socket: &mut DuplexStream, message: &[u8]) {
    socket.write_all(&[&[0x82, message.len() as u8], message].concat()).await.unwrap();
}

async fn next_message(user: &mut Tunnel) -> String {
    let Ok(Packet::Text(text)) = user.receiver.receive().await else { panic!("no text came") };
    match FromReplica::decode(&text).unwrap().unwrap() {
        FromReplica::Started(_) => "started".to_owned(),
        FromReplica::Failed(why) => format!("{}: {why}", why.code),
        other => format!("{other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn after_the_end_of_input_a_connection_ends_well_only_if_the_pod_closes_it() {
    let mut harness = serving(&[]).await;
    let failed = |why| format!("connection_failed: the connection to port 80 of web-v1-0 failed: {why}");
    let close_frame = [0x88, 0];
    for (last_bytes, ending, seconds) in [
        (Some(&close_frame[..]), "Exited(0)".to_owned(), 0),
        (Some(&[]), failed("the connection to the API server was cut"), 0),
        (None, failed("it was quiet for 30s after the end of input"), 30),
    ] {
        let (mut user, mut pod) = harness.connect().await;
        user.sender.send(Packet::of_stream(INPUT, b"question")).await.unwrap();
        assert!(pod.read(&mut [0; 64]).await.unwrap() > 0);
        user.sender.send(Packet::Text(ToReplica::Eof(true).encode())).await.unwrap();
        tokio::time::sleep(Duration::from_secs(8)).await;
        write_message(&mut pod, b"\0answer").await;
        assert_eq!(user.receiver.receive().await.unwrap(), Packet::of_stream(OUTPUT, b"answer"));
        let answered = Instant::now();
        if let Some(bytes) = last_bytes {
            pod.write_all(bytes).await.unwrap();
            pod.shutdown().await.unwrap();
        }
        assert_eq!((next_message(&mut user).await, answered.elapsed().as_secs()), (ending, seconds));
    }
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_arrives_after_its_command_has_ended_is_no_success() {
    let mut harness = serving(&[]).await;
    for (bytes, ending) in [(CHUNK_BYTES, "data_cut: the command ended before its input did"), (10, "Exited(0)")] {
        let mut user = harness.open(json!({"type": "exec", "command": ["cat"], "stdin": true})).await;
        assert_eq!(next_message(&mut user).await, "started");
        let mut pod = harness.cluster.upgraded.lock().pop().unwrap();
        write_message(&mut pod, b"\x03{\"status\":\"Success\"}").await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        user.sender.send(Packet::of_stream(INPUT, &vec![0; bytes])).await.unwrap();
        let said = next_message(&mut user).await;
        assert!(said.starts_with(ending), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_quiet_connection_to_the_api_server_outlasts_a_load_balancers_idle_timeout() {
    let mut harness = serving(&[]).await;
    let (mut user, mut pod) = harness.connect().await;
    let started = Instant::now();
    while started.elapsed() < Duration::from_mins(5) {
        let read = timeout(Duration::from_secs(30), pod.read(&mut [0; 64])).await;
        assert!(matches!(read, Ok(Ok(1..))), "it carried nothing for 30 s, or was closed");
    }
    write_message(&mut pod, b"\0awake").await;
    assert_eq!(user.receiver.receive().await.unwrap(), Packet::of_stream(OUTPUT, b"awake"));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_passed_on_whether_the_api_server_or_a_kubelet_worded_it() {
    for (status, body, said) in [
        (500, "container not found (\"app\")\n", "Kubernetes answered 500 for web-v1-0: container not found (\"app\")"),
        (
            400,
            r#"{"message": "it is waiting to start"}"#,
            "Kubernetes answered 400 for web-v1-0: it is waiting to start",
        ),
        (502, "", "Kubernetes answered 502 for web-v1-0"),
    ] {
        let mut harness = serving(&[("/log", Fault::Answer(status, body))]).await;
        assert_eq!(
            next_message(&mut harness.open(json!({"type": "logs"})).await).await,
            format!("cannot_start: {said}")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_log_of_a_crash_is_found_while_the_kubelet_knows_no_previous_run() {
    let mut pod = deployment(1)[2].take();
    pod["status"]["containerStatuses"] = json!([{
        "name": pod["spec"]["containers"][0]["name"],
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1}},
    }]);
    let mut harness = serving(&[
        ("previous=true", Fault::Answer(400, r#"previous terminated container "app" in pod "web-v1-0" not found"#)),
        ("/log", Fault::Body("last words")),
        (POD, Fault::Body(pod.to_string().leak())),
    ])
    .await;
    let mut user = harness.open(json!({"type": "logs"})).await;
    assert_eq!(next_message(&mut user).await, "started");
    assert_eq!(user.receiver.receive().await.unwrap(), Packet::of_stream(OUTPUT, b"last words"));
    assert!(harness.cluster.requests.lock().iter().any(|(path, _)| path.contains("previous=true")));
}

#[tokio::test(start_paused = true)]
async fn a_collector_caps_its_sessions_whatever_the_aggregator_allows() {
    let mut harness = serving(&[]).await;
    let mut open = Vec::new();
    let listening = json!({"type": "portForward", "ports": [80]});
    for _ in 0..256 {
        open.push(harness.open(listening.clone()).await);
    }
    assert_eq!(harness.ask(order(listening.clone())).await, "the collector of east has 256 sessions open");
    open.pop();
    harness.run(1).await;
    assert_eq!(next_message(&mut harness.open(listening).await).await, "started");
}

#[tokio::test(start_paused = true)]
async fn a_throttled_request_for_a_connection_is_made_again() {
    let mut harness = serving(&[("/portforward", Fault::ThrottleFirst)]).await;
    harness.connect().await;
    assert_eq!(harness.cluster.requests.lock().iter().filter(|(path, _)| path.contains("/portforward")).count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_collector_that_cannot_see_the_workload_says_why() {
    let mut harness = serving(&[]).await;
    harness.cluster.set(&[("/deployments", Fault::Status(403))]);
    harness.run(120).await;
    let refusal = harness.ask(order(json!({"type": "logs"}))).await;
    assert!(refusal.contains("cannot see deployments: forbidden"), "{refusal}");
}
