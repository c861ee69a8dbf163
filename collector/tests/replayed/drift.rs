//! Digests, as they go from pods and their nodes to a comparison.

use adsum_model::drift::{LocatedObservation, of_digests};
use serde_json::json;

use crate::written::{deployment, object, seen};

#[tokio::test(start_paused = true)]
async fn a_digest_for_each_architecture_is_no_drift() {
    for (architectures, drifts) in [(["amd64", "arm64"], 0), (["arm64", "arm64"], 1)] {
        let mut objects = deployment(2);
        for (number, architecture) in architectures.into_iter().enumerate() {
            let id = format!("web@sha256:{}", number.to_string().repeat(64));
            objects[2 + number]["status"]["containerStatuses"][0]["imageID"] = id.into();
            let metadata = json!({"namespace": null, "labels": {"kubernetes.io/arch": architecture}});
            objects.push(object("Node", &format!("node-{number}"), json!({"metadata": metadata})));
        }
        let harness = seen(objects).await;
        let location = &"east".parse().unwrap();
        let sighting =
            LocatedObservation { location, observation: &harness.judged("web").observation, since: Default::default() };
        assert_eq!(of_digests([sighting]).len(), drifts);
    }
}
