//! `make demo`: three ordinary commits to `examples/plain`, rolled out on the sandbox and shown by `status`.

use std::io::{IsTerminal, stdout};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{panic, thread};

use anyhow::{Result, ensure};
use capx_tests::{IMAGES, PATIENCE, Run, Scenario, Sidecar, VERSION, binary};

const NEXT_VERSION: &str = "v1.34.1";
/// Time to read one status before the next is shown.
const READING_TIME: Duration = Duration::from_secs(6);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

struct Demo {
    sidecar: Sidecar,
    scenario: Scenario,
}

fn main() -> ExitCode {
    println!("Starting a management cluster: real Cluster API and AWS controllers, with a simulated EC2.");
    // Until here a signal needs no handler: the sandbox goes with this process, however that ends.
    let scenario = Scenario::new("demo");
    unwind_on_signals();
    match Demo::start(scenario).run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Lets the scratch repository be removed on Ctrl-C.
fn unwind_on_signals() {
    extern "C" fn note(_: libc::c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, note as extern "C" fn(libc::c_int) as libc::sighandler_t) };
    }
    // Ctrl-C also ends whichever command is running, which the harness takes for a failure.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !INTERRUPTED.load(Ordering::Relaxed) {
            report(panic);
        }
    }));
}

impl Demo {
    fn start(scenario: Scenario) -> Self {
        scenario.copy_example("plain");
        scenario.repo.commit("Add a cluster");
        Self { sidecar: scenario.sidecar(&[]), scenario }
    }

    fn run(mut self) -> Result<()> {
        heading("The sidecar follows a repository made from examples/plain, and creates its cluster");
        self.follow()?;

        heading("1. A new image. The template is edited in place, and only its pool rolls");
        self.scenario.repo.replace("workers.yaml", IMAGES[0], IMAGES[1]);
        self.commit("Change the workers' image")?;

        heading("2. A bigger bastion, in one commit. capx turns it off, waits, and turns it on again");
        self.scenario.repo.replace("cluster.yaml", "instanceType: t3.micro", "instanceType: t3.small");
        self.commit("Grow the bastion")?;

        heading("3. An upgrade, all in one commit. The control plane goes first, then one pool at a time");
        for file in ["control-plane.yaml", "workers.yaml", "batch.yaml"] {
            self.scenario.repo.replace(file, VERSION, NEXT_VERSION);
        }
        self.commit("Upgrade Kubernetes")?;

        heading("Done. The sandbox and the repository are now removed");
        println!("$ kubectl capx status\n{}", self.status(&[]).stdout);
        Ok(())
    }

    fn commit(&mut self, message: &str) -> Result<()> {
        let diff = self.scenario.repo.git(&["diff", "--unified=0"]);
        let edits = diff.lines().filter(|line| line.starts_with(['+', '-']) && !line.starts_with("---"));
        edits.for_each(|line| println!("{}", line.strip_prefix("+++ b/").unwrap_or(line)));
        println!("\n$ git commit -am {message:?}\n");
        self.scenario.repo.commit(message);
        self.follow()
    }

    fn status(&self, args: &[&str]) -> Run {
        let mut command = self.scenario.command(binary("kubectl-capx"));
        if stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
            command.env("CLICOLOR_FORCE", "1");
        }
        Run::of(command.arg("status").args(args))
    }

    /// Shows the cluster as it changes, until the last commit is Ready.
    fn follow(&mut self) -> Result<()> {
        let (name, head) = (self.scenario.name.clone(), self.scenario.repo.head());
        let (mut shown, mut shown_at) = (String::new(), Instant::now());
        loop {
            thread::sleep(Duration::from_secs(1));
            let status = self.status(&[&name]);
            ensure!(!INTERRUPTED.load(Ordering::Relaxed), "Interrupted. Cleaning up.");
            ensure!(self.sidecar.is_running(), "The sidecar has ended:\n{}", self.sidecar.log());
            ensure!(shown_at.elapsed() < PATIENCE, "Nothing has moved for {PATIENCE:?}: {status}");
            if !status.contains(&format!("Commit {}", &head[..7])) || status.contains("no controller has seen") {
                continue;
            }
            let is_ready = status.code == Some(0);
            if is_ready || shown.is_empty() || (status.stdout != shown && shown_at.elapsed() >= READING_TIME) {
                println!("$ kubectl capx status {name}\n{}", status.stdout);
                (shown, shown_at) = (status.stdout, Instant::now());
            }
            if is_ready {
                return Ok(());
            }
        }
    }
}

fn heading(text: &str) {
    println!("\n=== {text}\n");
}
