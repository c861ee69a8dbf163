//! Names that tell apart the versions of a workload that share a label.
//!
//! A label need not change with the template: a chart may keep its `appVersion`, and an edited setting changes no tag.
//! Where the images differ, their tags follow the label, as in `1.1.0/9f2c`, which means the same in every location.
//! Otherwise the revision does, as in `1.1.0#4`, which means something only in one.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Transition, VersionInfo};
use crate::digest::Digest;
use crate::image::ImageReference;
use crate::observation::{Observation, Version};
use crate::text::Text;

/// As many digits of a digest as are printed in a name.
const SHORT_DIGEST: usize = 7;

type TagAndDigest<'a> = (Option<&'a str>, Option<&'a str>);

/// Names for the versions of one workload that are shown together.
#[derive(Default)]
pub struct VersionNames<'a> {
    /// By label and image name: each tag and digest that it has.
    images: BTreeMap<(&'a str, &'a str), BTreeSet<TagAndDigest<'a>>>,
}

fn images_of(version: &Version) -> impl Iterator<Item = &str> {
    version.own_containers().map(|container| container.image.as_str())
}

/// Only the first image of each name, so that a template with two tags of one image does not differ from itself.
fn references<'a>(images: impl Iterator<Item = &'a str>) -> Vec<ImageReference<'a>> {
    let mut found: Vec<ImageReference<'a>> = Vec::new();
    for image in images.map(ImageReference::of) {
        if found.iter().all(|earlier| earlier.name() != image.name()) {
            found.push(image);
        }
    }
    found
}

/// A name with its revision, or with its template's digest where revisions do not tell it from `others`.
pub fn numbered(name: &str, revision: u64, template: Digest, mut others: impl Iterator<Item = u64>) -> Text {
    if revision == 0 || others.any(|other| other == revision) {
        format!("{name}#{:.SHORT_DIGEST$}", template.to_string()).into()
    } else {
        format!("{name}#{revision}").into()
    }
}

impl<'a> VersionNames<'a> {
    /// For every version that these have.
    pub fn among(observations: impl IntoIterator<Item = &'a Observation>) -> Self {
        let mut names = Self::default();
        let mut last = None::<&Version>;
        for version in observations.into_iter().flat_map(Observation::versions) {
            // Most locations are like the one before.
            if last.is_none_or(|last| last.label != version.label || !images_of(last).eq(images_of(version))) {
                names.add(&version.label, images_of(version));
            }
            last = Some(version);
        }
        names
    }

    /// Takes in a version that may no longer have a pod.
    pub fn add_info(&mut self, info: &'a VersionInfo) {
        self.add(&info.label, info.images.iter().map(String::as_str));
    }

    fn add(&mut self, label: &'a str, images: impl Iterator<Item = &'a str>) {
        for image in references(images) {
            self.images.entry((label, image.name())).or_default().insert((image.tag, image.digest));
        }
    }

    fn by_images<'b>(&self, label: &str, images: impl Iterator<Item = &'b str>) -> Text {
        if self.images.values().all(|variants| variants.len() == 1) {
            return label.into();
        }
        let mut name = label.to_owned();
        for (position, image) in references(images).into_iter().enumerate() {
            let Some(variants) = self.images.get(&(label, image.name())) else { continue };
            let tag = image.tag.filter(|_| variants.iter().any(|(tag, _)| *tag != image.tag));
            let is_repinned =
                |(tag, digest): &(_, Option<_>)| (*tag == image.tag || image.tag.is_none()) && *digest != image.digest;
            let digest = image.digest.filter(|_| variants.iter().any(is_repinned));
            let digest = digest.map(|digits| format!("@{digits:.SHORT_DIGEST$}")).unwrap_or_default();
            // The label may be this very tag already.
            let tag = tag.filter(|tag| position > 0 || *tag != label).unwrap_or_default();
            match (position, tag) {
                (_, "") if digest.is_empty() => {}
                (0, "") => name += &digest,
                (0, _) => name += &format!("/{tag}{digest}"),
                (_, "") => name += &format!("/{}{digest}", image.name()),
                _ => name += &format!("/{}:{tag}{digest}", image.name()),
            }
        }
        name.into()
    }

    /// Its label, and as much of its images as tells it from the others.
    pub fn of_info(&self, info: &VersionInfo) -> Text {
        self.by_images(&info.label, info.images.iter().map(String::as_str))
    }

    /// The same, for a version that a location has.
    pub fn of_images(&self, version: &Version) -> Text {
        self.by_images(&version.label, images_of(version))
    }

    /// The same, and its revision if its location has another version of that name.
    pub fn of(&self, observation: &Observation, version: &Version) -> Text {
        let name = self.of_images(version);
        let others = observation.versions().filter(|other| !std::ptr::eq(*other, version));
        let same_name = Vec::from_iter(others.filter(|it| it.label == version.label && self.of_images(it) == name));
        if same_name.is_empty() || name.is_empty() {
            return name;
        }
        let is_wanted = std::ptr::eq(version, &observation.wanted);
        let template = if is_wanted { observation.template } else { Digest::of(version.name.as_bytes()) };
        numbered(&name, version.revision, template, same_name.iter().map(|it| it.revision))
    }
}

impl Observation {
    /// What tells one of its versions from the others.
    pub fn name_of(&self, version: &Version) -> Text {
        match self.versions().filter(|other| other.label == version.label).count() {
            0 | 1 => version.label.clone(),
            _ => VersionNames::among([self]).of(self, version),
        }
    }
}

/// Gives a `displayName` to each version that shares its label with another of the same workload among these.
pub fn name_versions(transitions: &mut [Transition]) {
    let mut by_workload = BTreeMap::<_, Vec<usize>>::new();
    for (position, transition) in transitions.iter().enumerate() {
        by_workload.entry(transition.key()).or_default().push(position);
    }
    for positions in by_workload.into_values() {
        let names = names_in_history(&Vec::from_iter(positions.iter().map(|position| &transitions[*position])));
        for (position, name) in positions.into_iter().zip(names) {
            if let Some(info) = &mut transitions[position].detail.version {
                info.display_name = (name != info.label).then(|| name.into());
            }
        }
    }
}

fn names_in_history(transitions: &[&Transition]) -> Vec<Text> {
    let mut names = VersionNames::default();
    let versions = || transitions.iter().map(|it| it.detail.version.as_ref());
    versions().flatten().for_each(|info| names.add_info(info));
    let plain = Vec::from_iter(versions().map(|info| info.map(|it| names.of_info(it)).unwrap_or_default()));

    // A rollback gives a template another revision. It keeps its first, so that earlier entries read as they did.
    let mut templates = BTreeMap::<_, BTreeMap<u64, u64>>::new();
    for (Transition { location, detail, .. }, name) in transitions.iter().zip(&plain) {
        if let Some(template) = detail.template {
            let revision = templates.entry((location, name)).or_default().entry(template.0).or_default();
            *revision = [*revision, detail.revision].into_iter().filter(|it| *it > 0).min().unwrap_or(0);
        }
    }
    let name = |(Transition { location, detail, .. }, name): (&Transition, &Text)| {
        let same_name = templates.get(&(location, name)).filter(|it| it.len() > 1);
        same_name.zip(detail.template).map_or(name.clone(), |(same_name, template)| {
            let others = same_name.iter().filter(|(other, _)| **other != template.0).map(|(_, revision)| *revision);
            numbered(name, same_name[&template.0], template, others)
        })
    };
    transitions.iter().copied().zip(&plain).map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observation::Container;

    /// The names of versions that are all labelled `1.1`, each with these images. The first has the revision 1.
    fn names(versions: &[&str]) -> Vec<String> {
        let mut versions = versions.iter().zip(1..).map(|(images, revision)| Version {
            label: "1.1".into(),
            revision,
            containers: images.split(' ').map(|it| Container { image: it.into(), ..Container::default() }).collect(),
            ..Version::default()
        });
        let wanted = versions.next().unwrap();
        let observation = Observation { wanted, previous: versions.collect(), ..Observation::default() };
        observation.versions().map(|version| observation.name_of(version).into()).collect()
    }

    #[test]
    fn versions_of_one_label_go_by_the_images_that_differ_or_else_by_revision() {
        assert_eq!(names(&["a:1 a:2"]), ["1.1"]);
        assert_eq!(names(&["a:x", "a:y"]), ["1.1/x", "1.1/y"]);
        assert_eq!(names(&["a:x", "a:1.1"]), ["1.1/x", "1.1"]);
        assert_eq!(names(&["a:x proxy:1", "a:x proxy:2"]), ["1.1/proxy:1", "1.1/proxy:2"]);
        assert_eq!(names(&["a:x@sha256:aaaaaaaaaa", "a:x@sha256:bbbbbbbbbb"]), ["1.1@aaaaaaa", "1.1@bbbbbbb"]);
        assert_eq!(names(&["eu/a:x", "us/a:x"]), ["1.1#1", "1.1#2"]);
        assert_eq!(names(&["a:x", "a:x", "a:y"]), ["1.1/x#1", "1.1/x#2", "1.1/y"]);
    }
}
