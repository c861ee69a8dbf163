//! `adsum inspect`: the verdicts of a collector and an aggregator, for objects saved to files.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::SystemTime;

use adsum_collector::Settings;
use adsum_collector::saved::SavedObjects;
use adsum_model::delivery::{SyncEvidence, add_sync_steps};
use adsum_model::release::SyncMemo;
use adsum_model::{Judgement, LocationName, Record, RecordIdentity, ReleaseName, Timestamp, Tool, WorkloadKey, count};
use anyhow::ensure;
use clap::builder::BoolishValueParser;

use crate::kinds::KindFlags;
use crate::object_files::{self, Reading};
use crate::output::records::{Layout, record_names};
use crate::output::{self, Format, description};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl get all,controllerrevisions,ingresses,events -o json | adsum inspect -
  adsum inspect saved.yaml --describe
  adsum inspect cluster-dump/ -o json
  adsum inspect database.yaml --kinds-file kinds.yaml")]
pub(crate) struct Arguments {
    /// Output of `kubectl get -o json` or `-o yaml`: a file, a folder, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The time to judge at, in RFC 3339 [default: when the newest file was saved]
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
    /// What to call the cluster that the objects are from
    #[arg(long, value_name = "NAME", default_value = "saved")]
    location: LocationName,
    /// Show each workload as `adsum describe` does
    #[arg(long, conflicts_with = "output")]
    describe: bool,
    /// Quote termination messages and the output of exec probes, which may hold secrets
    #[arg(long, env = "ADSUM_PROGRAM_OUTPUT", value_parser = BoolishValueParser::new())]
    program_output: bool,
    #[command(flatten)]
    kinds: KindFlags,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list())]
    output: Format,
}

pub(crate) fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { files, at, location, describe, program_output, kinds, output: format } = arguments;
    let mut snapshot = SavedObjects::new(kinds.registry()?);
    let Reading { mut faults, newest } = object_files::read(&files, |source, object| snapshot.add(&source, object));
    let at = at.unwrap_or_else(|| newest.unwrap_or_else(SystemTime::now).into());
    let findings = snapshot.observe(&Settings { program_output, ..Settings::new(location.clone()) }, at);
    faults.extend(findings.unreadable.iter().map(|(origin, why)| format!("{origin}: {why}")));
    let names = findings.syncs.iter().filter_map(|(key, status)| {
        Some((Tool::of_sync_kind(&key.kind)?, ReleaseName::new(&key.namespace, &key.name)?, status))
    });
    let names = Vec::from_iter(names);
    let memo = &SyncMemo::first_seen(at);
    let syncs = Vec::from_iter(names.iter().map(|&(tool, ref name, status)| SyncEvidence {
        tool,
        name,
        location: &location,
        status: Cow::Borrowed(status),
        memo,
        unseen: None,
        confirmed_at: None,
    }));
    let record = |(key, seen): (WorkloadKey, Result<_, adsum_model::Text>)| {
        let judged = seen.map(|observation| Judgement::new(observation, None, at));
        let mut record = RecordIdentity { org: "default", location: &location, key: &key, modified: at }
            .saved(judged.as_ref().map_err(|why| why.as_str()));
        let release = judged.as_ref().ok().and_then(|judged| judged.observation.release());
        let delivers_it = |sync: &&SyncEvidence<'_>| {
            release.is_some_and(|it| {
                it.of.may_mean(sync.tool, sync.name) && sync.status.may_deliver(&it.of, &key.namespace)
            })
        };
        if let Some(sync) = syncs.iter().find(delivers_it) {
            add_sync_steps(&mut record, sync.tool, Some(sync));
        }
        record
    };
    let records: Vec<Record> = findings.workloads.into_iter().map(record).collect();
    if describe {
        description::print(&records, at)?;
    } else {
        let layout = Layout { wide: format == Format::Wide, with_workload: true, bars: false };
        let answer = InspectOutput { items: &records, unreadable: &faults };
        output::print_names(format, record_names(&records))?;
        output::print(format, &answer, || layout.table(&records, at).without(&["LOCATION", "SEEN"]))?;
    }

    let held_up = syncs.iter().filter_map(|it| Some(format!("Release {}: {}", it.name, it.hold_up()?)));
    held_up.for_each(output::note);
    findings.other_certificates.iter().for_each(|said| output::note(format!("In {said}")));
    faults.iter().for_each(output::note);
    if findings.repeated > 0 {
        let repeated = count(findings.repeated, "object");
        output::note(format!("{repeated} given more than once; the latest copy was used."));
    }
    if records.is_empty() && faults.is_empty() {
        let hint = findings.unread_kind.map(|kind| format!(" To judge a custom resource, pass --kind {kind}."));
        output::note(format!("No workload among {}.{}", count(findings.objects, "object"), hint.unwrap_or_default()));
    }
    ensure!(faults.is_empty(), "not all of the input could be read, so a verdict may be missing or wrong");
    Ok(())
}

#[derive(serde::Serialize)]
struct InspectOutput<'a> {
    items: &'a [Record],
    /// What of the input could not be read.
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    unreadable: &'a [String],
}
