//! Signing in at a real OpenID provider, in a real browser.

use adsum_tests::browser::Browser;
use adsum_tests::eventually;
use adsum_tests::node::Provider;
use adsum_tests::process::{Process, User, fixed_port};

use crate::assert_mentions;
use crate::binary::AggregatorProcess;

const TOKEN_SECONDS: u32 = 8;
const RENEWED: &str = "granted refresh_token";

struct Company {
    server: AggregatorProcess,
    provider: Provider,
    url: String,
    callback_port: u16,
    _files: User,
}

impl Company {
    fn new() -> Self {
        let files = User::default();
        let port = fixed_port();
        let callback_port = fixed_port();
        let home = files.home().display();
        files.write("secret", "client-secret\n");
        files.write(
            "oidc.yaml",
            &format!(
                "issuers:
- issuer: http://127.0.0.1:{port}
  displayName: Acme
  clientId: adsum
  clientSecretFile: {home}/secret
  rules:
  - {{claims: {{groups: staff}}, role: reader, locations: [oslo]}}
  - {{claims: {{groups: shop}}, role: logs, namespaces: [shop]}}"
            ),
        );
        let server = AggregatorProcess::start(&format!("--oidc-file {home}/oidc.yaml"));
        let url = format!("https://127.0.0.1:{}/", server.port);
        let provider = Provider::start(port, TOKEN_SECONDS, &[&url, &format!("http://127.0.0.1:{callback_port}/")]);
        Self { server, provider, url, callback_port, _files: files }
    }

    /// Somebody with no token, who has begun to sign in. Also returns the page that they are told to open.
    fn login(&self, flags: &str) -> (User, Process, String) {
        let user = User::default();
        let ca = self.server.user.home().join("tls.crt");
        let login = user.start(&format!("login {} --sso --ca-file {} {flags}", self.url, ca.display()));
        let page = format!("http://127.0.0.1{}", login.await_output("http://127.0.0.1"));
        (user, login, page)
    }
}

fn sign_in_at_the_provider(browser: &Browser, name: &str) {
    browser.fill("[name=login]", name);
    browser.fill("[name=password]", "any");
    browser.click("button:has-text('Sign-in')");
    browser.click("button:has-text('Continue')");
}

#[test]
fn the_button_leads_back_to_the_view_and_the_sign_in_is_renewed_until_the_provider_ends_it() {
    let browser = Browser::start();
    let company = Company::new();
    let Company { server, provider, url, .. } = &company;
    let _oslo = server.live_collector("oslo", 1);
    browser.visit(&format!("{url}?code=planted&state=planted"));
    browser.await_text("[role=alert]", "not begun in this tab");
    browser.visit(&format!("{url}?workload=shop/app-0"));
    browser.await_text("button", "Sign in with Acme");
    browser.audit("sign-in-sso");
    browser.click("text=Sign in with Acme");
    browser.click("text=Cancel");
    browser.await_text("[role=alert]", "The issuer refused");

    browser.click("text=Sign in with Acme");
    sign_in_at_the_provider(&browser, "ada+staff+shop");
    browser.await_text(".identity", "ada@example.com");
    browser.await_texts(".detail .tools button:not(.icon-button)", &["Logs"]);
    assert_eq!(browser.evaluate("location.search"), "?workload=shop/app-0");
    assert_eq!(browser.evaluate("document.cookie + JSON.stringify({...localStorage, ...sessionStorage})"), "{}");

    // By the third renewal, the first token has expired.
    provider.await_times(RENEWED, 3);
    browser.await_text(".connection-status", "Live");

    // With no console open, nothing renews it.
    let whoami = || {
        browser.visit(&format!("{url}v1/tokens/self"));
        browser.texts("body").concat()
    };
    eventually(whoami, |said| !said.contains("ada@example.com"));
    browser.visit(url);
    browser.await_text("[role=rowheader]", "shop/app-0");
    assert_eq!((provider.times("granted authorization_code"), provider.times("refused")), (1, 0));

    provider.revoke();
    browser.await_text("h1", "Sign in");
    assert!(!server.stored().contains("client-secret"));
}

#[test]
fn the_cli_signs_in_by_browser_or_by_device_code_and_renews_its_token() {
    let browser = Browser::start();
    let company = Company::new();
    let _oslo = company.server.live_collector("oslo", 1);
    let port = format!("--callback-port {}", company.callback_port);
    let (user, login, page) = company.login(&port);
    let stray = crate::http().get(format!("http://127.0.0.1:{}/?code=planted&state=planted", company.callback_port));
    assert_eq!(adsum_tests::background::block_on(async { stray.send().await }).unwrap().status(), 400);
    browser.visit(&page);
    sign_in_at_the_provider(&browser, "ada+staff");
    browser.await_text("body", "You can close this tab");
    assert_mentions(&login.outcome().2, &["as ada@example.com (reader)"]);

    // Commands that run at once must not spend one refresh token twice.
    let watch = user.start("get-deployments --watch -o json");
    let ask_together = || {
        let commands = [(); 3].map(|()| user.start("locations"));
        commands.map(Process::outcome).iter().for_each(|(code, _, said)| assert_eq!(*code, Some(0), "{said}"));
        company.provider.times(RENEWED)
    };
    eventually(ask_together, |renewals| *renewals >= 3);
    assert_eq!(company.provider.times("refused"), 0);
    company.provider.revoke();
    let (code, _, said) = watch.outcome();
    assert_eq!(code, Some(1));
    assert_mentions(&said, &["the sign-in has ended", "--sso"]);

    for (name, code, expected) in [("eve", 1, "no rule"), ("bob+shop", 0, "as bob@example.com (logs)")] {
        browser.forget_cookies();
        let (user, login, page) = company.login("--device-code");
        browser.visit(&page);
        assert_mentions(&login.stderr(), &[&browser.await_text("code", "-")]);
        browser.click("button:has-text('Continue')");
        sign_in_at_the_provider(&browser, name);
        let (exit, _, said) = login.outcome();
        assert_mentions(&said, &[expected]);
        assert_eq!((exit, user.try_run("locations").0), (Some(code), Some(code)));
    }
}
