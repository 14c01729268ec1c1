//! What differs by provider, as data. Bastions have a table of their own, which users can extend.

pub struct ControlPlane {
    pub kind: &'static str,
    /// Fields under `spec` that machines are built from, beside the version and the machine template.
    pub machine_fields: &'static [&'static str],
    /// Parts of those fields that the control plane does not compare with its machines.
    pub harmless: &'static [&'static str],
    /// A field, and the values of it (`""` for absent), under which a new version replaces no machine.
    pub upgrades_in_place: Option<(&'static str, &'static [&'static str])>,
    /// A field, and the value of it, under which machines are replaced only when someone deletes them.
    pub on_delete: Option<(&'static str, &'static str)>,
    /// Whether placement, scale-down and `rollout.after` work as in KubeadmControlPlane.
    pub places_like_kubeadm: bool,
}

const PLAIN: ControlPlane = ControlPlane {
    kind: "",
    machine_fields: &[],
    harmless: &[],
    upgrades_in_place: None,
    on_delete: None,
    places_like_kubeadm: false,
};

const CONTROL_PLANES: [ControlPlane; 5] = [
    ControlPlane {
        kind: "KubeadmControlPlane",
        machine_fields: &["kubeadmConfigSpec"],
        harmless: &[
            "kubeadmConfigSpec.joinConfiguration.discovery",
            "kubeadmConfigSpec.clusterConfiguration.dns",
            "kubeadmConfigSpec.clusterConfiguration.apiServer.timeoutForControlPlane",
            "kubeadmConfigSpec.initConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds",
            "kubeadmConfigSpec.joinConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds",
        ],
        places_like_kubeadm: true,
        ..PLAIN
    },
    ControlPlane {
        kind: "RKE2ControlPlane",
        machine_fields: &[
            "agentConfig",
            "serverConfig",
            "files",
            "preRKE2Commands",
            "postRKE2Commands",
            "privateRegistriesConfig",
            "gzipUserData",
        ],
        ..PLAIN
    },
    ControlPlane {
        kind: "TalosControlPlane",
        machine_fields: &["controlPlaneConfig"],
        on_delete: Some(("spec.rolloutStrategy.type", "OnDelete")),
        ..PLAIN
    },
    ControlPlane { kind: "KThreesControlPlane", machine_fields: &["kthreesConfigSpec"], ..PLAIN },
    ControlPlane {
        kind: "K0sControlPlane",
        machine_fields: &["k0sConfigSpec"],
        upgrades_in_place: Some(("spec.updateStrategy", &["", "InPlace"])),
        ..PLAIN
    },
];

/// The row of a control plane, or of its ClusterClass template. An unknown kind rolls for its version and template.
pub fn control_plane(kind: &str) -> &'static ControlPlane {
    let kind = kind.strip_suffix("Template").unwrap_or(kind);
    CONTROL_PLANES.iter().find(|row| row.kind == kind).unwrap_or(&PLAIN)
}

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
