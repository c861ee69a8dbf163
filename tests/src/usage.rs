//! What a process has used, from /proc.

use std::fs::{read_dir, read_to_string};
use std::time::Duration;

/// /proc counts in these on every architecture that Kubernetes runs on.
const TICK: Duration = Duration::from_millis(10);

/// Time on a CPU, in the kernel too, of a process and its children, whether or not those have ended.
pub fn cpu(id: u32) -> Duration {
    let stat = |entry: std::fs::DirEntry| {
        let line = read_to_string(entry.path().join("stat")).ok()?;
        let own = line.split(' ').next()?.parse::<u32>().ok()?;
        let fields = line.rsplit_once(") ")?.1;
        let fields: Vec<u32> = fields.split(' ').map(|it| it.parse().unwrap_or(0)).collect();
        (entry.file_name() == *own.to_string() && [own, fields[1]].contains(&id))
            .then(|| fields[11..15].iter().sum::<u32>())
    };
    TICK * read_dir("/proc").unwrap().flatten().filter_map(stat).sum()
}

/// `VmRSS` for what is resident now, or `VmHWM` for the peak, in MiB.
pub fn memory(id: u32, field: &str) -> f64 {
    let status = read_to_string(format!("/proc/{id}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1_024.0
}
