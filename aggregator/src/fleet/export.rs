//! The fleet as it stands, written as a fleet file.

use std::collections::BTreeMap;

use adsum_model::{Labels, LocationName, Role, Text};
use serde::Serialize;

use crate::secrets::written;
use crate::state::{Expectation, View};

#[derive(Serialize)]
struct Document<'a> {
    locations: BTreeMap<&'a LocationName, WrittenLocation>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    environments: BTreeMap<&'a Text, &'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    expect: &'a [Expectation],
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct WrittenLocation {
    #[serde(skip_serializing_if = "Labels::is_empty")]
    labels: Labels,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    token_hashes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    destinations: Vec<Text>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    retired: bool,
}

pub(crate) fn export(view: &View) -> String {
    let config = view.fleet_config();
    let mut locations = BTreeMap::<_, WrittenLocation>::new();
    config.retired.iter().for_each(|name| locations.entry(name).or_default().retired = true);
    for it in view.locations() {
        locations.insert(&it.name, WrittenLocation { labels: it.labels.clone(), ..WrittenLocation::default() });
    }
    for stored in view.tokens().filter(|it| {
        it.token.grant.role == Role::Collector && it.token.revoked_at.is_none() && it.token.expires.is_none()
    }) {
        if let Some(entry) = stored.token.grant.locations.first().and_then(|name| locations.get_mut(name)) {
            entry.token_hashes.push(written(&stored.hash));
            entry.token_hashes.sort();
        }
    }
    for (destination, name) in &config.destinations {
        locations.entry(name).or_default().destinations.push(destination.clone());
    }
    let environments = config.environments.iter().map(|(name, it)| (name, it.selector.as_str())).collect();
    let document = Document { locations, environments, expect: &config.expectations };
    serde_saphyr::to_string(&document).expect("it holds only text, lists and mappings")
}
