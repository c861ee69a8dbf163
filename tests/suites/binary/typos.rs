//! What each command says of a name that selects nothing.

use adsum_tests::scripted::report;

use super::AggregatorProcess;
use crate::assert_mentions;

fn checkout() -> Vec<adsum_model::link::Report> {
    vec![report("shop/checkout", "v1", 3)]
}

#[test]
fn every_command_that_selects_names_what_is_unknown_and_the_nearest() {
    let server = AggregatorProcess::start("--silent-after 12s");
    let _oslo = server.live_collector_with("oslo", checkout);
    server.user.run("location label oslo region=north");
    let lists =
        ["get-deployments", "matrix", "status", "why", "history", "releases", "certificates", "alerts", "audit"];
    let of_one = ["describe", "runs", "replicas", "why", "diff", "logs", "history", "status", "matrix"];
    let commands = lists.into_iter().chain(["where 870efcb", "get-deployments --state failed", "history -o markdown"]);
    let cases = commands.flat_map(|command| {
        [("-n shpo", "shop?"), ("-l regoin=north", "region?"), ("--location olso", "oslo?")]
            .map(|(flag, near)| (format!("{command} {flag}"), near))
    });
    let cases = cases.chain(of_one.map(|command| (format!("{command} shop/chekout"), "shop/checkout?"))).chain([
        ("matrix --image shop/chekout:v1".to_owned(), "checkout?"),
        ("locations -l region=nroth".to_owned(), "region=north?"),
        ("silence -l region=nroth --for 1h".to_owned(), "region=north?"),
        ("env set prod regoin=north".to_owned(), "region?"),
        ("token create --role reader -n shpo".to_owned(), "shop?"),
    ]);
    for (command, near) in cases {
        let (_, output, notes) = server.user.try_run(&command);
        assert_eq!((output + &notes).matches(&format!("id you mean {near}")).count(), 1, "{command}: {notes}");
    }
    let said = |command| server.user.try_run(command).2;
    assert_eq!(said("matrix -n shpo"), "Nothing matches. No namespace shpo is known. Did you mean shop?\n");
    assert_eq!(said("matrix --image checkout:v0"), "Nothing matches.\n");
    assert_eq!(said("matrix -n shop --state failed"), "Nothing matches.\n");
    assert_mentions(&said("why shop"), &["No records of shop.", "For the namespace shop, pass -n shop."]);
    assert_mentions(&said("location list"), &["`adsum locations` lists them"]);
    server.user.start("get-deployments --watch -n shpo").await_output("No namespace shpo is known");
}

#[test]
fn a_label_and_an_environment_are_each_told_from_the_other() {
    let server = AggregatorProcess::start("--silent-after 12s");
    let _oslo = server.live_collector_with("oslo", checkout);
    let said = |command| server.user.try_run(command).2;
    assert_mentions(&said("matrix --by env"), &["In no environment: oslo. Define one with `adsum env set NAME"]);
    assert_mentions(&said("matrix --by region"), &["location, env", "to group by a label, define an environment"]);

    server.user.run("location label oslo env=prod");
    for command in ["matrix --by env", "matrix --env prod"] {
        assert_mentions(&said(command), &["`adsum env set prod env=prod`"]);
    }
    server.user.run("env set prod env=prod");
    assert_eq!(said("matrix --by env"), "");

    server.user.run("location label oslo env-");
    assert_mentions(&said("matrix --by env"), &["prod is env=prod", "`adsum location label`"]);
    assert_mentions(&said("matrix --env prod"), &["The environment prod is env=prod, which no location matches."]);
}

#[test]
fn wait_suggests_a_name_at_once_and_gives_up_on_it_if_the_near_name_has_the_target() {
    let server = AggregatorProcess::start("--silent-after 12s");
    let oslo = server.live_collector_with("oslo", checkout);
    let first_release = server.user.start("wait shop/checkouts --version v2 --hold 0s --location oslo");
    let next_of_a_series = server.user.start("wait shop/checkout2 --current --hold 0s --location oslo");
    for waiting in [&first_release, &next_of_a_series] {
        waiting.await_output("Did you mean shop/checkout? Waiting");
    }

    for mistyped in
        ["--current", "--version v1"].map(|target| server.user.start(&format!("wait shop/chekout {target}")))
    {
        let (code, _, said) = mistyped.outcome();
        assert_eq!(code, Some(3), "{said}");
        assert_mentions(said.lines().last().unwrap(), &["gave up on shop/chekout", "Did you mean shop/checkout?"]);
    }

    // The other two have by now waited longer than those did.
    drop(oslo);
    let _oslo = server.live_collector_with("oslo", || {
        ["shop/checkout", "shop/checkout2", "shop/checkouts"].map(|name| report(name, "v2", 3)).into()
    });
    for waiting in [first_release, next_of_a_series] {
        let (code, _, said) = waiting.outcome();
        assert_eq!(code, Some(0), "{said}");
    }
}
