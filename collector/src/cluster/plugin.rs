//! Runs a kubeconfig's credential plugin. The client library would run it with no deadline and with our terminal.

use std::future::pending;
use std::process::Stdio;
use std::time::Duration;

use adsum_model::{Timestamp, scrub};
use futures::FutureExt;
use k8s_openapi::ByteString;
use kube::config::{AuthInfo, ExecConfig};
use rustix::process::{Pid, Signal, kill_process_group};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::timeout;

const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const STDERR_GRACE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
struct ExecCredential {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<SecretString>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// Replaces the plugin in `user` with the credential that it prints, and says when that expires.
pub(super) async fn resolve(user: &mut AuthInfo, deadline: Duration) -> Result<Option<Timestamp>, String> {
    let Some(plugin) = user.exec.take() else { return Ok(None) };
    let program = plugin.command.as_deref().unwrap_or_default();
    let credential =
        run(&plugin, program, deadline).await.map_err(|why| format!("credential plugin {program} {why}"))?;
    user.token = credential.token;
    if let (Some(certificate), Some(key)) = (credential.client_certificate_data, credential.client_key_data) {
        user.client_certificate_data = Some(base64(certificate));
        user.client_key_data = Some(base64(key).into());
    }
    Ok(credential.expiration_timestamp)
}

/// A kubeconfig holds PEM in base64, which is how the Kubernetes types write bytes.
fn base64(pem: String) -> String {
    json!(ByteString(pem.into_bytes())).as_str().unwrap_or_default().to_owned()
}

/// A plugin's processes, which are killed unless it finishes. A wrapper script's children would pile up otherwise.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

async fn run(plugin: &ExecConfig, program: &str, deadline: Duration) -> Result<Credential, String> {
    let cluster = plugin.cluster.as_ref().filter(|_| plugin.provide_cluster_info);
    let spec = json!({"interactive": false, "cluster": cluster});
    let request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    let variables = plugin.env.iter().flatten().filter_map(|pair| Some((pair.get("name")?, pair.get("value")?)));
    let mut child = Command::new(program)
        .args(plugin.args.iter().flatten())
        .env_remove("ADSUM_TOKEN")
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()
        .map_err(|error| {
            let hint = plugin.install_hint.as_deref().unwrap_or("install it, or put it on PATH");
            format!("cannot be run: {error}; {hint}")
        })?;

    let mut group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    let mut printed = Vec::new();
    let mut errors = Vec::new();
    let stdout = child.stdout.take();
    let mut stderr = child.stderr.take();
    let finishing = async { tokio::join!(child.wait(), read(stdout, &mut printed)).0 };
    // A helper that it leaves running, such as a browser, can keep standard error open for good.
    let outcome = tokio::select! {
        outcome = timeout(deadline, finishing) => outcome,
        never = read(stderr.as_mut(), &mut errors).then(|()| pending()) => never,
    };
    group.0.take_if(|_| outcome.is_ok());
    let _ = timeout(STDERR_GRACE, read(stderr, &mut errors)).await;
    let detail = match scrub(&String::from_utf8_lossy(&errors)) {
        detail if detail.is_empty() => String::new(),
        detail => format!(": {detail}"),
    };
    match outcome {
        Err(_) => Err(format!("gave no answer in {}s, and may be waiting for a sign-in{detail}", deadline.as_secs())),
        Ok(Err(error)) => Err(format!("was lost: {error}")),
        Ok(Ok(status)) if !status.success() => Err(format!("failed ({status}){detail}")),
        // The plugin's standard output may hold a secret, so it is not shown.
        Ok(Ok(_)) => match serde_json::from_slice(&printed).or_else(|_| serde_saphyr::from_slice(&printed)) {
            Ok(ExecCredential { status }) if status.token.is_some() || status.client_key_data.is_some() => Ok(status),
            _ => Err(format!("printed no ExecCredential{detail}")),
        },
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) {
    if let Some(pipe) = pipe {
        let mut pipe = pipe.take(MAX_OUTPUT_BYTES);
        while matches!(pipe.read_buf(into).await, Ok(1..)) {}
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    async fn resolved(command: &str, script: &str) -> Result<AuthInfo, String> {
        let mut user = serde_json::from_value(json!({"exec": {"command": command, "args": ["-c", script]}})).unwrap();
        resolve(&mut user, Duration::from_secs(20)).await.map(|_| user)
    }

    #[tokio::test]
    async fn a_token_or_a_certificate_takes_the_plugins_place() {
        let user = resolved("sh", r#"echo '{"status":{"token":"abc"}}'"#).await.unwrap();
        assert_eq!((user.token.unwrap().expose_secret(), user.exec.is_none()), ("abc", true));
        let user = resolved("sh", r#"echo '{"status":{"clientCertificateData":"c","clientKeyData":"k"}}'"#).await;
        assert_eq!(user.unwrap().client_certificate_data.unwrap(), "Yw==");
    }

    #[tokio::test]
    async fn failures_show_what_the_plugin_said_but_never_what_it_printed() {
        assert_eq!(
            resolved("sh", "echo hunter2; echo 'SSO session expired' >&2; exit 3").await.unwrap_err(),
            "credential plugin sh failed (exit status: 3): SSO session expired"
        );
        assert_eq!(resolved("sh", "echo hunter2").await.unwrap_err(), "credential plugin sh printed no ExecCredential");
        assert!(resolved("no-such-plugin", "").await.unwrap_err().ends_with("install it, or put it on PATH"));
    }

    #[tokio::test]
    async fn a_helper_that_keeps_standard_error_open_is_not_waited_for() {
        let helper = "(while echo waiting >&2; do sleep 0.1; done) >/dev/null &";
        assert!(resolved("sh", &format!(r#"{helper} echo '{{"status":{{"token":"abc"}}}}'"#)).await.is_ok());
    }

    #[tokio::test]
    async fn giving_up_on_a_plugin_ends_its_children_too() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(Command::new("mkfifo").arg(&pipe).status().await.unwrap().success());
        let script = format!("sleep 600 >{} & wait", pipe.display());
        let mut held_by_child = tokio::select! {
            outcome = resolved("sh", &script) => panic!("{:?}", outcome.err()),
            opened = tokio::task::spawn_blocking(|| std::fs::File::open(pipe)) => opened.unwrap().unwrap(),
        };
        let (closed, outcome) = std::sync::mpsc::channel();
        std::thread::spawn(move || closed.send(std::io::Read::read(&mut held_by_child, &mut [0]).unwrap()));
        assert_eq!(outcome.recv_timeout(Duration::from_secs(60)), Ok(0));
    }

    #[tokio::test(start_paused = true)]
    async fn a_plugin_that_hangs_meets_its_deadline() {
        assert!(resolved("sh", "exec sleep 600").await.unwrap_err().contains("gave no answer in 20s"));
    }
}
