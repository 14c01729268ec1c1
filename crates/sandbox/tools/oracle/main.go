// The oracle judges an edit of a cluster with Cluster API's own code, and no API server.
//
// Each line of its input is {"before": [objects], "after": [objects]}; each line of its output is an answer.
// Webhooks run, but the CRDs' schemas do not: only unknown fields and wrong types are caught.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	"sigs.k8s.io/cluster-api/feature"
)

type verdict string

const (
	invalid verdict = "invalid" // The input is unusable, or `before` could not be running.
	refused verdict = "refused" // Admission refuses `after`.
	failed  verdict = "failed"  // `after` is admitted, and its topology stops.
	applied verdict = "applied"
)

type answer struct {
	Verdict           verdict          `json:"verdict"`
	Message           string           `json:"message"`
	Replaced          map[string]int32 `json:"replaced,omitzero"`
	FirstMachineRolls bool             `json:"firstMachineRolls,omitzero"`
	Desired           map[string]any   `json:"desired,omitzero"`
	Variables         map[string]any   `json:"variables,omitzero"`
}

// errUnusable marks a fault of the input, which says nothing about what Cluster API would do.
var errUnusable = errors.New("unusable input")

// Nothing here waits or is cancelled, so one context serves every call.
var ctx = context.Background()

func main() {
	ctrl.SetLogger(logr.Discard())
	debug.SetGCPercent(400)
	gates := "ClusterTopology=true,KubeadmBootstrapFormatIgnition=true,MachineTaintPropagation=true"
	if err := feature.MutableGates.Set(gates); err != nil {
		log.Fatal(err)
	}
	input, output := bufio.NewReader(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		line, err := input.ReadBytes('\n')
		if len(bytes.TrimSpace(line)) > 0 {
			if err := output.Encode(judge(line)); err != nil {
				log.Fatal(err)
			}
		}
		if err == io.EOF {
			return
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func judge(line []byte) (result answer) {
	defer func() {
		if cause := recover(); cause != nil {
			result = stopped(invalid, fmt.Errorf("panic: %v", cause))
		}
	}()
	before, after, err := parseEdit(line)
	if err != nil {
		return stopped(invalid, err)
	}
	if before.hasTopology() {
		return judgeTopology(before, after)
	}
	return judgePlain(before, after)
}

func stopped(v verdict, err error) answer {
	if errors.Is(err, errUnusable) {
		v = invalid
	}
	return answer{Verdict: v, Message: err.Error()}
}
