//! Kinds that no code of the collector names, from their watches to their reports.

use std::sync::Arc;

use adsum_model::link::FromCollector;
use adsum_model::{Kind, Observation, Text};
use serde_json::{Value, json};

use super::dry_run::dry_run;
use crate::cluster::Replay;
use crate::context::WorkloadContext;
use crate::kinds::{KindDefinition, Registry, VersionPods, VersionSet, WorkloadKind};
use crate::objects::{KindDetails, PODS, RawObject, ResourceSpec, Template, Workload, parse};
use crate::settings::Settings;

/// A kind whose workloads own their pods, and want as many as a field of their spec says.
struct Configured {
    desired: Option<u32>,
}

impl KindDetails for Configured {}

impl WorkloadKind for Configured {
    fn versions<'a>(&self, ctx: &WorkloadContext<'a>) -> Result<VersionSet<'a>, Text> {
        let pods = VersionPods::with_pods(ctx.owned(ctx.object)?.pods);
        let mut versions = VersionSet::new(ctx, vec![pods], Some(0));
        versions.desired = self.desired;
        Ok(versions)
    }
}

fn kind_from(rule: Value) -> KindDefinition {
    let text = |key: &str| rule[key].as_str().unwrap().to_owned();
    let spec = ResourceSpec::new(&text("apiVersion"), &text("plural"), &text("kind"));
    let resource = spec.custom().workloads(Kind(text("kind").into()), &[&PODS]).build();
    let field = text("replicas");
    KindDefinition::new(&resource, move |json| {
        let RawObject { metadata, spec, .. } = parse::<RawObject<Value, Value>>(json)?;
        let details = Configured { desired: spec[&field].as_u64().map(|count| count as u32) };
        let workload = Workload::new(&metadata, Template::default(), 0, details);
        Ok((metadata, workload))
    })
}

/// A Database and a Queue, each with one crashing pod.
fn recording() -> String {
    let mut lines = vec![json!({"recorded": "2026-01-02T03:00:00Z", "version": "v1.34.3", "uid": "test"})];
    for (kind, plural) in [("Database", "databases"), ("Queue", "queues")] {
        let metadata = json!({"namespace": "shop", "name": "orders", "uid": kind});
        let workload = json!({"metadata": metadata, "spec": {"instances": 3, "brokers": 5}});
        let owner = json!({"apiVersion": "example.test/v1", "kind": kind, "uid": kind, "controller": true});
        let metadata = json!({"namespace": "shop", "name": plural, "uid": plural, "ownerReferences": [owner]});
        let container = json!({"name": "app", "state": {"terminated": {"exitCode": 7}}});
        let pod = json!({"metadata": metadata, "status": {"containerStatuses": [container]}});
        for (resource, object) in [(plural, workload), ("pods", pod)] {
            lines.push(json!({"ms": 0, "resource": resource, "type": "ADDED", "object": object}));
        }
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Each reported workload's kind, wanted replicas and problem.
async fn reported(kinds: Registry) -> Vec<String> {
    let mut found = Vec::new();
    let collect = |line: &str| {
        if let Some(FromCollector::Reports(reports)) = FromCollector::decode(line).unwrap() {
            for report in reports {
                let Observation { desired, wanted, .. } = serde_json::from_str(report.content()).unwrap();
                found.push(format!("{} {}: {}", report.key.kind, desired.unwrap(), wanted.problem.unwrap().message));
            }
        }
        Ok(())
    };
    let server = Arc::new(Replay::new(&recording()).unwrap());
    dry_run(&Settings::new("east".parse().unwrap()), &kinds, server, collect).await.unwrap();
    found
}

#[tokio::test(start_paused = true)]
async fn kinds_that_are_made_at_run_time_are_watched_and_reported() {
    let rules = [
        json!({"apiVersion": "example.test/v1", "kind": "Database", "plural": "databases", "replicas": "instances"}),
        json!({"apiVersion": "example.test/v1", "kind": "Queue", "plural": "queues", "replicas": "brokers"}),
    ];
    assert_eq!(
        reported(Registry::with_extra_kinds(rules.map(kind_from).into())).await,
        ["Database 3: container app exited with code 7", "Queue 5: container app exited with code 7"]
    );
    assert_eq!(reported(Registry::builtin()).await, [""; 0]);
}
