//! What Argo CD tells a Config Management Plugin through its environment.

use std::env;
use std::path::PathBuf;

use capx_planner::model::selector::LabelSelector;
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
            ("source", Some(text), None) if !text.is_empty() => self.source = Some(text),
            ("helm-release", Some(text), None) if !text.is_empty() => self.helm_release = Some(text),
            ("helm-values", None, Some(files)) => self.helm_values = files.into_iter().map(PathBuf::from).collect(),
            ("helm-set", None, Some(values)) => self.helm_set = values,
            _ => {
                return Err(invalid("unknown name, or the wrong kind of value".into()).hint(
                    "selector, source, helm-release and take-over (true or false) take a string; \
                     helm-values and helm-set take an array",
                ));
            }
        }
        Ok(())
    }
}
