package trace

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/allot/allot/events"
)

// maxJobs bounds the jobs that are made from fewer rows, such as the pods of a packing test.
const maxJobs = 3_000_000

// Fill turns a pod list and its nodes into a packing test. It shuffles the pods, and then duplicates or removes some until they
// ask for just under load times the cluster's GPUs. One pod arrives each second, and starts at once or never. No pod ends.
func (t *Trace) Fill(load float64, seed uint64) error {
	first := slices.IndexFunc(t.Entries, func(e Entry) bool { return e.Body.Kind() == events.InputRequest })
	nodes, pods := t.Entries[:first:first], t.Entries[first:]
	supply, demand := gpusOf(nodes...), gpusOf(pods...)
	if supply == 0 || demand == 0 {
		return errors.New("the packing test fills GPUs, so it needs nodes that have some and pods that ask for some")
	}
	target := load * supply
	if target/demand*float64(len(pods)) > maxJobs {
		return fmt.Errorf("it would take more than the limit of %d pods to ask for %g times the GPUs", maxJobs, load)
	}
	random, offers := rand.New(rand.NewPCG(seed, 0)), slices.Clone(pods)
	random.Shuffle(len(offers), func(i, j int) { offers[i], offers[j] = offers[j], offers[i] })
	for demand <= target {
		drawn := pods[random.IntN(len(pods))]
		offers, demand = append(offers, drawn), demand+gpusOf(drawn)
	}
	for demand > target {
		last := len(offers) - 1
		offers, demand = offers[:last], demand-gpusOf(offers[last])
	}
	t.Entries = nodes
	now, endless := new(events.Duration), &Runs{Other: Run{Lasts: Forever}}
	for i, pod := range offers {
		request := *pod.Body.(*events.Request)
		request.ID, request.MaxWait = strconv.Itoa(i), now
		t.Entries = append(t.Entries, Entry{At: events.Time(i) * 1000, Body: &request, Runs: endless})
	}
	return nil
}

// gpusOf sums the thousandths of a GPU that nodes have, or that pods ask for.
func gpusOf(entries ...Entry) (sum float64) {
	for _, e := range entries {
		switch body := e.Body.(type) {
		case *events.Heartbeat:
			sum += float64(body.Resources[events.GPU])
		case *events.Request:
			sum += float64(body.Resources[events.GPU])
		}
	}
	return sum
}
