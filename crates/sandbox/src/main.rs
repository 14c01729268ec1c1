//! `capx-sandbox`: installs the sandbox's programs, or runs one for people to share.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::{process, thread};

use anyhow::{Context, Result, ensure};
use capx_sandbox::{Program, Sandbox};
use clap::Parser;

/// A Cluster API management cluster on loopback.
#[derive(Parser)]
enum Command {
    /// Fetch and build every program into the cache.
    Setup {
        /// Leave out what only tests run, such as Flux. It is then installed on first use.
        #[arg(long, alias = "without-flux")]
        sandbox_only: bool,
        /// A command to run in the meantime. If it fails, so does the set-up, at once.
        #[arg(last = true)]
        meanwhile: Vec<OsString>,
    },
    /// Run a command that builds against OpenSSL, with conda-forge's if the machine has no headers.
    WithOpenssl {
        program: OsString,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Print the directories that tests need on PATH.
    Path,
    /// Run a management cluster until Ctrl-C.
    Up,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Setup { sandbox_only, meanwhile } => set_up(!sandbox_only, &meanwhile),
        Command::WithOpenssl { program, args } => {
            let error = process::Command::new(&program).args(args).envs(capx_sandbox::openssl_variables()?).exec();
            Err(error).with_context(|| format!("running {}", program.display()))
        }
        Command::Path => capx_sandbox::search_path().map(|path| println!("{}", path.display())),
        Command::Up => up(),
    }
}

fn set_up(for_tests: bool, meanwhile: &[OsString]) -> Result<()> {
    let installing = thread::spawn(move || capx_sandbox::set_up(for_tests));
    if let [program, args @ ..] = meanwhile {
        let status = process::Command::new(program).args(args).status();
        let status = status.with_context(|| format!("running {}", program.display()))?;
        ensure!(status.success(), "{} ended with {status}", program.display());
    }
    installing.join().expect("installing does not panic")
}

/// Needs no signal handler: the children and the scratch directory go with this process, however it ends.
fn up() -> Result<()> {
    let sandbox = Sandbox::start()?;
    println!("export KUBECONFIG={}", sandbox.server().kubeconfig().display());
    println!("export CAPX_SANDBOX={}", sandbox.server().dir().display());
    println!("export PATH={}:$PATH", Program::Kubectl.dir()?.display());
    eprintln!("The sandbox is up, with its logs in $CAPX_SANDBOX. Ctrl-C stops it.");
    loop {
        thread::park();
    }
}
