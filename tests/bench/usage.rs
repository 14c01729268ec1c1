//! What the kernel says that a process has used.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

/// The unit of times in /proc.
const TICK: Duration = Duration::from_millis(10);

pub fn resident_mib(process: u32) -> Result<f64> {
    mib(process, "VmRSS:")
}

pub fn peak_mib(process: u32) -> Result<f64> {
    mib(process, "VmHWM:")
}

fn mib(process: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)).context("the process has ended")?;
    Ok(kib.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

pub fn cpu_time(process: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let (_, after_name) = stat.rsplit_once(')').context("a process without a name")?;
    let user_and_system = after_name.split_whitespace().skip(11).take(2);
    Ok(TICK * user_and_system.map(str::parse::<u32>).sum::<Result<u32, _>>()?)
}

/// Of every etcd and API server that this program runs now.
pub fn servers_cpu_time() -> Result<Duration> {
    let parent = format!("\nPPid:\t{}\n", std::process::id());
    let is_server = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
        status.contains(&parent) && ["Name:\tetcd\n", "Name:\tkube-apiserver\n"].iter().any(|it| status.starts_with(it))
    };
    let processes = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    processes.filter(is_server).map(cpu_time).sum()
}
