//! Machines, with the infrastructure machines and bootstrap configs that controllers clone from templates.

use anyhow::Result;
use capx_manifest::Object;
use serde_json::{Value, json};

use super::{Seeder, controller, status};

/// What the Machines of one control plane or MachineSet have in common.
pub(super) struct Blueprint<'a> {
    /// Changes whenever the Machines must be replaced.
    pub prefix: String,
    pub owner: &'a Object,
    pub labels: Value,
    /// A Machine's spec, with references that still name templates.
    pub spec: Object,
    /// A KubeadmControlPlane's, which has no bootstrap template.
    pub kubeadm_config: Option<&'a Value>,
    pub failure_domains: Vec<String>,
}

impl Seeder<'_> {
    pub(super) fn machines(&mut self, blueprint: &Blueprint, replicas: i64) -> Result<()> {
        let infrastructure = self.follow(&blueprint.spec, "infrastructureRef")?;
        let bootstrap = self.follow(&blueprint.spec, "bootstrap.configRef")?;
        let mut failure_domains = blueprint.failure_domains.iter().cycle();
        for index in 0..replicas {
            let (name, failure_domain) = (format!("{}-{index}", blueprint.prefix), failure_domains.next());
            if self.claim("Machine", &name) {
                continue;
            }
            let mut machine = self.member(blueprint, self.cluster.api_version(), "Machine", &name, &blueprint.spec.0);
            machine.set("spec.providerID", format!("seeded://{name}"));
            machine.set("spec.bootstrap.dataSecretName", name.as_str());
            if let Some(failure_domain) = failure_domain {
                machine.set("spec.failureDomain", failure_domain.as_str());
            }
            for (path, template) in
                [("spec.infrastructureRef", &infrastructure), ("spec.bootstrap.configRef", &bootstrap)]
            {
                if let Some(reference) = machine.get_mut(path) {
                    reference["kind"] = json!(reference["kind"].as_str().map(instance_kind));
                    reference["name"] = json!(name);
                }
                if let Some(template) = template {
                    self.clone_template(blueprint, template, &name)?;
                }
            }
            if let Some(spec) = blueprint.kubeadm_config {
                self.add_kubeadm_config(blueprint, spec, &mut machine)?;
            }
            let machine = self.api.create(&machine)?;
            self.api.patch_status(&machine, status::machine(&machine))?;
        }
        Ok(())
    }

    fn clone_template(&self, blueprint: &Blueprint, template: &Object, name: &str) -> Result<()> {
        let kind = instance_kind(template.kind());
        if self.api.serves(kind)? {
            let spec = template.get("spec.template.spec").unwrap_or(&Value::Null);
            let mut clone = self.member(blueprint, template.api_version(), kind, name, spec);
            clone.set_annotation("cluster.x-k8s.io/cloned-from-name", template.name());
            clone.set_annotation(
                "cluster.x-k8s.io/cloned-from-groupkind",
                format!("{}.{}", template.kind(), template.group()),
            );
            self.api.create_if_absent(&clone)?;
        }
        Ok(())
    }

    fn add_kubeadm_config(&self, blueprint: &Blueprint, spec: &Value, machine: &mut Object) -> Result<()> {
        let api_version = blueprint.owner.api_version().replace("controlplane.", "bootstrap.");
        let config = self.member(blueprint, &api_version, "KubeadmConfig", machine.name(), spec);
        self.api.create_if_absent(&config)?;
        let mut reference = json!({"kind": config.kind(), "name": config.name()});
        if status::is_v1beta1(machine) {
            reference["apiVersion"] = json!(config.api_version());
        } else {
            reference["apiGroup"] = json!(config.group());
        }
        machine.set("spec.bootstrap.configRef", reference);
        Ok(())
    }

    fn member(&self, blueprint: &Blueprint, api_version: &str, kind: &str, name: &str, spec: &Value) -> Object {
        Object(json!({
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {
                "namespace": self.cluster.namespace(),
                "name": name,
                "labels": blueprint.labels,
                "ownerReferences": [controller(blueprint.owner)],
            },
            "spec": spec,
        }))
    }
}

fn instance_kind(template_kind: &str) -> &str {
    template_kind.trim_end_matches("Template")
}
