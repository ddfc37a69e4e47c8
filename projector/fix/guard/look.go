package guard

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// Cluster is what guards read. Node and Request return nil if there is none of that name.
type Cluster interface {
	Config() (*events.Config, error)
	// Queues returns at least the rows of a queue.
	Queues(queue string) ([]events.QueueView, error)
	Node(name string) (*events.NodeView, error)
	Bookings() ([]events.BookingView, error)
	Request(id events.RequestID) (*events.RequestReply, error)
	Dependents(id events.RequestID) (events.Dependents, error)
}

// sighting is how a thing is now.
type sighting struct {
	// facts are what a guard compares. They must encode the same after a trip through a query's JSON.
	facts any
	// change is what to tell the user if they differ.
	change string
}

func look(cluster Cluster, kind Kind, name string) (sighting, error) {
	switch kind {
	case Setting, Config:
		config, err := cluster.Config()
		if err != nil {
			return sighting{}, err
		}
		if kind == Config {
			return sighting{config.Version(), "the config has changed"}, nil
		}
		return lookAtSetting(config, name), nil
	case Max:
		return lookAtMax(cluster, name)
	case Node:
		node, err := cluster.Node(name)
		return lookAtNode(node, name), err
	case Booking:
		bookings, err := cluster.Bookings()
		return lookAtBooking(bookings, name), err
	case Request, Work:
		reply, err := cluster.Request(events.RequestID(name))
		if reply != nil && kind == Work {
			reply.Dependents, err = cluster.Dependents(reply.Request.Request)
		}
		return lookAtRequest(reply, name, kind), err
	}
	return sighting{}, fmt.Errorf("this release cannot check a guard of the kind %q", kind)
}

func lookAtSetting(config *events.Config, name string) sighting {
	value := valueOf(config, name)
	if value == nil {
		return sighting{nil, name + " is no longer set"}
	}
	return sighting{value, fmt.Sprintf("%s has changed, and is now %s", name, value)}
}

// valueOf returns the JSON of QUEUE.KEY or preemption.KEY. A queue that lacks the key may inherit it, so the nearest ancestor's then counts.
func valueOf(config *events.Config, name string) (value json.RawMessage) {
	path, key := cutLast(name)
	if path == "preemption" {
		return keyOf(config.Preemption, key)
	}
	for ; value == nil && path != ""; path, _ = cutLast(path) {
		config.WithQueue(path, func(q *events.Queue) { value = keyOf(q, key) })
	}
	return value
}

func cutLast(path string) (parent, name string) {
	dot := strings.LastIndexByte(path, '.')
	return path[:max(dot, 0)], path[dot+1:]
}

func keyOf(section any, key string) json.RawMessage {
	var keys map[string]json.RawMessage
	data, _ := json.Marshal(section) // a config always marshals, to an object
	_ = json.Unmarshal(data, &keys)
	return keys[key]
}

func lookAtMax(cluster Cluster, name string) (sighting, error) {
	queue, rest, _ := strings.Cut(name, "/")
	partition, resource, _ := strings.Cut(rest, "/")
	rows, err := cluster.Queues(queue)
	var amount events.Quantity
	if i := slices.IndexFunc(rows, func(q events.QueueView) bool { return q.Queue == queue && q.Partition == partition }); i >= 0 {
		amount = rows[i].Max[resource]
	}
	return sighting{amount, fmt.Sprintf("the max of %s has changed, and now comes to %s %s", queue, amount.Text(resource), resource)}, err
}

func lookAtNode(n *events.NodeView, name string) sighting {
	if n == nil {
		return sighting{nil, "the node " + name + " has been removed"}
	}
	service := events.NodeDescription{
		Maintenance: n.Maintenance, MaintenanceReason: n.MaintenanceReason, MaintenanceUntil: n.MaintenanceUntil, Windows: n.Windows, SetAside: n.SetAside,
	}
	return sighting{service, "the maintenance of " + name + " has changed"}
}

func lookAtBooking(bookings []events.BookingView, id string) sighting {
	i := slices.IndexFunc(bookings, func(b events.BookingView) bool { return b.ID == id })
	if i < 0 {
		return sighting{nil, "the booking " + id + " has ended"}
	}
	return sighting{bookings[i], "the booking " + id + " has begun or been replaced"}
}

func lookAtRequest(reply *events.RequestReply, id string, kind Kind) sighting {
	if reply == nil {
		return sighting{nil, id + " has ended"}
	}
	r := &reply.Request
	facts := []any{r.Submitted, r.State, r.Cancelling, r.Verdict == events.VerdictBlocked, r.Count, r.Priority, r.MaxRunning}
	if kind == Work {
		facts = append(facts, r.Pending, r.Ended, reply.Dependents)
		for _, a := range reply.Allocations {
			facts = append(facts, a.Allocation)
		}
	}
	switch {
	case r.State == events.PhaseFinished:
		return sighting{facts, fmt.Sprintf("%s has ended (%s)", id, r.Outcome)}
	case r.Cancelling:
		return sighting{facts, id + " has been cancelled"}
	case r.State == events.PhaseRunning:
		return sighting{facts, id + " has started"}
	case reply.Dependents.Count > 0:
		return sighting{facts, id + " has been changed, or the requests that wait for it have"}
	case kind == Work && r.Running+r.Ended > 0:
		return sighting{facts, id + " has been changed, or some of it has started or ended"}
	}
	return sighting{facts, id + " has been changed, unblocked or submitted anew"}
}
