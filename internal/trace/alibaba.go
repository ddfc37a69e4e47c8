package trace

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// modelAttribute is the attribute of a node that names its model of GPU.
const modelAttribute = "model"

var (
	alibabaNodes = layout{
		what:     "node list",
		required: []string{"sn", "cpu_milli", "memory_mib", "gpu"},
		optional: []string{"model"},
	}
	alibabaPods = layout{
		what:     "pod list",
		required: []string{"name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"},
		optional: []string{"gpu_spec"},
	}
)

func parseAlibabaNodes(name string, text io.Reader) ([]Node, error) {
	return parseTable(name, text, alibabaNodes, func(r *row) (Node, error) {
		node := Node{Name: r.text("sn")}
		node.Heartbeat.Resources = alibabaResources(r, r.number("gpu")*events.Unit)
		if model := r.text("model"); model != "" {
			node.Heartbeat.Attributes = events.Map[events.Values]{modelAttribute: {model}}
		}
		return node, cmp.Or(r.err, check(&node.Heartbeat))
	})
}

func parseAlibabaPods(name string, text io.Reader) ([]Job, error) {
	return parseTable(name, text, alibabaPods, func(r *row) (Job, error) {
		gpus := r.number("num_gpu") * r.number("gpu_milli") * events.Milli
		request := events.Request{ID: r.text("name"), Resources: alibabaResources(r, gpus)}
		if models := splitModels(r.text("gpu_spec")); len(models) > 0 {
			request.Constraints = []events.Constraint{{Attribute: modelAttribute, In: models}}
		}
		return Job{Request: request}, cmp.Or(r.err, check(&request))
	})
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
		if model = strings.TrimSpace(model); model != "" {
			models = append(models, model)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}
