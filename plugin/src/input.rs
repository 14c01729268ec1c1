//! `-f`: the manifests that a command works on.

use std::path::PathBuf;

use capx_manifest::{Document, Object, Packed};
use capx_planner::model::rollout::Rollout;
use capx_planner::model::schema::Schemas;
use capx_planner::model::selector::LabelSelector;
use capx_source::{HelmOptions, Listing, Options};
use clap::{Args, ValueHint};
use rayon::prelude::*;

use crate::error::{Error, Result};

#[derive(Clone, Debug, Args)]
pub struct Input {
    /// A file, a directory, a kustomization, a Helm chart, or - for standard input; repeatable
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// The release name for Helm charts
    #[arg(long, value_name = "NAME")]
    pub helm_release: Option<String>,
    /// A values file for Helm charts; repeatable
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub helm_values: Vec<PathBuf>,
    /// A value for Helm charts; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub helm_set: Vec<String>,
}

impl Input {
    /// Every object in the paths; finding none is an error. `namespace` is the release's, for Helm charts.
    pub fn load(&self, namespace: Option<&str>) -> Result<Vec<Document>> {
        Ok(self.load_packed(namespace)?.into_par_iter().map(Document::from).collect())
    }

    /// As [`Input::load`], for a command that takes the clusters one by one.
    pub fn load_packed(&self, namespace: Option<&str>) -> Result<Vec<Packed>> {
        let documents = Listing::of_paths(&self.paths, &self.options(namespace))?.read_packed()?;
        if documents.is_empty() { Err(self.nothing_found()) } else { Ok(documents) }
    }

    pub fn options(&self, namespace: Option<&str>) -> Options {
        let helm = HelmOptions {
            release: self.helm_release.clone(),
            namespace: namespace.map(str::to_owned),
            values: self.helm_values.clone(),
            set: self.helm_set.clone(),
        };
        Options { helm, ..Options::default() }
    }

    pub fn is_stdin(&self) -> bool {
        self.paths.iter().all(|path| path == "-")
    }

    pub fn nothing_found(&self) -> Error {
        let name = |path: &PathBuf| if path == "-" { "standard input".into() } else { path.display().to_string() };
        let names: Vec<String> = self.paths.iter().map(name).collect();
        Error::new(format!("no Kubernetes objects in {}", names.join(", ")))
            .hint("check the path; in a directory, capx reads the files that end in .yaml, .yml or .json")
    }
}

#[derive(Clone, Debug, Args)]
pub struct Crds {
    /// CRDs to validate against and to take defaults from, such as the output of `kubectl get crd -o yaml`; repeatable
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    crds: Vec<PathBuf>,
}

impl Crds {
    pub fn load(&self) -> Result<Vec<Document>> {
        let mut found = Vec::new();
        for path in &self.crds {
            let mut documents = Listing::of_paths(&[path], &Options::default())?.read()?.into_documents();
            documents.retain(|document| Schemas::is_crd(&document.object));
            if documents.is_empty() {
                return Err(Error::new(format!("--crds {} holds no CustomResourceDefinition", path.display()))
                    .hint("save them with `kubectl get crd -o yaml > crds.yaml`"));
            }
            found.extend(documents);
        }
        Ok(found)
    }
}

#[derive(Clone, Debug, Default, Args)]
pub struct Selection {
    /// Only the Clusters with these labels, such as env=staging or 'tier in (a,b)'
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<LabelSelector>,
}

impl Selection {
    pub fn selects(&self, object: &Object) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(object))
    }

    /// By the live Cluster, or before there is one by the Cluster that its ClusterRollout holds.
    pub fn selects_cluster(&self, live: Option<&Object>, stored: Option<&Object>) -> bool {
        let stated = || Rollout::from_object(stored?).ok().filter(Rollout::is_of_cluster)?.subject().cloned();
        self.selector.is_none() || live.cloned().or_else(stated).is_some_and(|cluster| self.selects(&cluster))
    }

    /// What follows "Cluster" in a message.
    pub fn wording(&self) -> String {
        self.selector.as_ref().map(|selector| format!(" with {selector}")).unwrap_or_default()
    }
}
