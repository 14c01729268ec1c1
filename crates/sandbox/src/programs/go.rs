//! Upstream's controllers and tools, and the oracle, built from the Go modules that `tools/` pins.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use capx_manifest::Object;

use super::{Program, cache, host};
use crate::crds;
use crate::daemons::LAZY_COLLECTION;
use crate::process::yield_to_others;

/// Without optimisation the build takes half the time. Only the packages that handle every object get it.
const BUILD_FLAGS: [&str; 6] = [
    "-buildvcs=false",
    "-gcflags=all=-N -l -dwarf=false",
    "-gcflags=std=-dwarf=false",
    "-gcflags=k8s.io/apimachinery/...=-dwarf=false",
    "-gcflags=sigs.k8s.io/json/...=-dwarf=false",
    "-ldflags=-s -w",
];

const PROGRESS_INTERVAL: Duration = Duration::from_secs(15);

pub(crate) struct Tool {
    pub name: &'static str,
    package: &'static str,
    /// The kustomization, within the package, that holds its CRDs and webhooks. Only a controller has one.
    config: &'static str,
    go_mod: &'static str,
    go_sum: &'static str,
}

pub(crate) const CORE: Tool = Tool {
    name: "cluster-api",
    package: "sigs.k8s.io/cluster-api/core",
    config: "config/default",
    go_mod: include_str!("../../tools/cluster-api/go.mod"),
    go_sum: include_str!("../../tools/cluster-api/go.sum"),
};

pub(crate) const KUBEADM_BOOTSTRAP: Tool =
    Tool { name: "kubeadm-bootstrap", package: "sigs.k8s.io/cluster-api/bootstrap/kubeadm", ..CORE };

pub(crate) const KUBEADM_CONTROL_PLANE: Tool =
    Tool { name: "kubeadm-control-plane", package: "sigs.k8s.io/cluster-api/controlplane/kubeadm", ..CORE };

pub(crate) const AWS: Tool = Tool {
    name: "aws-provider",
    package: "sigs.k8s.io/cluster-api-provider-aws/v2",
    config: "config/default",
    go_mod: include_str!("../../tools/aws/go.mod"),
    go_sum: include_str!("../../tools/aws/go.sum"),
};

pub(crate) const FLUX: Tool = Tool {
    name: "kustomize-controller",
    package: "github.com/fluxcd/kustomize-controller",
    config: "config/crd",
    go_mod: include_str!("../../tools/flux/go.mod"),
    go_sum: include_str!("../../tools/flux/go.sum"),
};

/// Its go.mod keeps to the controllers' versions, so that it reuses their compiled packages.
pub(super) const CLUSTERCTL: Tool = Tool {
    name: "clusterctl",
    package: "sigs.k8s.io/cluster-api/cmd/clusterctl",
    config: "",
    go_mod: include_str!("../../tools/clusterctl/go.mod"),
    go_sum: include_str!("../../tools/clusterctl/go.sum"),
};

pub(super) const KREW: Tool = Tool {
    name: "krew",
    package: "sigs.k8s.io/krew/cmd/krew",
    config: "",
    go_mod: include_str!("../../tools/krew/go.mod"),
    go_sum: include_str!("../../tools/krew/go.sum"),
};

const ORACLE_SOURCES: [(&str, &str); 10] = [
    ("admission.go", include_str!("../../tools/oracle/admission.go")),
    ("class.go", include_str!("../../tools/oracle/class.go")),
    ("client.go", include_str!("../../tools/oracle/client.go")),
    ("machines.go", include_str!("../../tools/oracle/machines.go")),
    ("main.go", include_str!("../../tools/oracle/main.go")),
    ("objects.go", include_str!("../../tools/oracle/objects.go")),
    ("plain.go", include_str!("../../tools/oracle/plain.go")),
    ("rotation.go", include_str!("../../tools/oracle/rotation.go")),
    ("topology.go", include_str!("../../tools/oracle/topology.go")),
    ("variables.go", include_str!("../../tools/oracle/variables.go")),
];

/// The directory that holds the oracle. It has the controllers' pins and flags, and so reuses their compiled packages.
pub(super) fn oracle_dir() -> Result<PathBuf> {
    let flags = BUILD_FLAGS.join(" ");
    let mut pins = vec![CORE.go_mod, CORE.go_sum, &flags];
    pins.extend(ORACLE_SOURCES.map(|(_, source)| source));
    cache::entry("oracle", &pins, "building the oracle", |dir| {
        CORE.write_module(dir)?;
        for (name, source) in ORACLE_SOURCES {
            fs::write(dir.join(name), source)?;
        }
        build(dir, "oracle", ".")
    })
}

/// Builds the executable `name` in the module at `dir`, and says now and then how far that has come.
fn build(dir: &Path, name: &str, package: &str) -> Result<()> {
    let mut list = go(dir)?;
    list.arg("list").args(BUILD_FLAGS).args(["-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}", package]);
    let total = cache::run(list)?.lines().count();
    let mut build = go(dir)?;
    build.arg("build").args(BUILD_FLAGS).args(["-v", "-o", name, package]);
    let (mut done, mut last_told) = (0, Instant::now());
    let count = |_package: &str| {
        done += 1;
        if last_told.elapsed() >= PROGRESS_INTERVAL {
            eprintln!("sandbox: {name} is at package {done} of {total}");
            last_told = Instant::now();
        }
    };
    cache::run_watching(build, count).map(drop)
}

/// The `go` command in the module at `dir`. Rust's build beside it goes first, since it has something to show sooner.
fn go(dir: &Path) -> Result<Command> {
    let mut go = host::go()?;
    yield_to_others(go.current_dir(dir).envs([("GOWORK", "off"), LAZY_COLLECTION]));
    Ok(go)
}

impl Tool {
    pub fn executable(&self) -> Result<PathBuf> {
        Ok(self.dir()?.join(self.name))
    }

    pub(super) fn dir(&self) -> Result<PathBuf> {
        let pins = [self.package, self.go_mod, self.go_sum, &BUILD_FLAGS.join(" ")];
        cache::entry(self.name, &pins, &format!("building {}", self.package), |dir| {
            self.write_module(dir)?;
            build(dir, self.name, self.package)
        })
    }

    /// The CRDs and webhook configurations that a real install holds. This builds nothing.
    pub fn manifests(&self) -> Result<Vec<Object>> {
        let pins = [self.package, self.go_mod, self.config];
        let progress = format!("fetching {} for its CRDs", self.package);
        let dir = cache::entry(&format!("{}-manifests", self.name), &pins, &progress, |dir| {
            self.write_module(dir)?;
            let mut locate = go(dir)?;
            locate.args(["list", "-find", "-f", "{{.Dir}}", self.package]);
            let mut render = Command::new(Program::Kustomize.path()?);
            render.arg("build").arg(Path::new(cache::run(locate)?.trim()).join(self.config));
            let mut objects = crds::parse_yaml(&cache::run(render)?)?;
            objects.retain(|object| crds::is_crd(object) || object.kind().ends_with("WebhookConfiguration"));
            objects.iter_mut().for_each(crds::drop_descriptions);
            Ok(fs::write(dir.join("manifests.json"), serde_json::to_vec(&objects)?)?)
        })?;
        Ok(serde_json::from_slice(&fs::read(dir.join("manifests.json"))?)?)
    }

    fn write_module(&self, dir: &Path) -> Result<()> {
        fs::create_dir_all(dir)?;
        fs::write(dir.join("go.mod"), self.go_mod)?;
        Ok(fs::write(dir.join("go.sum"), self.go_sum)?)
    }
}
