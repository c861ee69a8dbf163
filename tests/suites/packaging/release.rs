//! `deploy/release`, given the binary that the tests were built with.

use std::process::Command;

use adsum_tests::eventually;
use adsum_tests::lab::strip;
use adsum_tests::process::{Process, User};
use serde_json::json;

use super::{AGGREGATOR, COLLECTOR, Rendered, helm};
use crate::contracts::repository_file;
use crate::{assert_each, assert_mentions, fetch};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn release(user: &User, image: &str) -> (Option<i32>, String, String) {
    let mut command = Command::new(repository_file("deploy/release"));
    command.current_dir(user.home()).args(["--binary", "built", "dist"]).env("ADSUM_IMAGE", image);
    Process::start(command).outcome()
}

#[test]
fn the_archive_runs_outside_the_checkout_and_its_charts_name_the_published_image() {
    let user = User::default();
    strip(adsum_tests::process::binary(), &user.home().join("built"));
    let (code, archive, stderr) = release(&user, "registry.example.com/team/adsum");
    assert_eq!(code, Some(0), "{stderr}");
    let name = archive.strip_prefix("dist/").unwrap().strip_suffix(".tar.gz\n").unwrap();
    assert!(name.starts_with(&format!("adsum-{VERSION}-")), "{name}");
    let unpacking = user.shell("cd dist && shasum --algorithm 256 --check ./*.sha256 && tar -xzf ./*.tar.gz").outcome();
    assert_eq!(unpacking.0, Some(0), "{unpacking:?}");

    let folder = user.home().join("dist").join(name);
    let read = |file| std::fs::read_to_string(folder.join(file)).unwrap();
    assert_mentions(&read("LICENSE"), &["Apache License"]);
    assert_mentions(&read("NOTICES"), &["== tokio ", "Permission is hereby granted", "xterm", "Open Font License"]);
    let readme = read("README.md");
    let links = Vec::from_iter(readme.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()));
    assert_each(&links, |link| link.contains("://") || folder.join(link).exists());

    let adsum = |arguments: &str| {
        let mut command = user.program(folder.join("adsum"));
        command.args(arguments.split(' '));
        Process::start(command)
    };
    let up = adsum("up --demo --listen 127.0.0.1:0");
    assert_mentions(&fetch(&up.url()).unwrap(), &["<title>adsum"]);
    eventually(|| adsum("get-deployments shop/checkout").outcome().1, |table| table.contains("ready"));

    for (part, least) in [("collector", COLLECTOR), ("aggregator", AGGREGATOR)] {
        let packing =
            helm(&user).arg("package").arg(folder.join(format!("deploy/helm/adsum-{part}"))).output().unwrap();
        assert!(packing.status.success(), "{packing:?}");
        let rendered = Rendered::of(&user.home().join(format!("adsum-{part}-{VERSION}.tgz")), &json!({}), least);
        assert_eq!(rendered.container()["image"], format!("registry.example.com/team/adsum:{VERSION}"));
    }
}

#[test]
fn nothing_is_packed_for_an_image_or_a_version_that_could_not_be_pulled() {
    let user = User::default();
    assert_eq!(user.shell("printf '#!/bin/sh\\necho adsum 99.0.0\\n' >built && chmod +x built").wait(), Some(0));
    for (image, words) in [("example.com/Team/adsum", "in lower case"), ("", "adsum is 99.0.0; set version")] {
        let (code, _, stderr) = release(&user, image);
        assert_eq!(code, Some(1));
        assert_mentions(&stderr, &[words]);
    }
    assert!(!user.home().join("dist").exists());
}
