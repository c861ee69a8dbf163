//! What a process has used, from /proc.

use std::time::Duration;

use crate::process::Process;

/// Time on a CPU, in the kernel too, over all of its threads.
pub fn cpu(process: &Process) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.id())).unwrap();
    let schedules = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    schedules.map(|line| Duration::from_nanos(line.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// `VmRSS` for what is resident now, or `VmHWM` for the peak, in MiB.
pub fn memory(process: &Process, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1_024.0
}
