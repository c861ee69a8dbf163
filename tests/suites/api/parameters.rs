//! Parameters that a route does not take.

use serde_json::json;

use super::{ADMIN, Server, Stream};
use crate::assert_mentions;

#[tokio::test]
async fn every_v1_route_refuses_an_unknown_parameter_before_it_does_anything() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web"]).await;
    let document = server.get("/v1/openapi.json").await;
    let routes = Vec::from_iter(document["paths"].as_object().unwrap().iter().filter(|(it, _)| it.starts_with("/v1/")));
    assert!(routes.len() > 25);
    for (route, operations) in routes {
        let parts = route.split('/').map(|part| if part.starts_with('{') { "oslo" } else { part });
        let path = format!("{}?dryRun=true", Vec::from_iter(parts).join("/"));
        for method in operations.as_object().unwrap().keys() {
            let (status, body) = server.request(ADMIN, &method.to_uppercase(), &path, None).await;
            assert_eq!((status, &body["code"]), (400, &json!("bad_request")), "{method} {path}");
            assert_mentions(body["message"].as_str().unwrap(), &["unknown field `dryRun`"]);
        }
    }
    assert_eq!(server.listed("&state=ready&").await, ["web@oslo ready live"]);
    assert_eq!(server.request("", "GET", "/healthz?probe=1", None).await.0, 200);
}

#[tokio::test]
async fn a_refusal_names_a_near_parameter_or_a_repeated_one() {
    let server = Server::new().await;
    for (query, expected) in [
        ("deployments?enviroment=prod", "unknown field `enviroment` in the query; did you mean `env`?"),
        ("deployments?Namespace=shop", "did you mean `namespace`?"),
        ("history?locatoin=oslo", "did you mean `location`?"),
        ("matrix?freshness=live", "`freshness` in the query; this route takes namespace, workload"),
        ("silences?env", "this route takes none"),
        ("deployments?state=failed&st%61te=down", "`state` is given twice"),
    ] {
        let (status, body) = server.request(ADMIN, "GET", &format!("/v1/{query}"), None).await;
        assert_eq!(status, 400, "{query}");
        assert_mentions(body["message"].as_str().unwrap(), &[expected]);
    }
}

#[tokio::test]
async fn a_subscription_with_an_unknown_field_is_refused() {
    let server = Server::new().await;
    for subscription in [
        json!({"id": 1, "filter": {"enviroment": "prod"}, "view": {"type": "locations"}}),
        json!({"id": 1, "env": "prod", "view": {"type": "locations"}}),
        json!({"id": 1, "view": {"type": "locations", "env": "prod"}}),
    ] {
        let channel = server.client(ADMIN).open("/v1/live", &()).await.unwrap();
        let mut stream = Stream { channel, cursor: String::new() };
        stream.channel.send(subscription.to_string()).await.unwrap();
        stream.expect(&["hello", "error bad_request"]).await;
    }
}
