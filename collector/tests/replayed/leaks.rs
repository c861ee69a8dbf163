//! No literal value of a template leaves in anyone's text.

use adsum_collector::Settings;
use adsum_model::link::Question;
use adsum_model::{Kind, WorkloadKey};
use serde_json::{Value, json};

use crate::causes::{starting, waiting};
use crate::harness::settings;
use crate::written::{condition, deployment, object, play, play_with, seen, template, time, warning, with};

const VALUE: &str = "plum-7741-walrus";
const POLICY: &str = "ValidatingAdmissionPolicy 'no-literals' with binding 'shop' denied request:";

/// A template with the value, and with harmless ones that are words of the messages.
fn with_value(value: &str) -> Value {
    let mut template = template("v1");
    let env = json!([{"name": "PASSWORD", "value": value}, {"name": "MODE", "value": "request"}]);
    template["spec"]["containers"][0]["env"] = env;
    template["spec"]["containers"][0]["args"] = json!(["refused", "--token=otter5520"]);
    template
}

fn denial() -> String {
    format!(r#"pods "web-0" is forbidden: {POLICY} move {VALUE} and otter5520 to a Secret"#)
}

#[tokio::test(start_paused = true)]
async fn a_refusal_keeps_the_policy_and_its_reason_and_loses_the_value_for_every_kind() {
    let observed = json!({"observedGeneration": 1});
    let mut of_deployment = deployment(1);
    of_deployment.pop();
    of_deployment.iter_mut().for_each(|it| it["spec"]["template"] = with_value(VALUE));
    of_deployment[1]["status"] =
        json!({"conditions": [condition("ReplicaFailure", "True", "FailedCreate", &denial())]});
    let told_by_event = |kind: &str, spec: Value| {
        let workload = object(kind, "web", json!({"spec": spec, "status": observed}));
        vec![warning(&workload, 0, "FailedCreate", &format!("Error creating: {}", denial())), workload]
    };
    let of_jobs = json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": with_value(VALUE)}}});
    for objects in [
        of_deployment,
        told_by_event("StatefulSet", json!({"template": with_value(VALUE)})),
        told_by_event("DaemonSet", json!({"template": with_value(VALUE)})),
        told_by_event("CronJob", of_jobs),
    ] {
        let harness = seen(objects).await;
        harness.check(
            "web",
            "failed PodsRefused",
            &format!("are refused: {POLICY} move [value] and [value] to a Secret"),
        );
        assert!(!harness.wire.contains("-7741") && !harness.wire.contains("otter5520"), "{}", harness.wire);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_outlasts_its_template_still_loses_that_templates_value() {
    let set = object(
        "StatefulSet",
        "web",
        json!({"spec": {"template": with_value(VALUE)}, "status": {"observedGeneration": 1}}),
    );
    let refusal = warning(&set, 0, "FailedCreate", &format!("Error creating: {}", denial()));
    let edited = with(set.clone(), json!({"spec": {"template": with_value("another")}}));
    let mut harness = play(&[(0, vec![set, refusal]), (5, vec![edited])]);
    harness.until(6).await.check("web", "failed PodsRefused", "move [value] and");
    assert!(!harness.wire.contains("-7741"));
}

#[tokio::test(start_paused = true)]
async fn a_gate_a_node_and_a_program_quote_no_value_in_a_record_or_in_the_list_of_replicas() {
    let said = format!("cannot use {VALUE} here");
    let mut gated = starting(json!({"ready": true, "state": {"running": {"startedAt": time(0)}}}));
    gated[2]["spec"]["readinessGates"] = json!([{"conditionType": "lb.test/in"}]);
    gated[2]["status"]["conditions"].as_array_mut().unwrap().push(condition("lb.test/in", "False", "Bad", &said));
    let mut unmounted = starting(json!({}));
    unmounted.push(warning(&unmounted[2], 0, "FailedMount", &format!(r#"failed for volume "v" : {said}"#)));
    let crashed = starting(json!({"state": {"terminated": {"exitCode": 1, "message": said}}}));
    for mut objects in [gated, unmounted, crashed] {
        objects[..2].iter_mut().for_each(|it| it["spec"]["template"] = with_value(VALUE));
        let mut harness = play_with(Settings { program_output: true, ..settings() }, &[(0, objects)]);
        assert!(
            harness.until(1).await.summary("web").contains("cannot use [value] here"),
            "{}",
            harness.summary("web")
        );
        let key = WorkloadKey::new("shop", "web", Kind("Deployment".into()));
        harness.ask(Question::Replicas(key)).await;
        assert_eq!(
            (harness.wire.matches("cannot use [value] here").count(), harness.wire.contains("-7741")),
            (2, false)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_prints_part_of_a_script_loses_its_value() {
    let mut objects = starting(json!({"state": {"running": {"startedAt": time(0)}}}));
    objects.push(warning(&objects[2], 0, "Unhealthy", &format!("Readiness probe failed: login: {VALUE} is wrong")));
    let args = json!(["-c", format!("login {VALUE}")]);
    objects[..2].iter_mut().for_each(|it| it["spec"]["template"]["spec"]["containers"][0]["args"] = args.clone());
    let mut harness = play_with(Settings { program_output: true, ..settings() }, &[(0, objects)]);
    let summary = harness.until(1).await.summary("web");
    assert!(summary.contains("readiness probe (login: [value] is wrong)"), "{summary}");
    assert!(!harness.wire.contains("-7741"));
}

#[tokio::test(start_paused = true)]
async fn the_reason_of_a_wait_and_the_name_of_a_pull_secret_lose_a_value() {
    let unknown = starting(waiting(&format!("rpc error: cannot use {VALUE}"), ""));
    let mut denied = starting(waiting("ErrImagePull", "pull access denied"));
    let unretrieved = format!("Unable to retrieve some image pull secrets ({VALUE})");
    denied.push(warning(&denied[2], 0, "FailedToRetrieveImagePullSecret", &unretrieved));
    for (mut objects, expected) in [(unknown, "rpc error: cannot use [value]"), (denied, "Secret [value] is missing")] {
        objects[..2].iter_mut().for_each(|it| it["spec"]["template"] = with_value(VALUE));
        let harness = seen(objects).await;
        assert!(harness.wire.contains(expected) && !harness.wire.contains("-7741"), "{}", harness.wire);
    }
}
