//! The GitHub Action's step, run with the variables that a runner would give it.

use std::process::Command;

use adsum_model::Reason;
use adsum_tests::lab::strip;
use adsum_tests::process::{Process, User};
use adsum_tests::scripted::{failing, report};
use serde_json::Value;

use crate::assert_mentions;
use crate::binary::{ADMIN, AggregatorProcess};
use crate::contracts::repository_file;

fn step(server: &AggregatorProcess, inputs: &[(&str, &str)]) -> Command {
    let action: Value =
        serde_saphyr::from_str(&std::fs::read_to_string(repository_file("action.yml")).unwrap()).unwrap();
    let user = &server.user;
    let step = &action["runs"]["steps"][0];
    let endpoint = format!("https://127.0.0.1:{}", server.port);
    let inputs = [inputs, &[("endpoint", &endpoint), ("token", ADMIN)]].concat();
    assert!(inputs.iter().all(|(name, _)| action["inputs"][name].is_object()), "{inputs:?}");
    let mut command = user.program("bash");
    command.env_remove("ADSUM_ENDPOINT").env_remove("ADSUM_TOKEN").args(["-c", step["run"].as_str().unwrap()]);
    for (variable, expression) in step["env"].as_object().unwrap() {
        let value = match expression.as_str().unwrap().trim_matches(['$', '{', '}', ' ']).strip_prefix("inputs.") {
            Some(name) => {
                let given = inputs.iter().find(|(other, _)| *other == name).map(|(_, value)| *value);
                given.or(action["inputs"][name]["default"].as_str()).unwrap_or_default()
            }
            None => "acme/adsum",
        };
        command.env(variable, value);
    }
    for (variable, file) in [("GITHUB_OUTPUT", "output"), ("GITHUB_STEP_SUMMARY", "summary")] {
        user.write(file, "");
        command.env(variable, user.home().join(file));
    }
    command.env("GITHUB_ACTION_PATH", repository_file("")).env("RUNNER_TEMP", user.home());
    command
}

fn read(user: &User, file: &str) -> String {
    std::fs::read_to_string(user.home().join(file)).unwrap()
}

#[test]
fn the_action_exits_as_the_gate_does_and_writes_its_table_to_the_summary() {
    let server = AggregatorProcess::on(None, "");
    let message = "bad name ``` <img src=x> ::error::forged";
    let reports = move || {
        vec![
            report("shop/web", "v1", 3),
            report("shop/worker", "v1", 3),
            failing("shop/api", "v1", Reason::IMAGE_INVALID, message),
        ]
    };
    let _collector = server.live_collector_with("oslo", reports);
    for (inputs, code, verdict, words) in [
        (
            &[("workloads", "shop/web shop/worker"), ("version", "v1"), ("args", "--hold 0s")][..],
            0,
            "passed",
            "shop/worker  passed",
        ),
        (&[("workloads", "shop/web\nshop/api"), ("current", "true")], 1, "failed", message),
        (
            &[("workloads", "shop/web"), ("version", "$(touch ran)"), ("timeout", "0s")],
            3,
            "timed-out",
            "waiting for version $(touch ran)",
        ),
        (&[("release", "shop/shop")], 2, "usage", "--chart-version"),
        (
            &[("workloads", "shop/web"), ("version", "v1"), ("location", "rome"), ("timeout", "0s")],
            4,
            "unknown",
            "no such location",
        ),
    ] {
        let (ended, log, _) = Process::start(step(&server, inputs)).outcome();
        assert_eq!((ended, read(&server.user, "output")), (Some(code), format!("verdict={verdict}\n")), "{log}");
        let summary = read(&server.user, "summary");
        assert_mentions(&summary, &[words]);
        assert!(summary.lines().skip(2).all(|line| line.starts_with("    ")), "{summary}");
        assert!(log.starts_with("::stop-commands::") && !log.contains(ADMIN), "{log}");
    }
    assert!(!server.user.home().join("ran").exists());
}

#[test]
fn without_adsum_on_the_path_the_action_fetches_its_own_release_and_checks_it() {
    let server = AggregatorProcess::on(None, "");
    let _collector = server.live_collector("oslo", 1);
    let user = &server.user;
    let version = env!("CARGO_PKG_VERSION");
    let name = format!("adsum-{version}-linux-{}", if cfg!(target_arch = "x86_64") { "amd64" } else { "arm64" });
    let folder = user.home().join(format!("acme/adsum/releases/download/v{version}"));
    std::fs::create_dir_all(folder.join(&name)).unwrap();
    strip(adsum_tests::process::binary(), &folder.join(&name).join("adsum"));
    let in_folder =
        |line: String| assert_eq!(user.shell(&format!("cd {} && {line}", folder.display())).wait(), Some(0));
    in_folder(format!("tar -c {name} | gzip -1 >{name}.tar.gz && sha256sum {name}.tar.gz >SHA256SUMS"));
    let run = || {
        let mut command = step(&server, &[("workloads", "shop/app-0"), ("version", "v1"), ("args", "--hold 0s")]);
        command.env("PATH", "/usr/bin:/bin").env("GITHUB_SERVER_URL", format!("file://{}", user.home().display()));
        Process::start(command).outcome()
    };
    let (code, log, said) = run();
    assert_eq!(code, Some(0), "{log}{said}");

    in_folder(format!("echo >>{name}.tar.gz"));
    let (code, log, _) = run();
    assert_eq!(code, Some(1));
    assert_mentions(&log, &["does not match its checksum"]);
}
