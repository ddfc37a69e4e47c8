package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
)

// sacctAsk is what a job of Slurm's held, as a request with an allocation for each of its nodes.
type sacctAsk struct {
	shape
	// cpus counts those on all of its nodes.
	cpus      int
	partition string
}

var sacctAskFields = []string{"AllocTRES", "ReqTRES", "AllocCPUS", "NCPUS", "ReqCPUS", "AllocNodes", "NNodes", "ReqNodes", "ReqMem", "Partition"}

func (s *sacctReader) askOf(r *table.Row) *sacctAsk {
	key := cellsKey(r, sacctAskFields...)
	if s.asks[key] == nil {
		s.asks[key] = s.readAsk(r)
	}
	return s.asks[key]
}

// readAsk prefers what was allocated to what was requested: Slurm rounds up to whole cores, or to whole nodes, and others cannot use the rest.
func (s *sacctReader) readAsk(r *table.Row) *sacctAsk {
	count := func(column string) float64 { return slurmNumber(r, column, r.Text(column), 1) }
	held, asked := readTRES(r, "AllocTRES"), readTRES(r, "ReqTRES")
	nodes := max(1, cmp.Or(held.nodes, count("AllocNodes"), count("NNodes"), asked.nodes, count("ReqNodes")))
	cpus := max(1, cmp.Or(held.amounts[events.CPU], count("AllocCPUS"), count("NCPUS"), asked.amounts[events.CPU], count("ReqCPUS")))
	totals := maps.Clone(asked.amounts)
	totals[events.Memory] = cmp.Or(requestedMemory(r, cpus, nodes), totals[events.Memory])
	maps.Copy(totals, held.amounts)
	totals[events.CPU] = cpus

	ask := &sacctAsk{cpus: int(min(cpus, table.MaxWhole)), partition: strings.Clone(r.Text("Partition"))}
	ask.ID, ask.Resources = "any", events.Resources{}
	for name, total := range totals {
		if s.offers(name) {
			ask.Resources[name] = slurmQuantity(name, total/nodes)
		} else if total > 0 {
			s.unoffered[name] = true
		}
	}
	withoutZeros(ask.Resources)
	s.confine(&ask.Request, ask.partition)
	if model := asked.gpuModel; s.nodes != nil && s.nodes.some(func(g *nodeGroup) bool { return slices.Contains(g.Attributes[gpuModelAttribute], model) }) {
		ask.Constraints = append(ask.Constraints, events.Constraint{Attribute: gpuModelAttribute, In: events.Values{model}})
	}
	if nodes > 1 {
		ask.Count, ask.Gang = int(min(nodes, table.MaxWhole)), true
		ask.Constraints = append(ask.Constraints, events.Constraint{Attribute: events.HostAttribute, Limit: 1})
	}
	ask.fits = s.nodes.fit(&ask.Request, ask.Size())
	if ask.fits {
		r.Check("", check(&ask.Request))
	}
	return ask
}

// offers reports whether jobs are to ask for a resource. With no nodes given, they ask for the common ones.
func (s *sacctReader) offers(resource string) bool {
	if s.nodes == nil {
		return slices.Contains([]string{events.CPU, events.Memory, events.GPU}, resource)
	}
	return resource == events.CPU || s.nodes.haveResource(resource)
}

// requestedMemory returns the bytes of ReqMem on all nodes. Older versions end it in c, for each cpu, or n, for each node. Without either, it is the total.
func requestedMemory(r *table.Row, cpus, nodes float64) float64 {
	amount, times := strings.TrimSuffix(r.Text("ReqMem"), "?"), 1.0
	if each, found := strings.CutSuffix(amount, "c"); found {
		amount, times = each, cpus
	} else if each, found := strings.CutSuffix(amount, "n"); found {
		amount, times = each, nodes
	}
	return times * slurmNumber(r, "ReqMem", amount, float64(events.MiB))
}

// tres is a list of Slurm's trackable resources, which are totals for a job.
type tres struct {
	// amounts has Allot's names for them.
	amounts  map[string]float64
	nodes    float64
	gpuModel string
}

// readTRES reads a list such as cpu=8,mem=32G,node=1,gres/gpu=2,gres/gpu:a100=2. A count with no type includes those that have one.
func readTRES(r *table.Row, column string) tres {
	list, typed := tres{amounts: map[string]float64{}}, map[string]float64{}
	for item := range strings.SplitSeq(r.Text(column), ",") {
		key, amount, isPair := strings.Cut(strings.TrimSpace(item), "=")
		gres, isGres := strings.CutPrefix(key, "gres/")
		name, model, isTyped := strings.Cut(gres, ":")
		switch {
		case key != "" && !isPair:
			r.Failf("%s: expected a list such as cpu=4,mem=16G,node=1, got %.40q", column, r.Text(column))
		case key == "node":
			list.nodes = slurmNumber(r, column, amount, 1)
		case key == "mem":
			list.amounts[events.Memory] = slurmNumber(r, column, amount, float64(events.MiB))
		case isGres && isTyped:
			typed[name] += slurmNumber(r, column, amount, 1)
			if name == events.GPU {
				list.gpuModel = strings.Clone(model)
			}
		case isGres, key == events.CPU:
			list.amounts[name] = slurmNumber(r, column, amount, 1)
		}
	}
	for name, amount := range typed {
		list.amounts[name] = max(list.amounts[name], amount)
	}
	return list
}
