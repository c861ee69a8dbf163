//! `--kind` and `--kinds-file`, tried with `adsum inspect`.

use adsum_tests::process::User;

use crate::assert_mentions;

const DATABASE: &str = "\
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: shop}
spec: {image: 'postgres:16.2', password: planted-password}
status:
  phase: Lost
  lastError: cannot sign in with planted-password
  conditions: [{type: Ready, status: 'False', reason: DiskFull}]
";

const RULES: &str = "\
kinds:
  - kind: Database.example.com
    version: spec.image
    states:
      - state: down
        when: {status.phase: Lost}
        message: '{status.lastError}'
      - state: ready
        when: {'status.conditions[Ready].status': True}
";

fn user_with_files() -> User {
    let user = User::default();
    user.write("orders.yaml", DATABASE);
    user.write("kinds.yaml", RULES);
    user
}

#[test]
fn a_kind_is_judged_by_the_general_rule_or_by_its_own() {
    let user = user_with_files();
    user.write("notepad.yaml", &format!("\u{feff}{}", RULES.replace('\n', "\r\n")));
    for (flags, words) in [
        ("--kind Database.example.com", ["failed", "DiskFull"]),
        ("--kinds-file kinds.yaml", ["down", "cannot sign in with [value]"]),
        ("--kinds-file notepad.yaml --kind Database.example.com", ["down", "16.2"]),
    ] {
        let printed = user.run(&format!("inspect orders.yaml -o json {flags}"));
        assert_mentions(&printed, &words);
        assert!(!printed.contains("planted"), "{printed}");
    }
}

#[test]
fn a_wrong_rule_or_kind_is_refused_with_its_cause() {
    let user = user_with_files();
    for (right, wrong, words) in [
        ("state: down", "state: broken", ["wrong.yaml:5", "is not a state"]),
        ("status.phase: Lost", "phase: Lost", ["wrong.yaml:6", "status"]),
        ("version:", "verison:", ["wrong.yaml:3", "verison"]),
    ] {
        user.write("wrong.yaml", &RULES.replace(right, wrong));
        assert_mentions(&user.fail("inspect orders.yaml --kinds-file wrong.yaml"), &words);
    }
    for (flags, hint) in [
        ("--kinds-file absent.yaml", "absent.yaml"),
        ("--kind Database", "KIND.GROUP"),
        ("--kind database.example.com", "kind is Database"),
        ("--kind Ingress.networking.k8s.io", "Ingress"),
    ] {
        assert_mentions(&user.fail(&format!("inspect orders.yaml {flags}")), &[hint]);
    }
    assert_mentions(&user.try_run("inspect orders.yaml").2, &["pass --kind Database.example.com"]);
}
