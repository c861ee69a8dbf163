//! Completing names from an aggregator.

use std::io::{Read, Write};
use std::net::TcpListener;

use adsum_tests::live_collector::LiveCollector;
use adsum_tests::process::{User, fixed_port};
use adsum_tests::scripted::{report, stateful_set};

use super::AggregatorProcess;

fn fleet() -> (AggregatorProcess, [LiveCollector; 2]) {
    let server = AggregatorProcess::start("--silent-after 12s");
    let db = || vec![report("shop/checkout", "v1", 3), report("shop/db", "v1", 3), stateful_set("shop/db", "v1", 3)];
    let ledger = || vec![report("bank/ledger", "v1", 3)];
    let collectors = [server.live_collector_with("oslo", db), server.live_collector_with("rome", ledger)];
    server.user.run("location label oslo tier=edge");
    server.user.run("env set prod tier=edge");
    (server, collectors)
}

/// What is offered for the last word of a line.
fn offered(user: &User, line: &str) -> String {
    let output = user.command("completion fish -- adsum").args(line.split(' ')).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    let lines = String::from_utf8(output.stdout).unwrap();
    Vec::from_iter(lines.lines().filter_map(|line| line.split('\t').next())).join(" ")
}

#[test]
fn each_argument_that_takes_a_name_is_offered_those_of_the_aggregator_that_the_line_means() {
    let (server, _collectors) = fleet();
    let user = &server.user;
    user.write("bank", &user.run("token create --role reader -n bank"));
    user.run("login --profile bank --token-file bank");
    for (line, expected) in [
        ("why shop/c", "shop/checkout"),
        ("wait shop/db ban", "bank/ledger"),
        ("logs --location rome ", "bank/ledger"),
        ("describe -n shop c", "checkout"),
        ("exec shop/db --env prod --location ", "oslo"),
        ("matrix --location oslo,r", "oslo,rome"),
        ("status --env=", "--env=prod"),
        ("matrix --image le", "ledger"),
        ("alerts -n ", "bank shop"),
        ("locations -l ", "tier=edge"),
        ("diff shop/db --between prod,", "prod,prod prod,oslo prod,rome"),
        ("silence r", "rome"),
        ("silence shop/c", "shop/checkout"),
        ("location retire ", "oslo rome"),
        ("env delete ", "prod"),
        ("token create --location o", "oslo"),
        ("profile use ", "bank"),
        ("whoami --profile b", "bank"),
        ("matrix -o n", "name"),
        ("matrix --profile bank -n ", "bank"),
        ("matrix --token-file=~/bank -n ", "bank"),
        ("location add ", ""),
        ("collector --location ", ""),
    ] {
        assert_eq!(offered(user, line), expected, "{line}");
    }
}

#[test]
fn an_aggregator_that_is_away_or_hung_offers_nothing_and_says_nothing() {
    let mut user = User::default();
    assert_eq!(offered(&user, "why "), "");
    user.set("ADSUM_TOKEN", "token");
    let hung = TcpListener::bind("127.0.0.1:0").unwrap();
    for port in [fixed_port(), hung.local_addr().unwrap().port()] {
        assert_eq!(offered(&user, &format!("why --endpoint http://127.0.0.1:{port} ")), "");
    }
    assert_eq!(offered(&user, "wait --max-"), "--max-unknown --max-failed");
}

#[test]
fn neither_an_answer_nor_the_line_is_run() {
    let mut user = User::default();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    user.set("ADSUM_ENDPOINT", &format!("http://{}", listener.local_addr().unwrap()));
    assert_eq!(offered(&user, "why --token-command >ran "), "");
    assert!(!user.home().join("ran").exists());

    user.set("ADSUM_TOKEN", "token");
    std::thread::spawn(move || {
        let body = r#"{"items": ["a/$(id)", "a/`id`", "a/*", "a/b c", "a/b\nc", "a/\u001b[2J", "a/web"], "total": 7}"#;
        let (mut socket, _) = listener.accept().unwrap();
        assert!(socket.read(&mut [0; 4096]).unwrap() > 0);
        write!(socket, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    assert_eq!(offered(&user, "why a/"), "a/web");
}

mod tmux {
    use adsum_tests::tmux::Tmux;

    fn check(shell: &str, setup: &str) {
        let (server, _collectors) = super::fleet();
        std::fs::create_dir(server.user.home().join("saved")).unwrap();
        server.user.write("saved/a $(b).yaml", "");
        let tmux = Tmux::start(&server.user, shell);
        tmux.enter(&format!("{setup}; echo set''up"));
        tmux.await_text("setup");
        for (typed, completed) in [
            ("get-d\tshop/ch\t--loc\toslo,r\t", "get-deployments shop/checkout --location oslo,rome"),
            ("why shop/statefulset:\t--env=p\t-l tier=\t", "why shop/statefulset:db --env=prod -l tier=edge"),
            ("inspect ~/sav\t", "inspect ~/saved/"),
            ("inspect sav\ta\t", r"inspect saved/a\ \$\(b\).yaml"),
        ] {
            tmux.type_text(&format!("adsum {typed}"));
            tmux.await_text(&format!("adsum {completed}"));
            tmux.press("C-u");
        }
    }

    #[test]
    fn bash_completes_names_and_files() {
        check("bash --norc", "source <(adsum completion bash)");
    }

    mod zsh {
        #[test]
        fn it_completes_names_and_files() {
            super::check("zsh -f", "autoload -U compinit; compinit -u; source <(adsum completion zsh)");
        }

        #[test]
        fn so_does_a_saved_script() {
            super::check("zsh -f", "adsum completion zsh >_adsum; fpath+=~; autoload -U compinit; compinit -u");
        }
    }

    mod fish {
        #[test]
        fn it_completes_names_and_files() {
            super::check("fish --no-config", "adsum completion fish | source");
        }
    }
}
