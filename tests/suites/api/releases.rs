//! Releases across locations: the join with a management cluster, a token's limits, and the gate's parameters.

use std::time::Duration;

use adsum_model::link::{FromCollector, Report};
use adsum_model::{Kind, SyncStatus, WorkloadKey};
use adsum_tests::scripted::{Scripted, altered, hello, key, report};
use serde_json::{Value, json};

use super::{ADMIN, Server};
use crate::assert_mentions;

const COMMIT: &str = "870efcb0123";
const APPLICATION: &str = "Application.argoproj.io";

fn member(workload: &str, of: Value) -> Report {
    altered(workload, "v1", 3, |it| it.origin = serde_json::from_value(json!({"release": {"of": of}})).unwrap())
}

fn tracked(workload: &str, application: &str) -> Report {
    member(workload, json!({"tool": "Application", "name": application}))
}

/// An object that has applied the commit, with the fields of `more` on top.
fn sync(kind: &str, name: &str, more: Value) -> Report {
    let revision = json!({"commits": [COMMIT]});
    let mut status =
        json!({"source": {"repositories": ["https://git.example/fleet"], "wanted": revision}, "applied": revision});
    status.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let status: SyncStatus = serde_json::from_value(status).unwrap();
    Report::of_sync(WorkloadKey { kind: Kind(kind.into()), ..key(name) }, Ok(&status))
}

impl Server {
    async fn location_with(&self, name: &str, reports: Vec<Report>) -> Scripted {
        let mut collector = self.location(name, &[]).await;
        collector.report(reports).await;
        collector
    }

    /// Such as `oslo serving`, and then each destination that is not mapped.
    async fn stages(&self, token: &str) -> Vec<String> {
        let answer = self.get_as(token, &format!("/v1/where?commit={COMMIT}")).await;
        let each = |list: &str| answer[list].as_array().unwrap().iter();
        let located = each("locations").map(|it| format!("{} {}", it["name"], it["stage"]));
        located.chain(each("unmapped").map(|it| it["destination"].to_string())).map(|it| it.replace('"', "")).collect()
    }
}

#[tokio::test]
async fn a_destination_is_found_by_its_name_or_its_workloads_and_the_fleet_file_outranks_both() {
    let server = Server::new().await;
    let to = |name: &str, destination: &str| {
        sync(APPLICATION, &format!("argocd/{name}"), json!({"destination": destination, "set": "shop"}))
    };
    let applications = vec![to("shop-1", "oslo"), to("shop-2", "https://10.0.0.2"), to("shop-3", "https://10.0.0.3")];
    let _hub = server.location_with("hub", applications).await;
    let _oslo = server.location_with("oslo", vec![tracked("shop/web", "shop-1")]).await;
    let _rome = server.location_with("rome", vec![tracked("shop/web", "shop-2")]).await;
    // Two locations have workloads of this one, so they do not show which it is for.
    let mut others = Vec::new();
    for name in ["kyiv", "riga"] {
        others.push(server.location_with(name, vec![tracked("shop/web", "shop-3")]).await);
    }
    let stages = server.stages(ADMIN).await;
    assert_eq!(stages, ["kyiv notSeen", "oslo serving", "riga notSeen", "rome serving", "https://10.0.0.3"]);
    assert_eq!(server.get(&format!("/v1/where?commit={COMMIT}")).await["everywhere"], false);

    let file = "locations:\n  hub:\n  oslo:\n  rome:\n  kyiv:\n  riga: {destinations: ['https://10.0.0.3/']}\n";
    server.follow(file).await.unwrap();
    assert_eq!(server.stages(ADMIN).await, ["kyiv notSeen", "oslo serving", "riga serving", "rome serving"]);
    assert!(server.get("/v1/exports/fleet").await["yaml"].as_str().unwrap().contains("https://10.0.0.3"));

    // The ApplicationSet names them all, and each keeps its own name too.
    let releases = server.get("/v1/releases").await;
    let names =
        releases["items"].as_array().unwrap().iter().map(|it| (it["name"].as_str().unwrap(), it["stages"].clone()));
    assert_eq!(
        Vec::from_iter(names),
        [("argocd/shop", json!({"serving": 3})), ("argocd/shop-3", json!({"serving": 1}))]
    );
    assert_eq!(server.get("/v1/releases?release=shop/shop-2").await["suggestions"][0], "argocd/shop-2");
    let mistaken = server.get("/v1/gate?release=shop/shop-2&version=v1").await;
    assert_eq!(mistaken["unknownNames"][0]["suggestions"][0], "argocd/shop-2");
    assert_eq!(server.listed("release=argocd/shop-2").await.len(), 1);
    assert_eq!(
        server.get("/v1/releases?release=argocd/shop-2").await["items"][0]["locations"][0]["sync"]["location"],
        "hub"
    );
}

#[tokio::test]
async fn what_a_management_cluster_says_has_its_freshness_outlives_a_restart_and_goes_with_it() {
    let server = Server::new().await;
    let application = sync(APPLICATION, "argocd/shop", json!({"destination": "oslo"}));
    let hub = server.location_with("hub", vec![application.clone()]).await;
    let mut oslo = server.location_with("oslo", vec![tracked("shop/web", "shop")]).await;
    let steps = async |server: &Server| {
        let status = server.status("shop/web").await;
        json!([
            status["state"],
            status["conditions"][0]["type"],
            status["conditions"][1]["type"],
            status["conditions"][1]["status"]
        ])
    };
    assert_eq!(steps(&server).await, json!(["ready", "Fetched", "Applied", "True"]));
    assert_eq!(server.listed("").await.len(), 1, "an Application is no workload");

    server.pass(Duration::from_secs(90));
    oslo.prove().await;
    assert_eq!(steps(&server).await, json!(["ready", "Fetched", "Applied", "Unknown"]));
    assert_eq!(server.stages(ADMIN).await, ["oslo notSeen"]);

    drop((hub, oslo));
    let server = server.restart(1).await;
    let mut hub = Scripted::connect(&server.enrol("hub").await, "hub", "second").await;
    assert_eq!(hub.sync("cluster").await, [(application.key.clone(), application.digest().unwrap())]);
    hub.prove().await;
    assert_eq!(server.stages(ADMIN).await, ["oslo serving"]);

    assert_eq!(server.request(ADMIN, "POST", "/v1/locations/hub/retire", None).await.0, 200);
    let server = server.restart(1).await;
    assert_eq!(Scripted::connect(&server.enrol("hub").await, "hub", "third").await.sync("cluster").await, []);
}

#[tokio::test]
async fn a_token_sees_nothing_of_a_tool_beyond_its_limits_and_gates_on_no_part_for_the_whole() {
    let server = Server::new().await;
    let source =
        json!({"namespaces": ["flux-system"], "repositories": ["https://hidden.example"], "fault": "hidden fault"});
    let inventory = [key("shop/web"), key("hidden/gone")];
    let of_flux = json!({"tool": "Kustomization", "namespace": "shop", "name": "apps"});
    let reports = vec![
        sync(
            "Kustomization.kustomize.toolkit.fluxcd.io",
            "shop/apps",
            json!({"source": source, "inventory": inventory}),
        ),
        member("shop/web", of_flux.clone()),
        member("hidden/ledger", of_flux),
        sync(APPLICATION, "argocd/cart", json!({"phase": "failed", "message": "hidden failure"})),
        tracked("shop/cart", "cart"),
    ];
    let mut oslo = server.location_with("oslo", reports).await;
    let (token, _) = server.token(json!({"role": "reader", "namespaces": ["shop"]})).await;
    let gate = "/v1/gate?current=true&hold=0s&release=shop/apps";
    let where_commit = format!("/v1/where?commit={COMMIT}");
    let narrowed = format!("{gate}&namespace=shop");
    for path in [
        "/v1/releases",
        "/v1/releases?release=argocd/cart",
        "/v1/deployments",
        "/v1/why?workload=shop/cart",
        &where_commit,
        &narrowed,
    ] {
        let [all, limited] = [ADMIN, &token].map(|it| server.get_as(it, path));
        assert!(oslo.answering(all).await.to_string().contains("hidden"), "{path}");
        let limited = oslo.answering(limited).await;
        assert!(!limited.to_string().contains("hidden"), "{path}: {limited}");
    }
    assert_eq!(server.request(&token, "GET", gate, None).await.0, 403);
}

#[tokio::test]
async fn release_selects_in_every_list_and_a_stream_follows_its_members() {
    let server = Server::new().await;
    let helm = json!({"tool": "Helm", "namespace": "shop", "name": "shop"});
    let mut oslo =
        server.location_with("oslo", vec![member("shop/web", helm.clone()), report("shop/other", "v1", 3)]).await;
    let mut stream = server.watch(ADMIN, &[("release", "shop/shop")]).await;
    let web = server.listed("release=shop/shop").await.remove(0);
    stream.expect(&["reset", &web, "synced"]).await;
    for list in ["deployments", "matrix", "history"] {
        let items = server.get(&format!("/v1/{list}?release=shop/shop")).await["items"].to_string();
        assert!(items.contains("web") && !items.contains("other"), "{list}: {items}");
    }
    oslo.report(vec![report("shop/web", "v1", 3), member("shop/other", helm)]).await;
    let other = server.listed("release=shop/shop").await.remove(0);
    assert!(other.contains("other"));
    stream.expect(&["reset the selection now has other locations or workloads", &other, "synced"]).await;
}

#[tokio::test]
async fn a_collector_that_predates_releases_is_named_as_unseen() {
    let server = Server::new().await;
    let mut oslo = Scripted::dial(&server.enrol("oslo").await).await;
    let FromCollector::Hello(mut greeting) = hello("oslo", "old") else { panic!() };
    greeting.capabilities.truncate(3);
    oslo.send(FromCollector::Hello(greeting)).await;
    oslo.await_welcome().await;
    oslo.sync("cluster").await;
    oslo.prove().await;
    for path in ["/v1/releases", "/v1/where?commit=870efcb", "/v1/deployments?release=shop/shop"] {
        assert_eq!(
            server.get(path).await["unseen"][0]["message"],
            "its collector is too old to know of releases; upgrade it"
        );
    }
    assert_eq!(server.get("/v1/deployments").await["unseen"], json!([]));
}

#[tokio::test]
async fn a_question_that_cannot_be_answered_is_refused_with_the_cause() {
    let server = Server::new().await;
    let _oslo = server.location("oslo", &["shop/web", "staging/web"]).await;
    let manifest = |workload: Value| Some(json!({"workloads": [workload]}));
    for (path, body, words) in [
        ("/v1/gate?release=shop&current=true", None, "write NAMESPACE/NAME"),
        ("/v1/gate?release=shop/shop&system=store&current=true", None, "needs one of workload, release"),
        ("/v1/gate?release=shop/shop", None, "needs a target"),
        ("/v1/gate?release=shop/shop&chartVersion=", None, "the chart version is empty"),
        ("/v1/gate?release=shop/shop&commit=main", None, "is not a commit"),
        ("/v1/gate?workload=shop/web,web&version=v1", None, "several namespaces have that name"),
        ("/v1/gate?workload=shop/web,&version=v1", None, "is not a workload"),
        ("/v1/gate", manifest(json!({"workload": "deployment:web"})), "shop, staging each have some of its workloads"),
        ("/v1/gate", manifest(json!({"workload": "shop/web", "images": ["web"]})), "needs a tag"),
        ("/v1/where?commit=870e", None, "at least 6 hexadecimal digits"),
        ("/v1/releases?after=x", None, "the `next` of an earlier page"),
    ] {
        let (status, error) = server.request(ADMIN, if body.is_some() { "POST" } else { "GET" }, path, body).await;
        assert!(status == 400 && error["message"].as_str().unwrap().contains(words), "{path}: {error}");
    }
}

#[tokio::test]
async fn a_manifest_without_a_namespace_means_the_one_that_has_most_of_its_workloads() {
    let server = Server::new().await;
    let mut oslo = server.location("oslo", &["shop/web", "shop/worker", "default/web"]).await;
    let workloads = ["web", "worker", "mailer"].map(|it| json!({"workload": format!("deployment:{it}")}));
    let asking = server.request(ADMIN, "POST", "/v1/gate", Some(json!({"workloads": workloads})));
    let (_, gate) = oslo.answering(asking).await;
    assert_eq!(gate["locations"][0]["message"], "shop/mailer: there is no such workload here", "{gate}");
}

#[tokio::test]
async fn a_long_list_of_releases_comes_in_pages() {
    let server = Server::new().await;
    let release = |number| {
        member(
            &format!("shop/app-{number}"),
            json!({"tool": "Helm", "namespace": "shop", "name": format!("app-{number}")}),
        )
    };
    let mut collectors = Vec::new();
    for name in ["a", "b", "c", "d", "e", "f"] {
        collectors.push(server.location_with(name, (0..900).map(release).collect()).await);
    }
    let first = server.get("/v1/releases").await;
    let second = server.get(&format!("/v1/releases?after={}", first["next"].as_str().unwrap())).await;
    let names = [&first, &second]
        .into_iter()
        .flat_map(|page| page["items"].as_array().unwrap())
        .map(|it| it["name"].to_string());
    let names = Vec::from_iter(names);
    assert!(names.len() == 900 && names.is_sorted_by(|one, other| one < other) && second["next"].is_null());
}

#[tokio::test]
async fn a_label_puts_a_workload_in_an_application_only_where_that_delivers() {
    let server = Server::new().await;
    let helm = |namespace: &str, by_label: bool| json!({"tool": "Helm", "namespace": namespace, "name": "shop", "byLabel": by_label});
    let reports = vec![
        sync(APPLICATION, "argocd/shop", json!({"namespace": "shop", "inventory": [key("shop/web")]})),
        member("shop/web", helm("shop", true)),
        member("shop/cache", helm("shop", false)),
        member("shop/either", helm("shop", true)),
        member("staging/web", helm("staging", false)),
        member("staging/migrate", helm("staging", true)),
    ];
    let _oslo = server.location_with("oslo", reports).await;
    let members = async |release: &str| {
        let all = server.get(&format!("/v1/releases?release={release}")).await;
        let own = all["items"].as_array().unwrap().iter().find(|it| it["name"] == release).unwrap();
        json!(Vec::from_iter(own["locations"][0]["members"].as_array().unwrap().iter().map(|it| &it["workload"])))
    };
    assert_eq!(members("argocd/shop").await, json!(["shop/either", "shop/web"]));
    assert_eq!(members("shop/shop").await, json!(["shop/cache", "shop/either"]));
    assert_eq!(members("staging/shop").await, json!(["staging/migrate", "staging/web"]));
    assert_eq!(server.listed("release=argocd/shop").await.len(), 2);
    assert_eq!(server.status("staging/migrate").await["conditions"][0]["type"], "Accepted");
}

#[tokio::test]
async fn a_commit_is_not_everywhere_while_an_unknown_destination_follows_its_repository() {
    let server = Server::new().await;
    let behind = |name: &str, repository: &str| {
        let old = json!({"commits": ["1111111aaaa"]});
        let source = json!({"repositories": [repository], "wanted": old, "fault": "denied"});
        sync(APPLICATION, &format!("argocd/{name}"), json!({"destination": name, "source": source, "applied": old}))
    };
    let reports = vec![
        sync(APPLICATION, "argocd/shop", json!({})),
        tracked("shop/web", "shop"),
        behind("same", "https://git.example/fleet"),
        behind("other", "https://git.example/bank"),
    ];
    let _oslo = server.location_with("oslo", reports).await;
    assert_eq!(server.stages(ADMIN).await, ["oslo serving", "same"]);
    assert_eq!(server.get(&format!("/v1/where?commit={COMMIT}")).await["everywhere"], false);
    assert_eq!(server.get("/v1/releases?namespace=shop").await["unmapped"], json!([]));
}

#[tokio::test]
async fn a_release_that_cannot_be_applied_is_in_the_status_though_its_workloads_are_ready() {
    let server = Server::new().await;
    let failed = json!({"phase": "failed", "message": "a field is immutable", "namespace": "shop", "applied": null});
    let reports =
        vec![tracked("shop/web", "shop"), sync(APPLICATION, "argocd/shop", failed), report("bank/api", "v1", 3)];
    let _oslo = server.location_with("oslo", reports).await;
    for (query, releases) in
        [("", 1), ("namespace=shop", 1), ("workload=shop/web", 1), ("release=argocd/shop", 1), ("namespace=bank", 0)]
    {
        let status = server.get(&format!("/v1/status?{query}")).await;
        assert_eq!(
            (&status["deliveryCount"], &status["allClear"]),
            (&json!(releases), &json!(releases == 0)),
            "{query}"
        );
    }
    let problem = &server.get("/v1/status").await["deliveries"][0];
    assert!(
        problem["release"] == "argocd/shop" && problem["message"].as_str().unwrap().contains("immutable"),
        "{problem}"
    );
}

#[tokio::test]
async fn a_tenants_kustomization_holds_up_its_own_workloads_and_not_those_of_its_namesake() {
    let server = Server::new().await;
    let tenant = |namespace: &str, more| {
        let of = json!({"tool": "Kustomization", "namespace": namespace, "name": "apps"});
        let kind = "Kustomization.kustomize.toolkit.fluxcd.io";
        [member(&format!("{namespace}/web"), of), sync(kind, &format!("{namespace}/apps"), more)]
    };
    let failed = json!({"phase": "failed", "message": "a field is immutable"});
    let _oslo = server.location_with("oslo", [tenant("shop", failed), tenant("blog", json!({}))].concat()).await;
    let delivery = async |workload| server.get(&format!("/v1/why?workload={workload}")).await["delivery"].take();
    assert_mentions(&delivery("shop/web").await.to_string(), &["a field is immutable", "oslo"]);
    assert!(!delivery("blog/web").await.to_string().contains("oslo"));
    let status = server.get("/v1/status").await;
    assert_eq!((&status["deliveryCount"], &status["deliveries"][0]["release"]), (&json!(1), &json!("shop/apps")));
}
