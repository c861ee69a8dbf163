//! One workload of a simulated location, and how it changes.

use adsum_model::link::Report;
use adsum_model::{Kind, WorkloadKey};

use crate::fleet::Size;
use crate::shape::{self, TEAMS, hash, is_among};

pub const FAILING_TAG: &str = "broken";
/// A rollout is at most one update more than this, since the first has no replica ready.
const STEPS: u32 = 3;
/// More than any location has.
const NUMBERS_PER_GROUP: usize = 100_001;

pub fn name(number: usize) -> String {
    format!("team-{}/service-{number}", number as u32 % TEAMS)
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub(super) location: u32,
    /// Workloads of one number are the same workload.
    pub(super) number: u32,
    /// How often it was deleted and made again.
    lives: u32,
    pub(super) version: u32,
    /// How far the rollout of that version has come.
    pub(super) step: u32,
    /// It was ordered to fail.
    pub(super) is_broken: bool,
}

impl Workload {
    /// The first few of a location are in all locations. Of the rest, most are in a tenth of them, a quarter in a
    /// hundredth, and one in twenty nowhere else. One in five is a version or two behind.
    pub fn new(size: Size, location: usize, position: usize) -> Self {
        let group = match hash(position) % 20 {
            _ if position < size.everywhere() => 0,
            0 => 111 + location,
            1..=5 => 11 + location % 100,
            _ => 1 + location % 10,
        };
        let number = (group * NUMBERS_PER_GROUP + position) as u32;
        let location = location as u32;
        let behind = [20, 5].into_iter().filter(|percent| is_among(*percent, ("behind", location, number))).count();
        let version = 4 + (hash(number) % 30) as u32 - behind as u32;
        let step = if is_among(1, ("rolling", location, number)) { 1 } else { STEPS };
        Self { location, number, lives: 0, version, step, is_broken: false }
    }

    /// Two rollouts in a hundred fail, so a fleet that keeps changing stays as troubled as it began.
    pub(super) fn fails(&self) -> bool {
        self.is_broken || is_among(2, ("fails", self.location, self.number, self.version))
    }

    pub fn is_rolling(&self) -> bool {
        self.step < STEPS && !self.fails()
    }

    pub fn start_rollout(&mut self) {
        (self.version, self.step, self.is_broken) = (self.version + 1, 0, false);
    }

    /// Every step changes the report, so a workload with few replicas takes fewer.
    pub fn step(&mut self) {
        if !self.is_rolling() {
            return self.start_rollout();
        }
        let before = self.ready();
        while self.ready() == before {
            self.step += 1;
        }
    }

    /// A large workload is smaller in some locations than in others.
    pub(super) fn replicas(&self) -> u32 {
        let full = shape::replicas(self.number);
        full - (hash((self.location, self.number)) % u64::from(full / 4 + 1)) as u32
    }

    /// Those of the wanted version.
    pub(super) fn ready(&self) -> u32 {
        if self.fails() { 0 } else { self.replicas() * self.step / STEPS }
    }

    pub fn fail(&mut self) {
        self.start_rollout();
        self.is_broken = true;
    }

    pub fn rename(&mut self) {
        self.lives += 1;
    }

    pub(super) fn kind(&self) -> Kind {
        match hash(("kind", self.number)) % 20 {
            0 => Kind("Cluster".into()),
            1 => Kind::DAEMON_SET,
            2 | 3 => Kind::STATEFUL_SET,
            _ => Kind::DEPLOYMENT,
        }
    }

    pub fn key(&self) -> WorkloadKey {
        let life = if self.lives == 0 { String::new() } else { format!("-{}", self.lives) };
        let both = name(self.number as usize) + &life;
        let (namespace, name) = both.split_once('/').unwrap();
        WorkloadKey::new(namespace, name, self.kind())
    }

    pub fn report(&self) -> Report {
        Report::new(self.key(), Ok(&self.observation()))
    }
}
