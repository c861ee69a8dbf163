//! What a gate demands, checked.

use std::time::Duration;

use crate::api::{GateQuery, ManifestWorkload};
use crate::delivery::{Commit, Criterion};
use crate::digest::Digest;
use crate::image::ImagePattern;
use crate::observation::Version;
use crate::text::{excerpt, scrub};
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
    /// What it has.
    pub criteria: Vec<Criterion>,
    /// It is whatever the cluster holds when first asked.
    pub current: bool,
}

impl GateTarget {
    /// The annotation that a collector is asked about.
    pub fn annotation(&self) -> Option<Digest> {
        self.criteria.iter().find_map(Criterion::annotation)
    }

    /// The first part of the target that a version lacks.
    pub(super) fn missing_target(&self, version: &Version, annotated: bool) -> Option<String> {
        let annotation = self.annotation().filter(|_| annotated);
        self.criteria
            .iter()
            .find(|criterion| !criterion.is_on_template(version, annotation.as_slice()))
            .map(Criterion::to_string)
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
    /// The workload is one of several, so a CronJob that is not due holds nothing up.
    pub(super) is_one_of_several: bool,
}

fn refuse<T>(why: impl Into<String>) -> Result<T, InvalidGateTerms> {
    Err(InvalidGateTerms(why.into()))
}

fn image(text: &str) -> Result<Criterion, InvalidGateTerms> {
    let image: ImagePattern = text.parse().or_else(|error| refuse(format!("{error}")))?;
    match (image.parts().tag, image.parts().digest) {
        (None, None) => {
            refuse(format!("the image {image} needs a tag or a digest, or the previous version would pass too"))
        }
        (Some(LATEST), None) => refuse(NOT_LATEST),
        _ => Ok(Criterion::Image(image)),
    }
}

fn annotation(text: &str) -> Result<Criterion, InvalidGateTerms> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => {
            Ok(Criterion::Annotation(excerpt(key), Digest::of_pair(key, value)))
        }
        _ => refuse("write the annotation as KEY=VALUE, with neither empty"),
    }
}

/// What a manifest demands of one of its workloads.
pub fn manifest_criteria(workload: &ManifestWorkload) -> Result<Vec<Criterion>, InvalidGateTerms> {
    let annotations = workload.annotations.iter().map(|(key, digest)| Ok(Criterion::Annotation(excerpt(key), *digest)));
    workload.images.iter().map(|it| image(it)).chain(annotations).collect()
}

fn criteria(query: &GateQuery) -> Result<Vec<Criterion>, InvalidGateTerms> {
    // These are what an unset variable leaves behind.
    for (name, given) in
        [("version", &query.version), ("chart version", &query.chart_version), ("selector", &query.selector)]
    {
        if given.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return refuse(format!("the {name} is empty"));
        }
    }
    if query.version.as_deref().map(str::trim) == Some(LATEST) {
        return refuse(NOT_LATEST);
    }
    let commit = |commit| Commit::new(commit, query.later.as_deref(), query.earlier.as_deref());
    let commit =
        query.commit.as_deref().map(|it| commit(it).map(Criterion::Commit).or_else(|why| refuse(why.to_string())));
    (commit.into_iter().chain(query.chart_version.as_deref().map(|it| Ok(Criterion::ChartVersion(scrub(it))))))
        .chain(query.image.iter().flat_map(|list| list.split(',')).map(image))
        .chain(query.version.as_deref().map(|it| Ok(Criterion::Version(scrub(it)))))
        .chain(query.annotation.as_deref().map(annotation))
        .collect()
}

impl GateTerms {
    /// `has_manifest` says that the workloads come from a manifest, which is a target by itself.
    pub fn new(query: &GateQuery, has_manifest: bool) -> Result<Self, InvalidGateTerms> {
        let target = GateTarget { criteria: criteria(query)?, current: query.current == Some(true) };
        if target.criteria.is_empty() && !target.current && !has_manifest {
            return refuse("the gate needs a target: image, version, annotation, chartVersion, commit or current");
        }
        let subjects = [!query.workload.is_empty(), query.release.is_some(), query.system.is_some(), has_manifest];
        if subjects.into_iter().filter(|is_given| *is_given).count() != 1 {
            return refuse("the gate needs one of workload, release, system and a manifest's workloads");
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
            is_one_of_several: false,
        })
    }
}
