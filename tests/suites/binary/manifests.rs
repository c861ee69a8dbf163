//! `adsum wait -f`, and what it makes of a manifest.

use std::io::Read;

use adsum_tests::process::User;

use super::AggregatorProcess;
use crate::assert_mentions;

const MANIFEST: &str = "Pulled: registry.example/shop:1.1.0
---
apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {key: planted-one}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-0}
spec:
  template:
    spec:
      containers:
        - {image: 'shop/app-0:v1', env: [{name: A, value: planted-two}], args: [planted-three]}
        - {image: proxy}
---
apiVersion: v1
kind: Pod
metadata: {name: smoke, annotations: {helm.sh/hook: test}}
spec: {containers: [{image: 'smoke:1'}]}
";

#[test]
fn a_manifest_is_compared_by_its_images_and_says_what_is_not() {
    let server = AggregatorProcess::start("");
    let _collector = server.live_collector("oslo", 2);
    let wait = |manifest: &str| {
        server.user.write("all.yaml", manifest);
        server.user.try_run("wait -f all.yaml --hold 0s --timeout 0s")
    };
    let (code, table, said) = wait(MANIFEST);
    assert_eq!(code, Some(0), "{said}");
    assert!(table.contains("shop/app-0") && !table.contains("app-1") && !table.contains("smoke"), "{table}");
    assert_mentions(&table, &["namespace shop assumed"]);
    assert_mentions(&said, &["not environment values", "may have the same tag: proxy.", "not waited for: Secret (1)."]);

    let second = format!("{MANIFEST}---\n{}", MANIFEST.replace("app-0", "app-9"));
    let absent = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "absent"}, "spec": {"containers": [{"image": "a:1"}]}}"#;
    for (manifest, code, words) in [
        (format!(r#"{{"items": [{absent}]}}"#), 3, "the manifest's 1 workload"),
        (format!(r#"[{{"items": [{absent}]}}]"#), 3, "the manifest's 1 workload"),
        (MANIFEST.replace(":v1'", ":v2'"), 3, "waiting for image shop/app-0:v2; it has v1"),
        (second, 3, "missing in oslo: shop/app-9: there is no such workload here"),
        (
            MANIFEST.replace("kind: Deployment", "kind: deployment"),
            2,
            "all.yaml:7: a Deployment has a wrong kind or apiVersion",
        ),
        (MANIFEST.replace("kind: Deployment", "kind: Service"), 2, "no workload to wait for"),
        (MANIFEST.replace("{image: proxy}", "{image: 'me:planted@host/proxy:1'}"), 2, "has no valid image"),
        (
            MANIFEST.replace("  template:\n", "  template:\n    metadata: {annotations: {port: 80}}\n"),
            2,
            "put quotes around its value",
        ),
        (MANIFEST.replace("containers:\n", "containers: [\n"), 2, "not valid YAML"),
        (String::new(), 2, "is empty"),
    ] {
        let (ended, _, said) = wait(&manifest);
        assert!(ended == Some(code) && said.contains(words) && !said.contains("planted"), "{ended:?} {said}");
    }
}

#[test]
fn no_value_of_a_manifest_leaves_the_machine() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut user = User::default();
    user.set("ADSUM_ENDPOINT", &format!("http://{}", listener.local_addr().unwrap()));
    user.set("ADSUM_TOKEN", "any");
    user.write(
        "all.yaml",
        &MANIFEST.replace("  template:\n", "  template:\n    metadata: {annotations: {note: planted-four}}\n"),
    );
    let _wait = user.start("wait -f all.yaml");
    let (mut socket, _) = listener.accept().unwrap();
    socket.set_read_timeout(Some(adsum_tests::WAIT_TIMEOUT)).unwrap();
    let mut request = Vec::new();
    while !request.ends_with(b"}]}") {
        let mut byte = [0];
        socket.read_exact(&mut byte).unwrap();
        request.extend(byte);
    }
    let request = String::from_utf8(request).unwrap();
    assert!(request.contains("shop/app-0:v1") && request.contains("note") && !request.contains("planted"), "{request}");
}
