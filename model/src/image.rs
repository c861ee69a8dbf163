//! Image names, and the patterns that people select images by.

use std::str::FromStr;

use derive_more::Display;

use crate::image_id::{SHA256, SHORT_DIGEST};
use crate::observation::Container;
use crate::text::{Text, excerpt, hex};

/// The parts of `REPOSITORY[:TAG][@sha256:DIGEST]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageReference<'a> {
    /// Without what is understood for Docker Hub.
    pub repository: &'a str,
    /// `latest` if there is neither a tag nor a digest.
    pub tag: Option<&'a str>,
    /// Its digits.
    pub digest: Option<&'a str>,
}

impl<'a> ImageReference<'a> {
    fn as_written(image: &'a str) -> Self {
        let (named, digest) = image.split_once('@').map_or((image, None), |(named, digest)| (named, Some(digest)));
        let tagged = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (repository, tag) = tagged.map_or((named, None), |(repository, tag)| (repository, Some(tag)));
        let on_hub = ["docker.io/", "index.docker.io/"].into_iter().find_map(|hub| repository.strip_prefix(hub));
        let repository = on_hub.unwrap_or(repository);
        let repository = repository.strip_prefix("library/").unwrap_or(repository);
        Self { repository, tag, digest: digest.map(|digest| digest.trim_start_matches(SHA256)) }
    }

    /// Splits an image's name.
    pub fn of(image: &'a str) -> Self {
        let written = Self::as_written(image);
        Self { tag: written.tag.or(written.digest.is_none().then_some("latest")), ..written }
    }

    /// The repository's last part, which mirrors of one image share.
    pub fn name(&self) -> &'a str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// Its tag, or else the start of its digest.
    pub fn version(&self) -> &'a str {
        self.tag.or(self.digest.map(|digest| digest.get(..SHORT_DIGEST).unwrap_or(digest))).unwrap_or_default()
    }
}

/// Text that cannot mean an image.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an image: write NAME, NAME:TAG or NAME@sha256:DIGEST, with at least 12 digits of a digest")]
pub struct InvalidImage(Text);

/// An image as a person names it. The registry and the start of the path may be left out.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub struct ImagePattern(Text);

impl ImagePattern {
    /// Its parts. A tag that is left out means any.
    pub fn parts(&self) -> ImageReference<'_> {
        ImageReference::as_written(&self.0)
    }

    /// Whether an image is some version of this one.
    pub(crate) fn is_repository_of(&self, image: &str) -> bool {
        let leading = ImageReference::of(image).repository.strip_suffix(self.parts().repository);
        leading.is_some_and(|leading| leading.is_empty() || leading.ends_with('/'))
    }

    fn is_named_by(&self, image: &str) -> bool {
        let asked = self.parts();
        let found = ImageReference::of(image);
        self.is_repository_of(image)
            && asked.tag.is_none_or(|tag| found.tag.map_or(asked.digest.is_some(), |own| own == tag))
    }

    /// Whether the container's digest is the one asked for: as it is pinned, or else for each that its pods run.
    fn has_digest(&self, image: &str, container: &Container) -> Vec<bool> {
        match (self.parts().digest, ImageReference::of(image).digest) {
            (None, _) => vec![true],
            (Some(asked), Some(pinned)) => vec![pinned.starts_with(asked)],
            (Some(asked), None) => container.image_ids.iter().map(|id| hex(&id.hash).starts_with(asked)).collect(),
        }
    }

    /// The name under which any replica of a container runs this image, or would.
    pub fn found_in<'a>(&self, container: &'a Container) -> Option<&'a Text> {
        let mut names = std::iter::once(&container.image).chain(&container.running_image);
        names.find(|image| self.is_named_by(image) && self.has_digest(image, container).contains(&true))
    }

    /// Whether a container's template asks for this image, and no replica runs another.
    pub(crate) fn is_all_of(&self, container: &Container) -> bool {
        let digests = self.has_digest(&container.image, container);
        self.is_named_by(&container.image) && !digests.is_empty() && !digests.contains(&false)
    }
}

impl FromStr for ImagePattern {
    type Err = InvalidImage;

    fn from_str(text: &str) -> Result<Self, InvalidImage> {
        let parts = ImageReference::as_written(text);
        let is_digest = |digits: &str| digits.len() >= SHORT_DIGEST && digits.bytes().all(|it| it.is_ascii_hexdigit());
        let valid = text.len() <= 512
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/@[]".contains(&byte))
            && !["", "sha256"].contains(&parts.name())
            && parts.tag != Some("")
            && parts.digest.is_none_or(is_digest);
        if valid { Ok(Self(text.into())) } else { Err(InvalidImage(excerpt(text))) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image_id::ImageId;

    fn id(digit: &str) -> ImageId {
        ImageId::of_status(&format!("docker-pullable://host/app@sha256:{}", digit.repeat(64))).unwrap()
    }

    /// Whether some replica runs it, and whether all do.
    fn fits(pattern: &str, image: &str, running: &[&str]) -> (bool, bool) {
        let image_ids = running.iter().map(|digit| id(digit)).collect();
        let container = Container { image: image.into(), image_ids, ..Container::default() };
        let pattern: ImagePattern = pattern.parse().unwrap();
        (pattern.found_in(&container).is_some(), pattern.is_all_of(&container))
    }

    #[test]
    fn a_name_fits_by_whole_parts_from_its_end() {
        for (pattern, image, expected) in [
            ("host:5000/shop/web:1.2", "host:5000/shop/web:1.2", true),
            ("web:1.2", "host:5000/shop/web:1.2", true),
            ("shop/web", "host:5000/shop/web:1.2", true),
            ("docker.io/library/nginx:1", "nginx:1", true),
            ("nginx:latest", "docker.io/nginx", true),
            ("web:1.2", "host/web:1.20", false),
            ("web:1.2", "host/cobweb:1.2", false),
            ("other/web:1.2", "host/web:1.2", false),
            ("web:1.2", "web@sha256:aaaaaaaaaaaa", false),
        ] {
            assert_eq!(fits(pattern, image, &[]), (expected, expected), "{pattern} {image}");
        }
    }

    #[test]
    fn a_digest_is_the_pinned_one_or_what_the_pods_run() {
        let asked = "web:1@sha256:aaaaaaaaaaaa";
        assert_eq!(fits(asked, &format!("web@sha256:{}", "a".repeat(64)), &[]), (true, true));
        assert_eq!(fits(asked, &format!("web:1@sha256:{}", "b".repeat(64)), &["a"]), (false, false));
        assert_eq!(fits(asked, "web:1", &[]), (false, false));
        assert_eq!(fits(asked, "web:1", &["a"]), (true, true));
        assert_eq!(fits(asked, "web:1", &["a", "b"]), (true, false));
    }

    #[test]
    fn what_an_unset_variable_leaves_is_refused() {
        for text in ["", "web:", ":1", "host/:1", "web@", "web@sha256:ab", "sha256:aaaaaaaaaaaa", "web:$TAG"] {
            assert!(text.parse::<ImagePattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_id_remembers_whether_a_registry_gave_it() {
        let local = ImageId::of_status(&format!("sha256:{}", "a".repeat(64))).unwrap();
        assert!(local.is_local() && !id("a").is_local() && ImageId::of_status("sha256:aé").is_none());
        for id in [local, id("a")] {
            assert_eq!(serde_json::from_value::<ImageId>(String::from(id).into()).unwrap(), id);
        }
    }
}
