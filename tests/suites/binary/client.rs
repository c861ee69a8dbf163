//! The client's habits: profiles, completions, closed pipes, and the gate's exit codes.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use adsum_tests::process::{Process, User, fixed_port};

use super::{ADMIN, AggregatorProcess};
use crate::assert_mentions;

fn log_in(user: &User, arguments: &str, token: &str) -> (bool, String) {
    let mut login =
        user.command(&format!("login {arguments}")).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It may have failed before it reads.
    let _ = writeln!(login.stdin.take().unwrap(), "{token}");
    let output = login.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn login_saves_a_private_profile_whose_token_goes_nowhere_else() {
    let servers = [AggregatorProcess::start(""), AggregatorProcess::start("")];
    let user = User::default();
    servers[1].user.run("token create --role collector --location lab-1");
    let address = |server: &AggregatorProcess| {
        format!("https://127.0.0.1:{} --ca-file {}/tls.crt", server.port, server.user.home().display())
    };
    let saved = user.home().join(".config/adsum/profiles.json");
    let (accepted, said) = log_in(&user, &address(&servers[0]), "wrong");
    assert!(!accepted && said.contains("does not know the token") && !saved.exists(), "{said}");

    assert!(log_in(&user, &address(&servers[0]), ADMIN).0);
    assert_eq!(std::fs::metadata(&saved).unwrap().permissions().mode() & 0o777, 0o600);
    assert_mentions(&user.fail(&format!("locations --endpoint {}", address(&servers[1]))), &["no token was given"]);
    assert_mentions(
        &log_in(&user, &format!("{} --profile lab", address(&servers[1])), ADMIN).1,
        &["as admin, in the profile lab"],
    );
    assert_eq!([user.items("locations").len(), user.items("locations --profile default").len()], [1, 0]);
    let profiles = user.run("profile list -o json");
    assert!(profiles.contains("lab") && !profiles.contains(ADMIN), "{profiles}");

    assert_mentions(
        &user.fail("locations --profile lab --token-file other"),
        &["leave out --endpoint and --token-file"],
    );
    user.run("profile use default");
    assert_eq!(user.items("locations").len(), 0);
    user.run("logout");
    assert_mentions(&user.fail("locations"), &["there is no aggregator to ask"]);
    std::fs::write(&saved, "{").unwrap();
    assert_mentions(&log_in(&user, &address(&servers[0]), ADMIN).1, &["profiles.json", "mend it, or remove it"]);
    assert_eq!(std::fs::read_to_string(&saved).unwrap(), "{");
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let user = User::default();
    let script = user.run("completion bash");
    let ask = "COMP_WORDS=(adsum wait --max-); COMP_CWORD=2; _adsum adsum --max- wait; echo ${COMPREPLY[@]}";
    let output = user
        .program("bash")
        .args(["-c", "source /dev/stdin; eval \"$0\"", ask])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn();
    let mut bash = output.unwrap();
    bash.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    assert_eq!(bash.wait_with_output().unwrap().stdout, b"--max-unknown --max-failed\n");
}

fn demo(user: &User) -> Process {
    super::demo::up(user, "--demo --listen 127.0.0.1:0")
}

/// The exit code and standard error of a command whose standard output nobody reads.
fn into_closed_pipe(user: &User, arguments: &str) -> (Option<i32>, String) {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = user.command(arguments).stdout(writer).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_and_hides_no_failure() {
    let user = User::default();
    let _up = demo(&user);
    for command in [
        "matrix",
        "why shop/checkout",
        "history",
        "locations -o ctrlplane",
        "fleet export",
        "completion zsh",
        "wait --help",
    ] {
        let note = if command == "history" { "There are earlier ones; raise --limit.\n" } else { "" };
        assert_eq!(into_closed_pipe(&user, command), (Some(0), note.to_owned()), "{command}");
    }
    assert_eq!(into_closed_pipe(&user, "wait shop/checkout --version 9 --location eu-1 --timeout 0s").0, Some(3));
    for command in ["doctor --endpoint nowhere", "doctor --endpoint nowhere -o json", "replicas shop/absent -o json"] {
        assert_eq!(into_closed_pipe(&user, command).0, Some(1), "{command}");
    }
    let server = AggregatorProcess::start("");
    for command in ["token create --role reader", "location add oslo", "location add rome -o json"] {
        let (code, said) = into_closed_pipe(&server.user, command);
        assert!(code == Some(1) && said.contains("adsum token revoke"), "{command}: {said}");
    }
}

#[test]
fn wait_has_an_exit_code_for_each_ending() {
    let user = User::default();
    let _up = demo(&user);
    user.run("location label us-1 ring=2");
    user.run("token create --role collector --location dark");
    user.write("token", "x");
    let nobody = format!("--endpoint http://127.0.0.1:{} --token-file token", fixed_port());
    for (arguments, code, words) in [
        (
            "checkout -n shop --version 2.4.0 -l ring=2 --patience 1s",
            1,
            "failed in us-1: container app exited with code 1",
        ),
        (
            "shop/checkout --image shop/checkout:2.4.0 --location eu-1,dark --max-unknown 1 --hold 0s",
            0,
            "1 of 2 locations passed",
        ),
        (
            "shop/checkout --current --location eu-1,dark --timeout 0s --hold 0s",
            4,
            "unknown in dark: no collector has connected yet",
        ),
        ("shop/checkout --current -l ring=3 --timeout 0s", 4, "no location is selected"),
        ("shop/chekout --version 2.4.0 -l ring --timeout 0s", 3, "no selected location has shop/chekout"),
        ("shop/checkout --version 2.5.0 --location eu-1 --timeout 1s", 3, "waiting for version 2.5.0; it has 2.4.0"),
        (&format!("shop/checkout --current --timeout 1s {nobody}"), 4, "cannot reach the aggregator"),
        ("shop/checkout --current --token-file token", 4, "does not know the token"),
        ("shop/checkout", 2, "--current"),
        ("shop/checkout --image checkout", 2, "needs a tag or a digest"),
        ("shop/checkout --image checkout:latest", 2, "`latest` is no target"),
        ("shop/checkout --version latest", 2, "--annotation or --current"),
        ("shop/checkout --current --env qa", 2, "there is no environment qa"),
        ("shop/checkout --current --hold 20m", 2, "shorter than --timeout"),
        ("shop/checkout --current -n bank", 2, "different namespaces"),
    ] {
        let (got, stdout, stderr) = user.try_run(&format!("wait {arguments}"));
        assert_eq!(got, Some(code), "{arguments}: {stdout}{stderr}");
        assert_mentions(&(stdout + &stderr), &[words]);
    }
    assert_mentions(
        &user.run("why checkout -l ring=2"),
        &["1 location: container exited (2.4.0 failed)", "Last worked: 2.3.9 in us-1"],
    );
}

#[test]
fn a_wrong_fleet_file_is_refused_with_its_line_by_the_check_and_at_a_first_start() {
    let user = User::default();
    user.write("good.yaml", "\u{feff}locations:\r\n  eu-1: {labels: {env: prod}}\r\n");
    user.write("bad.yaml", "locations:\n  eu-1:\n    lables: {env: prod}\n");
    assert_mentions(&user.run("fleet check good.yaml"), &["1 location, 0 tokens"]);
    for command in ["fleet check bad.yaml", "aggregator --listen 127.0.0.1:0 --fleet-file bad.yaml"] {
        assert_mentions(&user.fail(command), &["bad.yaml:3: unknown field `lables`"]);
    }
}
