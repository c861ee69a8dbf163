//! `adsum inspect` on large files.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use adsum_tests::process::User;
use serde_json::json;

use crate::figures::Figures;
use crate::fleet::Build;
use crate::objects::{self, Deployment};

pub const SCOPE: &str = "Inspect";
/// These make a dump of about 213 MB.
const PODS: usize = 12_350;
pub const WATCHED: [u32; 2] = [1_000, 10_000];

pub fn run(figures: &mut Figures, build: &Build) {
    figures.begin(&build.scope(SCOPE));
    let user = User::default();
    let dump = user.home().join("dump.json");
    let list = json!({"apiVersion": "v1", "items": Vec::from_iter(objects::cluster(PODS)), "kind": "List"});
    serde_json::to_writer(BufWriter::new(File::create(&dump).unwrap()), &list).unwrap();
    drop(list);
    figures.note("dump", dump.metadata().unwrap().len() as f64 / 1e6, "MB");
    inspect(figures, build, "dump", &dump);

    for pods in WATCHED {
        let path = user.home().join("watch.json");
        let mut log = BufWriter::new(File::create(&path).unwrap());
        let deployment = Deployment::new("shop", "storefront-service-0", 0);
        deployment.objects().iter().for_each(|object| writeln!(log, "{object}").unwrap());
        for event in ["ADDED", "DELETED"] {
            (0..pods).for_each(|it| writeln!(log, "{}", json!({"type": event, "object": deployment.pod(it)})).unwrap());
        }
        drop(log);
        inspect(figures, build, &format!("watch log of {pods} pods"), &path);
    }
}

fn inspect(figures: &mut Figures, build: &Build, what: &str, file: &Path) {
    let mut command = User::default().program("/usr/bin/time");
    command.current_dir(file.parent().unwrap()).args(["--format", "%M"]).arg(&build.binary).arg("inspect").arg(file);
    let started = Instant::now();
    let output = command.output().unwrap();
    figures.note(&format!("{what}, time"), started.elapsed().as_secs_f64(), "s");
    let [table, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && table.contains("storefront-service-0"), "{notes}");
    let kibibytes: f64 = notes.lines().last().unwrap().parse().unwrap();
    figures.note(&format!("{what}, peak"), kibibytes / 1_024.0, "MiB");
}
