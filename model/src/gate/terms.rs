//! What a gate demands, checked.

use std::time::Duration;

use crate::api::GateQuery;
use crate::digest::Digest;
use crate::image::{ImagePattern, ImageReference};
use crate::observation::Version;
use crate::text::{Text, excerpt};
use crate::time::parse_duration;

/// Long enough for the kubelet's first retry of a pull or a crash, which comes after 10 s.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(20);

/// How long a new replica must stay up, unless a hold is given. Most versions that crash on starting do so sooner.
pub(super) const DEFAULT_HOLD: Duration = Duration::from_secs(15);

const LATEST: &str = "latest";
const NOT_LATEST: &str = "`latest` is no target, since the previous version has that tag too; name the image by its digest \
    (NAME@sha256:…) or a tag of its own, or use --annotation or --current";

/// Terms that cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidGateTerms(String);

/// The version that is waited for. All that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct GateTarget {
    images: Vec<ImagePattern>,
    version: Option<Text>,
    /// Its key, and the digest of the key with its value.
    annotation: Option<(Text, Digest)>,
    /// It is whatever the cluster holds when first asked.
    pub current: bool,
}

impl GateTarget {
    /// The annotation that a collector is asked about.
    pub fn annotation(&self) -> Option<Digest> {
        self.annotation.as_ref().map(|(_, digest)| *digest)
    }

    /// The first part of the target that a version lacks.
    pub(super) fn missing_target(&self, version: &Version, annotated: bool) -> Option<String> {
        let containers = || version.containers.iter().filter(|it| !it.injected);
        let image = self.images.iter().find(|image| !containers().any(|it| image.is_all_of(it)));
        let tag = version.own_containers().next().and_then(|first| ImageReference::of(&first.image).tag);
        let label = self.version.as_ref().filter(|asked| **asked != version.label && tag != Some(asked));
        let annotation = self.annotation.as_ref().filter(|_| !annotated);
        (image.map(|image| format!("image {image}")))
            .or(label.map(|label| format!("version {label}")))
            .or(annotation.map(|(key, _)| format!("annotation {key} to have that value")))
    }
}

/// How many locations may fall short in some way.
#[derive(Clone, Copy, Debug)]
pub(super) enum Tolerance {
    Count(u32),
    Percent(u32),
}

impl Tolerance {
    fn parse(text: Option<&str>, name: &str) -> Result<Self, InvalidGateTerms> {
        let Some(text) = text else { return Ok(Self::Count(0)) };
        let parsed = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| *share <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        let why = || format!("{name} is a count or a percentage, such as 2 or 5%, not {:?}", excerpt(text));
        parsed.ok_or_else(why).map_err(InvalidGateTerms)
    }

    /// A percentage is rounded down.
    pub(super) fn of(self, locations: u32) -> u32 {
        match self {
            Self::Count(count) => count,
            Self::Percent(share) => locations.saturating_mul(share) / 100,
        }
    }
}

/// All that a gate demands.
#[derive(Clone, Debug)]
pub struct GateTerms {
    /// The version.
    pub target: GateTarget,
    /// Every selected location must have the workload.
    pub everywhere: bool,
    /// How long every replica must stay up while it is waited for. If absent, each must have been up for 15 s.
    pub hold: Option<Duration>,
    pub(super) until_done: bool,
    pub(super) patience: Duration,
    pub(super) waited: Option<Duration>,
    pub(super) timeout: Option<Duration>,
    pub(super) max_unknown: Tolerance,
    pub(super) max_failed: Tolerance,
    pub(super) allow_idle: bool,
}

fn refuse<T>(why: impl Into<String>) -> Result<T, InvalidGateTerms> {
    Err(InvalidGateTerms(why.into()))
}

fn image(text: &str) -> Result<ImagePattern, InvalidGateTerms> {
    let image: ImagePattern = text.parse().or_else(|error| refuse(format!("{error}")))?;
    match (image.parts().tag, image.parts().digest) {
        (None, None) => {
            refuse(format!("the image {image} needs a tag or a digest, or the previous version would pass too"))
        }
        (Some(LATEST), None) => refuse(NOT_LATEST),
        _ => Ok(image),
    }
}

fn annotation(text: &str) -> Result<(Text, Digest), InvalidGateTerms> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => Ok((excerpt(key), Digest::of_pair(key, value))),
        _ => refuse("write the annotation as KEY=VALUE, with neither empty"),
    }
}

impl TryFrom<&GateQuery> for GateTerms {
    type Error = InvalidGateTerms;

    fn try_from(query: &GateQuery) -> Result<Self, InvalidGateTerms> {
        // These are what an unset variable leaves behind.
        for (name, given) in [("version", &query.version), ("selector", &query.selector)] {
            if given.as_ref().is_some_and(|text| text.trim().is_empty()) {
                return refuse(format!("the {name} is empty"));
            }
        }
        if query.version.as_deref().map(str::trim) == Some(LATEST) {
            return refuse(NOT_LATEST);
        }
        let target = GateTarget {
            images: query.image.iter().flat_map(|list| list.split(',')).map(image).collect::<Result<_, _>>()?,
            version: query.version.as_deref().map(crate::text::scrub),
            annotation: query.annotation.as_deref().map(annotation).transpose()?,
            current: query.current == Some(true),
        };
        if target.images.is_empty() && target.version.is_none() && target.annotation.is_none() && !target.current {
            return refuse("the gate needs a target: image, version, annotation or current");
        }
        let time = |name: &str, given: &Option<String>| {
            given.as_deref().map(parse_duration).transpose().or_else(|fix| refuse(format!("{name}: {fix}")))
        };
        Ok(Self {
            target,
            everywhere: query.everywhere == Some(true) || query.location.is_some(),
            until_done: match query.until.as_deref() {
                None | Some("ready") => false,
                Some("done") => true,
                Some(_) => return refuse("until is ready or done"),
            },
            hold: time("hold", &query.hold)?,
            patience: time("patience", &query.patience)?.unwrap_or(DEFAULT_PATIENCE),
            waited: time("waited", &query.waited)?,
            timeout: time("timeout", &query.timeout)?,
            max_unknown: Tolerance::parse(query.max_unknown.as_deref(), "the most that may be unknown")?,
            max_failed: Tolerance::parse(query.max_failed.as_deref(), "the most that may fail")?,
            allow_idle: query.allow_idle == Some(true),
        })
    }
}
