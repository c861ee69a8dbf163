//! The log and the terminal, with a collector that the test plays.

use std::time::Duration;

use adsum_model::link::{FromCollector, Question, Reply, ReplyBody, Request};
use adsum_model::session::{ChosenReplica, FromReplica, OUTPUT, SessionSpec};
use adsum_tests::WAIT_TIMEOUT;
use adsum_tests::browser::Browser;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

use super::super::sessions::End;
use super::super::{ADMIN, Server};

pub(super) const LOGS: &str = ".detail header button:has-text('Logs')";
pub(super) const TERMINAL: &str = ".detail header button:has-text('Terminal')";
const LONG_NAME: &str = "a-sidecar-whose-name-is-nearly-as-long-as-kubernetes-allows";

/// The location `oslo`, which starts each session in a replica with two containers that have been restarted.
pub(super) struct Replica(UnboundedReceiver<End>);

impl Replica {
    pub(super) async fn of(server: &Server) -> Self {
        let mut collector = server.session_collector("oslo").await;
        let (started, sessions) = unbounded_channel();
        // A browser can take longer over a step than a link may be silent.
        tokio::spawn(async move {
            loop {
                let Ok(Request { id, question, .. }) = timeout(Duration::from_secs(5), collector.link.request()).await
                else {
                    collector.link.send(FromCollector::Reports(Vec::new())).await;
                    continue;
                };
                match question {
                    Question::ChooseReplica(spec) => {
                        let body = ReplyBody::Chosen(chosen(&spec).into());
                        collector.link.send(FromCollector::Reply(Reply { id, body })).await;
                    }
                    Question::DialBack(order) => {
                        let _ = started.send(collector.start(&order.ticket, chosen(&order.spec)).await);
                    }
                    _ => {}
                }
            }
        });
        Self(sessions)
    }

    /// The collector's end of the next session.
    pub(super) async fn session(&mut self) -> End {
        timeout(WAIT_TIMEOUT, self.0.recv()).await.unwrap().unwrap()
    }
}

fn chosen(spec: &SessionSpec) -> ChosenReplica {
    ChosenReplica {
        replica: "web-7ffd5c8f54-58sjw".into(),
        version: if spec.choice.replica.is_some() { "as-asked" } else { "v1" }.into(),
        container: spec.choice.container.clone().unwrap_or("app".into()),
        containers: vec!["app".into(), LONG_NAME.into()],
        restarted: true,
        ..ChosenReplica::default()
    }
}

async fn start() -> (Browser, Server, Replica) {
    let browser = Browser::start();
    let server = Server::new().await;
    let replica = Replica::of(&server).await;
    browser.sign_in(&format!("{}/?workload=shop/web", server.url), ADMIN);
    (browser, server, replica)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_log_is_plain_lines_however_it_is_cut_and_can_always_be_closed() {
    let (browser, _server, mut replica) = start().await;
    browser.click(LOGS);
    let far = replica.session().await;
    browser.await_texts("pre.screen", &["Nothing has been logged yet."]);
    // Each piece is drawn before the next is sent, and ends within a sequence.
    for (piece, shown) in [
        ("\x1b[38:5:196mred\x1b(B\x1b[m\x1b[2 q\x1b7 one\x1b[3", "one"),
        ("2m green\r\n\x1b]0;title\x07\x1b]8;;https://a.test\x1b\\link\x1b]8;;\x1b\\ two\x1b]0;ti", "two"),
        ("tle that never ends\n\r10%\r\x1b[K20%\x08\x08\x0830%\x1b[2K\x1b[1G40%\r", "40%"),
        ("\n\tdone\x07\x1b", "done"),
    ] {
        far.send(OUTPUT, piece.as_bytes()).await;
        browser.await_text("pre.screen", shown);
    }
    let log = browser.evaluate("document.querySelector('pre.screen').textContent");
    assert_eq!(log, "red one green\nlink two\n10%\n20%\n30%\n40%\n\tdone");

    far.say(FromReplica::Exited(0).encode()).await;
    browser.await_text(".outcome", "End of the log");
    browser.audit("log-tools");
    browser.look((390, 844), "light");
    let outside = "[...document.querySelectorAll('.drawer header :is(button, select)')]
        .filter(it => it.getBoundingClientRect().right > innerWidth).map(it => it.outerHTML).join()";
    assert_eq!(browser.evaluate(outside), "");

    browser.click("button:text-is('Reconnect')");
    let far = replica.session().await;
    far.say(FromReplica::Exited(0).encode()).await;
    browser.await_texts("pre.screen", &["This log is empty."]);
    browser.press("Escape");
    browser.await_texts(".drawer", &[]);
}

#[tokio::test(flavor = "multi_thread")]
async fn whatever_would_end_a_live_shell_asks_first() {
    let (browser, _server, mut replica) = start().await;
    browser.click(TERMINAL);
    let far = replica.session().await;
    browser.await_text(".drawer header", "58sjw");

    far.say(FromReplica::Exited(0).encode()).await;
    browser.click("button:text-is('Reconnect')");
    let far = replica.session().await;
    browser.await_text(".drawer header", "as-asked");

    browser.agree(false);
    browser.select(".drawer select", LONG_NAME);
    browser.click(TERMINAL);
    browser.click("[aria-label='Sign out']");
    let actions = [&format!("start one in {LONG_NAME}"), "start another", "sign out"];
    assert_eq!(browser.seen("questions"), actions.map(|it| format!("End the open terminal, and {it}?")));
    far.send(OUTPUT, b"still here").await;
    browser.await_text(".xterm-rows", "still here");
    assert_eq!(browser.evaluate("document.querySelector('.drawer select').value"), "app");

    browser.agree(true);
    browser.select(".drawer select", LONG_NAME);
    let far = replica.session().await;
    far.say(FromReplica::Exited(0).encode()).await;
    browser.await_text(".outcome", "Exited with code 0");
    browser.select(".drawer select", "app");
    assert_eq!(browser.seen("questions").len(), 4, "a shell that has ended is not asked about");
}
