//! Runs a kubeconfig's credential plugin. The client library would run it with no deadline and with our terminal.

use std::process::Stdio;
use std::time::Duration;

use adsum_model::text::scrub;
use adsum_model::time::Timestamp;
use k8s_openapi::ByteString;
use kube::config::{AuthInfo, ExecConfig};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

const MAX_OUTPUT_BYTES: u64 = 1 << 20;

#[derive(Deserialize)]
struct Output {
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
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| {
            let hint = plugin.install_hint.as_deref().unwrap_or("install it, or put it on PATH");
            format!("cannot be run: {error}; {hint}")
        })?;

    let (mut printed, mut complaint) = (Vec::new(), Vec::new());
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let finishing = async { tokio::join!(child.wait(), read(stdout, &mut printed), read(stderr, &mut complaint)).0 };
    let outcome = tokio::time::timeout(deadline, finishing).await;
    let said = match scrub(&String::from_utf8_lossy(&complaint)) {
        said if said.is_empty() => String::new(),
        said => format!(": {said}"),
    };
    match outcome {
        Err(_) => Err(format!("gave no answer in {}s, and may be waiting for a sign-in{said}", deadline.as_secs())),
        Ok(Err(error)) => Err(format!("was lost: {error}")),
        Ok(Ok(status)) if !status.success() => Err(format!("failed ({status}){said}")),
        // What it printed may be a secret, so it is not shown.
        Ok(Ok(_)) => serde_json::from_slice(&printed)
            .or_else(|_| serde_saphyr::from_slice(&printed))
            .ok()
            .map(|output: Output| output.status)
            .filter(|credential| credential.token.is_some() || credential.client_key_data.is_some())
            .ok_or_else(|| format!("printed no ExecCredential{said}")),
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

    #[tokio::test(start_paused = true)]
    async fn a_plugin_that_hangs_meets_its_deadline() {
        assert!(resolved("sh", "exec sleep 600").await.unwrap_err().contains("gave no answer in 20s"));
    }
}
