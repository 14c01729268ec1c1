//! What Argo CD tells a Config Management Plugin through its environment.

use std::env;
use std::path::{Path, PathBuf};

use capx_manifest::Packed;
use capx_planner::model::selector::LabelSelector;
use capx_source::{CHART_FILE, Checkout, Hidden, KUSTOMIZATION_FILES, Options, Top, clean_path};
use serde::Deserialize;

use crate::error::{Error, Result};

const PARAMETERS: &str = "ARGOCD_APP_PARAMETERS";

/// All empty outside Argo CD.
#[derive(Debug, Default)]
pub struct Application {
    pub source: Option<String>,
    pub namespace: Option<String>,
    pub selector: Option<LabelSelector>,
    pub take_over: bool,
    /// `None` where the Application does not say.
    pub recurse: Option<bool>,
    pub helm_release: Option<String>,
    pub helm_values: Vec<PathBuf>,
    pub helm_set: Vec<String>,
}

#[derive(Deserialize)]
struct Parameter {
    name: String,
    string: Option<String>,
    array: Option<Vec<String>>,
}

impl Application {
    pub fn from_environment() -> Result<Self> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let Some(name) = variable("ARGOCD_APP_NAME") else { return Ok(Self::default()) };
        let mut application = Self {
            source: Some(format!("argocd:{name}")),
            namespace: variable("ARGOCD_APP_NAMESPACE"),
            // An Application outside Argo CD's own namespace is called NAMESPACE_NAME here.
            helm_release: name.rsplit('_').next().map(str::to_owned),
            ..Self::default()
        };
        let parameters: Option<Vec<Parameter>> =
            serde_json::from_str(variable(PARAMETERS).as_deref().unwrap_or("null"))
                .map_err(|error| Error::new(format!("{PARAMETERS} is not a list of parameters: {error}")))?;
        parameters.into_iter().flatten().try_for_each(|parameter| application.take(parameter))?;
        Ok(application)
    }

    /// Those of a directory's `documents` that Argo CD itself would apply. A guess either way could prune a cluster.
    pub fn keep_own(&self, directory: &Path, mut documents: Vec<Packed>) -> Result<Vec<Packed>> {
        if KUSTOMIZATION_FILES.iter().chain([&CHART_FILE]).any(|name| directory.join(name).exists()) {
            return Ok(documents);
        }
        let is_own = |file: &Path| clean_path(file).parent() == Some(&clean_path(directory));
        let checkouts = Checkout::of_paths(&[directory.into()], Top::Named, "", &Options::default())?;
        let files =
            checkouts.iter().map(|it| it.files(Path::new(""), Hidden::Entered)).collect::<Result<Vec<_>, _>>()?;
        let mut files = files
            .iter()
            .flat_map(|it| &it.paths)
            .filter(|it| self.recurse == Some(true) || is_own(&directory.join(it)));
        if let Some(file) = files.find(|file| file.extension().is_some_and(|it| it == "jsonnet")) {
            return Err(Error::new(format!(
                "{}: capx does not evaluate Jsonnet, and Argo CD would prune its objects",
                file.display()
            ))
            .hint("move it to an Application that does not use this plugin"));
        }
        match (self.recurse, documents.iter().find(|it| !is_own(Path::new(&*it.origin.file)))) {
            (None, Some(below)) => {
                let message =
                    format!("{} lies in a subdirectory, which Argo CD reads only on request", below.origin.file);
                return Err(Error::new(message).hint("give the plugin the parameter recurse: \"true\" or \"false\""));
            }
            (Some(false), _) => documents.retain(|it| is_own(Path::new(&*it.origin.file))),
            _ => {}
        }
        Ok(documents)
    }

    /// A parameter that is not understood is an error: a misspelt selector would wrap every cluster.
    fn take(&mut self, Parameter { name, string, array }: Parameter) -> Result<()> {
        let invalid = |cause: String| {
            Error::new(format!("parameter {name} in the Application's spec.source.plugin.parameters: {cause}"))
        };
        match (name.as_str(), string, array) {
            ("selector", Some(text), None) => {
                self.selector = Some(text.parse().map_err(|error| invalid(format!("{error}")))?)
            }
            ("take-over", Some(text), None) if text == "true" || text == "false" => self.take_over = text == "true",
            ("recurse", Some(text), None) if text == "true" || text == "false" => self.recurse = Some(text == "true"),
            ("source", Some(text), None) if !text.is_empty() => self.source = Some(text),
            ("helm-release", Some(text), None) if !text.is_empty() => self.helm_release = Some(text),
            ("helm-values", None, Some(files)) => self.helm_values = files.into_iter().map(PathBuf::from).collect(),
            ("helm-set", None, Some(values)) => self.helm_set = values,
            _ => {
                return Err(invalid("unknown name, or the wrong kind of value".into()).hint(
                    "selector, source, helm-release, take-over and recurse take a string, the last two true or false; \
                     helm-values and helm-set take an array",
                ));
            }
        }
        Ok(())
    }
}
