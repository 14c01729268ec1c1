package main

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	bootstrapadmission "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/admission"
	controlplaneadmission "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/admission"
	coreadmission "sigs.k8s.io/cluster-api/core/webhooks/admission"
)

type validator[T any] interface {
	ValidateCreate(context.Context, *T) (admission.Warnings, error)
	ValidateUpdate(context.Context, *T, *T) (admission.Warnings, error)
}

// validate asks a webhook about an update, or about a creation if there is no old object.
func validate[T any](webhook validator[T], old, updated *T) (err error) {
	if old == nil {
		_, err = webhook.ValidateCreate(ctx, updated)
	} else {
		_, err = webhook.ValidateUpdate(ctx, old, updated)
	}
	return err
}

func create[T any](webhook validator[T], o *object) (*T, error) {
	typed, err := decode[T](o)
	if err != nil {
		return nil, err
	}
	return typed, validate(webhook, nil, typed)
}

// admitTemplates treats every template as new, since an edited one is created under a new name.
func admitTemplates(all objects) error {
	for _, o := range all {
		var err error
		switch o.GetKind() {
		case "KubeadmConfigTemplate":
			_, err = create[bootstrapv1.KubeadmConfigTemplate](&bootstrapadmission.KubeadmConfigTemplate{}, o)
		case "KubeadmControlPlaneTemplate":
			_, err = create[controlplanev1.KubeadmControlPlaneTemplate](&controlplaneadmission.KubeadmControlPlaneTemplate{}, o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// admitControlPlane defaults kcp in place, and validates it.
func admitControlPlane(old, kcp *controlplanev1.KubeadmControlPlane) error {
	webhook := &controlplaneadmission.KubeadmControlPlane{}
	return errors.Join(webhook.Default(ctx, kcp), validate(webhook, old, kcp))
}

// admitPool defaults md in place, and validates it. The webhook's decoder is private, so it defaults as on
// creation: an autoscaled pool without replicas has its minimum size.
func admitPool(old, md *clusterv1.MachineDeployment) error {
	webhook := &coreadmission.MachineDeployment{}
	if err := webhook.Default(admission.NewContextWithRequest(ctx, admission.Request{}), md); err != nil {
		return err
	}
	return validate(webhook, old, md)
}
