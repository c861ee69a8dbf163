use std::collections::BTreeMap;

use adsum_model::Health::{self, Degraded, Deploying, Failed, Idle, NotReady, Ready, Suspended, Unknown};
use serde_json::{Value, json};

use super::{KindName, Rule, Rules, file};

const RULE: &str = r#"
kinds:
  - kind: Database.example.com
    version: [spec.image, spec.version]
    states:
      - state: failed
        when: {status.phase: ["error*", Lost]}
        message: "{status.phase}: {status.lastError}"
      - state: suspended
        when: {"metadata.annotations[example.com/off]": true}
      - state: degraded
        when: {status.health: {not: [green]}, status.repair: {present: false}}
      - state: deploying
        when: {status.ready: {below: spec.size}}
      - state: ready
        when:
          status.conditions[Ready].status: "True"
          status.members: {equals: "{spec.size}/{spec.size}"}
"#;

fn condition(subject: &str, status: &str, reason: &str) -> Value {
    json!({"type": subject, "status": status, "reason": reason})
}

#[test]
fn the_first_state_whose_tests_all_pass_decides() {
    let rule = &file::parse(RULE.as_bytes()).unwrap()[0].1;
    let ready = [condition("Ready", "False", ""), condition("Ready", "True", "")];
    for (status, health, message) in [
        (json!({"phase": "ErrorDisk", "lastError": "no space"}), Failed, "ErrorDisk: no space"),
        (json!({"phase": "Lost"}), Failed, "Lost"),
        (json!({"health": "red", "ready": 2}), Degraded, "health is red"),
        (json!({"health": "red", "repair": {"step": 1}}), Deploying, ""),
        (json!({"ready": "1"}), Deploying, "ready is 1"),
        (json!({"ready": 2, "members": "2/2", "conditions": ready}), Ready, "Ready is True, members is 2/2"),
        (json!({"ready": 2, "members": "2/2", "conditions": []}), Unknown, ""),
        (json!({"ready": 2, "members": "1/2", "conditions": ready, "phase": "New"}), Unknown, "phase is New"),
    ] {
        let reading = rule.read(&json!({"spec": {"size": 2}, "status": status}));
        assert_eq!((reading.health, reading.message.as_str()), (health, message), "{status}");
    }
    assert_eq!(rule.read(&json!({"metadata": {"annotations": {"example.com/off": "true"}}})).health, Suspended);
    assert_eq!(rule.read(&json!({"status": {}})).health, Deploying);
    assert_eq!(
        rule.version(&json!({"spec": {"image": "registry:5000/db:16.2", "version": 15}})).unwrap(),
        "registry:5000/db:16.2"
    );
}

#[test]
fn a_wrong_rule_is_refused_with_its_line() {
    let long = format!("{:?}", vec!["a".repeat(250); 20]);
    let many = format!("[{}]", ["a"; 21].join(", "));
    for (right, wrong, line, fault) in [
        ("Database.example.com", "Database", 3, "write KIND.GROUP"),
        ("    version:", "    verison:", 4, "verison"),
        ("spec.image,", ".spec.image,", 4, "is not a path"),
        ("state: failed", "state: broken", 6, "is not a state"),
        ("{status.phase: [", "{phase: [", 7, "must start with metadata, spec or status"),
        (r#"["error*", Lost]"#, &many, 7, "there can be 20 values"),
        (r#"["error*", Lost]"#, "", 7, "a value is missing"),
        ("{status.lastError}", "{status.lastError", 8, "is not closed"),
        ("{not:", "{unless:", 12, "is not a test"),
        ("below: spec.size", "below: [1]", 14, "a number or a path"),
        ("[Ready]", "[0]", 17, "an item's type or name"),
        ("state: deploying", "state: ready", 13, "ready needs evidence"),
        ("state: suspended", "state: ready", 9, "ready needs evidence"),
        (r#"["error*", Lost]"#, &long, 3, "4000 bytes of tests"),
        ("kinds:\n", "kinds:\n  - kind: Database.example.com\n", 4, "is listed twice"),
    ] {
        let (at, said) = file::parse(RULE.replacen(right, wrong, 1).as_bytes()).unwrap_err();
        assert!(at == line && said.contains(fault), "{wrong}: {at}: {said}");
    }
}

#[test]
fn no_shipped_rule_is_ready_without_a_status_or_with_one_that_it_does_not_know() {
    let rules = Rules::shipped();
    assert_eq!(rules.iter().count(), 31);
    for (name, kind) in rules.iter() {
        for status in
            [Value::Null, json!({"phase": "New", "state": "New", "conditions": [condition("New", "True", "")]})]
        {
            let health = kind.rule.read(&json!({"spec": {"replicas": 2}, "status": status})).health;
            assert!(![Ready, Health::Completed].contains(&health), "{name}: {status}");
        }
    }
}

#[test]
fn each_shipped_rule_tells_its_ready_example_from_the_others() {
    let examples: BTreeMap<String, BTreeMap<String, Value>> =
        serde_saphyr::from_str(include_str!("examples.yaml")).unwrap();
    for (name, kind) in Rules::shipped().iter() {
        let own = examples.get(&name.to_string()).unwrap_or_else(|| panic!("{name} has no examples"));
        assert!(own.contains_key("ready") && own.len() > 1, "{name}");
        for (state, object) in own {
            assert_eq!(json!(kind.rule.read(object).health), json!(state), "{name}: {object}");
        }
    }
}

#[test]
fn a_kind_is_written_with_its_group() {
    assert_eq!(" Cluster.Postgresql.cnpg.io".parse::<KindName>().unwrap().to_string(), "Cluster.postgresql.cnpg.io");
    for wrong in ["Cluster", "Cluster.", ".cnpg.io", "*.cnpg.io", "Cluster.cnpg.io/v1", "Cluster..io"] {
        assert!(wrong.parse::<KindName>().is_err(), "{wrong}");
    }
}

#[test]
fn the_general_rule_is_ready_only_with_evidence_and_no_sign_of_trouble() {
    let ready = || condition("Ready", "True", "");
    let beside = |subject, status, reason| json!({"conditions": [ready(), condition(subject, status, reason)]});
    let alone = |status, reason| json!({"conditions": [condition("Ready", status, reason)]});
    for (status, expected) in [
        (alone("True", "AsExpected"), Ready),
        (json!({"conditions": [{"type": "Available", "status": true}], "phase": "Running"}), Ready),
        (beside("Degraded", "False", "NoErrors"), Ready),
        (beside("NoWarnings", "True", ""), Ready),
        (beside("Progressing", "True", "NewReplicaSetAvailable"), Ready),
        (beside("Progressing", "False", ""), Ready),
        (beside("FailoverEnabled", "True", ""), Ready),
        (beside("Degraded", "True", ""), Degraded),
        (beside("DiskFull", "True", ""), Degraded),
        (beside("Synced", "False", ""), Degraded),
        (beside("Available", "False", ""), NotReady),
        (beside("Backup", "False", "UploadFailed"), Degraded),
        (beside("Reconciling", "True", ""), Deploying),
        (beside("Paused", "True", ""), Suspended),
        (json!({"conditions": [ready()], "phase": "CreateFailed"}), Degraded),
        (json!({"conditions": [ready()], "cluster": {"health": "RED"}}), Degraded),
        (json!({"conditions": [ready()], "failureMessage": "no quota"}), Degraded),
        (json!({"conditions": [ready()], "readyReplicas": 1}), Deploying),
        (json!({"conditions": [ready()], "sinks": [{"tasks": [{"state": "FAILED"}]}]}), Degraded),
        (
            json!({"conditions": [ready()], "listeners": [{"conditions": [condition("Accepted", "False", "Invalid")]}]}),
            Degraded,
        ),
        (json!({"conditions": [ready()], "lastError": "no quota"}), Degraded),
        (json!({"conditions": [ready()], "failedTasks": 1}), Degraded),
        (json!({"conditions": [ready()], "healthy": false}), Degraded),
        (json!({"conditions": [ready()], "history": [{"status": "failed"}], "steps": [{"phase": "Pending"}]}), Ready),
        (
            json!({"conditions": [ready()], "failureDomains": ["a"], "lastFailure": "2026-01-01T00:00:00Z", "errors": 0}),
            Ready,
        ),
        (beside("Running", "False", "Completed"), Ready),
        (beside("BlockStorageReady", "True", "FaultTolerant"), Ready),
        (beside("Backup", "False", "FailedNoSpace"), Degraded),
        (beside("OutOfDisk", "True", ""), Degraded),
        (json!({"conditions": [ready()], "phase": "Error: no space left"}), Degraded),
        (json!({"conditions": [ready()], "members": [{"state": "NotReady"}]}), Degraded),
        (json!({"conditions": [ready()], "terraformState": "{\"error\": \"planted\"}"}), Ready),
        (beside("RollingOut", "True", ""), Deploying),
        (beside("MachinesUpToDate", "False", ""), Degraded),
        (beside("PartiallyReady", "True", ""), Degraded),
        (
            json!({"conditions": [{"type": "Ready", "status": "False", "reason": "Migrating", "message": "Error: no table"}]}),
            Failed,
        ),
        (alone("False", "InvalidSpec"), Failed),
        (alone("False", "Creating"), Deploying),
        (alone("False", "Whatever"), NotReady),
        (alone("Unknown", ""), Deploying),
        (json!({"phase": "Running"}), Unknown),
        (json!({"conditions": "none"}), Unknown),
        (Value::Null, Unknown),
    ] {
        let health = Rule::default().read(&json!({"spec": {"replicas": 2}, "status": status})).health;
        assert_eq!(health, expected, "{status}");
    }
    assert_eq!(Rule::default().read(&json!({"spec": {"replicas": 0}, "status": alone("False", "")})).health, Idle);
}
