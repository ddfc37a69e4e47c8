package trace

import (
	"maps"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
	"github.com/allot/allot/internal/text"
)

// workload builds a trace from a table whose rows are jobs.
type workload struct {
	*Trace
	file *table.Table
	// nodes is nil if none were given.
	nodes *Nodes

	users, queues, partitionNames *renamer
	ids                           jobIDs
	renamed, misfits              cases
	// partitions has those that jobs name, and whether a node is in each.
	partitions map[string]bool
}

func newWorkload(format Format, file *table.Table, nodes *Nodes) *workload {
	w := &workload{
		Trace: &Trace{Format: format, Dropped: Drops{}}, file: file, nodes: nodes,
		ids: jobIDs{taken: map[[2]string]bool{}}, partitions: map[string]bool{},
	}
	w.users, w.queues = newRenamer(notInNames, &w.renamed), newRenamer(notInQueues, &w.renamed)
	w.partitionNames = newRenamer(notInNames, &w.renamed)
	if nodes != nil {
		w.partitionNames, nodes.partitions.changes = nodes.partitions, &w.renamed
		nodes.overlap = nodes.overlap || format == Sacct
		w.Entries, w.Notes = nodes.join(), nodes.notes
	}
	return w
}

// confine keeps a request to the partitions in a list. It passes over those that have no nodes.
func (w *workload) confine(r *events.Request, list string) {
	names := slices.DeleteFunc(splitPartitions(list, w.partitionNames), func(name string) bool {
		if _, known := w.partitions[name]; !known {
			w.partitions[name] = w.nodes.havePartition(name) || name == events.DefaultPartition && !w.nodes.overlap
		}
		return !w.partitions[name]
	})
	switch {
	case len(names) == 0, w.nodes == nil && w.Format == Sacct:
	case w.nodes != nil && w.nodes.overlap:
		r.Constraints = append(r.Constraints, events.Constraint{Attribute: partitionsAttribute, In: names})
	case names[0] != events.DefaultPartition:
		r.Partition = names[0]
	}
}

// noteIfMisfit counts a job that no node could take. It stays in the trace, since a config or a server's own nodes may yet let it run.
func (w *workload) noteIfMisfit(r *events.Request, fits bool, line int) {
	switch {
	case fits:
	case w.misfits.count == 0:
		w.misfits.add("line %d %s", line, w.nodes.misfit(r))
	default:
		w.misfits.count++
	}
}

// finish adds the notes that any kind of table may need.
func (w *workload) finish() *Trace {
	w.Notes.about(w.file, w.renamed, "name", renamedNote)
	w.Notes.about(w.file, w.ids.repeats, "row", "each row is a job of its own, including %s with the id of an earlier one")
	w.Notes.about(w.file, w.misfits, "job", "the nodes cannot hold %s")
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(w.partitions)), func(name string) bool { return w.partitions[name] })
	if len(unknown) > 0 {
		w.Notes.addf(w.file, "ignored the jobs' partitions that no node is in: %s", text.Names(unknown))
	}
	if w.nodes != nil {
		w.noteUnused()
	}
	return w.Trace
}

// noteUnused names what the nodes have that no job asks for, since a column may have been meant as something else.
func (w *workload) noteUnused() {
	if idle := slices.DeleteFunc(slices.Clone(w.nodes.uncommon), func(name string) bool { return w.file.Has(name) }); len(idle) > 0 && w.Format != Sacct {
		w.Notes.addf(w.nodes.file, "the nodes offer %s, for which the jobs have no column", text.Names(idle))
	}
	idle := map[string]bool{}
	for _, group := range w.nodes.groups {
		if group.Partition != "" && !w.partitions[group.Partition] {
			idle[group.Partition] = true
		}
	}
	if len(idle) > 0 {
		w.Notes.addf(w.nodes.file, "no job names the partition %s; a config's default_partition or shared_partitions sends jobs there",
			text.Names(slices.Sorted(maps.Keys(idle))))
	}
}
