//! Finds and reads kubeconfig files as kubectl does.

use std::path::{Path, PathBuf};

use adsum_model::scrub;
use kube::config as file;

/// A kubeconfig that cannot be used.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum KubeconfigError {
    #[error("cannot read the kubeconfig {}: {cause}; check --kubeconfig and KUBECONFIG", .path.display())]
    Unreadable { path: PathBuf, cause: String },
    /// The parser's own message is left out, because it quotes lines that can hold credentials.
    #[error("the kubeconfig {0} does not parse{position}; `kubectl config view --kubeconfig {0}` says more", .path.display())]
    Malformed { path: PathBuf, position: String },
    #[error("the kubeconfig has no context {name:?}; it has: {known}")]
    NoSuchContext { name: String, known: String },
    #[error("the kubeconfig has no current context; pass --context with one of: {0}")]
    NoCurrentContext(String),
}

/// The merged kubeconfig files.
#[derive(Clone)]
pub struct Kubeconfig {
    pub(super) paths: Vec<PathBuf>,
    pub(super) merged: file::Kubeconfig,
}

impl Kubeconfig {
    /// Reads `path`, or else what exists of `KUBECONFIG` or `~/.kube/config`.
    pub fn find(path: Option<&Path>) -> Result<Self, KubeconfigError> {
        let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let mut paths: Vec<PathBuf> = match (path, listed) {
            (Some(path), _) => return Self::read(vec![path.into()]),
            (None, Some(list)) => std::env::split_paths(&list).collect(),
            (None, None) => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        paths.retain(|path| path.exists());
        Self::read(paths)
    }

    pub(super) fn read(paths: Vec<PathBuf>) -> Result<Self, KubeconfigError> {
        let merged = paths.iter().try_fold(file::Kubeconfig::default(), |merged, path| {
            let next = file::Kubeconfig::read_from(path).and_then(|next| merged.merge(next));
            next.map_err(|error| explain(path.clone(), error))
        })?;
        Ok(Self { paths, merged })
    }

    /// The names of its contexts.
    pub fn contexts(&self) -> Vec<String> {
        self.merged.contexts.iter().map(|context| context.name.clone()).collect()
    }

    /// The context asked for, or else the current one, or else the only one.
    pub fn choose(&self, asked: Option<&str>) -> Result<String, KubeconfigError> {
        let contexts = self.contexts();
        let known = || scrub(&contexts.join(", ")).to_string();
        let current = self.merged.current_context.as_deref().filter(|name| !name.is_empty());
        match (asked.or(current), &contexts[..]) {
            (Some(name), _) if contexts.iter().any(|context| context == name) => Ok(name.to_owned()),
            (Some(name), _) => Err(KubeconfigError::NoSuchContext { name: name.to_owned(), known: known() }),
            (None, [only]) => Ok(only.clone()),
            (None, _) => Err(KubeconfigError::NoCurrentContext(known())),
        }
    }
}

fn explain(path: PathBuf, error: file::KubeconfigError) -> KubeconfigError {
    match error {
        file::KubeconfigError::Parse(error) => {
            let position = error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            KubeconfigError::Malformed { path, position: position.unwrap_or_default() }
        }
        file::KubeconfigError::ReadConfig(error, _) => KubeconfigError::Unreadable { path, cause: error.to_string() },
        other => KubeconfigError::Unreadable { path, cause: other.to_string() },
    }
}
