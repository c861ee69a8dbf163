//! Stands in for an API server whose objects never change. A real one needs over 20 GiB for 150,000 pods.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use adsum_tests::background::Background;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use lz4_flex::block::{compress_prepend_size, decompress_size_prepended};
use serde_json::{Value, json};

use crate::load::Count;
use crate::objects::{CUSTOM_KINDS, plural};

const PODS: &str = "/api/v1/pods";

pub struct StandIn {
    url: String,
    cluster: Arc<Cluster>,
    _serving: Background,
}

#[derive(Default)]
struct Cluster {
    /// By the path of their list, in order, and compressed.
    objects: HashMap<String, Vec<Vec<u8>>>,
    /// The resource version of its lists. A watch from any other has expired.
    version: AtomicU64,
    lists_of_pods: Count,
}

impl StandIn {
    pub fn start(objects: impl Iterator<Item = Value>) -> Self {
        let mut sorted = BTreeMap::new();
        for mut object in objects {
            object["metadata"]["resourceVersion"] = "1".into();
            let [api_version, kind, namespace, name] =
                ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"]
                    .map(|pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default());
            let root = if api_version == "v1" { "api" } else { "apis" };
            let key = (format!("/{root}/{api_version}/{}", plural(kind)), format!("{namespace}/{name}"));
            sorted.insert(key, compress_prepend_size(object.to_string().as_bytes()).as_slice().to_vec());
        }
        let mut cluster = Cluster { version: 1.into(), ..Cluster::default() };
        sorted.into_iter().for_each(|((path, _), object)| cluster.objects.entry(path).or_default().push(object));
        let cluster = Arc::new(cluster);
        let (_serving, url) = Background::serve(Router::new().fallback(answer).with_state(cluster.clone()));
        Self { url, cluster, _serving }
    }

    pub fn kubeconfig(&self) -> String {
        let named = |part: &str, fields| json!([{"name": "large", part: fields}]);
        let clusters = named("cluster", json!({"server": self.url}));
        let contexts = named("context", json!({"cluster": "large"}));
        json!({"current-context": "large", "clusters": clusters, "contexts": contexts}).to_string()
    }

    /// Lets every watch expire, and returns once the pods have been listed again.
    pub fn expire_watches(&self) {
        let before = self.cluster.lists_of_pods.get();
        self.cluster.version.fetch_add(1, Ordering::Relaxed);
        self.cluster.lists_of_pods.reach(before + 1);
    }
}

fn discovery(path: &str) -> Option<Value> {
    let group =
        |(api_version, _): (&str, _)| json!({"name": api_version.replace("/v1", ""), "versions": [{"version": "v1"}]});
    let custom = CUSTOM_KINDS.into_iter().find(|(api_version, _)| path == format!("/apis/{api_version}"));
    match path {
        "/version" => Some(json!({"gitVersion": "v1.34.0"})),
        "/api/v1/namespaces/kube-system" => Some(json!({"metadata": {"uid": "large"}})),
        "/apis" => Some(json!({"groups": CUSTOM_KINDS.map(group)})),
        _ => custom.map(|(_, kind)| json!({"resources": [{"name": plural(kind), "kind": kind, "namespaced": true}]})),
    }
}

async fn answer(State(cluster): State<Arc<Cluster>>, uri: Uri, query: Query<HashMap<String, String>>) -> Response {
    if let Some(found) = discovery(uri.path()) {
        return Json(found).into_response();
    }
    let number = |name: &str| query.get(name).and_then(|it| it.parse::<u64>().ok());
    let version = cluster.version.load(Ordering::Relaxed);
    match number("timeoutSeconds").filter(|_| query.contains_key("watch")) {
        Some(_) if number("resourceVersion") != Some(version) => {
            (StatusCode::GONE, Json(json!({"kind": "Status", "code": 410, "reason": "Expired"}))).into_response()
        }
        Some(seconds) => {
            let ended = async move {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                Ok::<_, Infallible>("")
            };
            Body::from_stream(futures::stream::once(ended)).into_response()
        }
        None => {
            let [first, limit] = [number("continue").unwrap_or(0), number("limit").unwrap_or(u64::MAX)];
            cluster.page(uri.path(), first as usize, limit as usize, version).into_response()
        }
    }
}

impl Cluster {
    fn page(&self, path: &str, first: usize, limit: usize, version: u64) -> String {
        let all = self.objects.get(path).map_or(&[][..], Vec::as_slice);
        let end = all.len().min(first.saturating_add(limit));
        let unpack = |object: &Vec<u8>| String::from_utf8(decompress_size_prepended(object).unwrap()).unwrap();
        let items = Vec::from_iter(all[first..end].iter().map(unpack)).join(",");
        let next = if end < all.len() { end.to_string() } else { String::new() };
        self.lists_of_pods.add((path == PODS && next.is_empty()).into());
        let metadata = json!({"resourceVersion": version.to_string(), "continue": next});
        format!(r#"{{"metadata":{metadata},"items":[{items}]}}"#)
    }
}
