package main

import (
	"fmt"
	"maps"
	"sync"
	"time"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/exp/topology/desiredstate"
	"sigs.k8s.io/cluster-api/exp/topology/scope"
	"sigs.k8s.io/cluster-api/util/cache"
)

// A template that holds its own name rotates for ever. A long chain of upgrades takes far fewer passes than this.
const maxPasses = 100

// topology stands in for the topology controller, whose reconciler is private. Every roll ends within its pass.
type topology struct {
	current scope.ClusterState
	desired *scope.ClusterState
	kcp     *controlplanev1.KubeadmControlPlane // The current control plane, as admitted.
}

// The generator reads the feature gates, so it is made on first use.
var generator = sync.OnceValue(func() desiredstate.Generator {
	return must(desiredstate.NewGenerator(stubClient{}, clustercache.NewFakeEmptyClusterCache(), nil,
		cache.New[cache.HookEntry](ctx, time.Hour), cache.New[desiredstate.GenerateUpgradePlanCacheEntry](ctx, time.Hour)))
})

func newTopology() *topology {
	return &topology{current: scope.ClusterState{
		ControlPlane:       &scope.ControlPlaneState{},
		MachineDeployments: scope.MachineDeploymentsStateMap{},
	}}
}

// settle reconciles until nothing changes, and calls onChange after each pass that changed something.
func (t *topology) settle(c *classCluster, onChange func()) error {
	t.current.Cluster = c.stored
	for range maxPasses {
		changed, err := t.reconcile(c)
		if err != nil || !changed {
			return err
		}
		onChange()
	}
	return fmt.Errorf("the topology still changes after %d passes", maxPasses)
}

func (t *topology) reconcile(c *classCluster) (changed bool, err error) {
	s := scope.New(t.current.Cluster)
	s.Current = &t.current
	if s.Blueprint, err = c.blueprint(); err != nil {
		return false, err
	}
	if t.desired, err = generator().Generate(ctx, s); err != nil {
		return false, err
	}
	t.current.Cluster, t.current.InfrastructureCluster = t.desired.Cluster, t.desired.InfrastructureCluster

	if !s.UpgradeTracker.ControlPlane.IsPendingUpgrade {
		if changed, err = t.reconcileControlPlane(); err != nil {
			return false, fmt.Errorf("the generated control plane is refused: %w", err)
		}
	}
	pools, tracker := t.current.MachineDeployments, &s.UpgradeTracker.MachineDeployments
	for _, pool := range c.stored.Spec.Topology.Workers.MachineDeployments {
		if tracker.IsPendingCreate(pool.Name) || tracker.IsPendingUpgrade(t.desired.MachineDeployments[pool.Name].Object.Name) {
			continue
		}
		poolChanged, err := t.reconcilePool(pool.Name)
		if err != nil {
			return false, fmt.Errorf("the generated pool %s is refused: %w", pool.Name, err)
		}
		changed = changed || poolChanged
	}
	count := len(pools)
	maps.DeleteFunc(pools, func(name string, _ *scope.MachineDeploymentState) bool {
		return t.desired.MachineDeployments[name] == nil
	})
	return changed || len(pools) != count, nil
}

func (t *topology) reconcileControlPlane() (changed bool, err error) {
	current, desired := t.current.ControlPlane, t.desired.ControlPlane
	template, err := reconcileTemplate(current.InfrastructureMachineTemplate, desired.InfrastructureMachineTemplate)
	if err != nil {
		return false, err
	}
	next := desired.Object.DeepCopy()
	dropNulls(next.Object)
	field(next, "spec", "machineTemplate", "spec", "infrastructureRef").(map[string]any)["name"] = template.GetName()
	if current.Object != nil && sameJSON(field(current.Object, "spec"), field(next, "spec")) {
		return false, nil
	}
	kcp, err := decode[controlplanev1.KubeadmControlPlane](next)
	if err != nil {
		return false, err
	}
	if err := admitControlPlane(t.kcp, kcp); err != nil {
		return false, err
	}
	next.Object["status"] = map[string]any{"version": kcp.Spec.Version}
	t.kcp, current.Object, current.InfrastructureMachineTemplate = kcp, next, template
	return true, nil
}

func (t *topology) reconcilePool(name string) (changed bool, err error) {
	current, desired := t.current.MachineDeployments[name], t.desired.MachineDeployments[name]
	if current == nil {
		current = &scope.MachineDeploymentState{}
	}
	next := &scope.MachineDeploymentState{Object: desired.Object.DeepCopy()}
	next.InfrastructureMachineTemplate, err = reconcileTemplate(current.InfrastructureMachineTemplate, desired.InfrastructureMachineTemplate)
	if err != nil {
		return false, err
	}
	if next.BootstrapTemplate, err = reconcileTemplate(current.BootstrapTemplate, desired.BootstrapTemplate); err != nil {
		return false, err
	}
	machine := &next.Object.Spec.Template.Spec
	machine.InfrastructureRef.Name = next.InfrastructureMachineTemplate.GetName()
	machine.Bootstrap.ConfigRef.Name = next.BootstrapTemplate.GetName()
	if err := admitPool(current.Object, next.Object); err != nil {
		return false, err
	}
	t.current.MachineDeployments[name] = next
	return current.Object == nil || !sameJSON(current.Object.Spec, next.Object.Spec), nil
}

func (t *topology) holders() holders {
	pools := map[string]*clusterv1.MachineDeployment{}
	for name, pool := range t.current.MachineDeployments {
		pools[name] = pool.Object
	}
	return holders{t.current.Cluster, t.kcp, t.current.ControlPlane.InfrastructureMachineTemplate, pools}
}

// desiredSpecs includes what the generator wants for a held pool, though that pool never received it.
func (t *topology) desiredSpecs() map[string]any {
	specs := map[string]any{
		"infrastructure":              field(t.desired.InfrastructureCluster, "spec"),
		"controlPlane":                field(t.desired.ControlPlane.Object, "spec"),
		"controlPlane/infrastructure": field(t.desired.ControlPlane.InfrastructureMachineTemplate, "spec"),
	}
	for name, pool := range t.desired.MachineDeployments {
		specs[name+"/infrastructure"] = field(pool.InfrastructureMachineTemplate, "spec")
		specs[name+"/bootstrap"] = field(pool.BootstrapTemplate, "spec")
	}
	return specs
}
