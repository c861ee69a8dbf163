//! The `helm.sh/chart` label.

use derive_more::Display;

/// A chart's name and version, as its label has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[display("{name}-{version}")]
#[expect(missing_docs, reason = "the names say it")]
pub struct Chart<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

fn without_v(version: &str) -> &str {
    version.strip_prefix('v').unwrap_or(version)
}

impl<'a> Chart<'a> {
    /// Names and versions both have dashes, so the version begins at the first number that a dot follows.
    pub(crate) fn of_label(label: &'a str) -> Option<Self> {
        let is_version = |text: &str| without_v(text).split_once('.').is_some_and(|(it, _)| it.parse::<u64>().is_ok());
        let (dash, _) = label.match_indices('-').find(|(dash, _)| is_version(&label[dash + 1..]))?;
        Some(Self { name: &label[..dash], version: &label[dash + 1..] })
    }

    /// Whether it is another version than the one `asked` for, and one upgrade or rollback is likely to lead there.
    pub(crate) fn may_precede(self, asked: &str) -> bool {
        let [own, other] = [self.version, asked].map(|it| without_v(it).split('.').next());
        !Self::is_version(self.version, asked) && (own == other || asked.ends_with(".0.0"))
    }

    /// Whether `version` is the one `asked` for. Labels write `+` as `_`, and Flux adds a build of its own after that.
    pub(crate) fn is_version(version: &str, asked: &str) -> bool {
        let [version, asked] = [version, asked].map(|it| without_v(it).replace('_', "+"));
        version.strip_prefix(&asked).is_some_and(|rest| rest.is_empty() || rest.starts_with('+'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_split_where_its_version_begins() {
        for (label, expected) in [
            ("shop-1.1.0", Some(("shop", "1.1.0"))),
            ("k8s-2-shop-v1.1.0-rc-1.2", Some(("k8s-2-shop", "v1.1.0-rc-1.2"))),
            ("shop", None),
        ] {
            assert_eq!(Chart::of_label(label).map(|it| (it.name, it.version)), expected);
        }
    }

    #[test]
    fn a_version_may_leave_out_the_build_and_nothing_else() {
        let fits = |version| Chart::is_version(version, "1.1.0");
        assert!(["1.1.0", "v1.1.0", "1.1.0_870efcb12345", "1.1.0+2"].into_iter().all(fits));
        assert!(!["1.1.0-rc1", "1.1.01", "11.1.0"].into_iter().any(fits));
        assert!(Chart::is_version("1.1.0_2", "1.1.0+2") && !Chart::is_version("1.1.0_3", "1.1.0+2"));
    }
}
