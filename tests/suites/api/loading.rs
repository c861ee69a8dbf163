//! What clients are told while the store is being loaded.

use std::sync::Arc;

use adsum_aggregator::while_loading;
use adsum_tests::process::User;
use tokio::net::TcpListener;

use crate::assert_mentions;

#[tokio::test]
async fn every_request_is_refused_with_the_reason_until_the_store_is_loaded() {
    let listener = Arc::new(TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let asking = async {
        let probe = crate::http().get(format!("{url}/healthz")).send().await.unwrap();
        assert_eq!((probe.status().as_u16(), probe.headers()["retry-after"].to_str().unwrap()), (503, "2"));
        let mut user = User::default();
        user.set("ADSUM_ENDPOINT", &url);
        user.set("ADSUM_TOKEN", super::ADMIN);
        tokio::task::spawn_blocking(move || user.try_run("status")).await.unwrap()
    };
    let (code, output, message) = while_loading(listener.clone(), None, asking).await;
    assert!(code > Some(0) && output.is_empty(), "{code:?} {output}");
    assert_mentions(&message, &["is loading its store", "try again"]);

    let _client = tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    listener.accept().await.unwrap();
}
