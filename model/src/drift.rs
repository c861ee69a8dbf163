//! Where one workload differs between locations that should be alike.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Drift, DriftKind};
use crate::image::ImageReference;
use crate::image_id::ImageId;
use crate::names::LocationName;
use crate::observation::{Observation, Version};
use crate::time::Timestamp;

/// A workload in a live location.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct LocatedObservation<'a> {
    pub location: &'a LocationName,
    pub observation: &'a Observation,
    /// When its version became the wanted one.
    pub since: Timestamp,
}

/// The locations that want one version.
struct VersionGroup<'a> {
    version: &'a Version,
    /// When it first reached any of them.
    since: Timestamp,
    locations: Vec<&'a LocationName>,
}

/// Containers that only one of two has do not tell them apart: a location may have a sidecar of its own.
fn difference<'a>(one: &'a Version, other: &'a Version) -> Option<(String, &'a str, &'a str)> {
    if one.label != other.label {
        return Some((String::new(), &one.label, &other.label));
    }
    one.own_containers().find_map(|own| {
        let theirs = other.own_containers().find(|it| it.name == own.name).filter(|it| it.image != own.image)?;
        let own = ImageReference::of(&own.image);
        let theirs = ImageReference::of(&theirs.image);
        (own.version() != theirs.version()).then(|| (format!("{}:", own.name()), own.version(), theirs.version()))
    })
}

/// The numbers of a version such as `v2.10.1-rc1`, and whether it is the release itself. A commit's digits are neither.
fn numbers(label: &str) -> Option<(Vec<u64>, bool)> {
    let core = label.trim_start_matches('v').split(['-', '+', '_']).next()?;
    let numbers = core.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    (label.starts_with('v') || core.contains('.')).then_some((numbers, !label.contains('-')))
}

impl VersionGroup<'_> {
    /// By their numbers where both have them, and otherwise by which came later.
    fn compare(&self, other: &Self) -> Ordering {
        let numbered =
            difference(self.version, other.version).and_then(|(_, own, theirs)| numbers(own).zip(numbers(theirs)));
        numbered.map_or(Ordering::Equal, |(own, theirs)| own.cmp(&theirs)).then(self.since.cmp(&other.since))
    }
}

/// Those that do not want the version that most of `peers` do. Of versions that tie, the newest leads.
pub fn of_versions<'a>(peers: &str, observations: impl IntoIterator<Item = LocatedObservation<'a>>) -> Vec<Drift> {
    let mut groups: Vec<VersionGroup<'_>> = Vec::new();
    for LocatedObservation { location, observation: Observation { wanted, .. }, since } in observations {
        match groups.iter_mut().find(|group| difference(group.version, wanted).is_none()) {
            Some(group) => {
                group.since = group.since.min(since);
                group.locations.push(location);
            }
            None => groups.push(VersionGroup { version: wanted, since, locations: vec![location] }),
        }
    }
    let lead = groups.iter().max_by(|a, b| a.locations.len().cmp(&b.locations.len()).then_with(|| a.compare(b)));
    let drift = |group: &VersionGroup<'_>| {
        let (name, own, theirs) = difference(group.version, lead?.version)?;
        let (kind, word) = match group.compare(lead?) {
            Ordering::Greater => (DriftKind::Ahead, "ahead of"),
            _ => (DriftKind::Behind, "behind"),
        };
        let message = format!("{name}{own} is {word} {peers}, which has {name}{theirs}");
        Some(Drift { kind, message, locations: group.locations.iter().copied().cloned().collect() })
    };
    groups.iter().filter_map(drift).collect()
}

/// Where one digest of a tag runs.
#[derive(Default)]
struct DigestUse<'a> {
    locations: Vec<&'a LocationName>,
    /// Empty if none of its nodes can be seen.
    platforms: BTreeSet<&'a str>,
}

/// For each tag that runs with several digests on one platform: the locations that have any but the most common.
pub fn of_digests<'a>(observations: impl IntoIterator<Item = LocatedObservation<'a>>) -> Vec<Drift> {
    let mut by_image: BTreeMap<(&str, &str, bool), BTreeMap<ImageId, DigestUse<'_>>> = BTreeMap::new();
    for LocatedObservation { location, observation, .. } in observations {
        for container in observation.versions().flat_map(Version::own_containers) {
            let image = ImageReference::of(&container.image);
            let Some(tag) = image.tag else { continue };
            let pinned = image.digest.and_then(|_| ImageId::of_status(&container.image));
            for id in pinned.as_ref().map_or(&container.image_ids[..], std::slice::from_ref) {
                let usage = by_image.entry((image.name(), tag, id.is_local())).or_default().entry(*id).or_default();
                if usage.locations.last() != Some(&location) {
                    usage.locations.push(location);
                }
                let own = container.platforms.iter().filter(|(running, _)| pinned.is_some() || running == id);
                usage.platforms.extend(own.map(|(_, platform)| platform.as_str()));
            }
        }
    }
    let mut drift = Vec::new();
    for ((name, tag, _), ids) in by_image.iter().filter(|(_, ids)| ids.len() > 1) {
        drift.extend(comparable(ids).iter().map(|peers| of_one_tag(&format!("{name}:{tag}"), peers, ids)));
    }
    drift
}

/// The sets of digests that should be one. A runtime may report another digest for each platform of one image.
fn comparable(ids: &BTreeMap<ImageId, DigestUse<'_>>) -> BTreeSet<Vec<ImageId>> {
    let platforms: BTreeSet<&str> = ids.values().flat_map(|usage| &usage.platforms).copied().collect();
    if platforms.is_empty() {
        return BTreeSet::from([ids.keys().copied().collect()]);
    }
    let on = |platform: &str| {
        let may_run_on = |usage: &DigestUse<'_>| usage.platforms.is_empty() || usage.platforms.contains(platform);
        ids.iter().filter(|(_, usage)| may_run_on(usage)).map(|(id, _)| *id).collect::<Vec<_>>()
    };
    platforms.into_iter().map(on).filter(|peers| peers.len() > 1).collect()
}

fn of_one_tag(image: &str, peers: &[ImageId], ids: &BTreeMap<ImageId, DigestUse<'_>>) -> Drift {
    let locations = || peers.iter().map(|id| &ids[id].locations);
    let most = locations().map(Vec::len).max().unwrap_or(0);
    let tied = locations().filter(|locations| locations.len() == most).count() > 1;
    let odd: BTreeSet<_> = locations().filter(|locations| tied || locations.len() < most).flatten().copied().collect();
    let digests =
        crate::text::first_few(peers.iter().map(|id| format!("{} in {}", id.short(), ids[id].locations.len())));
    let message = format!("{image} has {} digests: {digests}", peers.len());
    Drift { kind: DriftKind::Digest, message, locations: odd.into_iter().cloned().collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observation::Container;

    /// Each location is `IMAGE[ IMAGE][=DIGESTS[=PLATFORMS]]`, is named for its place in the list, and got its version in that order.
    fn drift(fleet: &[&str]) -> Vec<String> {
        let observe = |line: &&str| {
            let (images, digits) = line.split_once('=').unwrap_or((line, ""));
            let (digits, platforms) = digits.split_once('=').unwrap_or((digits, ""));
            let ids = digits
                .chars()
                .map(|it| ImageId::of_status(&format!("a@sha256:{}", it.to_string().repeat(64))).unwrap());
            let containers = images.split(' ').map(|image| Container {
                name: ImageReference::of(image).name().into(),
                image: image.into(),
                image_ids: ids.clone().collect(),
                platforms: ids.clone().zip(platforms.split_terminator(',').map(Into::into)).collect(),
                ..Container::default()
            });
            let label = ImageReference::of(images.split(' ').next().unwrap()).version().into();
            Observation {
                wanted: Version { label, containers: containers.collect(), ..Version::default() },
                ..Observation::default()
            }
        };
        let observations: Vec<Observation> = fleet.iter().map(observe).collect();
        let names: Vec<LocationName> = (0..fleet.len()).map(|at| at.to_string().parse().unwrap()).collect();
        let observations = (0..fleet.len()).map(|at| LocatedObservation {
            location: &names[at],
            observation: &observations[at],
            since: Timestamp::from_millis(at as i64),
        });
        let all = of_versions("prod", observations.clone()).into_iter().chain(of_digests(observations));
        all.map(|it| format!("{}: {}", crate::text::first_few(&it.locations), it.message)).collect()
    }

    #[test]
    fn the_few_are_behind_or_ahead_of_the_many_by_their_numbers() {
        assert_eq!(
            drift(&["a:2.11", "a:2.10", "a:2.10", "a:2.9"]),
            ["0: 2.11 is ahead of prod, which has 2.10", "3: 2.9 is behind prod, which has 2.10"]
        );
        assert_eq!(drift(&["a:2.0", "a:2.0", "a:2.0-rc1"]), ["2: 2.0-rc1 is behind prod, which has 2.0"]);
        assert_eq!(drift(&["a:v2", "a:v1"]), ["1: v1 is behind prod, which has v2"]);
    }

    #[test]
    fn versions_without_numbers_go_by_when_they_came() {
        assert_eq!(drift(&["a:9045112", "a:1200347"]), ["0: 9045112 is behind prod, which has 1200347"]);
    }

    #[test]
    fn a_mirror_or_an_extra_container_is_no_drift_and_another_sidecar_version_is() {
        assert_eq!(drift(&["eu.host/a:1", "us.host/a:1 proxy:1.0"]), [""; 0]);
        assert_eq!(drift(&["a:1 proxy:1.1", "a:1 proxy:1.0"]), ["1: proxy:1.0 is behind prod, which has proxy:1.1"]);
    }

    #[test]
    fn digests_are_compared_within_a_platform() {
        assert_eq!(drift(&["a:1=a=amd64", "a:1=b=arm64", "a:1=ab=amd64,arm64"]), [""; 0]);
        assert_eq!(drift(&["a:1=ab=amd64,arm64", "a:1=b"]), [""; 0], "another location says what b is for");
        assert_eq!(
            drift(&["a:1=ab=amd64,arm64", "a:1=b=arm64", "a:1=c=arm64"]),
            ["2: a:1 has 2 digests: bbbbbbbbbbbb in 2, cccccccccccc in 1"]
        );
        assert_eq!(drift(&["a:1=aa=amd64,arm64", "a:1=bb=amd64,arm64"]).len(), 1, "an index's digest is on both");
        assert_eq!(drift(&["a:1=a=amd64", "a:1=b"]).len(), 1);
    }

    #[test]
    fn one_tag_with_two_digests_marks_the_rarer_even_within_a_location() {
        assert_eq!(drift(&["a:1=a", "a:1=a", "a:1"]), [""; 0]);
        assert_eq!(drift(&["a:1=a", "a:1=ab"]), ["1: a:1 has 2 digests: aaaaaaaaaaaa in 2, bbbbbbbbbbbb in 1"]);
        let pinned = ["a", "a", "b"].map(|digit| format!("host-{digit}/a:1@sha256:{}", digit.repeat(64)));
        assert!(drift(&pinned.each_ref().map(String::as_str))[0].starts_with("2: a:1 has 2 digests"));
        assert!(drift(&["a:1=a", "a:1=b"])[0].starts_with("0, 1: "));
    }
}
