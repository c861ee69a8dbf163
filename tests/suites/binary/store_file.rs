//! An `adsum.db` that is not whole, and a disk that is full at the start.

use std::collections::BTreeMap;
use std::path::Path;

use adsum_tests::process::User;

use super::AggregatorProcess;
use crate::assert_mentions;

const START: &str = "aggregator --listen 127.0.0.1:0 --data-dir data";

/// SQLite makes the log's index anew from the log.
fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let names = folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    names
        .filter(|name| name != "adsum.db-shm")
        .map(|name| (name.clone(), std::fs::read(folder.join(name)).unwrap()))
        .collect()
}

#[test]
fn a_store_that_is_not_whole_is_refused_and_nothing_beside_it_is_lost() {
    let mut server = AggregatorProcess::on(None, "");
    server.process.signal("TERM");
    server.process.wait();
    server.crash_and_restart();
    server.user.run("backup copy.db --data-dir data");
    server.user.write("reader", &server.user.run("token create --role reader"));
    server.process.kill();
    let folder = server.user.home().join("data");
    let path = folder.join("adsum.db");
    let whole = std::fs::read(&path).unwrap();
    let backup = std::fs::read(server.user.home().join("copy.db")).unwrap();
    assert!(!files(&folder)["adsum.db-wal"].is_empty());

    for (content, expected) in [
        (Some(&whole[..0]), "is empty"),
        (Some(&whole[..1]), "is cut short"),
        (Some(&whole[..4_096]), "was left as it is"),
        (Some(&whole[..whole.len() / 2 + 7]), "was left as it is"),
        (Some(&whole[..whole.len() - 4_096]), "was left as it is"),
        (Some(&backup[..]), "the log of the store that it replaced"),
        (None, "is missing"),
    ] {
        content.map_or_else(|| std::fs::remove_file(&path), |content| std::fs::write(&path, content)).unwrap();
        let before = files(&folder);
        assert_mentions(&server.user.fail(START), &["adsum.db", expected]);
        server.user.fail("backup later.db --data-dir data");
        assert!(files(&folder) == before, "{expected}: the folder was changed");
    }
    std::fs::write(&path, whole).unwrap();
    server.crash_and_restart();
    server.user.run("locations --token-file reader");
}

#[test]
fn an_empty_file_with_no_log_is_refused_too() {
    let user = User::default();
    std::fs::create_dir(user.home().join("data")).unwrap();
    user.write("data/adsum.db", "");
    assert_mentions(&user.fail(START), &["adsum.db is empty", "restore a backup"]);
}

#[test]
fn a_crash_in_a_checkpoint_leaves_a_short_file_that_opens() {
    let mut server = AggregatorProcess::on(None, "");
    drop(server.live_collector("oslo", 2_000));
    server.process.kill();
    let [folder, copy] = ["data", "copy"].map(|name| server.user.home().join(name));
    std::fs::create_dir(&copy).unwrap();
    files(&folder).iter().for_each(|(name, content)| std::fs::write(copy.join(name), content).unwrap());
    rusqlite::Connection::open(copy.join("adsum.db")).unwrap().execute_batch("PRAGMA wal_checkpoint").unwrap();
    // A checkpoint begins with the first page, which says how long the file will be.
    let [mut begun, finished] = [&folder, &copy].map(|it| std::fs::read(it.join("adsum.db")).unwrap());
    assert!(begun.len() < finished.len());
    begun[..4_096].copy_from_slice(&finished[..4_096]);
    std::fs::write(folder.join("adsum.db"), begun).unwrap();
    server.crash_and_restart();
    assert_eq!(server.user.items("get-deployments shop/app-1999").len(), 1);
}

#[test]
fn a_start_on_a_full_disk_asks_for_room_and_works_once_there_is_some() {
    let mut user = User::default();
    user.set("ADSUM_TOKEN", super::ADMIN);
    let fail = format!("head -c 8M /dev/zero >data/filler 2>/dev/null; timeout 20 adsum {START} 2>&1; rm data/filler");
    let serve = format!("adsum {START} >log & until grep Listening log; do sleep 0.05; done; kill $!; wait; rm log");
    user.write("steps", &format!("mount -t tmpfs -o size=4m tmpfs data\n{fail}\n{serve}\n{fail}\n{serve}\n"));
    let (_, said, _) = user.shell("mkdir data && exec unshare --mount sh steps").outcome();
    let lines = Vec::from_iter(said.lines().filter(|line| !line.starts_with("Alerts that are on")));
    assert_eq!(lines.len(), 4, "{said}");
    for pair in lines.chunks(2) {
        assert_mentions(pair[0], &["its disk is full", "free some space"]);
        assert!(!pair[0].contains("move") && pair[1].starts_with("Listening"), "{said}");
    }
}
