//! The CLI with an issuer's tokens, which are soon too old.

use std::time::SystemTime;

use adsum_tests::eventually;
use adsum_tests::issuer::Issuer;
use adsum_tests::process::User;
use serde_json::json;

use super::AggregatorProcess;
use crate::{assert_mentions, gists};

const RULES: &str = "nameClaim: actor\nrules: [{claims: {repository: acme/*}, role: admin}]";

fn token(issuer: &Issuer, life: i64, repository: &str) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    issuer.token(now + life, json!({"repository": repository, "actor": "release-bot"}))
}

#[test]
fn a_token_command_is_run_again_only_when_its_token_is_refused() {
    let issuer = Issuer::start();
    let files = User::default();
    files.write("oidc.yaml", &issuer.file(RULES));
    let mut server =
        AggregatorProcess::start(&format!("--silent-after 8s --oidc-file {}/oidc.yaml", files.home().display()));
    let _oslo = server.live_collector("oslo", 1);
    let tokens = [(-1, "acme/shop"), (3_600, "acme/shop"), (3_600, "acme/bank")].map(|it| token(&issuer, it.0, it.1));
    server.user.write("tokens", &(tokens.join("\n") + "\n"));
    server.user.write("next-token", "head -n 1 tokens; sed -i 1d tokens");
    let watch = server.user.shell("exec adsum get-deployments --watch -o json --token-command 'sh next-token'");
    let left = || std::fs::read_to_string(server.user.home().join("tokens")).unwrap().lines().count();
    eventually(|| watch.records().len(), |records| *records == 1);
    assert_eq!(left(), 1);

    // Its stream ends as at an expiry, and what its token no longer sees must not stay on the screen.
    let _rome = server.live_collector("rome", 1);
    files.write("oidc.yaml", &issuer.file(&RULES.replace("admin", "reader, locations: [rome]")));
    eventually(|| gists(&watch.records()), |seen| seen.iter().any(|it| it.starts_with("app-0@oslo removed")));
    assert!(!watch.stderr().contains("Lost") && left() == 1, "{}", watch.stderr());

    server.user.set("ADSUM_TOKEN_COMMAND", "cat tokens");
    assert_mentions(&server.user.try_run("login --profile ci").2, &["as release-bot (reader)", "Its command is in"]);
    server.user.set("ADSUM_TOKEN_COMMAND", "echo 'not signed in' >&2; exit 3");
    assert_mentions(&server.user.fail("locations"), &["not signed in", "--token-command failed (exit status: 3)"]);
    assert_mentions(&server.user.fail("locations --token-file tokens"), &["not both"]);
    assert_eq!(server.user.items("locations --profile ci").len(), 1);
    server.user.write("tokens", &tokens[0]);
    assert_mentions(&server.user.fail("locations --profile ci"), &["the token expired at"]);
}

#[test]
fn an_aggregator_whose_admins_sign_in_makes_no_token_and_a_wrong_file_stops_it() {
    let issuer = Issuer::start();
    let mut user = User::default();
    user.write("oidc.yaml", &issuer.file(&RULES.replace("admin", "owner")));
    let command = "aggregator --listen 127.0.0.1:0 --oidc-file oidc.yaml";
    assert_mentions(&user.fail(command), &["--oidc-file is wrong at oidc.yaml:5: the roles are"]);

    user.write("oidc.yaml", &issuer.file(RULES));
    let aggregator = user.start(command);
    user.set("ADSUM_ENDPOINT", &aggregator.url());
    user.set("ADSUM_TOKEN", &token(&issuer, 3_600, "acme/fleet"));
    user.run("location add oslo");
    assert_eq!(Vec::from_iter(user.items("token list").iter().map(|it| it["role"].clone())), ["collector"]);
    assert!(!aggregator.stdout().contains("token"), "{}", aggregator.stdout());
}
