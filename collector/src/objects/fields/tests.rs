use adsum_model::template::NOT_COMPARABLE;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Authors, LocalFields};
use crate::objects::Template;

const SECRET: &str = "plum-7741-walrus";

fn fields(container: Value, pod: Value, metadata: Value) -> LocalFields {
    let mut template = json!({"metadata": metadata, "spec": pod});
    template["spec"]["containers"] = json!([container]);
    let container = template["spec"]["containers"][0].as_object_mut().unwrap();
    container.insert("name".into(), "app".into());
    container.entry("image").or_insert("web:1".into());
    Template::deserialize(template).unwrap().fields
}

fn line(before: &LocalFields, after: &LocalFields) -> String {
    after.change_from((&"v1".into(), before), |_| None).unwrap().to_string()
}

#[test]
fn each_kind_of_field_shows_its_value_or_only_its_name() {
    let env = |source: Value| json!({"env": [source]});
    let from_secret =
        |name: &str| env(json!({"name": "DB", "valueFrom": {"secretKeyRef": {"name": name, "key": "url"}}}));
    let memory = |amount: Value| json!({"resources": {"limits": {"memory": amount}}});
    let probe = |path: &str, timeout: u32| json!({"readinessProbe": {"httpGet": {"path": path, "port": 80}, "timeoutSeconds": timeout}});
    for (before, after, expected) in [
        (json!({"image": "r.example/web:1"}), json!({"image": "r.example/web:2"}), "image web:1 → web:2"),
        (
            json!({"image": "a.example/web:1"}),
            json!({"image": "u:p@b.example/web:1"}),
            "image a.example/web:1 → b.example/web:1",
        ),
        (memory("256Mi".into()), memory("1G".into()), "memory limit 256Mi → 1G"),
        (memory("64Mi".into()), memory(67_108_864.into()), "only the order of its fields, or a default"),
        (json!({}), json!({"resources": {"requests": {"cpu": "0.25"}}}), "cpu request set to 250m"),
        (memory("64Mi".into()), json!({}), "memory limit removed (was 64Mi)"),
        (env(json!({"name": "DB", "value": "a"})), env(json!({"name": "DB", "value": "b"})), "env DB changed"),
        (json!({}), env(json!({"name": "DB"})), "env DB added"),
        (
            from_secret("one"),
            from_secret("two"),
            "env DB secretKeyRef(key=url name=one) → secretKeyRef(key=url name=two)",
        ),
        (
            from_secret("one"),
            env(json!({"name": "DB", "value": "b"})),
            "env DB secretKeyRef(key=url name=one) → (hidden)",
        ),
        (json!({"args": ["a"]}), json!({"args": ["b"], "command": ["c"]}), "args changed, command added"),
        (
            probe("/a", 1),
            probe("/b", 5),
            "readiness probe httpGet(path=/a port=80) → httpGet(path=/b port=80) timeoutSeconds=5",
        ),
        (probe("/a?key=1", 1), probe("/a?key=2", 1), "readiness probe changed"),
        (json!({}), json!({"fromTheFuture": "x"}), "fromTheFuture added"),
    ] {
        let [before, after] = [before, after].map(|container| fields(container, json!({}), json!({})));
        assert_eq!(line(&before, &after), expected);
    }
    let volume =
        |name: &str| json!({"volumes": [{"name": "keys", "secret": {"secretName": name, "defaultMode": 420}}]});
    let restart = json!({"annotations": {"kubectl.kubernetes.io/restartedAt": "2026-01-02T03:00:00Z"}});
    for (pod, metadata, expected) in [
        (volume("two"), json!({}), "volume keys secret(secretName=one) → secret(secretName=two)"),
        (
            json!({"nodeSelector": {"disk": "ssd"}}),
            json!({}),
            "nodeSelector set to disk=ssd, volume keys removed (was secret(secretName=one))",
        ),
        (volume("one"), json!({"annotations": {"checksum/config": "9f"}}), "annotation checksum/config added"),
        (volume("one"), restart, "rollout restart"),
    ] {
        assert_eq!(line(&fields(json!({}), volume("one"), json!({})), &fields(json!({}), pod, metadata)), expected);
    }
}

#[test]
fn a_value_that_is_hidden_is_in_no_field_and_a_change_of_it_still_shows() {
    let container: [fn(&str) -> Value; 9] = [
        |it| json!({"env": [{"name": "A", "value": it}]}),
        |it| json!({"command": [it]}),
        |it| json!({"args": ["-c", it]}),
        |it| json!({"livenessProbe": {"exec": {"command": [it]}}}),
        |it| json!({"startupProbe": {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": it}]}}}),
        |it| json!({"readinessProbe": {"httpGet": {"port": 80, "path": format!("/ready?token={it}")}}}),
        |it| json!({"lifecycle": {"preStop": {"exec": {"command": [it]}}}}),
        |it| json!({"volumeMounts": [{"name": "a", "mountPath": "/a", "subPath": it}]}),
        |it| json!({"securityContext": {"windowsOptions": {"gmsaCredentialSpec": it}}}),
    ];
    let pod: [fn(&str) -> Value; 5] = [
        |it| json!({"volumes": [{"name": "a", "csi": {"driver": "d", "volumeAttributes": {"key": it}}}]}),
        |it| json!({"volumes": [{"name": "a", "flexVolume": {"options": {"name": it}}}]}),
        |it| json!({"volumes": [{"name": "a", "gitRepo": {"repository": it}}]}),
        |it| json!({"initContainers": [{"name": "setup", "args": [it]}]}),
        |it| json!({"hostAliases": [{"hostnames": [it]}]}),
    ];
    let metadata: [fn(&str) -> Value; 2] = [|it| json!({"annotations": {"a": it}}), |it| json!({"labels": {"a": it}})];
    let cases = container.map(|it| (0, it)).into_iter().chain(pod.map(|it| (1, it))).chain(metadata.map(|it| (2, it)));
    for (part, make) in cases {
        let [before, after] = [SECRET, "another"].map(|value| {
            let mut parts = [json!({}), json!({}), json!({})];
            parts[part] = make(value);
            let [container, pod, metadata] = parts;
            fields(container, pod, metadata)
        });
        let reported = [&before, &after].map(|it| it.reported(|_| NOT_COMPARABLE.into()));
        assert_eq!(reported[0], reported[1], "{}", make(SECRET));
        assert!(line(&before, &after).ends_with(" changed"), "{}: {}", make(SECRET), line(&before, &after));
    }
}

#[test]
fn a_template_with_very_many_fields_stays_small_and_a_change_in_its_last_shows() {
    let with_last = |last: &str| {
        let env =
            (0..5_000).map(|it| json!({"name": format!("NAME_{it}"), "value": if it == 4_999 { last } else { "" }}));
        fields(json!({"env": Vec::from_iter(env)}), json!({}), json!({}))
    };
    assert_eq!(with_last("a").whole().iter().count(), 401);
    assert_eq!(line(&with_last("a"), &with_last("b")), "other fields changed");
}

#[test]
fn a_field_is_its_last_writers_and_not_that_of_who_owns_only_its_name() {
    let write = |manager: &str, minute: u32, container: Value| {
        let template = json!({"f:spec": {"f:containers": {r#"k:{"name":"app"}"#: container}}});
        json!({"manager": manager, "time": format!("2026-01-02T03:{minute:02}:00Z"), "fieldsV1": {"f:spec": {"f:template": template}}})
    };
    let env = |owned: Value| json!({".": {}, r#"k:{"name":"DB"}"#: owned});
    let writes = [
        write("helm", 9, json!({"f:name": {}, "f:image": {}, "f:env": env(json!({".": {}, "f:name": {}}))})),
        write("kubectl-set", 5, json!({"f:env": env(json!({"f:value": {}}))})),
        json!({"manager": "kubectl", "subresource": "scale", "fieldsV1": {"f:spec": {"f:replicas": {}}}}),
    ];
    let authors = Authors::read(&json!({"metadata": {"managedFields": writes}}).to_string());
    let manager =
        |name| authors.of(adsum_model::template::FieldName { container: "app", name }).map(|it| it.manager.as_str());
    assert_eq!(["image", "env DB", "args"].map(manager), [Some("helm"), Some("kubectl-set"), None]);
    assert_eq!(authors.scaled_by.as_deref(), Some("kubectl"));
}

#[test]
fn revisions_that_share_a_copy_keep_their_own_fields() {
    let env = Value::from_iter((0..30).map(|it| json!({"name": format!("SETTING_{it}"), "value": it.to_string()})));
    let revision = |tag| fields(json!({"image": format!("web:{tag}"), "env": env}), json!({}), json!({}));
    let [first, mut second, mut third] = [1, 2, 3].map(revision);
    second.share(&first);
    third.share(&second);
    assert_eq!(third.base.0.as_ptr(), first.base.0.as_ptr());
    assert_eq!([second.whole(), third.whole()], [2, 3].map(|tag| revision(tag).whole()));
}
