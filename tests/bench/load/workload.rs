//! What a simulated collector says of one Deployment of three replicas behind a Service.

use std::hash::{DefaultHasher, Hash, Hasher};

use adsum_model::link::Report;
use adsum_model::template::{Author, Field, FieldName, IMAGE_FIELD, NOT_COMPARABLE, TemplateChange, TemplateFields};
use adsum_model::{
    Container, Controller, Digest, Exposure, ImageId, Observation, Problem, Reason, Replica, Spec, Timestamp, Version,
    WorkloadKey,
};
use adsum_tests::scripted::key;

const REPLICAS: u32 = 3;
pub const FAILING_TAG: &str = "broken";

pub fn name(number: usize) -> String {
    format!("team-{}/service-{number}", number % 20)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn tag(version: u32) -> String {
    format!("1.{version}.0")
}

fn image(key: &WorkloadKey, tag: &str) -> String {
    format!("registry.example/{}/{}:{tag}", key.namespace, key.name)
}

fn template_fields(key: &WorkloadKey, tag: &str) -> TemplateFields {
    let field = |container, name, shown, hidden| Field { name: FieldName { container, name }, shown, hidden };
    TemplateFields::from_iter([
        field("", "label app", "", NOT_COMPARABLE),
        field("", "service account", &key.name, ""),
        field("app", "cpu request", "100m", ""),
        field("app", "env DB_URL", "", NOT_COMPARABLE),
        field("app", "env LOG_LEVEL", "", NOT_COMPARABLE),
        field("app", IMAGE_FIELD, &image(key, tag), ""),
        field("app", "memory limit", "128Mi", ""),
        field("app", "readiness probe", "GET :8080/ready, every 10s", ""),
    ])
}

/// What differs between real clusters differs here too, or the store would compress better than it will in use.
#[derive(Clone, Copy)]
pub struct Workload {
    location: u32,
    number: u32,
    /// How often it was deleted and made again.
    lives: u32,
    version: u32,
    /// Replicas of that version. The rest are of the one before.
    ready: u32,
    fails: bool,
}

impl Workload {
    pub fn new(location: usize, number: usize) -> Self {
        Self { location: location as u32, number: number as u32, lives: 0, version: 1, ready: REPLICAS, fails: false }
    }

    pub fn is_rolling(&self) -> bool {
        self.ready < REPLICAS
    }

    pub fn start_rollout(&mut self) {
        (self.version, self.ready, self.fails) = (self.version + 1, 0, false);
    }

    pub fn step(&mut self) {
        if self.is_rolling() { self.ready += 1 } else { self.start_rollout() }
    }

    pub fn fail(&mut self) {
        self.start_rollout();
        self.fails = true;
    }

    pub fn rename(&mut self) {
        self.lives += 1;
    }

    pub fn key(&self) -> WorkloadKey {
        match (name(self.number as usize), self.lives) {
            (name, 0) => key(&name),
            (name, lives) => key(&format!("{name}-{lives}")),
        }
    }

    pub fn report(&self) -> Report {
        Report::new(self.key(), Ok(&self.observation()))
    }

    pub fn observation(&self) -> Observation {
        let key = self.key();
        let ready = self.ready;
        let active = REPLICAS.min(ready + 1);
        let mut wanted = self.version(&key, self.version, active, ready);
        wanted.problem = self.fails.then(|| Problem::new(Reason::CONTAINER_EXITED, "it exited", true).into());
        let previous =
            self.is_rolling().then(|| self.version(&key, self.version - 1, REPLICAS - ready, REPLICAS - ready));
        Observation {
            uid: Digest(hash((self.location, &key))).to_string().into(),
            spec: Some(self.spec(&key, &wanted).into()),
            generation: self.version.into(),
            template: Digest(hash((&key, self.version))),
            desired: Some(REPLICAS),
            controller: Controller {
                observed: true,
                updated: active,
                ready: REPLICAS,
                rolled_out: !self.is_rolling(),
                revision: self.version.into(),
            },
            wanted,
            previous: previous.into_iter().collect(),
            endpoint: Some(format!("http://{}.{}.svc.cluster.local:80", key.name, key.namespace).into()),
            exposure: Some(
                Exposure { via: format!("service {}", key.name).into(), routed: Some(true), ..Exposure::default() }
                    .into(),
            ),
            ..Observation::default()
        }
    }

    fn spec(&self, key: &WorkloadKey, wanted: &Version) -> Spec {
        let fields = template_fields(key, &wanted.label);
        let change = (self.version > 1).then(|| {
            let from = tag(self.version - 1);
            let author = |_: FieldName<'_>| Some(Author { manager: "helm".into(), time: wanted.created });
            TemplateChange::between((&from.as_str().into(), &template_fields(key, &from)), &fields, author).into()
        });
        Spec {
            fields,
            change,
            scaled_by: Some("helm".into()),
            architectures: ["amd64".into()].into(),
            ..Spec::default()
        }
    }

    fn version(&self, key: &WorkloadKey, version: u32, active: u32, ready: u32) -> Version {
        let template = hash((key, version));
        let is_broken = self.fails && version == self.version;
        let set = format!("{}-{:010x}", key.name, template >> 24);
        let tag = if is_broken { FAILING_TAG.to_owned() } else { tag(version) };
        let replica = |number: u32| {
            let luck = hash((self.location, template, number));
            let node = hash((self.location, luck % 100));
            Replica {
                name: format!("{set}-{:05x}", luck >> 44).into(),
                ready: number < ready,
                node: Some(format!("ip-10-0-{}-{}.eu-west-1.compute.internal", node % 256, node >> 56).into()),
                zone: Some(["eu-west-1a", "eu-west-1b", "eu-west-1c"][node as usize % 3].into()),
                ..Replica::default()
            }
        };
        let digits = String::from_iter([0, 1, 2, 3].map(|part| format!("{:016x}", hash((template, part)))));
        let container = Container {
            name: "app".into(),
            image: image(key, &tag).into(),
            image_ids: ImageId::of_status(&format!("@sha256:{digits}")).into_iter().collect(),
            replicas: active,
            ready,
            cpu: 100,
            memory: 128,
            ..Container::default()
        };
        Version {
            name: set.as_str().into(),
            revision: version.into(),
            label: tag.as_str().into(),
            created: Some(Timestamp::from_millis(1_767_225_600_000 + i64::from(version) * 3_600_000)),
            active,
            ready,
            available: ready,
            containers: [container].into(),
            replicas: (0..active).map(replica).collect(),
            ..Version::default()
        }
    }
}
