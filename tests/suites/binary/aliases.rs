//! YAML aliases, in each file that is read as YAML.

use adsum_tests::process::User;

use crate::assert_mentions;

/// An anchored string of 100 KB, and 49,000 aliases of it.
fn long_text() -> String {
    format!("[&a {}{}]", "x".repeat(100_000), ",*a".repeat(49_000))
}

/// Half a million nodes, from 200 bytes.
fn nested_lists() -> String {
    let level = |name: char, below: char| format!(",&{name} [{}]", vec![format!("*{below}"); 12].join(","));
    format!("[&a x{}]", String::from_iter("bcdef".chars().zip("abcde".chars()).map(|(name, below)| level(name, below))))
}

/// What a command says as it fails, with 2 GiB of memory at most.
fn refusal(user: &User, command: &str) -> String {
    let (code, _, message) = user.shell(&format!("ulimit -d 2097152 && exec adsum {command}")).outcome();
    assert!(matches!(code, Some(1 | 2)) && message.len() < 100_000, "{command}: {code:?} {message:.300}");
    message
}

#[test]
fn aliases_that_expand_to_too_much_are_refused_with_their_line() {
    let user = User::default();
    user.write("long.yaml", &format!("kind: Pod\nspec: {}\n", long_text()));
    user.write("many.yaml", &format!("kind: Pod\nspec: {}\n---\n", nested_lists()).repeat(300));
    user.write("fleet.yaml", &format!("locations:\n  eu-1: {{tokenHashes: {}}}\n", long_text()));
    user.write("oidc.yaml", &format!("issuers:\n- {{issuer: 'https://a.test', audience: {}}}\n", long_text()));
    for (command, place) in [
        ("inspect long.yaml", "long.yaml:2"),
        ("inspect many.yaml", "many.yaml:2"),
        ("aggregator --listen 127.0.0.1:0 --fleet-file fleet.yaml", "fleet.yaml"),
        ("aggregator --listen 127.0.0.1:0 --oidc-file oidc.yaml", "oidc.yaml"),
    ] {
        assert_mentions(&refusal(&user, command), &[place, "aliases expand to too much"]);
    }
    let config = format!("users:\n- {{name: a, user: {{exec: {{command: a, args: {}}}}}}}\n---\n", long_text());
    user.write("config", &config.repeat(8));
    assert_mentions(&refusal(&user, "collector --dry-run --kubeconfig config"), &["kubeconfig config does not parse"]);
}

#[test]
fn aliases_as_people_write_them_are_read() {
    let user = User::default();
    let others = String::from_iter((1..300).map(|number| format!("  eu-{number}: {{labels: *prod}}\n")));
    user.write("fleet.yaml", &format!("locations:\n  eu-0: {{labels: &prod {{env: prod}}}}\n{others}"));
    user.start("aggregator --listen 127.0.0.1:0 --fleet-file fleet.yaml").url();

    let first = "- &web {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, template: \
                 {spec: {containers: [{name: app, image: 'web:2'}]}}}}\n";
    let others =
        String::from_iter((1..300).map(|number| format!("- {{<<: *web, metadata: {{name: web-{number}}}}}\n")));
    user.write("saved.yaml", &format!("{first}{others}"));
    assert_eq!(user.items("inspect saved.yaml").len(), 300);
}
