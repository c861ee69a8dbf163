//! A Deployment, with all that Kubernetes makes for it.

use serde_json::{Value, json};

use super::{condition, network, object, owned_by, pod};
use crate::shape::{self, TEAMS, digits, is_among};

/// Its ReplicaSets. Only the last has pods.
const REVISIONS: u32 = 3;

pub struct Deployment {
    pub namespace: String,
    pub name: String,
    pub replicas: u32,
    /// Its first pod keeps crashing.
    pub crashes: bool,
    /// How many the cluster has.
    pub nodes: u32,
}

impl Deployment {
    pub fn new(namespace: &str, name: &str, replicas: u32) -> Self {
        Self { namespace: namespace.into(), name: name.into(), replicas, crashes: false, nodes: 1 }
    }

    pub(super) fn numbered(number: u32) -> Self {
        let namespace = format!("team-{}", number % TEAMS);
        let usual = Self::new(&namespace, &format!("storefront-service-{number}"), shape::replicas(number));
        Self { crashes: is_among(3, ("crashes", number)), ..usual }
    }

    pub fn objects(&self) -> Vec<Value> {
        let sets = (1..=REVISIONS).map(|revision| self.replica_set(revision));
        let pods = (0..self.replicas).map(|number| self.pod(number));
        [self.deployment()].into_iter().chain(sets).chain(pods).chain(network::service(self)).collect()
    }

    pub fn pod_name(&self, number: u32) -> String {
        format!("{}-{number:05x}", self.set_name(REVISIONS))
    }

    pub fn pod(&self, number: u32) -> Value {
        let mut template = self.template(REVISIONS);
        template["metadata"]["labels"]["pod-template-hash"] = self.hash(REVISIONS).into();
        template["metadata"]["generateName"] = format!("{}-", self.set_name(REVISIONS)).into();
        template["metadata"]["ownerReferences"] =
            owned_by("apps/v1", "ReplicaSet", &self.namespace, &self.set_name(REVISIONS));
        let name = self.pod_name(number);
        let node = shape::node(shape::hash(&name) % u64::from(self.nodes));
        object("v1", "Pod", (&self.namespace, &name), pod::running(template, &node, !self.is_ready(number)))
    }

    pub(super) fn is_ready(&self, pod: u32) -> bool {
        !self.crashes || pod > 0
    }

    fn hash(&self, revision: u32) -> String {
        digits(10, (&self.name, revision))
    }

    fn set_name(&self, revision: u32) -> String {
        format!("{}-{}", self.name, self.hash(revision))
    }

    fn template(&self, revision: u32) -> Value {
        pod::template(&self.namespace, &self.name, &format!("1.{revision}.0"))
    }

    fn counts(&self, replicas: u32) -> Value {
        let ready = (0..replicas).filter(|pod| self.is_ready(*pod)).count();
        json!({"observedGeneration": 1, "replicas": replicas, "readyReplicas": ready, "availableReplicas": ready})
    }

    fn deployment(&self) -> Value {
        let spec = json!({
            "replicas": self.replicas, "selector": {"matchLabels": {"app": self.name}}, "template": self.template(REVISIONS),
            "strategy": {"type": "RollingUpdate"}, "progressDeadlineSeconds": 600,
        });
        let labels = json!({
            "app": self.name, "app.kubernetes.io/part-of": self.namespace,
            "kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": self.namespace,
        });
        let annotations = json!({
            "deployment.kubernetes.io/revision": REVISIONS.to_string(),
            "kubectl.kubernetes.io/last-applied-configuration": spec.to_string(),
        });
        let mut status = self.counts(self.replicas);
        status["updatedReplicas"] = self.replicas.into();
        status["conditions"] = json!([
            condition("Available", !self.crashes, "MinimumReplicasAvailable"),
            condition("Progressing", true, "NewReplicaSetAvailable"),
        ]);
        let fields =
            json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec, "status": status});
        object("apps/v1", "Deployment", (&self.namespace, &self.name), fields)
    }

    fn replica_set(&self, revision: u32) -> Value {
        let replicas = if revision == REVISIONS { self.replicas } else { 0 };
        let mut template = self.template(revision);
        template["metadata"]["labels"]["pod-template-hash"] = self.hash(revision).into();
        let metadata = json!({
            "labels": template["metadata"]["labels"], "annotations": {"deployment.kubernetes.io/revision": revision.to_string()},
            "ownerReferences": owned_by("apps/v1", "Deployment", &self.namespace, &self.name),
        });
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": self.name}}, "template": template});
        let fields = json!({"metadata": metadata, "spec": spec, "status": self.counts(replicas)});
        object("apps/v1", "ReplicaSet", (&self.namespace, &self.set_name(revision)), fields)
    }

    pub(super) fn autoscaler(&self) -> Value {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": self.name});
        let spec = json!({"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 2 * self.replicas});
        let status = json!({
            "currentReplicas": self.replicas, "desiredReplicas": self.replicas,
            "conditions": [condition("AbleToScale", true, "ReadyForNewScale")],
        });
        let fields = json!({"spec": spec, "status": status});
        object("autoscaling/v2", "HorizontalPodAutoscaler", (&self.namespace, &self.name), fields)
    }
}
