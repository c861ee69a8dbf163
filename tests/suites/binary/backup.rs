//! `adsum backup`, and a restore.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use adsum_tests::eventually;
use adsum_tests::scripted::report;

use super::AggregatorProcess;
use crate::{assert_mentions, gists};

#[test]
fn a_copy_of_a_running_store_is_restored_whole_and_collectors_bring_it_up_to_date() {
    let mut server = AggregatorProcess::on(None, "--silent-after 8s");
    let ready = Arc::new(AtomicU32::new(3));
    let now_ready = ready.clone();
    let _oslo =
        server.live_collector_with("oslo", move || vec![report("shop/web", "v1", now_ready.load(Ordering::SeqCst))]);
    drop(server.live_collector("rome", 2));
    server.user.run("location label rome env=prod");
    server.user.write("reader", &server.user.run("token create --role reader"));
    let kept = |server: &AggregatorProcess| {
        (server.user.run("token list -o name"), server.user.items("history shop/app-1").pop())
    };
    let before = kept(&server);

    server.user.write("copy.db", "last night's");
    assert_mentions(&server.user.run("backup copy.db --data-dir data"), &["3 records of 2 locations", "copy.db"]);
    let copy = server.user.home().join("copy.db");
    let data = server.user.home().join("data");
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    server.user.write("later", &server.user.run("token create --role reader"));

    server.process.kill();
    std::fs::remove_dir_all(&data).unwrap();
    std::fs::create_dir(&data).unwrap();
    std::fs::copy(copy, data.join("adsum.db")).unwrap();
    ready.store(0, Ordering::SeqCst);
    server.crash_and_restart();
    assert_eq!(kept(&server), before);
    assert_mentions(&server.user.fail("locations --token-file later"), &["does not know the token"]);
    let expected = ["app-0@rome unknown silent", "app-1@rome unknown silent", "web@oslo down live"];
    eventually(|| gists(&server.user.items("get-deployments --token-file reader")), |seen| *seen == expected);
    assert_eq!(server.user.items("locations -l env=prod")[0]["name"], "rome");
}

#[test]
fn a_copy_that_cannot_be_made_says_why_and_spoils_nothing() {
    let mut server = AggregatorProcess::on(None, "");
    std::fs::create_dir(server.user.home().join("junk")).unwrap();
    server.user.write("junk/adsum.db", &"not a database ".repeat(100));
    server.user.write("copy.db", "last night's");
    server.user.write("reader", &server.user.run("token create --role reader"));
    for (arguments, expected) in [
        ("copy.db --data-dir absent", &["holds no store", "--data-dir"][..]),
        ("copy.db --token-file reader", &["needs admin"]),
        ("copy.db --data-dir junk", &["not a database"]),
        ("junk --data-dir data", &["is a folder"]),
        ("absent/copy.db --data-dir data", &["absent/copy.db", "No such file"]),
        ("data/adsum.db", &["belongs to the store"]),
        ("junk/../data/adsum.db --data-dir data", &["belongs to the store"]),
    ] {
        assert_mentions(&server.user.fail(&format!("backup {arguments}")), expected);
    }
    server.user.set("ADSUM_DATABASE_URL", "postgres://localhost/adsum");
    assert_mentions(&server.user.fail("backup copy.db --data-dir data"), &["pass --endpoint"]);
    assert_eq!(std::fs::read_to_string(server.user.home().join("copy.db")).unwrap(), "last night's");
    let mut names = std::fs::read_dir(server.user.home()).unwrap().map(|it| it.unwrap().file_name());
    assert!(!names.any(|name| name.to_string_lossy().contains("partial")));
}

#[test]
fn a_backup_is_piped_or_kept_by_its_time_and_restored_from_either() {
    let server = AggregatorProcess::start("");
    let user = &server.user;
    drop(server.live_collector("rome", 2));
    let (code, _, said) = user.shell("adsum backup - | adsum restore - --data-dir moved").outcome();
    assert_eq!(code, Some(0), "{said}");
    assert_mentions(&said, &["revoked after the backup work again"]);
    assert_mentions(&user.run("backup copy.db --data-dir moved"), &["2 records of 1 location"]);

    std::fs::create_dir(user.home().join("kept")).unwrap();
    let said = user.run("backup kept --keep 2");
    let origin = said.split_once("Z-").unwrap().1.split_once('.').unwrap().0;
    let of_year = |year, origin: &str| format!("kept/adsum-{year}-01-01T00-00-00Z-{origin}.backup");
    let old = [of_year(2019, "0123456789ab"), of_year(2020, origin), of_year(2021, origin), "kept/notes.txt".into()];
    old.iter().for_each(|name| user.write(name, "old"));
    user.run("backup kept --keep 1");
    assert_eq!(old.each_ref().map(|name| user.home().join(name).exists()), [true, false, false, true]);
    assert_mentions(&user.fail("restore kept --check"), &["2 stores", &old[0], origin]);
    std::fs::remove_file(user.home().join(&old[0])).unwrap();
    assert_mentions(&user.run("restore kept --check"), &["is whole", "2 records"]);

    for (arguments, expected) in [
        ("kept --data-dir moved", "--replace"),
        ("kept/notes.txt --data-dir moved --replace", "not a backup"),
        ("absent --data-dir moved --replace", "No such file"),
        ("- --data-dir moved --replace", "it is empty"),
    ] {
        assert_mentions(&user.fail(&format!("restore {arguments}")), &[expected]);
    }
    for kept in ["adsum.db.replaced-1", "adsum.db.replaced-2"] {
        assert_mentions(&user.try_run("restore copy.db --data-dir moved --replace").2, &[kept]);
    }
    assert_mentions(&user.run("restore moved/adsum.db.replaced-1 --check"), &["2 records"]);
    assert_mentions(&user.try_run("restore copy.db --data-dir keyless").2, &["no webhook key"]);

    // The store cannot be swapped while a folder is in the way.
    user.write("moved/webhook.key", "the key in use");
    user.write("copy.db.webhook.key", "the backup's key");
    let key = |file: &str| std::fs::read_to_string(user.home().join("moved").join(file)).unwrap();
    let in_the_way = user.home().join("moved/adsum.db.replaced-3-wal");
    std::fs::create_dir(&in_the_way).unwrap();
    user.fail("restore copy.db --data-dir moved --replace");
    assert_eq!(key("webhook.key"), "the key in use");
    std::fs::remove_dir(in_the_way).unwrap();
    user.run("restore copy.db --data-dir moved --replace");
    assert_eq!(key("webhook.key").trim(), "the backup's key");
    user.run("restore moved/adsum.db.replaced-4 --data-dir moved --replace");
    assert_eq!(key("webhook.key").trim(), "the key in use");
}
