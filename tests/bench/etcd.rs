//! Fills a cluster through its etcd. Through the API server, the pods and their statuses would take many minutes.

use std::io::Write;
use std::process::Stdio;

use adsum_tests::lab::Cluster;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::objects::{CUSTOM_KINDS, plural};

/// Within etcd's limits on a transaction.
const MAX_OBJECTS: usize = 128;
const MAX_BYTES: usize = 1 << 20;

/// A control plane that holds these objects, and whose controllers are stopped so that they stay as they are.
pub fn cluster_with(objects: impl Iterator<Item = Value>) -> Cluster {
    let cluster = Cluster::without_node("bench");
    CUSTOM_KINDS.into_iter().for_each(|(api_version, kind)| cluster.install_crd(api_version, kind));
    cluster.command("stop controllers");
    cluster.command("stop scheduler");
    let mut objects = objects.peekable();
    while objects.peek().is_some() {
        let mut puts = Vec::new();
        let mut bytes = 0;
        while puts.len() < MAX_OBJECTS
            && bytes < MAX_BYTES
            && let Some(object) = objects.next()
        {
            let json = object.to_string();
            bytes += json.len();
            puts.push(json!({"requestPut": {"key": STANDARD.encode(key(&object)), "value": STANDARD.encode(json)}}));
        }
        commit(&cluster, &json!({"success": puts}));
    }
    cluster
}

fn commit(cluster: &Cluster, transaction: &Value) {
    let mut curl = cluster.enter("curl");
    curl.args(["--silent", "--fail-with-body", "--noproxy", "*", "--data-binary", "@-", "127.0.0.1:2379/v3/kv/txn"]);
    let mut curl = curl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    curl.stdin.take().unwrap().write_all(transaction.to_string().as_bytes()).unwrap();
    let output = curl.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

/// Where the API server keeps an object.
fn key(object: &Value) -> String {
    let [api_version, kind, namespace, name] = ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"]
        .map(|pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default());
    let plural = plural(kind);
    let folder = match kind {
        "Node" => "minions".to_owned(),
        "Service" => "services/specs".to_owned(),
        "Ingress" => "ingress".to_owned(),
        _ if CUSTOM_KINDS.contains(&(api_version, kind)) => api_version.replace("/v1", &format!("/{plural}")),
        _ => plural,
    };
    format!("/registry/{folder}/{namespace}/{name}").replace("//", "/")
}
