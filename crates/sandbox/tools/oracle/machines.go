package main

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	kcppkg "sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/desiredstate"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment/mdutil"
)

var machinesCreated = metav1.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// holders are the admitted objects that machines are made from.
type holders struct {
	cluster         *clusterv1.Cluster
	kcp             *controlplanev1.KubeadmControlPlane // A plain cluster may have none.
	machineTemplate *object                             // The control plane's.
	pools           map[string]*clusterv1.MachineDeployment
}

// fleet counts the machines that an edit replaces, in the groups that existed before it.
type fleet struct {
	controlPlane *controlPlaneMachines
	pools        map[string]*poolMachines
}

func newFleet(h holders) *fleet {
	f := &fleet{pools: map[string]*poolMachines{}}
	if h.kcp != nil {
		f.controlPlane = &controlPlaneMachines{
			group:  group{size: *h.kcp.Spec.Replicas, honoured: h.kcp.Spec.Rollout.After},
			name:   h.kcp.Name,
			first:  newControlPlaneMachine(h, false),
			joined: newControlPlaneMachine(h, true),
		}
	}
	for name, md := range h.pools {
		f.pools[name] = &poolMachines{group{size: *md.Spec.Replicas, honoured: md.Spec.Rollout.After}, md.Spec.Template}
	}
	return f
}

// follow rolls each group that its holder has outdated, and forgets those whose holder is gone.
func (f *fleet) follow(h holders) {
	if f.controlPlane != nil && h.kcp != nil && h.kcp.Name == f.controlPlane.name {
		f.controlPlane.follow(h)
	} else {
		f.controlPlane = nil
	}
	for name, pool := range f.pools {
		if md := h.pools[name]; md != nil {
			pool.follow(md)
		} else {
			delete(f.pools, name)
		}
	}
}

func (f *fleet) answer() answer {
	result := answer{Verdict: applied, Replaced: map[string]int32{}}
	if machines := f.controlPlane; machines != nil {
		result.Replaced["controlPlane"] = machines.replaced
		result.FirstMachineRolls = machines.firstOutdated && !machines.rolled
	}
	for name, pool := range f.pools {
		result.Replaced[name] = pool.replaced
	}
	return result
}

type group struct {
	size     int32
	replaced int32
	rolled   bool
	honoured metav1.Time // The rollout.after that the machines have already obeyed.
}

func (g *group) roll(replicas int32, after metav1.Time) {
	// Machines that the edit adds are born up to date, and those it removes are not replaced.
	if g.rolled {
		g.size = replicas
	}
	g.replaced += min(g.size, replicas)
	g.rolled, g.honoured = true, after
}

// outstanding hides a rollout.after that was obeyed, so that every machine can keep one date of creation.
func (g *group) outstanding(after metav1.Time) metav1.Time {
	if after.Equal(&g.honoured) {
		return metav1.Time{}
	}
	return after
}

type poolMachines struct {
	group
	template clusterv1.MachineTemplateSpec
}

func (p *poolMachines) follow(holder *clusterv1.MachineDeployment) {
	md := *holder
	md.Spec.Rollout.After = p.outstanding(md.Spec.Rollout.After)
	set := &clusterv1.MachineSet{}
	set.CreationTimestamp, set.Spec.Template = machinesCreated, p.template
	// This asks MachineTemplateUpToDate, and weighs rollout.after too.
	if upToDate, _, _, _ := mdutil.FindNewAndOldMachineSets(&md, []*clusterv1.MachineSet{set}, metav1.Now()); upToDate == nil {
		p.roll(*md.Spec.Replicas, holder.Spec.Rollout.After)
		p.template = md.Spec.Template
	}
}

type controlPlaneMachines struct {
	group
	name          string
	first, joined controlPlaneMachine
	firstOutdated bool
}

func (c *controlPlaneMachines) follow(h holders) {
	after := h.kcp.Spec.Rollout.After
	h.kcp = h.kcp.DeepCopy()
	h.kcp.Spec.Rollout.After = c.outstanding(after)
	if !c.joined.upToDate(h) {
		c.roll(*h.kcp.Spec.Replicas, after)
		c.joined = newControlPlaneMachine(h, true)
	} else if !c.rolled && !c.first.upToDate(h) {
		c.firstOutdated = true
	}
}

type controlPlaneMachine struct {
	machine        *clusterv1.Machine
	config         *bootstrapv1.KubeadmConfig
	infrastructure *object
}

func newControlPlaneMachine(h holders, joins bool) controlPlaneMachine {
	machine := must(desiredstate.ComputeDesiredMachine(h.kcp, h.cluster, "", nil))
	machine.CreationTimestamp = machinesCreated
	machine.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{
		APIGroup: bootstrapv1.GroupVersion.Group, Kind: "KubeadmConfig", Name: machine.Name,
	}
	// The config is judged as read back from the API server, without what its Go type omits.
	written := must(desiredstate.ComputeDesiredKubeadmConfig(h.kcp, h.cluster, joins, machine.Name, nil))
	config := &bootstrapv1.KubeadmConfig{}
	if err := json.Unmarshal(toJSON(written), config); err != nil {
		panic(err)
	}
	infrastructure := must(desiredstate.ComputeDesiredInfraMachine(ctx, h.client(), h.kcp, h.cluster, machine.Name, nil))
	return controlPlaneMachine{machine, config, infrastructure}
}

func (m controlPlaneMachine) upToDate(h holders) bool {
	name := m.machine.Name
	upToDate, _, err := kcppkg.UpToDate(ctx, h.client(), h.cluster, m.machine, h.kcp, new(metav1.Now()),
		map[string]*object{name: m.infrastructure}, map[string]*bootstrapv1.KubeadmConfig{name: m.config})
	return must(upToDate, err)
}

func (h holders) client() stubClient {
	return stubClient{objects: objects{h.machineTemplate}}
}
