//! A value that is loaded from files, and loaded again when they change.
//!
//! The files are read, not watched: that works the same for an editor's rename and a mounted Secret's swapped link.

use std::fmt;
use std::path::PathBuf;

use adsum_model::Digest;
use parking_lot::Mutex;

/// The digests of some files at one moment.
#[derive(Clone, PartialEq)]
pub struct FileDigests(Vec<Option<Digest>>);

impl FileDigests {
    /// A pipe can be read only once, so it counts as never changing.
    fn of(paths: &[PathBuf]) -> Self {
        let digest = |path: &PathBuf| path.is_file().then(|| std::fs::read(path).ok()).flatten();
        Self(paths.iter().map(|path| digest(path).as_deref().map(Digest::of)).collect())
    }
}

struct Loaded<T> {
    last_good: T,
    tried: FileDigests,
    refusal: Option<String>,
}

/// The last value that was loaded from some files without an error.
pub struct Reloading<T> {
    paths: Vec<PathBuf>,
    make: Box<dyn Fn() -> Result<T, String> + Send + Sync>,
    loaded: Mutex<Loaded<T>>,
}

#[expect(missing_docs, reason = "the names say it")]
impl<T: Clone> Reloading<T> {
    /// `make` reads the files itself. Only this first time is its failure an error.
    pub fn new<E: fmt::Display>(
        paths: impl IntoIterator<Item = PathBuf>,
        make: impl Fn() -> Result<T, E> + Send + Sync + 'static,
    ) -> Result<Self, E> {
        let paths = Vec::from_iter(paths);
        let loaded = Loaded { tried: FileDigests::of(&paths), last_good: make()?, refusal: None };
        Ok(Self { paths, make: Box::new(move || make().map_err(|why| why.to_string())), loaded: loaded.into() })
    }

    pub fn digests(&self) -> FileDigests {
        FileDigests::of(&self.paths)
    }

    /// Loads the value again if the files have changed, and returns it if it is new. A failed load is always retried, since
    /// the error may lie in another file that these name.
    pub fn reload(&self, digests: FileDigests) -> Option<T> {
        let loaded = &mut *self.loaded.lock();
        if std::mem::replace(&mut loaded.tried, digests) == loaded.tried && loaded.refusal.is_none() {
            return None;
        }
        let outcome = (self.make)();
        let before = loaded.refusal.take();
        loaded.refusal = outcome.as_ref().err().cloned();
        if let Some(why) = loaded.refusal.as_ref().filter(|why| before.as_ref() != Some(why)) {
            tracing::error!("{why}; the last good one stays in force");
        }
        loaded.last_good = outcome.ok()?;
        tracing::info!("reloaded {self:?}");
        Some(loaded.last_good.clone())
    }

    /// The value, loaded again first if the files have changed.
    pub fn current(&self) -> T {
        self.reload(self.digests()).unwrap_or_else(|| self.last_good())
    }

    /// The value, without reading the files.
    pub fn last_good(&self) -> T {
        self.loaded.lock().last_good.clone()
    }

    pub fn is_refused(&self) -> bool {
        self.loaded.lock().refusal.is_some()
    }
}

impl<T> fmt::Debug for Reloading<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.paths.iter().map(|path| path.display().to_string())).join(" and "))
    }
}
