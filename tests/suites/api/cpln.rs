//! Control Plane's own CLI, against a fleet that the test makes up, and its protocol spoken by hand.

use std::time::Duration;

use adsum_model::link::Report;
use adsum_model::session::{FromReplica, INPUT, OUTPUT};
use adsum_model::{Batch, Kind, Observation, Problem, Reason, Run, RunStatus, Schedule, WorkloadKey};
use adsum_tests::cpln::Cpln;
use adsum_tests::scripted::{altered, failing, key, observation, report, stateful_set};
use adsum_transport::Packet;
use serde_json::{Value, json};

use super::sessions::{End, SessionCollector};
use super::{ADMIN, Server, oidc, until};
use crate::assert_mentions;

const REMOTE: &str = "/remote/oslo/shop/web";

impl Server {
    async fn cpln<T: Send + 'static>(&self, token: &str, run: impl FnOnce(Cpln) -> T + Send + 'static) -> T {
        let cpln = Cpln::new(self.store.folder(), &self.url, token);
        tokio::task::spawn_blocking(|| run(cpln)).await.unwrap()
    }

    /// The workloads whose READY column says so.
    async fn ready(&self) -> Vec<String> {
        let list = self.cpln(ADMIN, |cpln| cpln.json("workload get")).await;
        names(list["items"].as_array().unwrap().iter().filter(|it| it["status"]["readyLatest"] == true))
    }

    /// Opens one of the CLI's websockets, whose handshake counts for nothing.
    pub(super) async fn greet(&self, route: &str, token: &str, mut first: Value) -> End {
        let client = End(self.client("ignored").tunnel(&format!("{REMOTE}/{route}"), &()).await.unwrap());
        for (field, value) in [("token", token), ("org", "acme"), ("gvc", "shop")] {
            first.as_object_mut().unwrap().entry(field).or_insert(value.into());
        }
        client.say(first).await;
        client
    }

    async fn ask_for_ticket(&self, token: &str, collector: &mut SessionCollector) -> (u16, Value) {
        let path = format!("{REMOTE}/portforward-ticket");
        tokio::join!(self.request(token, "POST", &path, Some(json!({"port": 80}))), collector.serve()).0
    }

    async fn forwarding_ticket(&self, token: &str, collector: &mut SessionCollector) -> Value {
        let (status, body) = self.ask_for_ticket(token, collector).await;
        assert_eq!(status, 200, "{body}");
        json!({"port": 80, "ticket": body["ticket"]})
    }
}

fn names<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    items.into_iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

async fn text(end: &mut End) -> String {
    match end.next().await.unwrap() {
        Packet::Bytes(bytes) => String::from_utf8(bytes.into()).unwrap(),
        Packet::Text(text) => text,
    }
}

fn cron_job(workload: &str, refused: bool) -> Report {
    let key = WorkloadKey { kind: Kind::CRON_JOB, ..key(workload) };
    let mut seen = Observation { desired: None, ..observation(&key, "v1", 3) };
    let runs = vec![Run { template: Some(seen.template), status: RunStatus::Successful, ..Run::default() }];
    seen.batch = Some(Batch { schedule: Some(Schedule::default()), runs, ..Batch::default() }.into());
    seen.wanted.problem = refused.then(|| Problem::new(Reason::CONFIG_ERROR, "no secret", true).into());
    Report::new(key, Ok(&seen))
}

#[tokio::test]
async fn ready_is_true_only_if_every_location_that_wants_replicas_is_seen_to_be_ready() {
    let server = Server::new().await;
    let everywhere = ["fine", "rolling", "broken", "idle", "suspended", "ahead"].map(|name| format!("shop/{name}"));
    let mut oslo = server.location("oslo", &everywhere.each_ref().map(String::as_str)).await;
    let mut rome = server.location("rome", &["shop/fine"]).await;
    oslo.report(vec![report("shop/lone", "v1", 3), report("shop/expected", "v1", 3)]).await;
    oslo.report(vec![cron_job("shop/cron-fine", false), cron_job("shop/cron-broken", false)]).await;
    let at_rest = |suspended| {
        move |it: &mut Observation| {
            (it.desired, it.suspended, it.controller.updated) = (Some(0), suspended, 0);
            (it.wanted.active, it.wanted.replicas) = (0, Default::default());
        }
    };
    let untried = WorkloadKey { kind: Kind::CRON_JOB, ..key("shop/cron-untried") };
    let never_run = Observation {
        batch: Some(Batch { schedule: Some(Schedule::default()), ..Batch::default() }.into()),
        ..observation(&untried, "v1", 0)
    };
    oslo.report(vec![cron_job("shop/cron-untried", false)]).await;
    rome.report(vec![
        Report::new(untried, Ok(&never_run)),
        report("shop/rolling", "v2", 1),
        failing("shop/broken", "v2", Reason::CONTAINER_EXITED, "it exited"),
        altered("shop/idle", "v1", 0, at_rest(false)),
        altered("shop/suspended", "v1", 0, at_rest(true)),
        altered("shop/only-idle", "v1", 0, at_rest(false)),
        altered("shop/ahead", "v1", 3, |it| (it.controller.revision, it.wanted.revision) = (9, 9)),
        cron_job("shop/cron-fine", false),
        cron_job("shop/cron-broken", true),
    ])
    .await;
    let proofs = || [Kind::DEPLOYMENT, Kind::CRON_JOB].map(|kind| adsum_tests::scripted::proof(kind, None)).into();
    oslo.heartbeat(u64::MAX, proofs()).await;
    rome.heartbeat(u64::MAX, proofs()).await;
    assert_eq!(
        server.listed("workload=shop/cron-broken").await,
        ["cron-broken@oslo ready live", "cron-broken@rome failed live"]
    );
    server.follow("expect: [{workloads: [shop/expected, shop/nowhere]}]").await.unwrap();
    assert_eq!(server.ready().await, ["ahead", "cron-fine", "fine", "idle", "lone", "suspended"]);

    // Rome goes silent, and then its records expire. Neither may turn anything of its green.
    for time in [Duration::from_secs(60), Duration::from_hours(24)] {
        server.pass(time);
        oslo.heartbeat(u64::MAX, proofs()).await;
        let ready = server.ready().await;
        assert_eq!(Vec::from_iter(ready.iter().filter(|name| *name != "suspended")), ["lone"], "after {time:?}");
    }
    let table = server.cpln(ADMIN, |cpln| cpln.run("workload get fine")).await;
    assert_mentions(&table, &["READY", "false"]);
}

#[tokio::test]
async fn lists_are_whole_and_within_the_tokens_limits() {
    let server = Server::new().await;
    let many = Vec::from_iter((0..120).map(|number| format!("bank/app-{number:03}")));
    let mut oslo = server.location("oslo", &Vec::from_iter(many.iter().map(String::as_str))).await;
    let _rome = server.location("rome", &["shop/vault", "shop/web"]).await;
    oslo.report(vec![report("shop/web", "v1", 3), stateful_set("shop/web", "v1", 3)]).await;
    let (limited, _) = server.token(json!({"role": "reader", "locations": ["oslo"], "namespaces": ["shop"]})).await;

    let listed = |cpln: Cpln| {
        ["org get", "gvc get", "location get", "workload get --all-gvcs --max 0", "workload get-deployments web"]
            .map(|command| names(cpln.json(command)["items"].as_array().unwrap()).join(" "))
    };
    let [orgs, gvcs, locations, workloads, deployments] = server.cpln(ADMIN, listed).await;
    assert_eq!([orgs, gvcs, locations, deployments], ["acme", "bank shop", "oslo rome", "oslo rome"]);
    assert_eq!(workloads, many.join(" ").replace("bank/", "") + " vault web statefulset:web");
    assert_eq!(server.cpln(&limited, listed).await, ["acme", "shop", "oslo", "web statefulset:web", "oslo"]);

    let events = server.get_as(&limited, "/org/acme/-eventlog").await.to_string();
    assert!(events.contains("shop/web") && !events.contains("rome") && !events.contains("bank"), "{events}");
    let (collector, _) = server.token(json!({"role": "collector", "locations": ["oslo"]})).await;
    for (path, when_limited) in [
        ("/org", 200),
        ("/org/acme", 200),
        ("/org/acme/-eventlog", 200),
        ("/org/acme/location", 200),
        ("/org/acme/location/rome", 404),
        ("/org/acme/workload", 200),
        ("/org/acme/gvc", 200),
        ("/org/acme/gvc/bank", 403),
        ("/org/acme/gvc/bank/-eventlog", 403),
        ("/org/acme/gvc/bank/workload", 403),
        ("/org/acme/gvc/shop/workload/vault", 404),
        ("/org/acme/gvc/shop/workload/vault/-command", 404),
        ("/org/acme/gvc/bank/workload/app-001/-eventlog", 403),
        ("/remote/rome/shop/web/replicas/any", 404),
        ("/remote/oslo/bank/app-001/replicas/any", 403),
        ("/logs/org/acme/loki/api/v1/query_range", 400),
    ] {
        for (token, status) in [("", 401), ("wrong", 401), (&collector, 403), (&limited, when_limited)] {
            assert_eq!(server.request(token, "GET", path, None).await.0, status, "{path}");
        }
    }
}

#[tokio::test]
async fn an_issuers_token_lists_what_its_rule_gives_until_it_expires() {
    let (server, issuer) = oidc::trusting(oidc::RULES).await;
    let _oslo = server.location("oslo", &["shop/web", "bank/vault"]).await;
    let token = server.token_of(&issuer, json!({"groups": "shop"}));
    let listed = server.cpln(&token, |cpln| cpln.json("workload get --all-gvcs")).await;
    assert_eq!(names(listed["items"].as_array().unwrap()), ["web"]);

    server.pass(oidc::LIFE);
    assert_mentions(&server.cpln(&token, |cpln| cpln.fail("workload get")).await, &["the token expired"]);
}

#[tokio::test]
async fn what_writes_or_is_out_of_scope_fails_and_says_so() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    let manifest = "kind: workload\nname: new\nspec: {type: standard, containers: [{name: app, image: app}]}\n";
    std::fs::write(server.store.folder().join("new.yaml"), manifest).unwrap();
    let read_only = ["read-only", "change the workload in its cluster"];
    for (command, words) in [
        ("workload stop web", read_only),
        ("workload delete web", read_only),
        ("rest delete /org/acme/gvc/shop", ["405", "read-only"]),
        ("workload force-redeployment web", read_only),
        ("workload replica stop web --location oslo --replica-name web-0", read_only),
        ("gvc create --name other --location oslo", read_only),
        ("apply --file new.yaml", read_only),
        ("workload query", ["`query` is not supported", "get-deployments"]),
        ("logs {gvc=\"shop\"}", ["`cpln logs` is not supported", "adsum logs"]),
        ("logs {gvc=\"shop\"} --tail", ["`cpln logs` is not supported", "adsum logs"]),
        ("workload get wb", ["404", "shop/web"]),
        ("workload get --org other", ["404", "this aggregator's is acme"]),
    ] {
        assert_mentions(&server.cpln(ADMIN, |cpln| cpln.fail(command)).await, &words);
    }
}

#[tokio::test]
async fn every_failure_of_exec_comes_in_band_with_an_exit_code() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let (reader, _) = server.token(json!({"role": "reader"})).await;
    let exec = json!({"command": ["id"], "tty": false});
    for (token, first, opening) in [
        ("wrong", exec.clone(), "Unauthorized: this aggregator does not know the token"),
        (&reader, exec.clone(), "Unauthorized: the token has the role reader"),
        (ADMIN, json!({"gvc": "bank"}), "Failed to create terminal session: Internal error occurred: the GVC"),
        (ADMIN, json!({"command": 7}), "Failed to create terminal session: Internal error occurred: a message is"),
    ] {
        let said = text(&mut server.greet("exec", token, first).await).await;
        assert!(said.starts_with(opening) && said.trim_end().ends_with("; exit code 1"), "{said}");
    }

    let mut near = server.greet("exec", ADMIN, exec).await;
    let far = oslo.serve().await;
    for part in [&b"Unauthorized: \xc3"[..], b"\xa9\xc3"] {
        far.send(OUTPUT, part).await;
    }
    far.0.close_with(Vec::new()).await;
    for expected in ["U", "nauthorized: ", "é", "\u{fffd}"] {
        assert_eq!(text(&mut near).await, expected, "a program's words are no refusal, and no character is split");
    }
    assert_mentions(&text(&mut near).await, &["Failed to create terminal session", "lost the link", "exit code 1"]);
    assert_eq!(server.audit("").await, ["oslo web refused forbidden", "oslo web granted link_lost"]);
}

#[tokio::test]
async fn a_forwarding_ticket_lasts_a_minute_and_serves_only_its_token_and_port() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let (operator, id) = server.operator().await;
    let ticket = server.forwarding_ticket(&operator, &mut oslo).await;
    let expired = r#"Port-forward error: {"code":1,"#;
    let other_port = json!({"port": 22, "ticket": ticket["ticket"]});
    for (token, first) in [(ADMIN, ticket.clone()), (&operator, other_port)] {
        assert_mentions(&text(&mut server.greet("portforward", token, first).await).await, &[expired]);
    }

    server.pass(Duration::from_secs(60));
    let mut near = server.greet("portforward", &operator, ticket).await;
    assert_mentions(&text(&mut near).await, &[expired]);
    near.0.sender.send(Packet::Bytes("request".into())).await.unwrap();
    server.forwarding_ticket(&operator, &mut oslo).await;
    let mut far = oslo.serve().await;
    assert_eq!(far.next().await, Some(Packet::of_stream(INPUT, b"request")), "the connection was not lost");

    server.revoke(&id).await;
    assert_mentions(&text(&mut near).await, &[r#"{"code":0,"#, "revoked"]);
    let (status, _) =
        server.request(&operator, "POST", &format!("{REMOTE}/portforward-ticket"), Some(json!({"port": 80}))).await;
    assert_eq!(status, 401);
}

#[tokio::test]
async fn a_forwarding_ticket_signs_nobody_in_and_neither_a_link_nor_a_cookie_is_a_ticket() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let cookie = server.cookie(ADMIN).await;
    let (name, value) = cookie.split_once('=').unwrap();
    for secret in [value, &server.code(ADMIN).await] {
        let mut near = server.greet("portforward", ADMIN, json!({"port": 80, "ticket": secret})).await;
        assert_mentions(&text(&mut near).await, &["the ticket has expired"]);
    }
    let ticket = server.forwarding_ticket(&server.operator().await.0, &mut oslo).await["ticket"].take();
    assert_mentions(server.sign_in(json!({"code": ticket})).await.body["message"].as_str().unwrap(), &["mistyped"]);
    assert_eq!(server.read_with(&format!("{name}={}", ticket.as_str().unwrap())).await, "401 token_missing");
}

#[tokio::test]
async fn a_token_holds_only_so_many_tickets_and_expired_ones_do_not_count() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let (operator, _) = server.operator().await;
    for _ in 0..256 {
        server.forwarding_ticket(&operator, &mut oslo).await;
    }
    let (status, refusal) = server.ask_for_ticket(&operator, &mut oslo).await;
    assert_eq!((status, &refusal["code"]), (409, &json!("too_many_sessions")));
    server.forwarding_ticket(ADMIN, &mut oslo).await;
    server.pass(Duration::from_secs(60));
    server.forwarding_ticket(&operator, &mut oslo).await;
}

#[tokio::test]
async fn a_forwarded_connection_that_has_had_its_answer_gives_way_at_the_cap_and_one_that_waits_does_not() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let ticket = server.forwarding_ticket(ADMIN, &mut oslo).await;
    let mut open = Vec::new();
    for _ in 0..2 {
        let mut near = server.greet("portforward", ADMIN, ticket.clone()).await;
        let far = oslo.serve().await;
        far.send(OUTPUT, b"answer").await;
        assert_eq!(text(&mut near).await, "answer");
        open.push((near, far));
    }
    open[0].0.0.sender.send(Packet::Bytes("another request".into())).await.unwrap();
    open[0].1.next().await.unwrap();
    open[1].1.send(OUTPUT, b"the last to be heard").await;
    text(&mut open[1].0).await;
    let far = loop {
        let mut near = server.greet("portforward", ADMIN, ticket.clone()).await;
        tokio::select! {
            far = oslo.serve() => break (near, far),
            refusal = text(&mut near) => assert_mentions(&refusal, &["--sessions-per-token"]),
        }
    };
    assert_eq!(open[1].0.next().await, None);
    open[0].1.send(OUTPUT, b"more").await;
    assert_eq!(text(&mut open[0].0).await, "more");
    far.1.say(FromReplica::Exited(0).encode()).await;
    until("the quietest is recorded as ended", async || server.audit("").await[2] == "oslo web granted client_left")
        .await;
}
