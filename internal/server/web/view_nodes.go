package web

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector/timeline"
)

const (
	// mostNamedTiles is the most nodes that the map draws with their names and devices.
	mostNamedTiles = 120
	nodesPerPage   = 50
	troublePerPage = 5
)

// nodeOrder is the map's parameter sort.
type nodeOrder string

const (
	mostFreeFirst  nodeOrder = "most free"
	leastFreeFirst nodeOrder = "least free"
)

// nodesReply is the map of nodes, or a page of their list.
type nodesReply struct {
	// Total, States and FreeGPUs are about all nodes, and the rest is about those that match the filter.
	Total  int          `json:"total"`
	States []stateCount `json:"states"`
	// FreeGPUs counts the nodes on which a whole GPU is free.
	FreeGPUs int `json:"free_gpus"`
	// Resources and Keys are the choices to fill and to group by. Resource and Key are those in force.
	Resources []string `json:"resources"`
	Resource  string   `json:"resource"`
	Keys      []string `json:"keys"`
	Key       string   `json:"key"`
	Hints     []string `json:"hints,omitempty"`
	Matching  int      `json:"matching"`

	Trouble nodeList    `json:"trouble"`
	Groups  []nodeGroup `json:"groups,omitempty"`
	List    *nodeList   `json:"list,omitempty"`
}

type stateCount struct {
	State nodeState `json:"state"`
	Nodes int       `json:"nodes"`
}

type nodeGroup struct {
	Name  string     `json:"name"`
	Tiles []nodeTile `json:"tiles"`
}

// nodeTile is a node on the map. Its amounts are of the resource that fills it.
type nodeTile struct {
	Node   string        `json:"node"`
	States []nodeState   `json:"states"`
	Used   events.Number `json:"used"`
	Has    events.Number `json:"has"`
	Room   events.Number `json:"room"`
	// Detail is set if the map has few enough nodes to show it.
	Detail *nodeRow `json:"detail,omitempty"`
}

type nodeList struct {
	Page Page      `json:"page"`
	Rows []nodeRow `json:"rows"`
}

// nodeRow is all that is shown of a node, other than its work.
type nodeRow struct {
	Node       string                    `json:"node"`
	Partition  string                    `json:"partition"`
	Conditions []nodeCondition           `json:"conditions"`
	Attributes events.Map[events.Values] `json:"attributes,omitempty"`
	// Has is what the node had, if it is down.
	Has     events.Resources `json:"has"`
	Used    events.Resources `json:"used"`
	Room    events.Resources `json:"room"`
	Devices []gpuDevice      `json:"devices"`
}

func nodesView(ctx context.Context, scene Scene) (*nodesReply, error) {
	statuses := scene.Projector.NodeStatuses(ctx)
	machines := make([]*machine, len(statuses))
	for i := range statuses {
		machines[i] = new(machineOf(&statuses[i]))
	}
	slices.SortFunc(machines, func(x, y *machine) int { return timeline.CompareNames(x.Node, y.Node) })
	reply := surveyNodes(machines)
	words := nodeVocabulary{attributes: reply.Keys, resources: reply.Resources, fill: chosenOf(reply.Resources, scene.Params.Get("resource"))}
	reply.Keys = append([]string{partitionKey, stateKey}, slices.DeleteFunc(slices.Clone(reply.Keys), sameAs(partitionKey, stateKey, events.AgentAttribute))...)
	reply.Resource, reply.Key = words.fill, chosenOf(reply.Keys, scene.Params.Get("group"))

	matches, hints := words.parse(scene.Params.Get("filter"))
	machines = slices.DeleteFunc(machines, func(m *machine) bool { return !matches(m) })
	reply.Hints, reply.Matching = hints, len(machines)
	reply.Trouble = listOfNodes(troubled(machines), scene.PageNumber("trouble"), troublePerPage)
	sortByRoom(machines, nodeOrder(scene.Params.Get("sort")), reply.Resource)
	if scene.Params.Get("show") == "list" {
		reply.List = new(listOfNodes(machines, scene.PageNumber("page"), nodesPerPage))
	} else {
		reply.Groups = groupNodes(machines, reply.Key, reply.Resource)
	}
	return reply, nil
}

// surveyNodes fills in what does not depend on the parameters. Its Keys are the nodes' attributes.
func surveyNodes(machines []*machine) *nodesReply {
	reply := &nodesReply{Total: len(machines), States: []stateCount{}}
	resources, attributes, counts := events.Resources{}, map[string]bool{}, map[nodeState]int{}
	for _, m := range machines {
		maps.Copy(resources, m.offered())
		for key := range m.Attributes {
			attributes[key] = true
		}
		for _, c := range m.conditions {
			counts[c.State]++
		}
		if m.Room[events.GPU] >= events.Unit {
			reply.FreeGPUs++
		}
	}
	for _, state := range nodeStates {
		if counts[state] > 0 {
			reply.States = append(reply.States, stateCount{state, counts[state]})
		}
	}
	if len(resources) == 0 {
		resources[events.CPU] = 0
	}
	reply.Resources, reply.Keys = text.ResourceNames(resources), slices.Sorted(maps.Keys(attributes))
	return reply
}

// troubled returns the nodes that need attention, the gravest and then the latest first.
func troubled(machines []*machine) []*machine {
	found := slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool { return !m.isTroubled() })
	slices.SortStableFunc(found, func(x, y *machine) int {
		return cmp.Or(compareStates(x.state(), y.state()), cmp.Compare(y.conditions[0].Since.Time, x.conditions[0].Since.Time))
	})
	return found
}

// sortByRoom puts last the nodes that have none of the resource. For any other order, it leaves the nodes by name.
func sortByRoom(machines []*machine, order nodeOrder, resource string) {
	sign := map[nodeOrder]int{mostFreeFirst: -1, leastFreeFirst: 1}[order]
	if sign == 0 {
		return
	}
	hasAny := func(m *machine) events.Quantity { return min(m.Resources[resource], 1) }
	slices.SortStableFunc(machines, func(x, y *machine) int {
		return cmp.Or(cmp.Compare(hasAny(y), hasAny(x)), sign*cmp.Compare(x.Room[resource], y.Room[resource]))
	})
}

func listOfNodes(machines []*machine, number, size int) nodeList {
	list := nodeList{Page: pageOf(len(machines), number, size), Rows: []nodeRow{}}
	for _, m := range machines[list.Page.From:list.Page.To] {
		list.Rows = append(list.Rows, m.row())
	}
	return list
}

func groupNodes(machines []*machine, key, resource string) (groups []nodeGroup) {
	places := map[string]int{}
	for _, m := range machines {
		name := m.groupBy(key)
		if _, known := places[name]; !known {
			places[name], groups = len(groups), append(groups, nodeGroup{Name: name})
		}
		tile := m.tile(resource)
		if len(machines) <= mostNamedTiles {
			tile.Detail = new(m.row())
		}
		group := &groups[places[name]]
		group.Tiles = append(group.Tiles, tile)
	}
	return groups
}

func (m *machine) tile(resource string) nodeTile {
	tile := nodeTile{Node: m.Node, Used: m.Used[resource].Number(resource), Has: m.offered()[resource].Number(resource), Room: m.Room[resource].Number(resource)}
	for _, c := range m.conditions {
		tile.States = append(tile.States, c.State)
	}
	return tile
}

func (m *machine) row() nodeRow {
	attributes := maps.Clone(m.Attributes)
	delete(attributes, events.AgentAttribute) // it is of use only to the agent
	return nodeRow{
		Node: m.Node, Partition: m.Partition, Conditions: m.conditions, Attributes: attributes,
		Has: m.offered(), Used: m.Used, Room: m.Room, Devices: m.devices(),
	}
}
