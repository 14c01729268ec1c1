package main

import (
	"errors"
	"fmt"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	coreadmission "sigs.k8s.io/cluster-api/core/webhooks/admission"
)

func judgePlain(beforeObjects, afterObjects objects) answer {
	before, err := admitPlain(beforeObjects, nil, holders{})
	if err != nil {
		return stopped(invalid, fmt.Errorf("before: %w", err))
	}
	after, err := admitPlain(afterObjects, beforeObjects, before)
	if err != nil {
		return stopped(refused, err)
	}
	machines := newFleet(before)
	machines.follow(after)
	return machines.answer()
}

// admitPlain applies a cluster without a class over the old one, which is empty at creation.
func admitPlain(all, oldObjects objects, old holders) (next holders, err error) {
	controlPlanes := all.ofKind("KubeadmControlPlane")
	if all.hasTopology() || len(controlPlanes) > 1 {
		return next, fmt.Errorf("%w: a plain cluster has no topology and at most one control plane", errUnusable)
	}
	if next.cluster, err = decode[clusterv1.Cluster](all.cluster()); err != nil {
		return next, err
	}
	if err := errors.Join(validate(&coreadmission.Cluster{}, old.cluster, next.cluster), admitTemplates(all)); err != nil {
		return next, err
	}
	for _, o := range controlPlanes {
		if next.kcp, err = decode[controlplanev1.KubeadmControlPlane](o); err != nil {
			return next, err
		}
		if next.machineTemplate, err = renameIfEdited(&next.kcp.Spec.MachineTemplate.Spec.InfrastructureRef, all, oldObjects); err != nil {
			return next, err
		}
		if old.kcp != nil && old.kcp.Name != next.kcp.Name {
			old.kcp = nil
		}
		if err := admitControlPlane(old.kcp, next.kcp); err != nil {
			return next, err
		}
	}
	next.pools = map[string]*clusterv1.MachineDeployment{}
	for _, o := range all.ofKind("MachineDeployment") {
		md, err := decode[clusterv1.MachineDeployment](o)
		if err != nil {
			return next, err
		}
		machine := &md.Spec.Template.Spec
		for _, ref := range []*clusterv1.ContractVersionedObjectReference{&machine.InfrastructureRef, &machine.Bootstrap.ConfigRef} {
			if _, err := renameIfEdited(ref, all, oldObjects); err != nil {
				return next, err
			}
		}
		if err := admitPool(old.pools[md.Name], md); err != nil {
			return next, err
		}
		next.pools[md.Name] = md
	}
	return next, nil
}

// renameIfEdited gives the template that ref names. If it was edited, both take a new name, as capx would see to.
func renameIfEdited(ref *clusterv1.ContractVersionedObjectReference, all, oldObjects objects) (*object, error) {
	if !ref.IsDefined() {
		return nil, nil
	}
	template, err := all.find(ref.Kind, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnusable, err)
	}
	if old, err := oldObjects.find(ref.Kind, ref.Name); err == nil && !sameJSON(meaning(old), meaning(template)) {
		ref.Name += "-edited"
		template = template.DeepCopy()
		template.SetName(ref.Name)
	}
	return template, nil
}

func meaning(template *object) any {
	if template.GetKind() == "KubeadmConfigTemplate" {
		return must(decode[bootstrapv1.KubeadmConfigTemplate](template)).Spec.Template.Spec
	}
	return field(template, "spec", "template", "spec")
}
