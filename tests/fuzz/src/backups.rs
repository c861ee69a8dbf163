//! Backups, given as a JSON list of their rows. Checksums would refuse nearly any change to the file itself.

use std::io::Write;

use adsum_aggregator::{Storage, check_backup, restore};
use lz4_flex::frame::FrameEncoder;
use serde_json::Value;

use crate::RUNTIME;

/// The store that a backup is restored to must itself pass as a backup.
pub(crate) fn check_and_restore(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let [file, data] = ["backup", "data"].map(|name| folder.path().join(name));
    std::fs::write(&file, serde_json::from_slice(input).map_or_else(|_| input.to_vec(), archive)).unwrap();
    RUNTIME.block_on(async {
        if check_backup(&file).await.is_ok() && restore(&file, Storage::Folder(data.clone()), false).await.is_ok() {
            check_backup(&data.join("adsum.db")).await.unwrap();
        }
    });
}

fn archive(rows: Vec<Value>) -> Vec<u8> {
    let mut frame = FrameEncoder::new(Vec::new());
    writeln!(frame, "adsum backup 1").unwrap();
    rows.iter().for_each(|row| writeln!(frame, "{row}").unwrap());
    frame.finish().unwrap()
}
