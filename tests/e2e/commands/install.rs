use std::path::Path;

use super::*;

#[test]
fn install_prints_what_deploy_holds_and_the_server_accepts() {
    let s = Scenario::bare("install", &[]);
    let deploy = Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy");
    let sorted = |yaml: &str| {
        let mut objects = parse_yaml(yaml).unwrap();
        objects.sort_by_key(Object::key);
        objects
    };
    let build = |dir: &Path| sorted(&Run::of(s.command("kustomize").arg("build").arg(dir)).succeeds().stdout);
    let printed = sorted(&s.capx(&["install", "--image", "capx:v0.1.0"]).succeeds().stdout);
    assert_eq!(printed, build(&deploy), "deploy/crds.yaml must be a copy of crates/controller/crds");
    assert_eq!(sorted(&s.capx(&["install", "--crds"]).succeeds().stdout).len(), 2);

    // A warning of the namespace's policy fails the apply.
    s.kubectl(&["label", "namespace", &s.name, "pod-security.kubernetes.io/warn=restricted"]).succeeds();
    let flags = ["install", "-n", &s.name, "--repo", "https://git.example/fleet", "--path", "eu", "--pass-through"];
    s.repo.write("install.yaml", s.capx(&flags).succeeds().stdout);
    s.kubectl(&["apply", "--server-side", "--warnings-as-errors", "-f", "install.yaml"]).succeeds();
    let container = s.get("Deployment", "capx").items("spec.template.spec.containers")[0].clone();
    let args = container["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    Run::of(s.command(binary("capx-sidecar")).args(args).arg("--version")).succeeds();

    let account = format!("--as=system:serviceaccount:{}:capx", s.name);
    let may = |verb: &str, resource: &str| s.kubectl(&["auth", "can-i", verb, resource, &account]).code == Some(0);
    eventually("the roles to hold", PATIENCE, || {
        may("patch", "secrets") && may("update", "leases.coordination.k8s.io")
    });
    assert!(!may("delete", "secrets") && !may("list", "secrets"));

    let patch = deploy.join("sidecar-container.yaml");
    s.kubectl(&["create", "deployment", "host", "--image=host"]).succeeds();
    s.kubectl(&["patch", "deployment", "host", "--patch-file", patch.to_str().unwrap()]).succeeds();
    let patched = s.get("Deployment", "host");
    let containers = patched.items("spec.template.spec.containers");
    let beside = containers.iter().find(|it| it["name"] == "capx").unwrap();
    assert_eq!(containers.len(), 2);
    for field in ["command", "securityContext", "volumeMounts", "livenessProbe"] {
        assert_eq!(beside[field], container[field], "{field}");
    }
}
