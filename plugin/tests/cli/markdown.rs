use crate::support::Workspace;

#[test]
fn users_text_stays_inside_a_code_block() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/workers.yaml", "t3.large", r#""````\n# @team <b>[link](x) | `""#);
    insta::assert_snapshot!(workspace.plan("-o markdown").exits(1).stdout, @r#"
    ### capx plan

    **Plan: 1 cluster changed, 2 machines replaced, 0 bastions recreated.**

    `````text
    Cluster default/demo
      1. replace 2 machines of MachineDeployment demo-workers
           AWSMachineTemplate demo-workers spec.template.spec.instanceType: t3.large → "````\n# @team <b>[link](x) | `"
    `````
    "#);
}

#[test]
fn a_fleet_fits_in_one_comment_with_its_true_totals() {
    let workspace = Workspace::with_example("clusterclass");
    crate::support::relabel_many(&workspace, 400);
    let ran = workspace.plan("-o markdown").says("400 clusters changed").says("sections did not fit");
    assert!(ran.stdout.len() < 65_536);
}
