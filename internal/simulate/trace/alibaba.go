package trace

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// modelAttribute is the attribute of a node that names its model of GPU.
const modelAttribute = "model"

const neverRan Reason = "never ran in the trace"

var (
	alibabaNodes = layout{
		what:     "node list",
		required: []string{"sn", "cpu_milli", "memory_mib", "gpu"},
		optional: []string{"model"},
	}
	alibabaPods = layout{
		what:     "pod list",
		required: []string{"name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"},
		optional: []string{"gpu_spec", "creation_time", "scheduled_time", "deletion_time"},
	}
)

func parseAlibabaNodes(name string, text *bufio.Reader) ([]Entry, error) {
	return parseTable(name, text, alibabaNodes, func(r *row) (Entry, error) {
		node := &events.Heartbeat{Resources: alibabaResources(r, r.number("gpu")*events.Unit)}
		if model := r.text("model"); model != "" {
			node.Attributes = events.Map[events.Values]{modelAttribute: {model}}
		}
		return Entry{Sender: r.text("sn"), Body: node}, cmp.Or(r.err, check(node))
	})
}

// parseAlibabaPods keeps the order of the file, and the pods that never ran.
func parseAlibabaPods(name string, text io.Reader) (*Trace, error) {
	pods, err := parseTable(name, text, alibabaPods, func(r *row) (Entry, error) {
		gpus := r.number("num_gpu") * r.number("gpu_milli") * events.Milli
		request := &events.Request{ID: r.text("name"), Resources: alibabaResources(r, gpus)}
		if models := splitModels(r.text("gpu_spec")); len(models) > 0 {
			request.Constraints = []events.Constraint{{Attribute: modelAttribute, In: models}}
		}
		pod := Entry{Body: request}
		pod.At, pod.Runs = alibabaTimes(r)
		return pod, cmp.Or(r.err, check(request))
	})
	if err != nil {
		return nil, err
	}
	return &Trace{Format: PodList, Entries: pods, Dropped: Drops{}}, nil
}

// alibabaTimes returns when a pod was created, and its run if it ever ran.
func alibabaTimes(r *row) (events.Time, *Runs) {
	began := "scheduled_time"
	if _, has := r.columns[began]; !has {
		began = "creation_time"
	}
	if r.text("creation_time") == "" || r.text(began) == "" {
		return 0, nil
	}
	run := Run{Lasts: Forever}
	if r.text("deletion_time") != "" {
		run.Lasts = seconds(float64(r.number("deletion_time") - r.number(began)))
		if run.Lasts < 0 {
			r.failf("deletion_time is before %s", began)
		}
	}
	return events.Time(r.number("creation_time")) * 1000, &Runs{Other: run}
}

// AtRecordedTimes puts a pod list in the order of its times, and leaves out the pods that never ran.
func (t *Trace) AtRecordedTimes() error {
	if !slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Runs != nil }) {
		return errors.New("no pod has a creation_time and a scheduled_time")
	}
	t.Entries = slices.DeleteFunc(t.Entries, func(e Entry) bool {
		drop := e.Body.Kind() == events.InputRequest && e.Runs == nil
		if drop {
			t.Dropped[neverRan]++
		}
		return drop
	})
	t.sortByTime()
	return nil
}

func alibabaResources(r *row, gpus events.Quantity) events.Resources {
	resources := events.Resources{
		events.CPU:    r.number("cpu_milli") * events.Milli,
		events.Memory: r.number("memory_mib") * events.MiB,
		events.GPU:    gpus,
	}
	maps.DeleteFunc(resources, func(_ string, amount events.Quantity) bool { return amount == 0 })
	return resources
}

// splitModels reads "V100M32|T4|T4" as a sorted set.
func splitModels(spec string) events.Values {
	var models events.Values
	for model := range strings.SplitSeq(spec, "|") {
		model = strings.TrimSpace(model)
		if model != "" {
			models = append(models, model)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}
