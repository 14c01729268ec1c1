//! `capx-sandbox`: installs the sandbox's programs, or runs one for people to share.

use anyhow::Result;
use capx_sandbox::{Program, Sandbox};
use clap::Parser;

/// A Cluster API management cluster on loopback.
#[derive(Parser)]
enum Command {
    /// Fetch and build every program into the cache.
    Setup {
        /// Leave out Flux's kustomize-controller, which is then built on first use.
        #[arg(long)]
        without_flux: bool,
    },
    /// Print the directory that holds kubectl, kustomize, Helm and Lua.
    Path,
    /// Run a management cluster until Ctrl-C.
    Up,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Setup { without_flux } => capx_sandbox::set_up(!without_flux),
        Command::Path => Program::Kubectl.dir().map(|dir| println!("{}", dir.display())),
        Command::Up => up(),
    }
}

/// Needs no signal handler: the children and the scratch directory go with this process, however it ends.
fn up() -> Result<()> {
    let sandbox = Sandbox::start()?;
    println!("export KUBECONFIG={}", sandbox.server().kubeconfig().display());
    println!("export CAPX_SANDBOX={}", sandbox.server().dir().display());
    println!("export PATH={}:$PATH", Program::Kubectl.dir()?.display());
    eprintln!("The sandbox is up, with its logs in $CAPX_SANDBOX. Ctrl-C stops it.");
    loop {
        std::thread::park();
    }
}
