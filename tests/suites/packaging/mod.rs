//! What `deploy/` ships, without a cluster. These need Helm, from `tests/packaging install`.

mod action;
mod charts;
mod release;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use adsum_tests::process::{Process, User, packaging_tool};
use serde_json::Value;

use crate::contracts::repository_file;

/// The least that each chart takes.
const COLLECTOR: &str = "--set location=eu-1,endpoint=https://adsum.example.com,existingSecret=own";
const AGGREGATOR: &str = "--set behindTlsProxy=true,existingSecret=own";

fn chart(part: &str) -> PathBuf {
    repository_file(&format!("deploy/helm/adsum-{part}"))
}

/// Helm, in a home that has no kubeconfig.
fn helm(user: &User) -> Command {
    static PATH: LazyLock<String> = LazyLock::new(|| packaging_tool("helm"));
    user.program(PATH.as_str())
}

/// The manifests of a release named `adsum`, or why there are none. `flags` outrank `values`.
fn template(chart: &Path, values: &Value, flags: &str) -> Result<String, String> {
    let user = User::default();
    user.write("values.json", &values.to_string());
    let mut command = helm(&user);
    command.args(["template", "adsum"]).arg(chart).args(["--namespace", "adsum", "--values", "values.json"]);
    command.args(flags.split_whitespace());
    let (code, manifests, stderr) = Process::start(command).outcome();
    if code == Some(0) { Ok(manifests) } else { Err(stderr) }
}

struct Rendered(Vec<Value>);

impl Rendered {
    #[track_caller]
    fn of(chart: &Path, values: &Value, flags: &str) -> Self {
        Self(serde_saphyr::from_multiple(&template(chart, values, flags).unwrap()).unwrap())
    }

    #[track_caller]
    fn object(&self, kind: &str) -> &Value {
        self.0.iter().find(|it| it["kind"] == kind).unwrap_or_else(|| panic!("no {kind} is rendered"))
    }

    fn container(&self) -> &Value {
        &self.object("Deployment")["spec"]["template"]["spec"]["containers"][0]
    }

    fn variables(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.container()["env"].as_array().unwrap().iter().map(|it| (it["name"].as_str().unwrap(), &it["value"]))
    }

    #[track_caller]
    fn variable(&self, name: &str) -> &str {
        self.variables().find(|it| it.0 == name).unwrap_or_else(|| panic!("{name} is not set")).1.as_str().unwrap()
    }
}
