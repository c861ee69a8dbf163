//! Reading records.

use adsum_model::link::Report;
use adsum_tests::scripted::{key, report, stateful_set};
use serde_json::{Value, json};

use super::{ADMIN, Server};
use crate::contracts::{assert_matches_file, repository_file};
use crate::{assert_mentions, gists};

const WEB: &str = "/org/acme/gvc/shop/workload/web/deployment";

fn pretty(value: &Value) -> String {
    serde_json::to_string_pretty(value).unwrap() + "\n"
}

impl Server {
    /// Without `status.remote`, which depends on how the aggregator was reached.
    pub(super) async fn web_in_oslo(&self) -> Value {
        let mut record = self.get(&format!("{WEB}/oslo")).await;
        assert_eq!(self.get(WEB).await["items"].as_array().unwrap().last(), Some(&record));
        let remote = record["status"].as_object_mut().unwrap().remove("remote").unwrap();
        assert_eq!(remote, format!("{}/remote/oslo/shop/web", self.url));
        record
    }
}

#[tokio::test]
async fn the_record_is_the_same_on_every_route_and_matches_its_contract() {
    let server = Server::new().await;
    let _collector = server.location("oslo", &["shop/web"]).await;
    let record = server.web_in_oslo().await;
    assert_matches_file("tests/contracts/record.json", &pretty(&record));

    assert_eq!(server.get("/v1/deployments").await["items"], json!([record]));
    let mut stream = server.watch(ADMIN, &[]).await;
    stream.expect(&["reset"]).await;
    assert_eq!(stream.message().await["record"], record);
}

/// The file stands for a collector of the first release. It is never written again.
#[tokio::test]
async fn a_link_of_protocol_1_gives_the_same_record() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(repository_file("tests/contracts/record.json")).unwrap()).unwrap();
    let server = Server::new().await;
    let mut collector = adsum_tests::scripted::Scripted::dial(&server.enrol("oslo").await).await;
    for line in std::fs::read_to_string(repository_file("tests/contracts/link-1.jsonl")).unwrap().lines() {
        collector.channel.send(line.to_owned()).await.unwrap();
    }
    server.await_value("/v1/locations/oslo", "freshness", "live".into()).await;
    assert_eq!(server.web_in_oslo().await, expected);
}

#[tokio::test]
async fn lists_are_filtered_and_paged() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["bank/web", "shop/cart", "shop/web"]).await;
    let _rome = server.location("rome", &["shop/web"]).await;
    oslo.report(vec![report("shop/cart", "v2", 1)]).await;

    assert_eq!(server.listed("location=rome").await, ["web@rome ready live"]);
    assert_eq!(server.listed("state=deploying,failed").await, ["cart@oslo deploying live"]);
    assert_eq!(server.listed("namespace=bank&freshness=live").await, ["web@oslo ready live"]);
    assert_eq!(server.listed("workload=web").await.len(), 3);

    let mut path = Some("/v1/deployments?namespace=shop&limit=1".to_owned());
    let mut pages = Vec::new();
    while let Some(next) = path {
        let page = server.get(&next).await;
        pages.push(gists(page["items"].as_array().unwrap()));
        path = page["links"][0]["href"].as_str().map(str::to_owned);
    }
    assert_eq!(pages, [["cart@oslo deploying live"], ["web@oslo ready live"], ["web@rome ready live"]]);
}

#[tokio::test]
async fn a_bare_name_in_a_records_path_means_the_first_kind_that_each_location_has() {
    let server = Server::new().await;
    let mut collector = server.location("oslo", &["shop/web"]).await;
    let mut rome = server.location("rome", &[]).await;
    for collector in [&mut collector, &mut rome] {
        collector.report(vec![stateful_set("shop/web", "v1", 3)]).await;
    }
    let kinds = async |name: &str| {
        let list = server.get(&format!("/org/acme/gvc/shop/workload/{name}/deployment")).await;
        Vec::from_iter(list["items"].as_array().unwrap().iter().map(|record| record["workloadKind"].clone()))
    };
    assert_eq!(kinds("web").await, ["Deployment", "StatefulSet"]);
    assert_eq!(kinds("sts:web").await, ["StatefulSet", "StatefulSet"]);
    collector.report(vec![Report::deleted(key("shop/web"))]).await;
    assert_eq!(kinds("web").await, ["StatefulSet", "StatefulSet"]);
}

#[tokio::test]
async fn absence_is_an_empty_list_with_near_names() {
    let server = Server::new().await;
    let _collector = server.location("oslo", &["shop/checkout", "shop/cart"]).await;
    for typed in ["shop/chekcout", "shp/checkout", "checkou", "shop/Checkout"] {
        let list = server.get(&format!("/v1/deployments?workload={typed}")).await;
        assert_eq!((&list["items"], &list["suggestions"]), (&json!([]), &json!(["shop/checkout"])), "{typed}");
    }
    assert_eq!(server.get("/v1/deployments?workload=shop/zebra").await.get("suggestions"), None);
}

#[tokio::test]
async fn writes_get_405_and_bad_requests_say_what_is_wrong() {
    let server = Server::new().await;
    for method in ["PUT", "PATCH", "POST", "DELETE"] {
        for path in [WEB, &format!("{WEB}/oslo"), "/org/acme/gvc/shop/workload/web", "/v1/deployments"] {
            let (status, body) = server.request(ADMIN, method, path, Some(json!({}))).await;
            assert_eq!((status, &body["status"]), (405, &json!(405)), "{method} {path}");
            assert_mentions(body["message"].as_str().unwrap(), &["change the workload in its cluster"]);
        }
    }
    for (path, status, hint) in [
        ("/v1/deployments?state=green", 400, "the states are ready"),
        ("/v1/deployments?limit=many", 400, "limit"),
        ("/v1/deployments?after=x", 400, "`next` of an earlier page"),
        ("/v1/deployments?workload=a/b/c", 400, "NAMESPACE/NAME"),
        ("/v1/locations/Oslo", 400, "not a location name"),
        ("/v1/locations/oslo", 404, "no location oslo"),
        ("/v1/watch", 400, "upgrade"),
        ("/org/other/gvc/shop/workload/web/deployment", 404, "this aggregator's is acme"),
        ("/nothing", 404, "openapi.json"),
    ] {
        let (actual, body) = server.request(ADMIN, "GET", path, None).await;
        assert_eq!(actual, status, "{path}");
        assert_mentions(body["message"].as_str().unwrap(), &[hint]);
    }
}
