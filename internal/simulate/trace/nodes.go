package trace

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
)

// maxNodes bounds what the counts of a table add up to.
const maxNodes = 200_000

// The attributes that a table can give a node.
const (
	modelAttribute    = "model"
	gpuModelAttribute = "gpu_model"
	// partitionsAttribute lists a node's partitions where those may overlap, as Slurm's do and Allot's do not.
	partitionsAttribute = "partitions"
)

var (
	nodeAttributes = []string{modelAttribute, gpuModelAttribute, events.RackAttribute}
	nodeTable      = &table.Layout{
		Needs: "a table of nodes has the column name, and one for each resource, such as cpu",
		Columns: slices.Concat([]table.Column{
			{Name: "name", Aliases: []string{"node", "node_name", "host", "hostname"}},
			{Name: "count", Aliases: []string{"quantity", "qty"}},
			{Name: "partition", Aliases: []string{"partitions"}},
		}, commonResources, table.Plain(nodeAttributes...)),
		Required: table.All("name"),
	}
)

// Nodes are the nodes for a trace that has none of its own.
type Nodes struct {
	file   *table.Table
	groups []*nodeGroup
	byName map[string]*nodeGroup
	// uncommon has the resources other than cpu, memory, gpu and disk.
	uncommon []string
	// overlap is true if partitions are sets that a node may be in several of.
	overlap bool
	// partitions names those of the jobs too, so that both spell them alike.
	partitions *renamer
	renamed    cases
	notes      Notes
}

// nodeGroup is the nodes of one row.
type nodeGroup struct {
	events.Heartbeat
	names, partitions []string
	line              int
}

// ReadNodes reads a table of nodes, the output of Slurm's sinfo, or a node list of Alibaba's.
func ReadNodes(path string) (*Nodes, error) { return readFile(path, parseNodes) }

func parseNodes(name string, file *bufio.Reader) (*Nodes, error) {
	nodes, err := openTable(name, file, alibabaNodes, sinfo, nodeTable)
	if errors.Is(err, table.ErrNoHeader) {
		return nil, fmt.Errorf("%w; %s. For Slurm's nodes, save the output of: %s", err, nodeTable.Needs, sinfoCommand)
	} else if err != nil {
		return nil, err
	}
	n := &Nodes{file: nodes, byName: map[string]*nodeGroup{}}
	n.partitions = newRenamer(notInNames, &n.renamed)
	switch nodes.Layout {
	case alibabaNodes:
		err = n.readAlibaba()
	case sinfo:
		err = n.readSinfo()
	default:
		err = n.readTable()
	}
	if err == nil && len(n.byName) == 0 {
		err = nodes.HeaderError(errors.New("every count is 0, so there are no nodes"))
	}
	n.notes.about(nodes, n.renamed, "name", renamedNote)
	return n, err
}

func (n *Nodes) readTable() error {
	others := n.file.Others()
	if len(others) > events.MaxUncommonResources {
		return n.file.HeaderError(fmt.Errorf("there are more than the limit of %d columns for other resources", events.MaxUncommonResources))
	}
	for _, title := range others {
		if name := resourceName(title); n.file.AddNumeric(title, name) {
			n.uncommon = append(n.uncommon, name)
		}
	}
	n.notes.ignored(n.file, "a resource's column has numbers")
	resources := append(resourcesIn(n.file, commonResources), n.uncommon...)
	if len(resources) == 0 {
		return n.file.HeaderError(errors.New("the header has no resource; " + nodeTable.Needs))
	}
	return n.file.Each(func(r *table.Row) {
		group := &nodeGroup{names: nodeNames(r), partitions: splitPartitions(r.Text("partition"), n.partitions)}
		group.Resources = readResources(r, resources)
		for _, attribute := range nodeAttributes {
			if value := r.Text(attribute); value != "" {
				group.setAttribute(attribute, value)
			}
		}
		n.add(r, "name", group)
	})
}

// resourceName makes "Local SSDs" local_ssds, and keeps a name such as example.com/fpga.
func resourceName(title string) string {
	parts := strings.Split(strings.ToLower(strings.TrimSpace(title)), "/")
	for i, part := range parts {
		parts[i] = validName(part, notInNames)
	}
	return strings.Trim(strings.Join(parts, "/"), "_")
}

// nodeNames numbers the nodes of a row that has several: big-1, big-2 and so on.
func nodeNames(r *table.Row) (names []string) {
	name, count := r.Name("name"), 1
	if strings.Contains(name, "[") {
		r.Failf("name: %.40q is a range; give one name, and the number of nodes in the column count", name)
	}
	name = validName(name, notInNames)
	r.Check("name", events.CheckName(name))
	if r.Text("count") != "" {
		count = r.Integer("count", 0, maxNodes)
	}
	if count == 1 {
		return []string{name}
	}
	for i := range count {
		names = append(names, name+"-"+strconv.Itoa(i+1))
	}
	return names
}

// splitPartitions reads a list such as "batch*,long". The star is how Slurm marks its default.
func splitPartitions(list string, names *renamer) (partitions []string) {
	for name := range strings.FieldsFuncSeq(list, func(c rune) bool { return strings.ContainsRune(table.Separators+"*", c) }) {
		if name = strings.TrimSpace(name); name != "" {
			partitions = append(partitions, names.name(name))
		}
	}
	return partitions
}

func (g *nodeGroup) setAttribute(name string, values ...string) {
	if g.Attributes == nil {
		g.Attributes = events.Map[events.Values]{}
	}
	g.Attributes[name] = slices.Compact(slices.Sorted(slices.Values(values)))
}

// add takes a row's nodes. A node may be listed again for each of its partitions.
func (n *Nodes) add(r *table.Row, nameColumn string, group *nodeGroup) {
	if len(group.names) == 0 {
		return
	}
	r.Check("", check(&group.Heartbeat))
	if first := n.byName[group.names[0]]; first != nil && first.isRelistedAs(group) {
		first.partitions, n.overlap = append(first.partitions, group.partitions...), true
		return
	}
	for _, name := range group.names {
		r.Check(nameColumn, events.CheckName(name))
		if first := n.byName[name]; first != nil {
			r.Failf("%s: %s is already on line %d", nameColumn, name, first.line)
		}
		n.byName[name] = group
	}
	if len(n.byName) > maxNodes {
		r.Failf("there are more than the limit of %d nodes", maxNodes)
	}
	group.line = r.Line
	n.groups, n.overlap = append(n.groups, group), n.overlap || len(group.partitions) > 1
}

func (g *nodeGroup) isRelistedAs(other *nodeGroup) bool {
	isNew := len(g.partitions) > 0 && len(other.partitions) > 0 && !slices.Contains(g.partitions, other.partitions[0])
	return isNew && slices.Equal(g.names, other.names) && maps.Equal(g.Resources, other.Resources)
}

// join returns the inputs by which the nodes join. It must come before any question about what fits them.
func (n *Nodes) join() (entries []Entry) {
	for _, group := range n.groups {
		switch {
		case len(group.partitions) == 0:
		case n.overlap:
			group.setAttribute(partitionsAttribute, group.partitions...)
		case group.partitions[0] != events.DefaultPartition:
			group.Partition = group.partitions[0]
		}
		for _, name := range group.names {
			entries = append(entries, Entry{Sender: name, Body: &group.Heartbeat})
		}
	}
	return entries
}
