//! A filter with a name that selects nothing.

use adsum_tests::browser::Browser;

use super::super::Server;
use super::releases::open;

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_matrix_names_what_is_unknown_and_the_nearest() {
    let browser = Browser::start();
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    open(&browser, &server, "namespace=shpo");
    browser.await_text(".blank", "No namespace shpo is known. Did you mean shop?");
}
