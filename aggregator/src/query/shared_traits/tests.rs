//! How often a planted cause is found on seeded fleets, and how often one is claimed where failures are random.

use adsum_model::link::ClusterIdentity;
use adsum_model::template::{Field, FieldName};
use adsum_model::{
    Container, Controller, ImageId, Judgement, Observation, Problem, Reason, Replica, Spec, Timestamp, Version,
};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::state::Location;

/// Each cause that is planted, as the answer must name it.
const CAUSES: [&str; 6] = [
    "Kubernetes 1.31",
    "arm64 nodes",
    "provider=metal",
    "digest ffffffffffff of web",
    "memory limit 64Mi",
    "no env FEATURE",
];

struct Member {
    location: Location,
    observation: Observation,
}

impl Member {
    /// Its traits are random and unrelated to each other, but for `cause`, which only such a member has.
    fn new(random: &mut StdRng, number: usize, cause: Option<&str>) -> Self {
        let mut pick = |planted: &str, value: &'static str, usual: &[&'static str]| match cause == Some(planted) {
            true => value,
            false => usual[random.random_range(0..usual.len())],
        };
        let mut location = Location::new(format!("site-{number}").parse().unwrap(), Timestamp::default());
        let version = pick(CAUSES[0], "v1.31.4", &["v1.29.8", "v1.30.2", "v1.30.5-eks-1", "v1.32.0"]);
        location.set_cluster(ClusterIdentity { uid: None, version: Some(version.into()) }, Timestamp::default());
        for (key, value) in [
            ("name", format!("site-{number}").as_str()),
            ("provider", pick(CAUSES[2], "metal", &["aws", "gcp", "azure"])),
            ("region", pick("", "", &["eu", "us", "ap", "sa", "af", "me"])),
            ("ring", pick("", "", &["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"])),
            ("tier", pick("", "", &["large", "small"])),
        ] {
            location.labels.set(key, value).unwrap();
        }
        let mut fields = vec![("memory limit", pick(CAUSES[4], "64Mi", &["256Mi", "512Mi", "1Gi"]))];
        fields.push(("cpu request", pick("", "", &["100m", "250m"])));
        fields.extend(
            [pick(CAUSES[5], "", &["env FEATURE"]), pick("", "", &["", "", "env DEBUG"])].map(|name| (name, "")),
        );
        let fields = fields.into_iter().filter(|(name, _)| !name.is_empty());
        let spec = Spec {
            fields: fields
                .map(|(name, shown)| Field { name: FieldName { container: "app", name }, shown, hidden: "" })
                .collect(),
            architectures: [pick(CAUSES[1], "arm64", &["amd64"]).into()].into(),
            ..Spec::default()
        };
        let image_ids = ImageId::of_status(&format!("@sha256:{}", pick(CAUSES[3], "f", &["a", "a", "b"]).repeat(64)))
            .into_iter()
            .collect();
        let label = pick("", "", &["v2", "v2", "v2", "v1"]);
        let containers =
            [Container { name: "app".into(), image: format!("web:{label}").into(), image_ids, ..Container::default() }]
                .into();
        let wanted = Version { label: label.into(), containers, ..Version::default() };
        let mut member =
            Self { location, observation: Observation { spec: Some(spec.into()), wanted, ..Observation::default() } };
        member.place(random, 6, 3);
        member
    }

    fn place(&mut self, random: &mut StdRng, replicas: u32, nodes: u32) {
        let replica = |node: u32| Replica {
            ready: true,
            node: Some(format!("node-{node}").into()),
            zone: Some(format!("zone-{}", node % 3).into()),
            ..Replica::default()
        };
        self.observation.wanted.replicas = (0..replicas).map(|_| replica(random.random_range(0..nodes))).collect();
    }

    fn judged(mut self, reason: &Reason, mut fails: impl FnMut(&Replica) -> bool) -> (Location, Judgement) {
        let wanted = &mut self.observation.wanted;
        let mut replicas = wanted.replicas.to_vec();
        replicas.iter_mut().for_each(|replica| replica.ready = !fails(replica));
        let all = replicas.len() as u32;
        let ready = replicas.iter().filter(|replica| replica.ready).count() as u32;
        wanted.replicas = replicas.into();
        (wanted.active, wanted.ready, wanted.available) = (all, ready, ready);
        wanted.problem = (ready < all).then(|| Problem::new(reason.clone(), "", true).into());
        self.observation.desired = Some(all);
        self.observation.controller = Controller { observed: true, updated: all, ready, ..Controller::default() };
        (self.location, Judgement::new(self.observation, None, Timestamp::default()))
    }
}

fn claims(fleet: &[(Location, Judgement)]) -> Vec<String> {
    let found = super::find(&Vec::from_iter(fleet.iter().map(|(location, judged)| (location, judged))));
    found.into_iter().flat_map(|it| it.traits).collect()
}

/// Of so many seeded fleets, the percentage for which `trial` holds. `FLEETS=10000` measures it closely.
fn percentage(name: &str, trial: impl Fn(&mut StdRng) -> bool) -> f64 {
    let fleets: u64 = std::env::var("FLEETS").map_or(300, |it| it.parse().unwrap());
    let percentage =
        100.0 * (0..fleets).filter(|seed| trial(&mut StdRng::seed_from_u64(*seed))).count() as f64 / fleets as f64;
    println!("{name}: {percentage:.1}% of {fleets} fleets");
    percentage
}

/// From 12 to 100 locations, and of them from 3 up to a third.
fn sizes(random: &mut StdRng) -> (usize, usize) {
    let all = random.random_range(12..=100);
    (all, random.random_range(3..=all / 3))
}

#[test]
fn a_cause_that_is_planted_among_locations_is_found() {
    for (name, other_failures) in [("found among locations", 0.0), ("found beside 2% of other failures", 0.02)] {
        let found = percentage(name, |random| {
            let (all, failing) = sizes(random);
            let cause = CAUSES[random.random_range(0..CAUSES.len())];
            let member = |number| {
                let member = Member::new(random, number, (number < failing).then_some(cause));
                let fails_otherwise = number >= failing && random.random_bool(other_failures);
                let reason = if fails_otherwise { Reason::UNSCHEDULABLE } else { Reason::CONTAINER_EXITED };
                member.judged(&reason, |_| number < failing || fails_otherwise)
            };
            claims(&Vec::from_iter((0..all).map(member))).contains(&cause.to_owned())
        });
        assert!(found >= 95.0, "{name}: {found}");
    }
}

#[test]
fn a_zone_that_is_planted_among_replicas_is_found() {
    let found = percentage("found among replicas", |random| {
        let mut member = Member::new(random, 0, None);
        let replicas = random.random_range(12..=20);
        member.place(random, replicas, 9);
        claims(&[member.judged(&Reason::CONTAINER_EXITED, |it| it.zone.as_deref() == Some("zone-0"))])
            .contains(&"zone zone-0".to_owned())
    });
    assert!(found >= 90.0, "{found}");
}

#[test]
fn where_failures_are_random_a_cause_is_seldom_claimed() {
    for (name, most_locations) in [("claimed in small fleets", 12), ("claimed in large fleets", 100)] {
        let claimed = percentage(name, |random| {
            let all: usize = random.random_range(1..=most_locations);
            let mut fails = Vec::from_iter((0..all).map(|_| false));
            fails[..random.random_range(1..=all.div_ceil(3))].fill(true);
            fails.shuffle(random);
            let member = |(number, fails): (usize, bool)| {
                let rare = CAUSES[random.random_range(0..CAUSES.len())];
                let rare = random.random_bool(0.3).then_some(rare);
                let mut member = Member::new(random, number, rare);
                let replicas = random.random_range(2..=20);
                member.place(random, replicas, 6);
                let reason = [Reason::CONTAINER_EXITED, Reason::OUT_OF_MEMORY][random.random_range(0..2)].clone();
                member.judged(&reason, |_| fails && random.random_bool(0.5))
            };
            !claims(&Vec::from_iter(fails.into_iter().enumerate().map(member))).is_empty()
        });
        assert!(claimed < 5.0, "{name}: {claimed}");
    }
}
