//! Measuring, and printing what was measured.

use std::fmt;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

use xtask::succeed;

/// Sorted, and never empty.
pub(super) struct Samples(Vec<f64>);

impl Samples {
    pub(super) fn take(runs: usize, mut measure: impl FnMut() -> Result<f64>) -> Result<Self> {
        Ok(Self::of((0..runs).map(|_| measure()).collect::<Result<Vec<_>>>()?))
    }

    pub(super) fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self(if values.is_empty() { vec![f64::NAN] } else { values })
    }

    pub(super) fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }

    pub(super) fn show(&self, name: &str) {
        println!("{name:<58}{self}");
    }

    /// Also prints how many times Zizou's figure this one is.
    pub(super) fn show_beside(&self, name: &str, zizous: &Self) {
        println!("{name:<58}{self}  {:.1} × Zizou", self.median() / zizous.median());
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9.1} ({:.1}–{:.1})", self.median(), self.0[0], self.0[self.0.len() - 1])
    }
}

pub(super) fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

/// How long a command takes, in milliseconds.
pub(super) fn time(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    succeed(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()))?;
    Ok(milliseconds(started.elapsed()))
}

/// The peak resident memory so far of a process and those under it, in MB. It is 0 where there is no `/proc`.
pub(super) fn peak_megabytes(process: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let own =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let below: f64 = children.split_whitespace().filter_map(|child| child.parse().ok()).map(peak_megabytes).sum();
    own.unwrap_or(0.0) / 1024.0 + below
}

/// How long a command takes in milliseconds, and its peak memory, which is sampled as it runs.
pub(super) fn time_and_memory(command: &mut Command) -> Result<(f64, f64)> {
    let started = Instant::now();
    let mut peak = 0.0_f64;
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        peak = peak.max(peak_megabytes(child.id()));
        std::thread::sleep(Duration::from_millis(2));
    }
    anyhow::ensure!(child.wait()?.success(), "{:?} failed", command.get_program());
    Ok((milliseconds(started.elapsed()), peak))
}
