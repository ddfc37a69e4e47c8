package trace

import (
	"maps"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
	"github.com/allot/allot/internal/text"
)

// commonResources are the columns that are resources in every table of jobs or nodes.
var commonResources = []table.Column{
	{Name: events.CPU, Aliases: []string{"cpus", "ncpus", "num_cpus", "cores", "cpu_cores", "vcpu", "vcpus", "vcores"}, Units: map[string]string{"milli": "m"}},
	{Name: events.Memory, Aliases: []string{"mem", "ram"}, Units: table.ByteUnits},
	{Name: events.GPU, Aliases: []string{"gpus", "ngpus", "num_gpu", "num_gpus", "gpu_count"}},
	{Name: events.Disk, Units: table.ByteUnits},
}

// resourcesIn returns those of some resources for which a table has a column.
func resourcesIn(file *table.Table, resources []table.Column) (names []string) {
	for _, column := range resources {
		if file.Has(column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

func readResources(r *table.Row, names []string) events.Resources {
	resources := events.Resources{}
	for _, name := range names {
		resources[name] = r.Quantity(name)
	}
	return withoutZeros(resources)
}

func withoutZeros(resources events.Resources) events.Resources {
	maps.DeleteFunc(resources, func(_ string, amount events.Quantity) bool { return amount == 0 })
	return resources
}

// ignored notes the columns that a table's layout does not know, apart from some that are expected. The hint says which it does know.
func (n *Notes) ignored(file *table.Table, hint string, expected ...string) {
	titles := slices.DeleteFunc(file.Others(), func(title string) bool { return slices.Contains(expected, table.Letters(title)) })
	if len(titles) > 0 {
		n.addf(file, "ignored the %s %.200s; %s", text.Pick(len(titles) == 1, "column", "columns"), text.Names(titles), hint)
	}
}
