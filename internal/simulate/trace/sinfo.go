package trace

import (
	"regexp"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
)

const sinfoCommand = "sinfo -N -o '%N|%R|%c|%m|%G'"

// sinfo is what Slurm's sinfo prints with -N: a row for each node and partition.
var sinfo = &table.Layout{
	Needs:    "for Slurm's nodes, save the output of: " + sinfoCommand,
	Columns:  append(table.Plain("PARTITION", "CPUS", "MEMORY", "GRES"), table.Column{Name: "NODELIST", Aliases: []string{"HOSTNAMES"}}),
	Required: table.All("NODELIST", "CPUS"),
}

// inParentheses matches the sockets of a generic resource, as in gpu:4(S:0,1), and the "(null)" of a node that has none.
var inParentheses = regexp.MustCompile(`\([^)]*\)`)

func (n *Nodes) readSinfo() error {
	n.overlap = true
	n.notes.ignored(n.file, sinfo.Needs)
	return n.file.Each(func(r *table.Row) {
		name := r.Name("NODELIST")
		if strings.ContainsAny(name, "[,") {
			r.Failf("the row has several nodes; %s", sinfo.Needs)
		}
		group := &nodeGroup{names: []string{name}, partitions: splitPartitions(r.Text("PARTITION"), n.partitions)}
		group.Resources = events.Resources{
			events.CPU:    events.Quantity(r.Whole("CPUS")) * events.Unit,
			events.Memory: events.Quantity(r.Integer("MEMORY", 0, table.MaxWhole)) * events.MiB,
		}
		for item := range strings.SplitSeq(inParentheses.ReplaceAllString(r.Text("GRES"), ""), ",") {
			group.addGres(r, strings.Split(strings.TrimSpace(item), ":"))
		}
		withoutZeros(group.Resources)
		n.add(r, "NODELIST", group)
	})
}

// addGres adds a generic resource, which is NAME[:TYPE][:no_consume][:COUNT].
func (g *nodeGroup) addGres(r *table.Row, parts []string) {
	name, count := parts[0], 1.0
	if name == "" || slices.Contains(parts, "no_consume") {
		return
	}
	if last := parts[len(parts)-1]; len(parts) > 1 && slurmAmount.MatchString(last) {
		count, parts = slurmNumber(r, "GRES", last, 1), parts[:len(parts)-1]
	}
	g.Resources[name] += slurmQuantity(name, count)
	if name == events.GPU && len(parts) > 1 {
		g.setAttribute(gpuModelAttribute, append(g.Attributes[gpuModelAttribute], parts[1])...)
	}
}
