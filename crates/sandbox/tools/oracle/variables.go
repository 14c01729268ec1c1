package main

import (
	"encoding/json"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// keepStoredDefaults models server-side apply, which leaves alone what the applier never stated.
func keepStoredDefaults(next *clusterv1.Topology, stated, stored clusterv1.Topology) {
	keepVariables(&next.Variables, stated.Variables, stored.Variables)
	keepVariables(&next.ControlPlane.Variables.Overrides,
		stated.ControlPlane.Variables.Overrides, stored.ControlPlane.Variables.Overrides)
	for i := range next.Workers.MachineDeployments {
		pool := &next.Workers.MachineDeployments[i]
		keepVariables(&pool.Variables.Overrides, overrides(stated, pool.Name), overrides(stored, pool.Name))
	}
}

func overrides(topology clusterv1.Topology, pool string) []clusterv1.ClusterVariable {
	for _, md := range topology.Workers.MachineDeployments {
		if md.Name == pool {
			return md.Variables.Overrides
		}
	}
	return nil
}

func keepVariables(next *[]clusterv1.ClusterVariable, stated, stored []clusterv1.ClusterVariable) {
	for _, variable := range stored {
		named := func(other clusterv1.ClusterVariable) bool { return other.Name == variable.Name }
		var statedValue []byte
		inStated := slices.IndexFunc(stated, named)
		if inStated >= 0 {
			statedValue = stated[inStated].Value.Raw
		}
		if i := slices.IndexFunc(*next, named); i >= 0 {
			value := &(*next)[i].Value
			value.Raw = keepKeys(value.Raw, statedValue, variable.Value.Raw)
		} else if inStated < 0 {
			*next = append(*next, *variable.DeepCopy())
		}
	}
}

// keepKeys merges objects key by key. Lists and scalars are atomic.
func keepKeys(next, stated, stored []byte) []byte {
	nextKeys, statedKeys, storedKeys := keys(next), keys(stated), keys(stored)
	if nextKeys == nil {
		return next
	}
	for key, value := range storedKeys {
		if nextValue, ok := nextKeys[key]; ok {
			nextKeys[key] = keepKeys(nextValue, statedKeys[key], value)
		} else if _, wasStated := statedKeys[key]; !wasStated {
			nextKeys[key] = value
		}
	}
	return toJSON(nextKeys)
}

// keys is nil for anything but an object.
func keys(value []byte) (members map[string]json.RawMessage) {
	if json.Unmarshal(value, &members) != nil {
		return nil
	}
	return members
}
