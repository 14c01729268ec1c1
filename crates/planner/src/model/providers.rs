//! Facts about providers that names and hashes rest on. Those that users can extend are in `kinds` and `bastions`.

/// The control plane whose placement, scale-down and first machine capx models.
pub(crate) const KUBEADM_CONTROL_PLANE: &str = "KubeadmControlPlane";

/// A template that a machine template names without a kind, and whose name must not change.
pub struct NestedTemplate {
    pub holder: &'static str,
    pub pointer: &'static str,
    pub kind: &'static str,
}

pub const NESTED_TEMPLATES: [NestedTemplate; 1] = [NestedTemplate {
    holder: "Metal3MachineTemplate",
    pointer: "/spec/template/spec/dataTemplate",
    kind: "Metal3DataTemplate",
}];

/// The suffix of the Secret that the provider makes for each template of this kind.
pub fn derived_suffix(kind: &str) -> Option<&'static str> {
    [("AzureMachineTemplate", "-azure-json")].into_iter().find(|row| row.0 == kind).map(|row| row.1)
}

/// Fields that the server fills with a new random value each time, where Git states none.
pub fn generated_fields(kind: &str) -> impl Iterator<Item = &'static str> {
    [("AzureMachineTemplate", "spec.template.spec.sshPublicKey")]
        .into_iter()
        .filter(move |row| row.0 == kind)
        .map(|row| row.1)
}

/// Defaults that Cluster API up to v1.10 wrote into kubeadm configuration, and later releases leave out.
pub const KUBEADM_DEFAULTS: [(&str, &str); 2] = [("format", "cloud-config"), ("imagePullPolicy", "IfNotPresent")];

/// Lists of `{name, value}` that v1beta1 wrote as maps.
pub const ARGUMENT_LISTS: [&str; 2] = ["extraArgs", "kubeletExtraArgs"];

/// Keys whose values are never shown: inline files and credentials.
pub const SECRET_KEYS: [&str; 13] = [
    "content",
    "passwd",
    "password",
    "token",
    "tlsBootstrapToken",
    "certificateKey",
    "additionalConfig",
    "additionalUserData",
    "userData",
    "data",
    "configPatches",
    "strategicPatches",
    "jsonPatches",
];
