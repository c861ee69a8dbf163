//! A command's lines, each with the time at which it came.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Instant;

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

    /// What can be read from the lines so far.
    pub fn readings<T>(&self, read: fn(&str) -> Option<T>) -> Vec<(Instant, T)> {
        self.lines.lock().unwrap().iter().filter_map(|(time, line)| Some((*time, read(line)?))).collect()
    }
}

impl Drop for Timed {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
