//! The workloads of a manifest, with what of each can be compared. Nothing else of the manifest leaves this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use adsum_collector::saved::ListType;
use adsum_model::api::ManifestWorkload;
use adsum_model::release::is_delivery_hook;
use adsum_model::{Digest, ImagePattern, ImageReference, Kind, WorkloadRef, excerpt, first_few, generated_names};
use serde_json::Value;

use crate::exit::Exit;
use crate::{object_files, output};

#[derive(Default)]
struct Manifest {
    workloads: BTreeMap<String, ManifestWorkload>,
    /// How many objects of each kind are no workloads that adsum knows from a manifest.
    others: BTreeMap<String, u32>,
    /// The images that the previous version may have too.
    untagged: BTreeSet<String>,
    faults: Vec<String>,
}

/// The kind of an object's record, and where its pod template is.
fn workload_kind(object: &Value) -> Option<(Kind, &'static str)> {
    let group = object["apiVersion"].as_str().unwrap_or_default().rsplit_once('/').map_or("", |(group, _)| group);
    match (group, object["kind"].as_str()?) {
        ("apps", kind @ ("Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet"))
        | ("batch", kind @ "Job")
        | ("argoproj.io", kind @ "Rollout") => Some((Kind(kind.into()), "/spec/template")),
        ("batch", "CronJob") => Some((Kind::CRON_JOB, "/spec/jobTemplate/spec/template")),
        ("serving.knative.dev", "Service") => Some((Kind::KNATIVE_SERVICE, "/spec/template")),
        ("", "Pod") => Some((Kind::POD, "")),
        _ => None,
    }
}

/// Whether it is a hook of each attempt to deliver; nothing if it is no hook at all.
fn runs_on_delivery(object: &Value) -> Option<bool> {
    let annotations = &object["metadata"]["annotations"];
    let events = annotations["argocd.argoproj.io/hook"].as_str().or(annotations["helm.sh/hook"].as_str())?;
    Some(is_delivery_hook(events))
}

impl Manifest {
    fn add(&mut self, source: &str, mut object: Value) {
        let kind = object["kind"].as_str().unwrap_or_default().to_owned();
        let is_list = ListType::new("", &kind).is_some();
        if let Some(Value::Array(items)) = object.get_mut("items").filter(|_| is_list).map(Value::take) {
            return items.into_iter().for_each(|item| self.add(source, item));
        }
        let hook = runs_on_delivery(&object);
        let added = match workload_kind(&object) {
            Some(_) if hook == Some(false) => Ok(()),
            Some((kind, template)) => self.add_workload(&object, &kind, template, hook.is_some()),
            None => self.add_other(&object, &kind),
        };
        self.faults.extend(added.err().map(|why| format!("{source}: {why}")));
    }

    /// A workload that was taken for something else would not be waited for.
    fn add_other(&mut self, object: &Value, kind: &str) -> Result<(), String> {
        let is_built_in = !object["apiVersion"].as_str().is_some_and(|version| version.contains('.'));
        match Kind::all_known().find(|known| known.0.eq_ignore_ascii_case(kind)) {
            Some(known) if is_built_in => Err(format!("a {known} has a wrong kind or apiVersion")),
            _ if kind.is_empty() && object["spec"].is_object() => Err("an object has no kind".into()),
            // Helm says on its standard output which chart it has pulled.
            _ if kind.is_empty() => Ok(()),
            _ => {
                *self.others.entry(excerpt(kind).into()).or_default() += 1;
                Ok(())
            }
        }
    }

    fn add_workload(&mut self, object: &Value, kind: &Kind, template: &str, hook: bool) -> Result<(), String> {
        let metadata = &object["metadata"];
        let name = metadata["name"].as_str().or(metadata["generateName"].as_str().map(generated_names::of_prefix));
        let name = name.ok_or_else(|| format!("a {kind} has no metadata.name that is text"))?;
        let namespace = metadata["namespace"].as_str().filter(|it| !it.is_empty()).map(|it| format!("{it}/"));
        let workload = format!("{}{}:{name}", namespace.unwrap_or_default(), kind.0.to_ascii_lowercase());
        workload.parse::<WorkloadRef>().map_err(|why| why.to_string())?;
        let template = object.pointer(template).unwrap_or(&Value::Null);
        let containers =
            ["containers", "initContainers"].into_iter().filter_map(|it| template["spec"][it].as_array()).flatten();
        let containers = Vec::from_iter(containers);
        if containers.is_empty() && !object["spec"]["workloadRef"].is_object() {
            return Err(format!("{workload} has no container"));
        }
        let mut images = Vec::new();
        for container in containers {
            // The error would quote it, and people do write a password into an image's name.
            let image = container["image"]
                .as_str()
                .map(str::trim)
                .filter(|it| it.parse::<ImagePattern>().is_ok() && !has_login(it));
            let image = image.ok_or_else(|| format!("a container of {workload} has no valid image"))?;
            match ImageReference::of(image) {
                ImageReference { tag: Some("latest"), digest: None, .. } => drop(self.untagged.insert(image.into())),
                _ => images.push(image.to_owned()),
            }
        }
        let annotation = |(key, value): (&String, &Value)| match value {
            Value::String(value) => Ok((key.clone(), Digest::of_pair(key, value))),
            Value::Null => Ok((key.clone(), Digest::of_pair(key, ""))),
            _ => Err(format!("the annotation {} of {workload} is no text; put quotes around its value", excerpt(key))),
        };
        let annotations = template["metadata"]["annotations"].as_object().into_iter().flatten();
        let annotations = annotations.filter(|(key, _)| !key.ends_with("/last-applied-configuration"));
        let annotations = annotations.map(annotation).collect::<Result<_, _>>()?;
        let instance = metadata["labels"]["app.kubernetes.io/instance"].as_str().map(String::from);
        self.workloads.insert(workload.clone(), ManifestWorkload { workload, instance, images, annotations, hook });
        Ok(())
    }

    fn not_compared(&self) -> Vec<String> {
        let mut notes = vec![
            "Only images and template annotations are compared, and not environment values, commands or other settings.".to_owned(),
        ];
        let bare = self.workloads.values().filter(|it| !it.hook && it.images.is_empty() && it.annotations.is_empty());
        let others = self.others.iter().map(|(kind, number)| format!("{kind} ({number})"));
        for (heading, list) in [
            ("Not compared, since an earlier version may have the same tag", first_few(&self.untagged)),
            ("Nothing can be compared of these, so they need only be healthy", first_few(bare.map(|it| &it.workload))),
            ("Not compared, and not waited for", Vec::from_iter(others).join(", ")),
        ] {
            notes.extend((!list.is_empty()).then(|| format!("{heading}: {list}.")));
        }
        notes
    }
}

fn has_login(image: &str) -> bool {
    image.rsplit_once('/').is_some_and(|(start, _)| start.contains('@'))
}

/// Reads the workloads, and says what it cannot compare. With no file there are none.
pub(super) fn read(files: &[PathBuf]) -> Result<Vec<ManifestWorkload>, Exit> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let mut manifest = Manifest::default();
    let reading = object_files::read(files, |source, object| manifest.add(&source, object.value));
    if let Some(fault) = reading.faults.first().or(manifest.faults.first()) {
        return Err(Exit::usage(fault));
    }
    if manifest.workloads.values().all(|it| it.hook) {
        return Err(Exit::usage("the manifest has no workload to wait for"));
    }
    manifest.not_compared().iter().for_each(output::note);
    Ok(manifest.workloads.into_values().collect())
}
