//! What a run has measured. Each figure is printed as it comes.

use std::collections::HashMap;
use std::time::Duration;

#[derive(Default)]
pub struct Figures {
    /// What is being measured.
    scope: String,
    values: HashMap<(String, String), f64>,
}

pub fn print(what: &str, value: String) {
    println!("  {what:<57} {value}");
}

/// To three digits, or whole.
pub fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|least| value.abs() < **least && value.fract() != 0.0).count();
    format!("{value:.decimals$}")
}

impl Figures {
    pub fn begin(&mut self, scope: &str) {
        println!("{scope}");
        self.scope = scope.to_owned();
    }

    pub fn note(&mut self, what: &str, value: f64, unit: &str) {
        print(what, format!("{} {unit}", rounded(value)));
        self.values.insert((self.scope.clone(), what.to_owned()), value);
    }

    /// As `WHAT, median`, `WHAT, p99` and `WHAT, worst`, in milliseconds.
    pub fn note_times(&mut self, what: &str, mut times: Vec<Duration>) {
        times.sort();
        let ranks = [("median", times.len() / 2), ("p99", times.len() * 99 / 100), ("worst", times.len() - 1)];
        let ranked = ranks.map(|(name, rank)| (name, times[rank].as_secs_f64() * 1_000.0));
        print(what, ranked.map(|(name, time)| format!("{name} {} ms", rounded(time))).join(", "));
        self.values.extend(ranked.map(|(name, time)| ((self.scope.clone(), format!("{what}, {name}")), time)));
    }

    #[track_caller]
    pub fn get(&self, scope: &str, what: &str) -> f64 {
        *self
            .values
            .get(&(scope.to_owned(), what.to_owned()))
            .unwrap_or_else(|| panic!("{scope}: {what} was not measured"))
    }
}
