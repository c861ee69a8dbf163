//! What a simulated collector says. It follows what a real one says of the objects in `crate::objects`.
//!
//! What differs between real clusters differs here too, or the aggregator would share and compress more than it can in use.

use adsum_model::link::Report;
use adsum_model::observation::{
    Certificate, CheckOutcome, CheckSubject, Health, HostCheck, MAX_LISTED_REPLICAS, Operator, Restarts,
};
use adsum_model::release::{Revision, Source};
use adsum_model::template::{Author, Field, FieldName, IMAGE_FIELD, TemplateChange, TemplateFields, VERSION_FIELD};
use adsum_model::{
    Autoscaler, Container, Controller, Digest, Dns, Exposure, ImageId, Kind, Observation, Origin, Problem, Reason,
    ReleaseMembership, ReleaseRef, Replica, Spec, Strategy, SyncStatus, Text, Timestamp, Tool, Version, WorkloadKey,
};

use super::workload::{FAILING_TAG, Workload};
use crate::shape::{self, TEAMS, digits, hash, is_among};

const SHIPPER: &str = "registry.example/platform/fluent-bit:3.2.4";
const PROXY: &str = "registry.example/platform/proxyv2:1.24.2";
pub(super) const KUSTOMIZATION: Kind = Kind(Text::new_static("Kustomization.kustomize.toolkit.fluxcd.io"));
const NODES: u64 = 300;
const DAY: i64 = 86_400_000;
/// The start of 2026.
const BEGINNING: i64 = 1_767_225_600_000;

fn tag(version: u32) -> Text {
    format!("1.{version}.0").into()
}

fn image(key: &WorkloadKey, tag: &str) -> String {
    format!("registry.example/{}/{}:{tag}", key.namespace, key.name)
}

/// Flux delivers to every other team.
fn uses_flux(team: u32) -> bool {
    team.is_multiple_of(2)
}

/// What Flux says in each location.
pub(super) fn syncs() -> Vec<Report> {
    let of_team = |team| {
        let revision = Revision { commits: vec![digits(40, team).into()], ..Revision::default() };
        let repositories = vec![format!("https://git.example/team-{team}").into()];
        let source = Source { repositories, git: true, wanted: Some(revision.clone()), ..Source::default() };
        let applied = Some(revision.clone());
        let status = SyncStatus { source: Some(source), tried: Some(revision), applied, ..SyncStatus::default() };
        Report::of_sync(WorkloadKey::new(&format!("team-{team}"), "apps", KUSTOMIZATION), Ok(&status))
    };
    (0..TEAMS).filter(|team| uses_flux(*team)).map(of_team).collect()
}

impl Workload {
    pub fn observation(&self) -> Observation {
        let key = self.key();
        let full = shape::replicas(self.number);
        let replicas = self.replicas();
        let ready = self.ready();
        let active = replicas.min(ready + replicas.div_ceil(4));
        let mut wanted = self.version(&key, self.version, active, ready);
        if self.fails() {
            let message = "container app exited with code 1";
            wanted.problem = Some(Problem::new(Reason::CONTAINER_EXITED, message, true).into());
        }
        let is_done = ready == replicas;
        let previous = (!is_done).then(|| self.version(&key, self.version - 1, replicas - ready, replicas - ready));
        let is_operated = !key.kind.is_main();
        let health = if is_done { Health::Ready } else { Health::Deploying };
        let autoscaler = || Autoscaler {
            name: key.name.clone(),
            min: 2,
            max: 2 * full,
            target: Some(replicas),
            ..Autoscaler::default()
        };
        let (endpoint, exposure) = self.exposure(&key);
        Observation {
            uid: Digest(hash((self.location, &key))).to_string().into(),
            spec: Some(self.spec(&key, &wanted).into()),
            changed: wanted.created,
            applied: wanted.created,
            origin: Some(self.origin(&key, &wanted).into()),
            generation: self.version.into(),
            template: Digest(hash((self.location, &key, self.version))),
            desired: Some(replicas),
            controller: Controller {
                observed: true,
                updated: active,
                ready: replicas,
                rolled_out: is_done,
                revision: self.version.into(),
            },
            wanted,
            previous: previous.into_iter().collect(),
            strategy: Some(Strategy::named("RollingUpdate").into()),
            autoscaler: (full > 5).then(|| autoscaler().into()),
            operator: is_operated.then(|| Operator { health, ..Operator::default() }.into()),
            endpoint: Some(endpoint),
            exposure: Some(exposure.into()),
            ..Observation::default()
        }
    }

    /// Some have a host and a certificate in each location.
    fn exposure(&self, WorkloadKey { namespace, name, .. }: &WorkloadKey) -> (Text, Exposure) {
        let usual = Exposure { routed: Some(true), gates: true, ..Exposure::default() };
        if !is_among(15, ("route", self.number)) {
            let url = format!("http://{name}.{namespace}.svc.cluster.local:80");
            return (url.into(), Exposure { via: format!("service {name}").into(), ..usual });
        }
        let host = Text::from(format!("{name}.location-{}.shop.example", self.location));
        let issued = BEGINNING + (hash(&host) % 86_400) as i64 * 30_000;
        let certificate = Certificate {
            issuer: "Let's Encrypt R11".into(),
            not_before: Some(Timestamp::from_millis(issued)),
            not_after: Some(Timestamp::from_millis(issued + 36_500 * DAY)),
            served: true,
        };
        let check = HostCheck {
            subject: CheckSubject::Certificate,
            host: host.clone(),
            outcome: CheckOutcome::Passed,
            certificate: Some(certificate.into()),
            ..HostCheck::default()
        };
        let via = format!("ingress {name}").into();
        let url = format!("https://{host}").into();
        (url, Exposure { via, host: Some(host), dns: Dns::Resolves, checks: [check].into(), hosts: 1, ..usual })
    }

    fn origin(&self, key: &WorkloadKey, wanted: &Version) -> Origin {
        let is_flux = uses_flux(self.number % TEAMS);
        let (tool, name) = if is_flux { (Tool::Kustomization, "apps".into()) } else { (Tool::Helm, key.name.clone()) };
        let of = ReleaseRef { tool, namespace: Some(key.namespace.clone()), name, by_label: false, helm: None };
        let chart = (!is_flux).then(|| format!("{}-{}", key.name, wanted.label).into());
        let release = ReleaseMembership { of, chart, hook: false, comes_first: false, kept: false };
        Origin {
            system: Some(key.namespace.clone()),
            commit: Some(digits(40, (self.number, self.version)).into()),
            release: Some(release.into()),
            ..Origin::default()
        }
    }

    /// Half of the workloads have a setting that differs in each ring.
    fn template_fields(&self, key: &WorkloadKey, tag: &str) -> TemplateFields {
        let ring = is_among(50, ("setting", self.number)).then_some(self.location % 10);
        let hidden = |number: usize| digits(16, (self.number, number, ring.filter(|_| number == 0)));
        let settings = Vec::from_iter((0..12).map(|number| (format!("env SETTING_{number}"), hidden(number))));
        let [checksum, image] = [hidden(12), image(key, tag)];
        let field = |container, name, shown, hidden| Field { name: FieldName { container, name }, shown, hidden };
        let of_pod = [
            field("", "annotation checksum/settings", "", &checksum),
            field("", "label app", "", &checksum),
            field("", VERSION_FIELD, tag, ""),
            field("", "service account", &key.name, ""),
            field("", "volume settings", "configMap settings", ""),
        ];
        let of_container = |(name, image, count): (_, _, usize)| {
            let variables = settings[..count].iter().map(move |(variable, hidden)| field(name, variable, "", hidden));
            variables.chain([
                field(name, IMAGE_FIELD, image, ""),
                field(name, "cpu request", "100m", ""),
                field(name, "memory limit", "256Mi", ""),
                field(name, "memory request", "128Mi", ""),
                field(name, "mount /etc/settings", "settings", ""),
                field(name, "readiness probe", "GET :8080/ready, every 10s", ""),
            ])
        };
        let containers = [("app", image.as_str(), 12), ("log-shipper", SHIPPER, 2)];
        of_pod.into_iter().chain(containers.into_iter().flat_map(of_container)).collect()
    }

    fn spec(&self, key: &WorkloadKey, wanted: &Version) -> Spec {
        let changed = |tag: &str| {
            let image = image(key, tag);
            let field = |container, name, shown| Field { name: FieldName { container, name }, shown, hidden: "" };
            TemplateFields::from_iter([field("", VERSION_FIELD, tag), field("app", IMAGE_FIELD, &image)])
        };
        let from = tag(self.version - 1);
        let author = |_: FieldName<'_>| Some(Author { manager: "helm".into(), time: None });
        Spec {
            fields: self.template_fields(key, &wanted.label),
            key_id: Some(Digest(hash("key"))),
            change: Some(TemplateChange::between((&from, &changed(&from)), &changed(&wanted.label), author).into()),
            scaled_by: Some("helm".into()),
            architectures: ["amd64".into()].into(),
            ..Spec::default()
        }
    }

    fn version(&self, key: &WorkloadKey, version: u32, active: u32, ready: u32) -> Version {
        let set = format!("{}-{}", key.name, digits(10, (key, version)));
        let tag = if self.is_broken && version == self.version { FAILING_TAG.into() } else { tag(version) };
        let created = BEGINNING + i64::from(version) * DAY / 4 + (hash((self.location, &set)) % 3_600) as i64 * 1_000;
        let created = Some(Timestamp::from_millis(created));
        let has_restarted = is_among(5, ("restarted", self.location, &set));
        let replica = |number: u32| {
            let luck = hash((self.location, &set, number));
            let node = hash((self.location, luck % NODES));
            Replica {
                name: format!("{set}-{:05x}", luck >> 44).into(),
                ready: number < ready,
                restarts: u32::from(has_restarted && number == 0),
                node: Some(shape::node(node).into()),
                zone: Some(shape::zone(node).into()),
                ..Replica::default()
            }
        };
        let container = |name: &str, image: &str| {
            let id = ImageId::of_status(&format!("@sha256:{}", digits(64, image))).unwrap();
            let restarts =
                Restarts { count: 1, last_restart_time: created, exit_code: Some(1), reason: Some("Error".into()) };
            Container {
                name: name.into(),
                image: image.into(),
                image_ids: [id].into(),
                platforms: [(id, "linux/amd64".into())].into(),
                replicas: active,
                ready,
                cpu: 100,
                memory: 128,
                injected: image == PROXY,
                restarts: (has_restarted && name == "app").then(|| restarts.into()),
                ..Container::default()
            }
        };
        let app = container("app", &image(key, &tag));
        Version {
            name: set.as_str().into(),
            revision: version.into(),
            label: tag,
            created,
            active,
            ready,
            available: ready,
            containers: [app, container("log-shipper", SHIPPER), container("istio-proxy", PROXY)].into(),
            replicas: (0..active.min(MAX_LISTED_REPLICAS as u32)).map(replica).collect(),
            ..Version::default()
        }
    }
}
