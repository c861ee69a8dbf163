//! Keeps a second aggregator out of the data folder. The system releases the lock however the process ends.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::store::error::StoreError;

pub(super) struct FolderLock(File);

impl FolderLock {
    /// Makes the folder if there is none.
    pub(super) fn take(folder: &Path) -> Result<Self, StoreError> {
        let unusable = |cause| StoreError::Folder { path: folder.into(), cause };
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable)?;
        let file = File::create(folder.join("lock")).map_err(unusable)?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked(folder.into())),
            Err(TryLockError::Error(cause)) => Err(unusable(cause)),
        }
    }
}

impl Drop for FolderLock {
    /// Closing is not enough: a child process that is being started has a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_the_descriptor_does_not_keep_the_lock() {
        let folder = tempfile::tempdir().unwrap();
        let lock = FolderLock::take(folder.path()).unwrap();
        let _in_a_child = lock.0.try_clone().unwrap();
        assert!(matches!(FolderLock::take(folder.path()), Err(StoreError::Locked(_))));
        drop(lock);
        assert!(FolderLock::take(folder.path()).is_ok());
    }
}
