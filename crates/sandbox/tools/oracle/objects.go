package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
)

type object = unstructured.Unstructured

// objects is one side of an edit. It holds exactly one Cluster.
type objects []*object

func parseEdit(line []byte) (before, after objects, err error) {
	var edit struct {
		Before objects `json:"before"`
		After  objects `json:"after"`
	}
	if err := json.Unmarshal(line, &edit); err != nil {
		return nil, nil, err
	}
	for _, side := range []objects{edit.Before, edit.After} {
		for _, o := range side {
			if o == nil {
				return nil, nil, errors.New("an object is null")
			}
			if o.GetNamespace() == "" {
				o.SetNamespace("default")
			}
			dropNulls(o.Object)
		}
		if len(side.ofKind("Cluster")) != 1 {
			return nil, nil, errors.New("each side needs exactly one Cluster")
		}
		side.cluster().SetUID("uid")
	}
	if edit.Before.cluster().GetName() != edit.After.cluster().GetName() {
		return nil, nil, errors.New("the two Clusters differ in name")
	}
	return edit.Before, edit.After, nil
}

func (all objects) ofKind(kind string) (found objects) {
	for _, o := range all {
		if o.GetKind() == kind {
			found = append(found, o)
		}
	}
	return found
}

func (all objects) find(kind, name string) (*object, error) {
	for _, o := range all.ofKind(kind) {
		if o.GetName() == name {
			return o, nil
		}
	}
	return nil, fmt.Errorf("%s %s is missing", kind, name)
}

func (all objects) cluster() *object {
	return all.ofKind("Cluster")[0]
}

func (all objects) hasTopology() bool {
	return field(all.cluster(), "spec", "topology") != nil
}

func field(o *object, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	return value
}

// decode reads an object as its Go type. Like server-side apply, it refuses unknown fields.
func decode[T any](o *object) (*T, error) {
	if version := o.GroupVersionKind().Version; version != "v1beta2" {
		return nil, fmt.Errorf("%w: %s %s is %s", errUnusable, o.GetKind(), o.GetName(), version)
	}
	typed := new(T)
	unknown, err := kjson.UnmarshalStrict(toJSON(o.Object), typed)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return nil, fmt.Errorf("%s %s: %w", o.GetKind(), o.GetName(), err)
	}
	return typed, nil
}

// dropNulls does what the API server does to a custom resource. Variables' values and schemas keep theirs.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			switch {
			case child == nil:
				delete(value, key)
			case key != "variables" && key != "jsonPatches":
				dropNulls(child)
			}
		}
	case []any:
		for _, child := range value {
			dropNulls(child)
		}
	}
}

func sameJSON(a, b any) bool {
	return bytes.Equal(toJSON(a), toJSON(b))
}

func toJSON(value any) []byte {
	return must(json.Marshal(value))
}

// must is for errors that only a fault of the oracle could cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
