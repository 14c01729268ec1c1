//! Real input under the real CRDs, with Machines and status supplied by the test.

use std::fs;

use capx_tests::*;

fn check_out(s: &Scenario, step: &str) {
    for file in
        fs::read_dir(upstream_dir().unwrap().join("history/metal3-prow").join(step)).unwrap().map(Result::unwrap)
    {
        s.repo.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    s.repo.write("clouds.yaml", "clouds: {}\n");
    s.repo.commit(step);
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn history_04_rotates_both_bootstrap_templates_after_the_control_plane() {
    let s = Scenario::bare("history", &[Crds::Upstream("cluster-api-v1.10.10")]);
    let stand_in = BastionStandIn::start(s.api(), BastionProvider::OpenStackRecreating).unwrap();
    s.allow_pass_through();
    check_out(&s, "03-7523518");
    s.kubectl(&["apply", "-k", "."]).succeeds();
    s.finish_rollouts();
    let _sidecar = s.sidecar(&[]);
    let wait_for = |state: &str| {
        s.wait_for_sync();
        eventually(state, PATIENCE, || s.rollout_in("prow", state))
    };
    wait_for("Ready");
    let references = |slot: &str| -> Vec<String> {
        let pools = s.list("MachineDeployment");
        pools.iter().map(|pool| pool.str(&format!("spec.template.spec.{slot}.name")).unwrap().to_owned()).collect()
    };
    let (bootstrap, infrastructure) = (references("bootstrap.configRef"), references("infrastructureRef"));
    assert_eq!(bootstrap, ["infra-0", "prow-md-0"]);

    check_out(&s, "04-5c5bf6f");
    wait_for("Progressing");
    assert_eq!(references("bootstrap.configRef"), bootstrap);
    eventually("Ready", PATIENCE, || {
        s.finish_rollouts();
        s.rollout_in("prow", "Ready")
    });
    for (old, new) in bootstrap.iter().zip(references("bootstrap.configRef")) {
        let copy = s.get("KubeadmConfigTemplate", &new);
        assert_eq!(new, format!("{old}-{}", &copy.annotation("capx.dev/spec-hash").unwrap()[..10]));
        assert_eq!(
            copy.str("spec.template.spec.joinConfiguration.nodeRegistration.name"),
            Some("{{ v1.local_hostname }}")
        );
    }
    assert_eq!(references("infrastructureRef"), infrastructure);
    assert_eq!(stand_in.instances(&s.name, "prow").len(), 1);

    // The next commit moves to new machine templates, and keeps the adopted ones in Git.
    check_out(&s, "05-a2951b5");
    wait_for("Progressing");
    assert_eq!(s.list("RolloutSource")[0].get("status.problems"), None);
}

/// A value for one of clusterctl's variables that the CRDs accept.
fn value_of(variable: &str, namespace: &str) -> String {
    let endings = [
        ("RKE2_VERSION", "v1.33.4+rke2r1"),
        ("_VERSION", "v1.33.4"),
        ("JUMP_IDENTITY_NAME", "jump"),
        ("_COUNT", "3"),
        ("_PORT", "6443"),
        ("_PREFIX", "24"),
        ("NAMESPACE", namespace),
        ("NAMESERVERS", "192.0.2.53"),
        ("_NETWORK_ID", "6f1d3c1e-5b0a-4c59-9d53-0c6a1f2b7e10"),
        ("_B64", "ZXhhbXBsZQ=="),
    ];
    endings.iter().find(|(ending, _)| variable.ends_with(ending)).map_or("example", |(_, value)| value).to_owned()
}

/// Fills in `${NAME}` and `${NAME:=default}`, the innermost first. `$${NAME}` is the shell's.
fn fill_in(template: &str, namespace: &str) -> String {
    let mut text = template.replace("$${", "\u{1}");
    while let Some(start) = text.rfind("${") {
        let end = start + text[start..].find('}').unwrap();
        let expression = &text[start + 2..end];
        let default =
            expression.split_once(":=").or(expression.split_once(":-")).map(|(_, default)| default.to_owned());
        let value = default.unwrap_or_else(|| value_of(expression, namespace));
        text.replace_range(start..=end, &value);
    }
    text.replace('\u{1}', "${")
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn the_api_server_accepts_every_rendered_provider_template() {
    let folders = ["cluster-api-v1.14.0", "aws-v2.11.1", "azure-v1.26.0", "openstack-v0.14.7", "rke2-v0.25.0"];
    let s = Scenario::bare("templates", &folders.map(Crds::Upstream));
    let providers = fs::read_dir(upstream_dir().unwrap().join("templates")).unwrap().map(|entry| entry.unwrap().path());
    let (mut files, mut copies) = (0, 0);
    for path in providers.flat_map(|provider| fs::read_dir(provider).unwrap()).map(|entry| entry.unwrap().path()) {
        s.repo.write("template.yaml", fill_in(&fs::read_to_string(&path).unwrap(), &s.name));
        // As published, this one lacks the control plane's version and has two fields that its CRDs dropped.
        let is_stale = path.parent().unwrap().ends_with("rke2-v0.25.0-metal3");
        if is_stale {
            s.repo.edit("Cluster", "example", |cluster| cluster.set_annotation("capx.dev/version", "v1.33.4+rke2r1"));
        }
        let validation = if is_stale { "--validate=ignore" } else { "--validate=strict" };
        let rendered = s.capx(&["render", "-f", "template.yaml", "-o", "json"]).succeeds().json();
        let mut objects: Vec<Object> = rendered["items"].as_array().unwrap().iter().cloned().map(Object).collect();
        objects.retain(|object| object.group().ends_with("cluster.x-k8s.io") && s.api().serves(object.kind()).unwrap());
        objects.iter_mut().for_each(|object| drop(object.remove("metadata.namespace")));
        copies += objects.iter().filter(|object| object.annotation("capx.dev/spec-hash").is_some()).count();
        // Not as a List, which kubectl would validate itself, without the server's defaults.
        s.repo.write("rendered.json", objects.iter().map(|object| format!("{}\n", object.0)).collect::<String>());
        let run = s.kubectl(&["create", "--dry-run=server", validation, "-f", "rendered.json"]);
        assert!(run.code == Some(0) && run.stdout.lines().count() == objects.len(), "{}: {run}", path.display());
        files += 1;
    }
    assert_eq!((files, copies), (11, 28));
}
