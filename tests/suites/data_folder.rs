//! What an aggregator's data folder holds, for tests of what is stored and what never is.

use std::io::Read;
use std::path::Path;

use lz4_flex::frame::FrameDecoder;
use rusqlite::{Connection, OpenFlags};

/// Every file as text, and the records unpacked: a search of the files alone would miss what is compressed.
pub fn contents(folder: &Path) -> String {
    let database = folder.join("adsum.db");
    let mut bytes = Vec::new();
    if database.exists() {
        let database = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let mut pages = database.prepare("SELECT page FROM record_log").unwrap();
        for page in pages.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
            FrameDecoder::new(&page.unwrap()[..]).read_to_end(&mut bytes).unwrap();
        }
    }
    for file in std::fs::read_dir(folder).unwrap() {
        bytes.extend(std::fs::read(file.unwrap().path()).unwrap());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
