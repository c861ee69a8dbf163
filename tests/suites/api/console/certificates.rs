//! A workload's certificate, among its steps and with its issuer and expiry.

use adsum_tests::browser::Browser;
use adsum_tests::scripted::certified;

use super::super::{ADMIN, Server};

#[tokio::test(flavor = "multi_thread")]
async fn a_certificate_is_shown_as_it_nears_its_end_and_then_expires() {
    let browser = Browser::start();
    let server = Server::new().await;
    let now = server.get("/v1/certificates").await["time"].as_str().unwrap().parse().unwrap();
    let mut oslo = server.location("oslo", &[]).await;
    oslo.report(vec![certified("shop/web", "web.test", now, 60)]).await;
    browser.sign_in(&server.url, ADMIN);
    browser.visit(&format!("{}/?workload=shop/web&at=oslo", server.url));
    browser.await_text(".steps li.is-ready", "Certificate valid yes");
    browser.await_text("[aria-label=Certificates]", "Shop <b>CA</b> · expires in");

    oslo.report(vec![certified("shop/web", "web.test", now, 3)]).await;
    browser.await_text(".steps li.is-degraded", "Certificate valid not for long");
    browser.await_texts("[aria-label=Certificates] .state-label", &["expiring"]);
    browser.audit("certificate");
    browser.click("nav >> text=Fleet");
    browser.await_text(".attention .cause.is-degraded", "Certificate expiring");
    browser.click(".attention .cause .item");

    oslo.report(vec![certified("shop/web", "web.test", now, -2)]).await;
    browser.await_text(".detail .verdict", "The certificate of host web.test has expired");
    browser.await_text(".steps li.is-failed", "Certificate valid no");
}
