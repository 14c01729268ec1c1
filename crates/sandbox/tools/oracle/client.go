package main

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// stubClient answers the few reads that webhooks and controllers make. Unlike controller-runtime's fake client,
// it costs nothing to build and needs no list of kinds. Any other call panics.
type stubClient struct {
	client.Client
	classes []*clusterv1.ClusterClass
	objects objects
}

func (c stubClient) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into := into.(type) {
	case *metav1.PartialObjectMetadata:
		// Only CRDs are read this way, to learn their contract.
		into.Labels = map[string]string{clusterv1.GroupVersion.String(): "v1beta2"}
		return nil
	case *clusterv1.ClusterClass:
		for _, class := range c.classes {
			if class.Name == key.Name {
				class.DeepCopyInto(into)
				return nil
			}
		}
	case *object:
		if found, err := c.objects.find(into.GetKind(), key.Name); err == nil {
			found.DeepCopyInto(into)
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{Resource: into.GetObjectKind().GroupVersionKind().Kind}, key.Name)
}

// List finds nothing. Its callers look for workers in mid-upgrade, and here every roll ends at once.
func (stubClient) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return nil
}
