//! Requests straight to a cluster's API server, where starting kubectl for each would be most of the cost.

use adsum_tests::lab::Cluster;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::{Certificate, Client, Method, Response};
use serde_json::Value;

pub struct ApiServer {
    client: Client,
    url: String,
    token: String,
}

impl ApiServer {
    pub fn of(cluster: &Cluster) -> Self {
        let (server, user) = cluster.access();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let root = Certificate::from_pem(&STANDARD.decode(text(&server["certificate-authority-data"])).unwrap());
        let client = Client::builder().no_proxy().tls_certs_only([root.unwrap()]).build().unwrap();
        Self { client, url: text(&server["server"]), token: text(&user["token"]) }
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Response {
        let format = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token);
        let request = request.header("content-type", format).body(body.map(Value::to_string).unwrap_or_default());
        let response = request.send().await.unwrap();
        assert!(response.status().is_success(), "{path}: {}", response.text().await.unwrap());
        response
    }
}
