//! The flags of `adsum wait`, and the question that they make.

use std::path::PathBuf;
use std::time::Duration;

use adsum_model::api::GateQuery;
use adsum_model::{ReleaseName, WorkloadRef, parse_duration};

use crate::client::selection::{LocationFlags, in_one_namespace, joined};
use crate::exit::Exit;
use crate::output::Format;

const TARGETS: [&str; 7] = ["image", "version", "annotation", "chart_version", "commit", "current", "file"];

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 passed, 1 failed, 2 usage, 3 timed out, 4 cannot tell.

Examples:
  kubectl apply -f web.yaml && adsum wait shop/web --current --location eu-1
  adsum wait shop/web --image shop/web:2.4.0 --env prod
  adsum wait web -n shop --annotation example.com/commit=$GIT_SHA -l tier=edge --max-unknown 5%
  adsum wait shop/web shop/worker --version 2.4.0
  adsum wait --release shop/shop --chart-version 1.1.0 --env staging
  adsum wait --release flux-system/shop --commit HEAD --env prod
  helm template shop ./chart -n shop | adsum wait -f - -n shop --env prod")]
#[command(group = clap::ArgGroup::new("target").required(true).multiple(true).args(TARGETS))]
pub(crate) struct Arguments {
    /// How to print the verdict
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub(super) output: Format,
    #[command(flatten)]
    pub(super) subject: SubjectFlags,
    #[command(flatten)]
    pub(super) target: TargetFlags,
    #[command(flatten)]
    pub(super) pass: PassFlags,
    /// The workloads' namespace
    #[arg(short, long, value_name = "NS", help_heading = "Selecting")]
    namespace: Option<String>,
    #[command(flatten)]
    pub(super) selection: LocationFlags,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(super) struct SubjectFlags {
    /// The workloads
    #[arg(value_name = "NS/NAME")]
    workload: Vec<WorkloadRef>,
    /// Every member of this release, as `adsum releases` names it
    #[arg(long, value_name = "NS/NAME")]
    release: Option<ReleaseName>,
    /// Every workload with this app.kubernetes.io/part-of
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    /// The workloads of a manifest, each with its images and template annotations: a file, a folder, or - for standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    pub(super) file: Vec<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Target (all that are given must hold)")]
pub(super) struct TargetFlags {
    /// The template has this image, by its digest or a tag other than latest; may be repeated
    #[arg(long, value_name = "REF")]
    image: Vec<String>,
    /// The template's app.kubernetes.io/version label, or its first image's tag, is this
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// The template has this annotation
    #[arg(long, value_name = "K=V")]
    annotation: Option<String>,
    /// The release is at this version of its chart
    #[arg(long, value_name = "V")]
    chart_version: Option<String>,
    /// Argo CD or Flux has applied this commit, or the workloads are annotated with it. In a checkout, a later one counts too
    #[arg(long, value_name = "SHA")]
    pub(super) commit: Option<String>,
    /// Whatever each cluster holds now, read afresh. Use it straight after kubectl apply
    #[arg(long)]
    pub(super) current: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Passing")]
pub(super) struct PassFlags {
    /// ready: every wanted replica is up. done: and no other version has a pod left
    #[arg(long, value_name = "STAGE", default_value = "ready", value_parser = ["ready", "done"])]
    until: String,
    /// Every replica must then stay up for this long [default: until each has been up for 15s]
    #[arg(long, value_name = "TIME")]
    hold: Option<String>,
    /// How long a failure is given to heal [default: 20s]
    #[arg(long, value_name = "TIME")]
    patience: Option<String>,
    /// When to give up. With 0s it asks once
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    pub(super) timeout: Duration,
    /// How many locations may be out of sight, such as 2 or 5% [default: 0]
    #[arg(long, value_name = "N")]
    max_unknown: Option<String>,
    /// How many may have failed [default: 0]
    #[arg(long, value_name = "N")]
    max_failed: Option<String>,
    /// Let a location pass that has the target and wants no replica, or whose CronJob has yet to start a run of it
    #[arg(long)]
    allow_idle: bool,
    /// Every selected location must have the workload, as they must in a first release, or if named with --location
    #[arg(long)]
    everywhere: bool,
}

impl Arguments {
    /// It lacks the commit, which may have to be looked up.
    pub(super) fn query(&self) -> Result<GateQuery, Exit> {
        let Self { subject, target, pass, namespace, selection, .. } = self;
        subject.workload.iter().try_for_each(|it| in_one_namespace(Some(it), namespace.as_deref()))?;
        let filter = selection.filter(None, namespace.clone())?;
        Ok(GateQuery {
            workload: joined(&subject.workload).unwrap_or_default(),
            release: subject.release.as_ref().map(ToString::to_string),
            system: subject.system.clone(),
            namespace: filter.namespace,
            location: filter.location,
            selector: filter.selector,
            env: filter.env,
            image: joined(&target.image),
            version: target.version.clone(),
            annotation: target.annotation.clone(),
            chart_version: target.chart_version.clone(),
            current: Some(target.current),
            until: Some(pass.until.clone()),
            hold: pass.hold.clone(),
            patience: pass.patience.clone(),
            max_unknown: pass.max_unknown.clone(),
            max_failed: pass.max_failed.clone(),
            allow_idle: Some(pass.allow_idle),
            everywhere: Some(pass.everywhere),
            ..GateQuery::default()
        })
    }
}
