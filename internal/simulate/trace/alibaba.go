package trace

import (
	"errors"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
)

const neverRan Reason = "never ran in the trace"

var (
	alibabaNodes = &table.Layout{
		Needs:    "a node list has the columns sn, cpu_milli, memory_mib and gpu",
		Columns:  table.Plain("sn", "cpu_milli", "memory_mib", "gpu", modelAttribute),
		Required: table.All("sn", "cpu_milli", "memory_mib", "gpu"),
	}
	alibabaPods = &table.Layout{
		Needs:    "a pod list has the columns name, cpu_milli, memory_mib, num_gpu and gpu_milli",
		Columns:  table.Plain("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "gpu_spec", "creation_time", "scheduled_time", "deletion_time"),
		Required: table.All("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"),
	}
)

func (n *Nodes) readAlibaba() error {
	n.notes.ignored(n.file, "the only other column of a node list is model")
	return n.file.Each(func(r *table.Row) {
		group := &nodeGroup{names: []string{r.Name("sn")}}
		group.Resources = alibabaResources(r, events.Quantity(r.Whole("gpu"))*events.Unit)
		if model := r.Text(modelAttribute); model != "" {
			group.setAttribute(modelAttribute, model)
		}
		n.add(r, "sn", group)
	})
}

// parseAlibabaPods keeps the order of the file, and the pods that never ran.
func parseAlibabaPods(file *table.Table, nodes *Nodes) (*Trace, error) {
	w, lines := newWorkload(PodList, file, nodes), map[string]int{}
	w.Notes.ignored(file, "the other columns of a pod list are gpu_spec, creation_time, scheduled_time and deletion_time", "qos", "podphase")
	w.lacksEnds = !file.Has("deletion_time")
	began := file.First("scheduled_time", "creation_time")
	err := file.Each(func(r *table.Row) {
		name := r.Name("name")
		r.Check("name", events.CheckName(name))
		if line, again := lines[name]; again {
			r.Failf("name: %s is already on line %d", name, line)
		}
		lines[name] = r.Line
		gpus := events.Quantity(r.Whole("num_gpu")) * events.Quantity(r.Whole("gpu_milli")) * events.Milli
		request := &events.Request{ID: name, Resources: alibabaResources(r, gpus)}
		if models := splitModels(r.Text("gpu_spec")); len(models) > 0 {
			request.Constraints = []events.Constraint{{Attribute: modelAttribute, In: models}}
		}
		pod := Entry{Body: request}
		pod.At, pod.Runs = alibabaTimes(r, began)
		r.Check("", check(request))
		w.noteIfMisfit(request, nodes.fit(request, 1), r.Line)
		w.Entries = append(w.Entries, pod)
	})
	if err != nil {
		return nil, err
	}
	return w.finish(), nil
}

// alibabaTimes returns when a pod was created, and its run if it ever ran. The run began at the time in a column.
func alibabaTimes(r *table.Row, began string) (events.Time, *Runs) {
	if r.Text("creation_time") == "" || r.Text(began) == "" {
		return 0, nil
	}
	run := Run{Lasts: Forever}
	if r.Text("deletion_time") != "" {
		run.Lasts = seconds(float64(r.Whole("deletion_time") - r.Whole(began)))
		if run.Lasts < 0 {
			r.Failf("deletion_time is before %s", began)
		}
	}
	return events.Time(r.Whole("creation_time")) * 1000, &Runs{Other: run}
}

// AtRecordedTimes puts a pod list in the order of its times, and leaves out the pods that never ran.
func (t *Trace) AtRecordedTimes() error {
	switch {
	case !slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Runs != nil }):
		return errors.New("no pod has a creation_time and a scheduled_time")
	case t.lacksEnds:
		return errors.New("the header lacks deletion_time, so no pod would ever end")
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

func alibabaResources(r *table.Row, gpus events.Quantity) events.Resources {
	return withoutZeros(events.Resources{
		events.CPU:    events.Quantity(r.Whole("cpu_milli")) * events.Milli,
		events.Memory: events.Quantity(r.Whole("memory_mib")) * events.MiB,
		events.GPU:    gpus,
	})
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
