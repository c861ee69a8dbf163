//! Who gets a session, and what ends it.

use std::time::Duration;

use adsum_model::link::{FromCollector, Question, Refusal, Reply, ReplyBody};
use adsum_model::session::{ChosenReplica, DialBack, ERRORS, FromReplica, INPUT, OUTPUT, TUNNEL_PATH};
use adsum_tests::WAIT_TIMEOUT;
use adsum_tests::scripted::{Scripted, capable_hello, report};
use adsum_transport::{Endpoint, Packet, Tunnel};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{ADMIN, Server, until};
use crate::assert_mentions;

/// A location with `shop/web`, whose collector the test plays.
pub(super) struct SessionCollector {
    pub(super) link: Scripted,
    endpoint: Endpoint,
    token_id: String,
}

fn picked() -> ChosenReplica {
    ChosenReplica { replica: "web-0".into(), container: "app".into(), ready: true, ..ChosenReplica::default() }
}

impl SessionCollector {
    pub(super) async fn pick(&mut self) {
        let request = self.link.request().await;
        assert!(matches!(request.question, Question::ChooseReplica(_)), "{request:?}");
        let reply = Reply { id: request.id, body: ReplyBody::Chosen(picked().into()) };
        self.link.send(FromCollector::Reply(reply)).await;
    }

    pub(super) async fn dial_back(&mut self) -> DialBack {
        let Question::DialBack(order) = self.link.request().await.question else { panic!("no order to dial back") };
        *order
    }

    pub(super) async fn ticket(&mut self) -> [(&'static str, String); 1] {
        self.pick().await;
        [("ticket", self.dial_back().await.ticket.to_string())]
    }

    /// Starts the next session that is asked for.
    pub(super) async fn serve(&mut self) -> End {
        let [(_, ticket)] = self.ticket().await;
        self.start(&ticket, picked()).await
    }

    pub(super) async fn start(&mut self, ticket: &str, replica: ChosenReplica) -> End {
        let far = self.endpoint.tunnel(TUNNEL_PATH, &[("ticket", ticket)]).await.unwrap();
        far.sender.send(Packet::Text(FromReplica::Started(replica).encode())).await.unwrap();
        End(far)
    }
}

/// Either end of a session.
pub(super) struct End(pub(super) Tunnel);

impl End {
    pub(super) async fn say(&self, text: impl ToString) {
        self.0.sender.send(Packet::Text(text.to_string())).await.unwrap();
    }

    pub(super) async fn send(&self, stream: u8, data: &[u8]) {
        self.0.sender.send(Packet::of_stream(stream, data)).await.unwrap();
    }

    /// The next message, or nothing once the other end has hung up.
    pub(super) async fn next(&mut self) -> Option<Packet> {
        timeout(WAIT_TIMEOUT, self.0.receiver.receive()).await.unwrap().ok()
    }

    /// `started`, `exited N`, or `CODE: MESSAGE`.
    pub(super) async fn told(&mut self) -> String {
        let Some(Packet::Text(text)) = self.next().await else { panic!("no text came") };
        match FromReplica::decode(&text).unwrap().unwrap() {
            FromReplica::Started(_) => "started".to_owned(),
            FromReplica::Exited(code) => format!("exited {code}"),
            FromReplica::Failed(why) => format!("{}: {why}", why.code),
            FromReplica::Note(note) => note.into(),
        }
    }
}

impl Server {
    pub(super) async fn session_collector(&self, name: &str) -> SessionCollector {
        let (secret, token_id) = self.token(json!({"role": "collector", "locations": [name]})).await;
        let endpoint = self.collector(&secret);
        let mut link = Scripted::dial(&endpoint).await;
        link.send(capable_hello(name, "first", &["exec", "logs"])).await;
        link.await_welcome().await;
        link.sync("cluster").await;
        link.report(vec![report("shop/web", "v1", 3)]).await;
        link.prove().await;
        SessionCollector { link, endpoint, token_id }
    }

    pub(super) async fn operator(&self) -> (String, String) {
        self.token(json!({"role": "operator", "name": "on call"})).await
    }

    pub(super) async fn revoke(&self, id: &str) {
        assert_eq!(self.request(ADMIN, "DELETE", &format!("/v1/tokens/{id}"), None).await.0, 200);
    }

    pub(super) async fn knock(&self, token: &str, location: &str) -> End {
        End(self.client(token).tunnel(&format!("/v1/locations/{location}/session"), &()).await.unwrap())
    }

    /// Asks to run `id` in a workload.
    pub(super) async fn ask(&self, token: &str, location: &str, workload: &str) -> End {
        let client = self.knock(token, location).await;
        client.say(json!({"open": {"workload": workload, "action": {"type": "exec", "command": ["id"]}}})).await;
        client
    }

    /// The client's end and the collector's.
    pub(super) async fn session(&self, token: &str, location: &str, collector: &mut SessionCollector) -> (End, End) {
        let mut near = self.ask(token, location, "shop/web").await;
        let far = collector.serve().await;
        assert_eq!(near.told().await, "started");
        (near, far)
    }
}

#[tokio::test]
async fn data_passes_both_ways_and_a_collector_cannot_send_what_only_a_client_may() {
    let server = Server::new().await;
    let (mut near, mut far) = server.session(ADMIN, "oslo", &mut server.session_collector("oslo").await).await;
    near.send(INPUT, b"in").await;
    assert_eq!(far.next().await, Some(Packet::of_stream(INPUT, b"in")));
    for stream in [INPUT, 9, OUTPUT, ERRORS] {
        far.send(stream, b"out").await;
    }
    far.say(json!({"fromALaterRelease": 1})).await;
    far.say(FromReplica::Note("\u{1b}[2Jsee https://me:pw@a.test/".into()).encode()).await;
    far.say(FromReplica::Exited(7).encode()).await;
    assert_eq!(near.next().await, Some(Packet::of_stream(OUTPUT, b"out")));
    assert_eq!(near.next().await, Some(Packet::of_stream(ERRORS, b"out")));
    let note = near.told().await;
    assert!(note.contains("a.test") && !note.contains(['\u{1b}', '@']), "{note}");
    assert_eq!(near.told().await, "exited 7");
    assert_eq!(server.audit("").await, ["oslo web granted 7"]);
}

#[tokio::test]
async fn each_refusal_says_why_and_is_audited() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    drop(server.session_collector("rome").await);
    server.await_value("/v1/locations/rome", "link", "disconnected".into()).await;
    let operator = json!({"role": "operator"});
    for (grant, location, workload, code, words) in [
        (json!({"role": "reader"}), "oslo", "web", "forbidden", "needs operator"),
        (json!({"role": "collector", "locations": ["oslo"]}), "oslo", "web", "forbidden", "needs operator"),
        (json!({"role": "operator", "locations": ["rome"]}), "oslo", "web", "forbidden", "the location oslo"),
        (json!({"role": "admin", "namespaces": ["bank"]}), "oslo", "web", "forbidden", "the namespace shop"),
        (operator.clone(), "oslo", "wb", "not_found", "shop/wb"),
        (operator.clone(), "lima", "web", "not_found", "lima"),
        (operator, "rome", "web", "location_unavailable", "not connected"),
    ] {
        let told = server.ask(&server.token(grant).await.0, location, &format!("shop/{workload}")).await.told().await;
        assert_mentions(&told, &[code, words]);
        assert_eq!(server.audit("").await.pop().unwrap(), format!("{location} {workload} refused {code}"));
    }

    let mut client = server.ask(ADMIN, "oslo", "shop/web").await;
    let id = oslo.link.request().await.id;
    let body = Refusal::new("not_allowed", "exec is off").into();
    oslo.link.send(FromCollector::Reply(Reply { id, body })).await;
    assert_eq!(client.told().await, "not_allowed: exec is off");
    assert_eq!(server.audit("").await[7..], ["oslo web refused not_allowed"]);
}

#[tokio::test]
async fn a_first_message_that_makes_no_sense_is_told_so() {
    let server = Server::new().await;
    let open = |request: Value| json!({"open": request}).to_string();
    for (first, words) in [
        ("{".to_owned(), "malformed"),
        (json!({"eof": true}).to_string(), "must be `open`"),
        (open(json!({"workload": "a/b/c", "action": {"type": "exec"}})), "malformed"),
        (open(json!({"workload": "shop/web", "action": {"type": "connection", "port": 70_000}})), "malformed"),
        (open(json!({"workload": "shop/web", "action": {"type": "attach"}})), "upgrade"),
    ] {
        let mut client = server.knock(ADMIN, "oslo").await;
        client.say(&first).await;
        assert_mentions(&client.told().await, &["bad_request", words]);
    }
    let mut client = server.knock(ADMIN, "oslo").await;
    client.send(INPUT, b"data").await;
    assert_mentions(&client.told().await, &["bad_request", "must be JSON text"]);
}

#[tokio::test]
async fn a_ticket_is_good_once_for_its_own_location_and_not_for_long() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let rome = server.session_collector("rome").await;
    let refusal = async |collector: &SessionCollector, ticket| {
        collector.endpoint.tunnel(TUNNEL_PATH, ticket).await.err().unwrap().to_string()
    };

    let _near = server.ask(ADMIN, "oslo", "shop/web").await;
    let ticket = oslo.ticket().await;
    assert_mentions(&refusal(&rome, &ticket).await, &["another location's"]);
    let _far = oslo.endpoint.tunnel(TUNNEL_PATH, &ticket).await.unwrap();
    assert_mentions(&refusal(&oslo, &ticket).await, &["is used"]);

    let mut near = server.ask(ADMIN, "oslo", "shop/web").await;
    let unused = oslo.ticket().await;
    assert_mentions(&near.told().await, &["location_unavailable"]);
    assert_mentions(&refusal(&oslo, &unused).await, &["has expired"]);
}

#[tokio::test]
async fn sessions_are_capped_by_token_and_by_location_and_an_ended_one_frees_its_place() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let mut rome = server.session_collector("rome").await;
    let (other, _) = server.operator().await;
    let first = server.session(ADMIN, "oslo", &mut oslo).await;
    let _second = server.session(ADMIN, "oslo", &mut oslo).await;
    let told = server.ask(ADMIN, "rome", "shop/web").await.told().await;
    assert_mentions(&told, &["too_many_sessions", "this token has 2 sessions", "--sessions-per-token"]);

    let _third = server.session(&other, "oslo", &mut oslo).await;
    let told = server.ask(&other, "oslo", "shop/web").await.told().await;
    assert_mentions(&told, &["too_many_sessions", "oslo has 3 sessions", "--sessions-per-location"]);
    let _elsewhere = server.session(&other, "rome", &mut rome).await;

    let (near, mut far) = first;
    drop(near);
    assert_eq!(far.next().await, None);
    until("its end is recorded", async || server.audit("").await[0] == "oslo web granted client_left").await;
    server.session(ADMIN, "oslo", &mut oslo).await;
}

#[tokio::test]
async fn revoking_either_token_ends_the_session_at_both_ends() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let (operator, id) = server.operator().await;
    let (mut near, mut far) = server.session(&operator, "oslo", &mut oslo).await;
    let (mut other_near, mut other_far) = server.session(ADMIN, "oslo", &mut oslo).await;

    server.revoke(&id).await;
    assert_mentions(&near.told().await, &["token_revoked"]);
    assert_eq!((near.next().await, far.next().await), (None, None));
    assert_mentions(&server.ask(&operator, "oslo", "shop/web").await.told().await, &["token_revoked"]);

    server.revoke(&oslo.token_id).await;
    assert_eq!(
        other_near.told().await,
        "link_lost: lost the link to oslo: its collector's token was revoked, or has expired"
    );
    assert_eq!(other_far.next().await, None);
    let ends = ["granted token_revoked", "granted link_lost", "refused token_revoked"];
    assert_eq!(server.audit("").await, ends.map(|end| format!("oslo web {end}")));
}

#[tokio::test]
async fn a_session_outlasts_the_link_and_a_tunnel_that_breaks_is_no_success() {
    let server = Server::new().await;
    let (mut near, far) = server.session(ADMIN, "oslo", &mut server.session_collector("oslo").await).await;
    server.await_value("/v1/locations/oslo", "link", "disconnected".into()).await;
    server.pass(Duration::from_secs(90));
    far.send(OUTPUT, b"still here").await;
    assert_eq!(near.next().await, Some(Packet::of_stream(OUTPUT, b"still here")));
    drop(far);
    assert_mentions(&near.told().await, &["link_lost: lost the link to oslo"]);

    let mut rome = server.session_collector("rome").await;
    let mut near = server.ask(ADMIN, "rome", "shop/web").await;
    let ticket = rome.ticket().await;
    let far = End(rome.endpoint.tunnel(TUNNEL_PATH, &ticket).await.unwrap());
    far.say(FromReplica::Failed(Refusal::new("no_replica", "replica web-0 is gone")).encode()).await;
    assert_eq!(near.told().await, "no_replica: replica web-0 is gone");
    assert_eq!(server.audit("").await, ["oslo web granted link_lost", "rome web granted no_replica"]);
}

#[tokio::test]
async fn a_client_that_gives_up_waiting_takes_its_session_with_it() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let near = server.ask(ADMIN, "oslo", "shop/web").await;
    let ticket = oslo.ticket().await;
    let mut far = End(oslo.endpoint.tunnel(TUNNEL_PATH, &ticket).await.unwrap());
    drop(near);
    assert_eq!(far.next().await, None);
    until("its end is recorded", async || server.audit("").await == ["oslo web granted client_left"]).await;
}

#[tokio::test]
async fn websockets_that_outlast_their_sessions_use_up_only_their_own_tokens_share() {
    let server = Server::new().await;
    let mut oslo = server.session_collector("oslo").await;
    let (operator, _) = server.operator().await;
    let mut lingering = Vec::new();
    for _ in 0..2 + 64 {
        let (mut near, far) = server.session(&operator, "oslo", &mut oslo).await;
        far.say(FromReplica::Exited(0).encode()).await;
        assert_eq!(near.told().await, "exited 0");
        lingering.push(near);
    }
    for path in ["/v1/locations/oslo/session", "/logs/org/acme/loki/api/v1/tail"] {
        let refused = server.client(&operator).tunnel(path, &()).await.err().unwrap();
        assert_mentions(&refused.to_string(), &["this token has too many websockets"]);
    }
    server.session(ADMIN, "oslo", &mut oslo).await;
}
