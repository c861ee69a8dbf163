//! Requests to the servers that an admin names: receivers of alerts, and issuers.

use adsum_transport::is_loopback;
use reqwest::{Certificate, Client, ClientBuilder, Url};

/// For one URL, trusting `roots` beside the system's. The caller adds its deadlines.
pub(crate) fn client(url: &Url, roots: &[Certificate]) -> ClientBuilder {
    let client = Client::builder()
        .user_agent(concat!("adsum/", env!("CARGO_PKG_VERSION")))
        // A redirect turns a POST into a GET, which would pass for a delivery, and could lead for keys to plain HTTP.
        .redirect(reqwest::redirect::Policy::none());
    let client = if url.host_str().is_some_and(is_loopback) { client.no_proxy() } else { client };
    // A small image may have no roots of its own, and plain HTTP needs none.
    match url.scheme() {
        "http" => client.tls_certs_only([]),
        _ => client.tls_certs_merge(roots.iter().cloned()),
    }
}
