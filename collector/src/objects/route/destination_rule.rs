//! Istio's DestinationRules, which say what pods each subset of a Service has.

use adsum_model::Text;
use serde::Deserialize;

use super::istio::service_of;
use crate::objects::raw::{Labels, List, RawObject, ReadResult, nullable, parse};
use crate::objects::resource::SERVICES;
use crate::objects::template::Template;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct DestinationRule {
    host: Text,
    subsets: List<Subset>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Subset {
    name: Text,
    #[serde(deserialize_with = "nullable")]
    labels: Labels,
}

impl DestinationRule {
    pub(crate) fn is_for_a_wildcard(&self) -> bool {
        self.host.starts_with('*')
    }

    pub(crate) fn subset(&self, name: &str) -> Option<&Subset> {
        self.subsets.iter().find(|subset| subset.name == name)
    }
}

impl Subset {
    /// A label that the template lacks decides nothing, since a controller may add it to the pods.
    pub(crate) fn excludes(&self, template: &Template) -> bool {
        template.labels.iter().any(|(key, own)| self.labels.get(key).is_some_and(|wanted| wanted != own))
    }
}

pub(in crate::objects) fn read(json: &str) -> ReadResult<Option<Box<DestinationRule>>> {
    let RawObject { mut metadata, spec, .. } = parse::<RawObject<DestinationRule>>(json)?;
    if let Some((name, namespace)) = service_of(&spec.host) {
        metadata.refer_to(&SERVICES, namespace.map(Text::from), name.into());
    }
    Ok((metadata, (!spec.subsets.is_empty()).then(|| spec.into())))
}
