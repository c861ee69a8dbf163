//! The flags that name custom resources, for every command that reads a cluster's objects.

use std::path::PathBuf;

use adsum_collector::{KindName, Registry, Rules};
use adsum_model::scrub;
use anyhow::anyhow;

use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct KindFlags {
    /// Also read the status of this kind of custom resource; may be repeated
    #[arg(long, env = "ADSUM_KIND", value_name = "KIND.GROUP", value_delimiter = ',')]
    kind: Vec<KindName>,
    /// Read the kinds in this file, and judge them by its rules
    #[arg(long, env = "ADSUM_KINDS_FILE", value_name = "FILE")]
    kinds_file: Option<PathBuf>,
}

impl KindFlags {
    pub(crate) fn registry(&self) -> anyhow::Result<Registry> {
        let mut rules = Rules::shipped();
        if let Some(path) = &self.kinds_file {
            let name = path.display();
            let bytes = adsum_aggregator::read_yaml_file(path)
                .map_err(|why| anyhow!("cannot read --kinds-file {name}: {why}"))?;
            rules
                .add_file(&bytes)
                .map_err(|(line, fault)| anyhow!("--kinds-file is wrong at {name}:{line}: {}", scrub(&fault)))?;
        }
        self.kind.iter().for_each(|kind| rules.add_kind(kind.clone()));
        Ok(Registry::new(&rules).map_err(|error| Exit::usage(error.to_string()))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_read_is_refused_with_the_cause() {
        let flags = KindFlags { kind: Vec::new(), kinds_file: Some("/".into()) };
        let error = flags.registry().err().map(|error| error.to_string());
        assert_eq!(error.as_deref(), Some("cannot read --kinds-file /: it is not a plain file"));
    }
}
