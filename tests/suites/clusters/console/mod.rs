//! The console on a real cluster, behind nginx and under a prefix.

mod logs;

use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use adsum_tests::lab::{SERVE, probed, workload};
use adsum_tests::nginx::Nginx;

use super::SingleCluster;
use crate::assert_each;

#[test]
fn a_rollout_moves_without_a_reload_and_an_operator_reads_logs_and_opens_a_terminal() {
    let mut lab = SingleCluster::start("", "--allow-exec --allow-logs");
    lab.serve_web(2);
    let proxy = Nginx::before(&format!("https://127.0.0.1:{}", lab.server.port), "", &lab.server.user, &lab.cluster);
    lab.server.user.write("operator", &lab.server.user.run("token create --role operator"));
    lab.server.user.set("ADSUM_ENDPOINT", &proxy.url);
    let browser = Browser::start();
    browser.visit(lab.server.user.run("console --token-file operator").trim());
    browser.await_text(".cell.is-ready", "v1");
    browser.evaluate("window.loadedOnce = true");

    // Its pods become ready only when told to, so each stage stays until it has been seen.
    let second = workload("Deployment", "web", 2, "v2", &format!("echo hello from v2; {SERVE}"));
    lab.cluster.apply(&probed(second, "test -e /tmp/go"));
    browser.await_text(".rollouts", "shop/web v2");
    browser.click(".rollouts .item");
    browser.await_texts(".replica-bar", &["v2 0/2", "v1 2/2"]);

    let new_replica = "[aria-label^=Version]:has-text('wanted') [aria-label^='Terminal of']";
    eventually(|| lab.server.user.try_run("exec shop/web --version v2 -- true").0, |code| *code == Some(0));
    browser.click(new_replica);
    browser.await_text(".xterm-rows", "#");
    browser.type_text("touch /tmp/go; printf '\\033[38;2;90;200;250m%s\\033[0m\\n' $((6 * 7))-done\n");
    browser.await_text(".xterm-rows", "42-done");
    let painted = "[...document.querySelectorAll('.xterm-rows span')].find(it => it.textContent == '42-done')";
    assert_eq!(browser.evaluate(&format!("getComputedStyle({painted}).color")), "rgb(90, 200, 250)");
    let rows = browser.texts(".xterm-rows > div").len();
    browser.type_text(&format!("until stty size | grep -q '^{rows} '; do sleep 1; done; echo $((1 + 1))-sized\n"));
    browser.await_text(".xterm-rows", "2-sized");
    browser.await_texts(".replica-bar", &["v2 1/2", "v1 1/1"]);
    browser.type_text("seq 3000000; echo $((2 + 2))-after-the-flood\n");
    browser.await_text(".xterm-rows", "4-after-the-flood");

    // Neither a log nor another view ends the shell.
    browser.click("[aria-label^=Version]:has-text('wanted') [aria-label^='Logs of']");
    browser.await_text("pre.screen", "hello from v2");
    browser.audit("terminal");
    browser.press("Escape");
    browser.await_texts(".drawer h2", &["Terminal"]);
    browser.click("nav >> text=Locations");
    browser.await_text("tbody", "allows exec, logs");
    browser.evaluate("history.back()");
    browser.click(".xterm");
    browser.type_text("exit 3\n");
    browser.await_text(".outcome", "Exited with code 3");
    browser.press("Shift+Escape");
    browser.press("Enter");
    browser.await_texts(".drawer", &[]);

    lab.cluster
        .apply(&probed(workload("Deployment", "web", 2, "v3", "seq 5000; echo '<b>no</b> database'; exit 1"), "false"));
    browser.await_text(".location-row", "exited with code 1");
    eventually(|| lab.server.user.try_run("logs shop/web").1, |log| log.contains("database"));
    browser.click(".detail header button:has-text('Logs')");
    browser.await_text("pre.screen.truncated", "5000 <b>no</b> database");
    browser.await_text(".events", "v3 rollout stopped");
    browser.audit("logs");

    assert_eq!(browser.evaluate("window.loadedOnce"), true);
    assert_each(&browser.seen("sockets"), |url| url.contains("/status/v1/"));
}
