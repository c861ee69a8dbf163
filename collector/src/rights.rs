//! Tries each right that a collector would use, with requests that change nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::Text;
use futures::{StreamExt, TryStreamExt, stream};

use crate::cluster::{ApiServer, get_with_retries};
use crate::kinds::Registry;
use crate::objects::WatchTarget;
use crate::settings::Settings;
use crate::watch::{ApiClient, ApiError, ClusterCache, Found, RetryPolicy, discover};

const AT_ONCE: usize = 8;
const RETRY_WITHIN: Duration = Duration::from_secs(20);
/// Kubernetes checks the right before it looks for the pod, so none need exist.
const ANY_POD: &str = "adsum-doctor";

/// How a collector stands with its cluster.
#[derive(Debug, Default)]
pub struct Rights {
    /// The cluster's release of Kubernetes.
    pub version: Option<Text>,
    /// How far the API server's clock is ahead of this machine's, in milliseconds.
    pub ahead_ms: Option<i64>,
    /// Missing rights without which some workloads cannot be judged.
    pub required: Vec<String>,
    /// Missing rights that cost only detail or sessions.
    pub optional: Vec<String>,
}

/// A right that is missing: whether it is required, its verbs and resource, and its namespace.
type MissingRight = (bool, String, Option<Text>);

/// Any answer but a refusal or one of the `good` says nothing of the right.
async fn is_forbidden(client: ApiClient<'_>, path: &str, good: &[u16]) -> Result<bool, Text> {
    match get_with_retries(client.server, path, RETRY_WITHIN).await?.status {
        403 => Ok(true),
        status if good.contains(&status) => Ok(false),
        status => {
            Err(format!("the API server answered {status} for {}", path.split('?').next().unwrap_or(path)).into())
        }
    }
}

async fn missing_watch_right(client: ApiClient<'_>, target: WatchTarget) -> Result<Option<MissingRight>, Text> {
    let resource = &target.resource;
    if resource.custom && matches!(client.serves(resource).await, Ok(false)) {
        return Ok(None);
    }
    let good = if resource.essential { &[200][..] } else { &[200, 404] };
    let mut verbs = Vec::new();
    for (verb, query) in [("list", "limit=1"), ("watch", "watch=true&timeoutSeconds=1&fieldSelector=metadata.name%3D")]
    {
        verbs.extend(is_forbidden(client, &format!("{}?{query}", target.path()), good).await?.then_some(verb));
    }
    Ok((!verbs.is_empty())
        .then(|| (resource.essential, format!("{} {resource}", verbs.join(" and ")), target.namespace)))
}

/// Without `--namespace`, the namespace `default` stands for all.
async fn missing_session_rights(client: ApiClient<'_>, settings: &Settings) -> Result<Vec<MissingRight>, Text> {
    let Settings { allow_logs, allow_exec, namespaces, .. } = settings;
    let parts = [
        ("", *allow_logs || *allow_exec),
        ("/log", *allow_logs),
        ("/exec", *allow_exec),
        ("/portforward", *allow_exec),
    ];
    let namespaces = if namespaces.is_empty() { &["default".into()][..] } else { namespaces };
    let mut missing = Vec::new();
    for (part, _) in parts.into_iter().filter(|(_, is_allowed)| *is_allowed) {
        for namespace in namespaces {
            let path = format!("/api/v1/namespaces/{namespace}/pods/{ANY_POD}{part}");
            if is_forbidden(client, &path, &[200, 400, 404]).await? {
                // An owner may well grant these in only some namespaces.
                missing.push((false, format!("get pods{part}"), Some(namespace.clone())));
            }
        }
    }
    Ok(missing)
}

/// The error says why the cluster could not be asked.
pub async fn try_rights(settings: &Settings, kinds: &Registry, server: &dyn ApiServer) -> Result<Rights, Text> {
    let cache = ClusterCache::new(kinds.catalog.clone(), &settings.namespaces);
    let client = ApiClient { server, cache: &cache, retry: RetryPolicy::Within(RETRY_WITHIN) };
    if let Err(ApiError::Failed(why) | ApiError::Throttled(why, _)) = client.identify().await {
        return Err(why);
    }
    let (identity, targets, ahead_ms) = {
        let state = cache.state.lock();
        (state.cluster.clone().unwrap_or_default(), state.health.targets(), state.clock.ahead_ms())
    };
    let (discovered, _) = discover(client).await;
    let as_served = |target: WatchTarget| match discovered.get(&target.resource) {
        Some(Found::Served(resource)) => Some(WatchTarget { resource: resource.clone(), ..target }),
        found => found.is_none().then_some(target),
    };
    let trying = stream::iter(Vec::from_iter(targets.into_iter().filter_map(as_served)))
        .map(|target| missing_watch_right(client, target))
        .buffered(AT_ONCE);
    let mut missing = Vec::from_iter(trying.try_collect::<Vec<_>>().await?.into_iter().flatten());
    missing.extend(missing_session_rights(client, settings).await?);
    missing.extend(identity.uid.is_none().then(|| (false, "get the namespace kube-system".to_owned(), None)));

    let mut by_right = BTreeMap::<(bool, String), Vec<Text>>::new();
    for (is_required, right, namespace) in missing {
        by_right.entry((is_required, right)).or_default().extend(namespace);
    }
    let mut rights = Rights { version: identity.version, ahead_ms, ..Rights::default() };
    for ((is_required, right), namespaces) in by_right {
        let line = if namespaces.is_empty() { right } else { format!("{right} in {}", namespaces.join(" and ")) };
        if is_required { &mut rights.required } else { &mut rights.optional }.push(line);
    }
    Ok(rights)
}
