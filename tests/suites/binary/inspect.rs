//! `adsum inspect`, on files as people save them.

use std::fs::File;
use std::time::{Duration, SystemTime};

use adsum_tests::process::User;
use serde_json::{Value, json};

use crate::assert_mentions;

/// With no UID, no namespace and no ReplicaSet, and at API versions that are long retired.
const SAVED: &str = "\
apiVersion: extensions/v1beta1
kind: Deployment
metadata: {name: web, generation: 2}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: 'web:2', resources: {requests: {cpu: 1}}}]}
status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-abc-1
  creationTimestamp: 2026-01-02T03:00:00Z
  ownerReferences: [{kind: ReplicaSet, name: web-abc}]
spec: {containers: [{name: app, image: 'web:2'}]}
status:
  conditions: [{type: PodScheduled, status: 'False', message: 0/3 nodes are available}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1beta1
kind: Ingress
metadata: {name: web}
spec: {rules: [{host: web.test, http: {paths: [{backend: {serviceName: web, servicePort: 80}}]}}]}
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
---
apiVersion: v1
kind: Secret
metadata: {name: key}
stringData: {key: planted}
";

fn verdicts(user: &User, arguments: &str) -> Vec<String> {
    let text = |record: &Value, pointer| record.pointer(pointer).and_then(Value::as_str).unwrap().to_owned();
    let each = |it: &Value| {
        format!("{} {}: {}", text(it, "/workload"), text(it, "/status/state"), text(it, "/status/message"))
    };
    user.items(&format!("inspect {arguments}")).iter().map(each).collect()
}

fn counted(kind: &str, name: &str, status: Value) -> Value {
    let template = json!({"spec": {"containers": [{"name": "app", "image": "web:2"}]}});
    let spec = json!({"replicas": 3, "template": template});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "generation": 2}, "spec": spec, "status": status})
}

#[test]
fn every_way_of_saving_gives_the_same_verdict() {
    let user = User::default();
    let documents: Vec<Value> = serde_saphyr::from_multiple(SAVED).unwrap();
    let list = serde_json::to_string_pretty(&json!({"kind": "List", "items": documents})).unwrap();
    let powershell = format!("\u{feff}{}", list.replace('\n', "\r\n"));
    std::fs::write(
        user.home().join("powershell.json"),
        Vec::from_iter(powershell.encode_utf16().flat_map(u16::to_le_bytes)),
    )
    .unwrap();
    user.write("plain.yaml", SAVED);
    user.write("notepad.yaml", &format!("\u{feff}{}", SAVED.replace('\n', "\r\n")));
    user.write("appended.yaml", &SAVED.replace("---\n", ""));
    std::fs::create_dir_all(user.home().join("dump/default")).unwrap();
    std::os::unix::fs::symlink("..", user.home().join("dump/default/circle")).unwrap();
    user.write("dump/logs.txt", "not: [an object");
    for (number, object) in documents.iter().enumerate() {
        let typed = json!({"apiVersion": object["apiVersion"], "kind": format!("{}List", object["kind"].as_str().unwrap()), "items": [{
            "metadata": object["metadata"], "spec": object["spec"], "status": object["status"],
        }]});
        user.write(&format!("dump/default/{number}.json"), &typed.to_string());
    }

    let expected = user.run("inspect plain.yaml -o json --at 2026-01-02T03:01:00Z");
    assert_mentions(
        &expected,
        &[r#""state": "deploying""#, "0/3 nodes are available", "http://web.test", r#""cpu": 1000"#],
    );
    assert!(!expected.contains("planted"));
    for path in ["powershell.json", "notepad.yaml", "appended.yaml", "dump", "plain.yaml notepad.yaml"] {
        assert_eq!(user.run(&format!("inspect {path} -o json --at 2026-01-02T03:01:00Z")), expected, "{path}");
    }
    let mut piped = user.command("inspect - -o json --at 2026-01-02T03:01:00Z");
    let piped = piped.stdin(File::open(user.home().join("plain.yaml")).unwrap()).output().unwrap();
    assert_eq!(String::from_utf8(piped.stdout).unwrap(), expected);
}

#[test]
fn allowances_are_counted_up_to_when_the_file_was_saved() {
    let user = User::default();
    user.write("saved.yaml", SAVED);
    let created = SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_322_800);
    for (seconds, state) in [(590, "deploying"), (610, "failed")] {
        let file = File::options().append(true).open(user.home().join("saved.yaml")).unwrap();
        file.set_modified(created + Duration::from_secs(seconds)).unwrap();
        assert_eq!(
            verdicts(&user, "saved.yaml"),
            [format!(
                "web {state}: cannot be scheduled: 0/3 nodes are available; nothing is serving; see replica web-abc-1"
            )]
        );
    }
}

#[test]
fn without_pods_it_judges_from_the_controllers_counts_and_says_so() {
    let user = User::default();
    let counts = |observed: u32, all: u32, updated: u32, ready: u32| json!({"observedGeneration": observed, "replicas": all, "updatedReplicas": updated, "readyReplicas": ready, "availableReplicas": ready});
    let objects = [
        counted("Deployment", "a-whole", counts(2, 3, 3, 3)),
        counted("Deployment", "b-old-pods-ready", counts(2, 6, 3, 3)),
        counted("StatefulSet", "c-unseen-edit", counts(1, 3, 3, 3)),
        counted("DaemonSet", "d-manifest", Value::Null),
    ];
    user.write("saved.json", &json!(objects).to_string());
    let waiting = "waiting for the controller to pick up the change";
    let basis = "no pods seen: judged from the controller's counts";
    let expected = [
        format!("a-whole ready: {basis}"),
        format!("b-old-pods-ready deploying: previous version still serving; {basis}"),
        format!("c-unseen-edit deploying: {waiting}; previous version still serving; {basis}"),
        format!("d-manifest deploying: {waiting}; nothing is serving; {basis}"),
    ];
    assert_eq!(verdicts(&user, "saved.json"), expected);
}

#[test]
fn a_broken_file_is_named_with_its_line_and_costs_no_other() {
    let user = User::default();
    user.write("good.yaml", SAVED);
    user.write("cut.json", "{\n  \"kind\": \"List\",\n  \"items\": [");
    user.write("mangled.yaml", "kind: Secret\ndata:\n  key: planted: [\n");
    user.write("table.txt", "NAME  READY\nweb   1/1\n");
    user.write("odd.json", &format!("\n{}", counted("Deployment", "odd", json!({"replicas": "planted"}))));
    let (code, output, notes) = user.try_run("inspect cut.json mangled.yaml absent.yaml table.txt odd.json good.yaml");
    assert_eq!(code, Some(1));
    assert_mentions(&output, &["default/odd  unknown", "default/web  failed"]);
    let faults =
        ["cut.json:3: not valid JSON", "mangled.yaml:3: not valid YAML", "absent.yaml: No such file", "table.txt:1: "];
    assert_mentions(&notes, &faults);
    assert_mentions(&notes, &["odd.json:2: cannot read deployments/odd: status.replicas: expected u32"]);
    assert!(!(output + &notes).contains("planted"));
}

#[test]
fn what_would_hide_a_workload_or_its_pods_is_not_passed_over() {
    let user = User::default();
    user.write("saved.yaml", SAVED);
    for (content, fault) in [
        ("", "more.yaml: is empty"),
        ("{kind: Status, status: Failure, code: 403}", "more.yaml:1: this is the API server's error 403"),
        ("{kind: deployment, metadata: {name: a}}", "misspelt; write Deployment"),
        ("{metadata: {name: a}, spec: {replicas: 1}}", "has no kind"),
    ] {
        user.write("more.yaml", content);
        assert_mentions(&user.fail("inspect saved.yaml more.yaml"), &[fault]);
    }
}

#[test]
fn other_kinds_are_passed_over() {
    let user = User::default();
    user.write("other.yaml", "apiVersion: example.test/v1\nkind: StatefulSet\nmetadata: {name: a}\n---\nreplicas: 3\n");
    let (code, output, notes) = user.try_run("inspect other.yaml -o json");
    assert_eq!((code, serde_json::from_str::<Value>(&output).unwrap()), (Some(0), json!({"items": []})));
    assert_eq!(
        notes,
        "No workload among 2 objects. To judge a custom resource, pass --kind StatefulSet.example.test.\n"
    );
}

#[test]
fn pods_without_their_sets_or_labels_are_sorted_by_the_controllers_count() {
    let user = User::default();
    let pod = |kind: &str, owner: &str, name: &str, ready: &str| {
        let metadata = json!({"name": name, "ownerReferences": [{"kind": kind, "name": owner}]});
        let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
        json!({"kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "app", "image": "web:2"}]}, "status": status})
    };
    let mut edited = counted(
        "Deployment",
        "edited",
        json!({"observedGeneration": 2, "replicas": 2, "updatedReplicas": 1, "readyReplicas": 1}),
    );
    edited["spec"]["replicas"] = 1.into();
    let whole = json!({"observedGeneration": 2, "desiredNumberScheduled": 1, "updatedNumberScheduled": 1, "numberReady": 1, "numberMisscheduled": null});
    let objects = [
        edited,
        pod("ReplicaSet", "edited-a", "edited-a-1", "True"),
        pod("ReplicaSet", "edited-b", "edited-b-1", "False"),
        json!({"type": "ADDED", "object": counted("DaemonSet", "whole", whole)}),
        pod("DaemonSet", "whole", "whole-1", "True"),
    ];
    user.write("saved.json", &json!(objects).to_string());
    assert_eq!(verdicts(&user, "saved.json"), ["edited deploying: previous version still serving", "whole ready: "]);
}

#[test]
fn a_saved_kustomization_says_what_holds_its_release_up() {
    let user = User::default();
    let saved = |ready: Value| {
        let mut web = counted("Deployment", "web", json!({}));
        web["metadata"]["namespace"] = json!("shop");
        web["metadata"]["labels"] =
            json!({"kustomize.toolkit.fluxcd.io/namespace": "flux", "kustomize.toolkit.fluxcd.io/name": "all"});
        let flux = |group: &str, kind: &str, ready: Value| {
            json!({"apiVersion": format!("{group}.toolkit.fluxcd.io/v1"), "kind": kind,
                "metadata": {"namespace": "flux", "name": "all"},
                "spec": {"sourceRef": {"kind": "GitRepository", "name": "all"}}, "status": {"conditions": [ready]}})
        };
        let source = flux("source", "GitRepository", json!({"type": "Ready", "status": "True"}));
        let items = [web, source, flux("kustomize", "Kustomization", ready)];
        user.write("all.json", &json!({"kind": "List", "items": items}).to_string());
        let steps = user.items("inspect all.json")[0]["status"]["conditions"].clone();
        (json!([steps[0]["status"], steps[1]["status"]]), user.try_run("inspect all.json").2)
    };
    assert_eq!(saved(json!({"type": "Ready", "status": "True"})), (json!(["Unknown", "True"]), String::new()));
    let (steps, said) = saved(json!({"type": "Ready", "status": "False", "message": "no kustomization.yaml"}));
    assert_eq!(steps, json!(["False", "False"]));
    assert_mentions(&said, &["Release flux/all: Flux cannot apply it: no kustomization.yaml"]);
}

#[test]
fn a_deletion_in_a_watch_log_takes_away_that_object_alone() {
    let user = User::default();
    let ready = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    let event = |change: &str, name: &str, uid: &str| {
        let mut object = counted("Deployment", name, ready.clone());
        object["metadata"]["uid"] = uid.into();
        format!("{}\n", json!({"type": change, "object": object}))
    };
    let added = [("kept", ""), ("gone", ""), ("anew", "2")].map(|(name, uid)| event("ADDED", name, uid));
    user.write("log.json", &(added.concat() + &event("DELETED", "gone", "") + &event("DELETED", "anew", "1")));
    let names = Vec::from_iter(user.items("inspect log.json").into_iter().map(|mut it| it["workload"].take()));
    assert_eq!(names, ["anew", "kept"]);
}
