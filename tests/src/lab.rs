//! Real clusters, from the `tests/cluster` script.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::{assert_in_module, eventually};

/// A running cluster. Dropping it deletes it.
pub struct Cluster {
    name: String,
    with_node: bool,
    pub kubeconfig: String,
}

impl Cluster {
    /// A cluster with a node, and a namespace `shop`.
    pub fn up(name: &str) -> Self {
        Self::start(name, true)
    }

    /// The control plane alone: pods are created, and never run.
    pub fn without_node(name: &str) -> Self {
        Self::start(name, false)
    }

    fn start(name: &str, with_node: bool) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        assert_in_module(&["clusters", "faults"]);
        let name = format!("{name}-{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let mut cluster = Self { name, with_node, kubeconfig: String::new() };
        cluster.create();
        cluster
    }

    fn create(&mut self) {
        self.kubeconfig = self.script("up", &[], "").trim().to_owned();
        self.kubectl("create namespace shop");
    }

    /// Another cluster, with the same kubeconfig file.
    pub fn rebuild(&mut self) {
        self.command("down");
        self.create();
    }

    fn prepare(&self, verb: &str) -> Command {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/cluster"));
        command.args([verb, &self.name]).env("NODE", if self.with_node { "1" } else { "0" });
        command
    }

    #[track_caller]
    fn script(&self, verb: &str, arguments: &[&str], input: &str) -> String {
        let mut command = self.prepare(verb);
        let mut child = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "cluster {verb} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// One of the script's commands, such as `cut` or `reach 7410`.
    #[track_caller]
    pub fn command(&self, words: &str) {
        let words: Vec<&str> = words.split(' ').collect();
        self.script(words[0], &words[1..], "");
    }

    /// The process id of one of the cluster's programs, such as `etcd`.
    pub fn process_id(&self, program: &str) -> u32 {
        self.script("pid", &[program], "").trim().parse().unwrap()
    }

    /// kubectl in the namespace `shop`, with arguments split at spaces.
    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> String {
        self.script("kubectl", &Vec::from_iter(["--namespace", "shop"].into_iter().chain(arguments.split(' '))), "")
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) {
        self.apply_in("shop", object);
    }

    #[track_caller]
    pub fn apply_in(&self, namespace: &str, object: &Value) {
        self.script("kubectl", &["--namespace", namespace, "apply", "--filename", "-"], &object.to_string());
    }

    /// Creates an object that has a `generateName`, and returns the name that it got.
    #[track_caller]
    pub fn create_object(&self, object: &Value) -> String {
        let arguments = ["--namespace", "shop", "create", "--filename", "-", "--output", "jsonpath={.metadata.name}"];
        self.script("kubectl", &arguments, &object.to_string())
    }

    /// Writes a status, as a controller that cannot run here would.
    pub fn write_status(&self, object: &str, status: Value) {
        let patch = json!({"status": status}).to_string().replace(' ', "\\u0020");
        self.kubectl(&format!("patch {object} --subresource status --type merge --patch {patch}"));
    }

    /// Installs a CRD that takes any spec and status.
    pub fn install_crd(&self, api_version: &str, kind: &str) {
        self.install_crds(api_version, &[kind]);
    }

    pub fn install_crds(&self, api_version: &str, kinds: &[&str]) {
        let crds = Vec::from_iter(kinds.iter().map(|kind| crd(api_version, kind)));
        self.apply(&json!({"apiVersion": "v1", "kind": "List", "items": crds}));
        crds.iter().for_each(|crd| self.await_crd(crd["metadata"]["name"].as_str().unwrap()));
    }

    pub fn await_crd(&self, name: &str) {
        let established = || self.kubectl(&format!("get crd {name} -o jsonpath={{.status.conditions}}"));
        eventually(established, |conditions| conditions.contains("InitialNamesAccepted"));
    }

    /// A kubeconfig for one of the service accounts in `shop`.
    pub fn kubeconfig_of(&self, account: &str) -> String {
        let user = json!({"token": self.kubectl(&format!("create token {account}")).trim()});
        kubeconfig(&[(account, self.access().0, user)])
    }

    /// Helm in the namespace `adsum`, with arguments split at spaces.
    #[track_caller]
    pub fn helm(&self, arguments: &str, input: &str) -> String {
        self.script("helm", &Vec::from_iter(["--namespace", "adsum"].into_iter().chain(arguments.split(' '))), input)
    }

    /// The same, for a command that may fail.
    pub fn helm_command(&self, arguments: &str) -> Command {
        let mut command = self.prepare("helm");
        command.args(["--namespace", "adsum"]).args(arguments.split(' '));
        command
    }

    /// Loads `localhost/adsum` under each tag: the built binary, on the `PATH`, and the libraries that it links.
    pub fn load_adsum(&self, binary: &Path, tags: &[&str]) {
        let folder = tempfile::tempdir().unwrap();
        // Only its owner may enter a temporary folder, and the charts run as another user.
        let root = folder.path().join("root");
        std::fs::create_dir_all(root.join("bin")).unwrap();
        strip(binary, &root.join("bin/adsum"));
        let linked = String::from_utf8(Command::new("ldd").arg(binary).output().unwrap().stdout).unwrap();
        for library in linked.split_whitespace().filter_map(|word| word.strip_prefix('/')) {
            std::fs::create_dir_all(root.join(library).parent().unwrap()).unwrap();
            std::fs::copy(Path::new("/").join(library), root.join(library)).unwrap();
        }
        for tag in tags {
            self.script("image", &[&format!("localhost/adsum:{tag}"), root.to_str().unwrap()], "");
        }
    }

    /// The path of one of the lab's programs. Run directly and not by the script, it ends when it is killed.
    pub fn program(&self, name: &str) -> std::path::PathBuf {
        Path::new(&self.kubeconfig).ancestors().nth(2).unwrap().join("bin").join(name)
    }

    /// A program in the node's network, which has no route out.
    pub fn enter(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.prepare("enter");
        command.arg(program);
        command
    }

    /// A program that has an address of its own on the pods' network, and a kubeconfig.
    pub fn attach(&self, address: &str, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.prepare("attach");
        command.arg(address).arg(program);
        command
    }

    /// kubectl, to be started by the caller.
    pub fn kubectl_command(&self, arguments: &str) -> Command {
        let mut command = self.prepare("kubectl");
        command.args(["--namespace", "shop"]).args(arguments.split(' '));
        command
    }

    /// The kubeconfig's one cluster and one user, as JSON.
    pub fn access(&self) -> (Value, Value) {
        let config: Value = serde_json::from_str(&self.kubectl("config view --raw --flatten -o json")).unwrap();
        (config["clusters"][0]["cluster"].clone(), config["users"][0]["user"].clone())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.prepare("down").status();
    }
}

fn crd(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap();
    let plural = match kind.to_lowercase().as_str() {
        kind if kind.ends_with("ss") => format!("{kind}es"),
        kind if let Some(stem) = kind.strip_suffix('y').filter(|it| !it.ends_with('a')) => format!("{stem}ies"),
        kind => format!("{kind}s"),
    };
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let served =
        json!({"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
    let scope = if kind.ends_with("Class") { "Cluster" } else { "Namespaced" };
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [served]},
    })
}

/// Copies the built binary without its symbols, which are half of what would have to be packed.
pub fn strip(binary: &Path, path: &Path) {
    assert!(Command::new("strip").arg("-o").arg(path).arg(binary).status().unwrap().success());
}

/// A script that runs until it is told to stop.
pub const SERVE: &str = "trap exit TERM; sleep 9999 & wait";

/// A workload whose one container runs a script in `localhost/app:TAG`.
pub fn workload(kind: &str, name: &str, replicas: u32, tag: &str, script: &str) -> Value {
    let container = json!({"name": "app", "image": format!("localhost/app:{tag}"), "command": ["sh", "-c", script]});
    let mut object = json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"terminationGracePeriodSeconds": 1, "containers": [container]}
            }
        }
    });
    if kind != "DaemonSet" {
        object["spec"]["replicas"] = replicas.into();
    }
    object
}

/// Makes a workload's pods ready only while this command succeeds. Without a probe, even a container that exits at once
/// is sometimes seen running, and is then ready for a moment.
pub fn probed(mut object: Value, command: &str) -> Value {
    object["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = json!({
        "exec": {"command": ["sh", "-c", command]}, "periodSeconds": 1, "timeoutSeconds": 20, "failureThreshold": 1
    });
    object
}

/// A kubeconfig with a context for each name, cluster and user.
pub fn kubeconfig(contexts: &[(&str, Value, Value)]) -> String {
    let each = |entry: fn(&(&str, Value, Value)) -> Value| Vec::from_iter(contexts.iter().map(entry));
    let config = json!({
        "apiVersion": "v1", "kind": "Config",
        "clusters": each(|(name, cluster, _)| json!({"name": name, "cluster": cluster})),
        "users": each(|(name, _, user)| json!({"name": name, "user": user})),
        "contexts": each(|(name, ..)| json!({"name": name, "context": {"cluster": name, "user": name}})),
    });
    config.to_string()
}
