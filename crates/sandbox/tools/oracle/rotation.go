package main

import (
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	bootstrapadmission "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/admission"
)

// reconcileTemplate gives a holder's next template: the current one, unless a dry run shows that `spec` would change.
func reconcileTemplate(current, desired *object) (*object, error) {
	next := desired.DeepCopy()
	dropNulls(next.Object)
	if current != nil && current.GetKind() == next.GetKind() && sameJSON(field(current, "spec"), field(next, "spec")) {
		return current, nil
	}
	if err := admitTemplates(objects{next}); err != nil {
		return nil, err
	}
	if current == nil {
		return next, nil
	}
	if current.GetKind() == next.GetKind() && sameJSON(dryRunSpec(current), dryRunSpec(next)) {
		return current, nil
	}
	next.SetName(names.SimpleNameGenerator.GenerateName(next.GetLabels()[clusterv1.ClusterNameLabel] + "-"))
	return next, nil
}

var bootstrapDefaulter = func() *admission.Webhook {
	scheme := runtime.NewScheme()
	if err := bootstrapv1.AddToScheme(scheme); err != nil {
		panic(err)
	}
	return admission.WithDefaulter[*bootstrapv1.KubeadmConfigTemplate](scheme, &bootstrapadmission.KubeadmConfigTemplate{})
}()

// dryRunSpec is the `spec` that a topology's dry run returns. It goes through the webhook's handler and its patch,
// since that keeps the empty values that a trip through the Go type would lose. No provider's defaults are known.
func dryRunSpec(template *object) any {
	if template.GetKind() != "KubeadmConfigTemplate" {
		return field(template, "spec")
	}
	template = template.DeepCopy()
	template.SetAnnotations(map[string]string{clusterv1.TopologyDryRunAnnotation: ""})
	var request admission.Request
	request.DryRun = new(true)
	request.Object.Raw = toJSON(template.Object)
	response := bootstrapDefaulter.Handler.Handle(ctx, request)
	if !response.Allowed {
		panic(fmt.Errorf("defaulting %s: %s", template.GetName(), response.Result.Message))
	}
	if len(response.Patches) > 0 {
		patched := must(must(jsonpatch.DecodePatch(toJSON(response.Patches))).Apply(request.Object.Raw))
		if err := template.UnmarshalJSON(patched); err != nil {
			panic(err)
		}
	}
	return field(template, "spec")
}
