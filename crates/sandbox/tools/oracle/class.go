package main

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	coreadmission "sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/cluster-api/exp/topology/scope"
)

// classCluster is one side of an edit of a Cluster that has a topology.
type classCluster struct {
	objects objects
	class   *clusterv1.ClusterClass
	stated  *clusterv1.Cluster // As the user wrote it.
	stored  *clusterv1.Cluster // As the API server holds it, defaults included.
}

func judgeTopology(beforeObjects, afterObjects objects) answer {
	running := newTopology()
	before, err := admitClassCluster(beforeObjects, nil, running)
	if err == nil {
		err = running.settle(before, func() {})
	}
	if err != nil {
		return stopped(invalid, fmt.Errorf("before: %w", err))
	}
	machines := newFleet(running.holders())

	after, err := admitClassCluster(afterObjects, before, running)
	if err != nil {
		return stopped(refused, err)
	}
	if err := running.settle(after, func() { machines.follow(running.holders()) }); err != nil {
		return stopped(failed, err)
	}
	result := machines.answer()
	result.Desired = running.desiredSpecs()
	result.Variables = map[string]any{}
	for _, variable := range after.stored.Spec.Topology.Variables {
		result.Variables[variable.Name] = json.RawMessage(variable.Value.Raw)
	}
	return result
}

// admitClassCluster applies a Cluster, with its class and templates, over the previous one if there is one.
func admitClassCluster(all objects, previous *classCluster, running *topology) (*classCluster, error) {
	stated, err := decode[clusterv1.Cluster](all.cluster())
	if err != nil {
		return nil, err
	}
	if len(stated.Spec.Topology.Workers.MachinePools) > 0 {
		return nil, fmt.Errorf("%w: the Cluster has MachinePools", errUnusable)
	}
	class, err := admitClass(all, stated.Spec.Topology.ClassRef.Name)
	if err != nil {
		return nil, err
	}
	// The webhook's Default does this too, but cannot be given the old Cluster from outside its package.
	stated.Spec.Topology.Version = "v" + strings.TrimPrefix(stated.Spec.Topology.Version, "v")

	stored := stated.DeepCopy()
	reader := stubClient{classes: []*clusterv1.ClusterClass{class}}
	var old *clusterv1.Cluster
	if previous != nil {
		keepStoredDefaults(&stored.Spec.Topology, previous.stated.Spec.Topology, previous.stored.Spec.Topology)
		old = running.current.Cluster.DeepCopy()
		stored.Spec.ControlPlaneRef = old.Spec.ControlPlaneRef
		stored.Spec.InfrastructureRef = old.Spec.InfrastructureRef
		// The new class is a copy, so the webhook must see a rebase. Patches still see the name as stated.
		oldClass := *previous.class
		oldClass.Name = class.Name + "-before"
		old.Spec.Topology.ClassRef.Name = oldClass.Name
		reader.classes = append(reader.classes, &oldClass)
		reader.objects = objects{running.current.ControlPlane.Object}
	}
	webhook := &coreadmission.Cluster{Client: reader}
	if errs := webhook.DefaultAndValidateVariables(ctx, stored, old, class); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return &classCluster{all, class, stated, stored}, validate(webhook, old, stored)
}

// admitClass creates a class and its templates, and gives the class the status that its controller would.
func admitClass(all objects, name string) (*clusterv1.ClusterClass, error) {
	found, err := all.find("ClusterClass", name)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnusable, err)
	}
	class, err := create[clusterv1.ClusterClass](&coreadmission.ClusterClass{}, found)
	if err != nil {
		return nil, err
	}
	if kind := class.Spec.ControlPlane.TemplateRef.Kind; kind != "KubeadmControlPlaneTemplate" {
		return nil, fmt.Errorf("%w: the control plane is a %s", errUnusable, kind)
	}
	if class.Spec.Upgrade.External.GenerateUpgradePlanExtension != "" {
		return nil, fmt.Errorf("%w: an extension plans the upgrades", errUnusable)
	}
	class.Status = clusterv1.ClusterClassStatus{
		ObservedGeneration: class.Generation,
		Conditions:         []metav1.Condition{{Type: clusterv1.ClusterClassVariablesReadyCondition, Status: metav1.ConditionTrue}},
	}
	for _, variable := range class.Spec.Variables {
		class.Status.Variables = append(class.Status.Variables, clusterv1.ClusterClassStatusVariable{
			Name: variable.Name,
			Definitions: []clusterv1.ClusterClassStatusVariableDefinition{
				{From: clusterv1.VariableDefinitionFromInline, Required: variable.Required, Schema: variable.Schema},
			},
		})
	}
	return class, admitTemplates(all)
}

// blueprint gathers fresh copies of the class's templates, so that no pass sees what another did to them.
func (c *classCluster) blueprint() (_ *scope.ClusterBlueprint, missing error) {
	template := func(ref clusterv1.ClusterClassTemplateReference) *object {
		found, err := c.objects.find(ref.Kind, ref.Name)
		if err != nil {
			missing = err
		}
		return found.DeepCopy()
	}
	spec := c.class.Spec
	blueprint := &scope.ClusterBlueprint{
		Topology:                      c.stored.Spec.Topology,
		ClusterClass:                  c.class,
		InfrastructureClusterTemplate: template(spec.Infrastructure.TemplateRef),
		ControlPlane: &scope.ControlPlaneBlueprint{
			Template:                      template(spec.ControlPlane.TemplateRef),
			InfrastructureMachineTemplate: template(spec.ControlPlane.MachineInfrastructure.TemplateRef),
			HealthCheck:                   spec.ControlPlane.HealthCheck,
		},
		MachineDeployments: map[string]*scope.MachineDeploymentBlueprint{},
	}
	for _, worker := range spec.Workers.MachineDeployments {
		blueprint.MachineDeployments[worker.Class] = &scope.MachineDeploymentBlueprint{
			Metadata:                      *worker.Metadata.DeepCopy(),
			BootstrapTemplate:             template(worker.Bootstrap.TemplateRef),
			InfrastructureMachineTemplate: template(worker.Infrastructure.TemplateRef),
			HealthCheck:                   worker.HealthCheck,
		}
	}
	return blueprint, missing
}
