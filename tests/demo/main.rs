//! `make demo`: ordinary commits to `examples/plain`, and a bad one, rolled out on the sandbox and shown by `status`.

mod preview;
mod view;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{panic, thread};

use anyhow::{Result, ensure};
use capx_sandbox::Process;
use capx_tests::{IMAGES, NEVER_BOOTS, PlainCluster, Repo, Run, Scenario, Sidecar, VERSION, binary};
use clap::Parser;

use view::View;

const NEXT_VERSION: &str = "v1.34.1";
const PRODUCTION: &str = "production";

#[derive(Parser)]
struct Args {
    /// Save the status of the stalled canary as an SVG picture
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    /// Only show `plan` on an example, which needs no sandbox
    #[arg(long)]
    preview: bool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

struct Demo {
    sidecar: Sidecar,
    scenario: Scenario,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if args.preview {
        preview::show();
        return ExitCode::SUCCESS;
    }
    println!("Starting a management cluster: real Cluster API and AWS controllers, with a simulated EC2.");
    // Until here a signal needs no handler: the sandbox goes with this process, however that ends.
    let scenario = Scenario::new("demo");
    unwind_on_signals();
    match Demo::start(scenario).run(args.picture) {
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
        let production = PlainCluster::new(&scenario.name, PRODUCTION).build();
        scenario.repo.write_objects("production.yaml", &production);
        scenario.repo.edit("Cluster", PRODUCTION, |cluster| cluster.set_annotation("capx.dev/wave", "1"));
        scenario.repo.commit("Add a canary and a production cluster");
        Self { sidecar: scenario.sidecar(&["--source-name", "fleet"]), scenario }
    }

    fn run(mut self, picture: Option<PathBuf>) -> Result<()> {
        let canary = self.scenario.name.clone();
        heading("The sidecar follows a repository with a canary from examples/plain, and production in a later wave");
        self.follow(&[], true)?;

        heading("1. A new image. The template is edited in place, and only its pool rolls");
        self.scenario.repo.replace("workers.yaml", IMAGES[0], IMAGES[1]);
        self.commit("Change the workers' image", &[&canary], true)?;

        heading("2. A bigger bastion, in one commit. capx turns it off, waits, and turns it on again");
        self.scenario.repo.replace("cluster.yaml", "instanceType: t3.micro", "instanceType: t3.small");
        self.commit("Grow the bastion", &[&canary], true)?;

        heading("3. An upgrade, all in one commit. The control plane goes first, then one pool at a time");
        for file in ["control-plane.yaml", "workers.yaml", "batch.yaml"] {
            self.scenario.repo.replace(file, VERSION, NEXT_VERSION);
        }
        self.commit("Upgrade Kubernetes", &[&canary], true)?;

        heading("4. A bad change for both clusters. The canary stalls, so production never gets it");
        let repo = &self.scenario.repo;
        repo.edit("Cluster", &canary, |cluster| cluster.set_annotation("capx.dev/stall-after", "30s"));
        self.scenario.commit_until_ready("Call the canary stalled after 30 seconds");
        repo.replace("workers.yaml", "instanceType: t3.large", &format!("instanceType: {NEVER_BOOTS}"));
        repo.set("AWSMachineTemplate", "production-workers", "spec.template.spec.instanceType", NEVER_BOOTS);
        self.commit("Try a cheaper instance type", &[], false)?;
        self.show(&["status", &canary]);
        if let Some(file) = picture {
            std::fs::write(file, view::picture(&canary, self.capx(&["status", &canary])))?;
        }

        heading("5. The revert that `status` names. Only the machine that never joined goes");
        let bad = self.scenario.repo.git(&["log", "-1", "--format=%h", "--abbrev=7"]);
        println!("$ git revert {bad}\n");
        self.scenario.repo.revert();
        self.follow(&[], true)?;

        heading("What has happened. The sandbox and the repository are removed after this");
        self.show(&["history"]);
        Ok(())
    }

    fn commit(&mut self, message: &str, cluster: &[&str], is_good: bool) -> Result<()> {
        show_edits(&self.scenario.repo);
        println!("\n$ git commit -am {message:?}\n");
        self.scenario.repo.commit(message);
        self.follow(cluster, is_good)
    }

    fn capx(&self, args: &[&str]) -> std::process::Command {
        let mut command = self.scenario.command(binary("kubectl-capx"));
        view::as_on_this_screen(command.args(args));
        command
    }

    fn show(&self, args: &[&str]) {
        println!("$ kubectl capx {}\n{}", args.join(" "), Run::of(&mut self.capx(args)).stdout);
    }

    /// Shows one view of the cluster or the fleet, until the last commit has its outcome.
    fn follow(&mut self, cluster: &[&str], is_good: bool) -> Result<()> {
        let (head, status) = (self.scenario.repo.head(), [&["status"], cluster].concat());
        let wait = [&status[..], &["--wait", "--revision", &head[..7]]].concat();
        println!("$ kubectl capx {} -w", wait.join(" "));
        let log = self.scenario.home().join(&head);
        let mut waiting = Process::spawn(self.capx(&[&wait[..], &["--timeout", "15m"]].concat()), &log)?;
        let mut view = View::default();
        loop {
            thread::sleep(Duration::from_secs(1));
            ensure!(!INTERRUPTED.load(Ordering::Relaxed), "Interrupted. Cleaning up.");
            ensure!(self.sidecar.is_running(), "The sidecar has ended:\n{}", self.sidecar.log());
            let ending = waiting.exit_status()?;
            view.update(Run::of(&mut self.capx(&status)).stdout);
            if let Some(ending) = ending {
                let said = waiting.log();
                ensure!(ending.success() == is_good, "That did not end as it should:\n{said}");
                view.end(said.lines().last().unwrap_or_default(), !is_good);
                return Ok(());
            }
        }
    }
}

fn show_edits(repo: &Repo) {
    let diff = repo.git(&["diff", "--unified=0"]);
    let edits = diff.lines().filter(|line| line.starts_with(['+', '-']) && !line.starts_with("---"));
    edits.for_each(|line| println!("{}", line.strip_prefix("+++ b/").unwrap_or(line)));
}

fn heading(text: &str) {
    println!("\n=== {text}\n");
}
