//! A command's lines, each with the time at which it came.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use adsum_tests::eventually;

pub struct Timed {
    child: Child,
    lines: Arc<Mutex<Vec<(Instant, String)>>>,
}

impl Timed {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = Arc::new(Mutex::new(Vec::new()));
        let output = BufReader::new(child.stdout.take().unwrap());
        let kept = lines.clone();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).for_each(|line| kept.lock().unwrap().push((Instant::now(), line)))
        });
        Self { child, lines }
    }

    pub fn first(&self, parts: &[&str]) -> Instant {
        let fits = |line: &str| parts.iter().all(|part| line.contains(part));
        let find = || self.lines.lock().unwrap().iter().find(|(_, line)| fits(line)).map(|(time, _)| *time);
        eventually(find, Option::is_some).unwrap()
    }

    /// How long after it was written each of these rising numbers was shown.
    pub fn lags(&self, writes: &[(usize, Instant)], read: fn(&str) -> Option<usize>) -> Vec<Duration> {
        let readings = || {
            let lines = self.lines.lock().unwrap();
            Vec::from_iter(lines.iter().filter_map(|(time, line)| Some((read(line)?, *time))))
        };
        let shown = eventually(readings, |shown| shown.last().map(|it| it.0) == writes.last().map(|it| it.0));
        // A collector sends only the latest state, so a later line may stand for a write.
        writes.iter().map(|(number, at)| shown[shown.partition_point(|(it, _)| it < number)].1 - *at).collect()
    }
}

impl Drop for Timed {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
