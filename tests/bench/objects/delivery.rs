//! What each team has besides its Deployments: Flux's objects, and a database that an operator runs.

use serde_json::{Value, json};

use super::{condition, object};
use crate::shape::digits;

const SOURCE: (&str, &str) = ("source.toolkit.fluxcd.io/v1", "GitRepository");
const KUSTOMIZATION: (&str, &str) = ("kustomize.toolkit.fluxcd.io/v1", "Kustomization");
const DATABASE: (&str, &str) = ("postgresql.cnpg.io/v1", "Cluster");
pub const CUSTOM_KINDS: [(&str, &str); 4] = [SOURCE, KUSTOMIZATION, DATABASE, ("cert-manager.io/v1", "Certificate")];

pub(super) fn of_team(namespace: &str) -> [Value; 3] {
    let revision = format!("main@sha1:{}", digits(40, namespace));
    let custom = |(api_version, kind), name, spec, mut status: Value| {
        status["observedGeneration"] = 1.into();
        status["conditions"] = json!([condition("Ready", true, "Succeeded")]);
        object(api_version, kind, (namespace, name), json!({"spec": spec, "status": status}))
    };
    let repository = json!({"url": format!("https://git.example/{namespace}")});
    let source = json!({"sourceRef": {"kind": SOURCE.1, "name": "apps"}});
    let database = json!({"instances": 3, "imageName": "registry.example/platform/postgresql:17.2"});
    [
        custom(SOURCE, "apps", repository, json!({"artifact": {"revision": revision}})),
        custom(
            KUSTOMIZATION,
            "apps",
            source,
            json!({"lastAppliedRevision": revision, "lastAttemptedRevision": revision}),
        ),
        custom(DATABASE, "database", database, json!({"phase": "Cluster in healthy state", "readyInstances": 3})),
    ]
}
