//! `install`: the manifests of `deploy/`, fitted to the flags.

use capx_manifest::Object;
use clap::{Args, ValueHint};
use serde_json::Value;

use crate::error::{Outcome, Result};
use crate::output::Format;
use crate::ui::Ui;

const NAMESPACE: &str = "capx-system";
// Symlinks to the top `deploy/`, which `cargo package` replaces with the files.
const ACCOUNT: &str = include_str!("../../deploy/account.yaml");
const RBAC: &str = include_str!("../../deploy/rbac.yaml");
const PASS_THROUGH_RBAC: &str = include_str!("../../deploy/pass-through-rbac.yaml");
const CONTENT_RBAC: &str = include_str!("../../deploy/content-rbac.yaml");
const DEPLOYMENT: &str = include_str!("../../deploy/deployment.yaml");
/// A release is built with the name of the image that it publishes.
const RELEASED_IMAGE: Option<&str> = option_env!("CAPX_IMAGE");

#[derive(Debug, Default, Args)]
pub struct Install {
    /// Only the CustomResourceDefinitions
    #[arg(long, conflicts_with_all = ["image", "repo", "pass_through", "read_secrets", "sidecar_flags"])]
    crds: bool,
    /// The sidecar's image
    #[arg(long)]
    image: Option<String>,
    /// The Git repository to follow; without one, the controller runs alone
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    repo: Option<String>,
    /// Its branch, tag or commit
    #[arg(long = "ref", value_name = "REF", requires = "repo")]
    reference: Option<String>,
    /// Its directory of manifests
    #[arg(long, value_name = "DIR", requires = "repo")]
    path: Option<String>,
    /// Add the role that lets the sidecar apply Namespaces, Secrets, ConfigMaps and add-ons
    #[arg(long)]
    pass_through: bool,
    /// Add the role that lets the sidecar watch Secrets and ConfigMaps, for capx.dev/roll-on-content
    #[arg(long)]
    read_secrets: bool,
    /// The format of the manifests [default: yaml]
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    /// Further flags for the sidecar
    #[arg(last = true, value_name = "SIDECAR_FLAG")]
    sidecar_flags: Vec<String>,
}

impl Install {
    pub fn run(self, namespace: Option<&str>, ui: &Ui) -> Result<Outcome> {
        let objects = self.manifests(namespace.unwrap_or(NAMESPACE))?;
        if !self.crds && self.image.is_none() && RELEASED_IMAGE.is_none() {
            ui.hint("this build knows no published image: build the Dockerfile, push it, and name it with --image");
        }
        self.output.unwrap_or(Format::Yaml).print_objects(ui, &objects)?;
        Ok(Outcome::Success)
    }

    fn manifests(&self, namespace: &str) -> Result<Vec<Object>> {
        let mut texts = Vec::from(capx_controller::CRDS);
        if !self.crds {
            texts.extend([ACCOUNT, RBAC].into_iter().chain(self.pass_through.then_some(PASS_THROUGH_RBAC)));
            texts.extend(self.read_secrets.then_some(CONTENT_RBAC).into_iter().chain([DEPLOYMENT]));
        }
        let mut objects = Vec::new();
        for text in texts {
            objects.extend(capx_manifest::read("deploy", text.as_bytes())?.into_iter().map(|it| it.object));
        }
        for object in &mut objects {
            move_to(namespace, object);
            if let Some(container) = object.0.pointer_mut("/spec/template/spec/containers/0") {
                self.configure(container);
            }
        }
        Ok(objects)
    }

    fn configure(&self, container: &mut Value) {
        if let Some(image) = self.image.as_deref().or(RELEASED_IMAGE) {
            container["image"] = image.into();
        }
        let source = [("repo", &self.repo), ("ref", &self.reference), ("path", &self.path)];
        let source = source.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
        let flags: Vec<String> = source.chain(self.sidecar_flags.iter().cloned()).collect();
        let name = |flag: &str| flag.split('=').next().unwrap_or_default().to_owned();
        if let Some(args) = container["args"].as_array_mut() {
            args.retain(|arg| !flags.iter().any(|flag| arg.as_str().map(name) == Some(name(flag))));
            args.extend(flags.into_iter().map(Value::from));
        }
    }
}

fn move_to(namespace: &str, object: &mut Object) {
    let own = if object.kind() == "Namespace" { "/metadata/name" } else { "/metadata/namespace" };
    for pointer in [own, "/subjects/0/namespace"] {
        if let Some(slot) = object.0.pointer_mut(pointer) {
            *slot = namespace.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn flags_reach_every_place_that_names_them() {
        let install = Install {
            image: Some("registry.example/capx:1".into()),
            repo: Some("https://git.example/fleet".into()),
            pass_through: true,
            sidecar_flags: vec!["--log-format".into(), "text".into()],
            ..Install::default()
        };
        let objects = install.manifests("tools").unwrap();
        assert!(!json!(objects).to_string().contains(NAMESPACE));
        assert!(objects.iter().any(|object| object.name() == "capx-pass-through"));
        let deployment = objects.iter().find(|object| object.kind() == "Deployment").unwrap();
        let container = &deployment.items("spec.template.spec.containers")[0];
        assert_eq!(container["image"], "registry.example/capx:1");
        let args = container["args"].as_array().unwrap();
        assert!(args.ends_with(&["--repo=https://git.example/fleet", "--log-format", "text"].map(Value::from)));
        assert!(!args.contains(&json!("--log-format=json")));
    }
}
