package ledger

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
)

// nodeLoad is what runs on a node. It is kept because a node that moves to another partition takes its work along.
type nodeLoad struct {
	Partition string                                `msgpack:"p"`
	ByLeaf    map[string]map[string]events.Quantity `msgpack:"l"`
}

func (w *writer) loadOf(node string) (*nodeLoad, error) {
	if load := w.loads[node]; load != nil {
		return load, nil
	}
	load := &nodeLoad{ByLeaf: map[string]map[string]events.Quantity{}}
	w.loads[node] = load
	data, held, err := w.db.Get(newSeries(loadTable, node))
	if errors.Is(err, pebble.ErrNotFound) {
		return load, nil
	} else if err != nil {
		return nil, err
	}
	defer held.Close()
	return load, msgpack.Unmarshal(data, load)
}

// chargePartition adds allocations that start, or with a negative number end, to their partition's meters.
func (w *writer) chargePartition(grant *events.Grant, now events.Time, times int64) error {
	if !w.scope.partitions {
		return nil
	}
	load, err := w.moveLoad(grant.Node, grant.Partition, now)
	if err != nil {
		return err
	}
	used := load.ByLeaf[grant.Queue]
	if used == nil {
		used = map[string]events.Quantity{}
		load.ByLeaf[grant.Queue] = used
	}
	for resource, amount := range grant.Resources {
		used[resource] += events.Quantity(times) * amount
		if used[resource] == 0 {
			delete(used, resource)
		}
	}
	if len(used) == 0 {
		delete(load.ByLeaf, grant.Queue)
	}
	return w.addToPartition(grant.Partition, grant.Queue, grant.Resources, now, times)
}

// moveLoad returns a node's load, which from now on counts in the given partition.
func (w *writer) moveLoad(node, partition string, now events.Time) (*nodeLoad, error) {
	load, err := w.loadOf(node)
	if err != nil || load.Partition == partition {
		return load, err
	}
	for leaf, used := range load.ByLeaf {
		err = errors.Join(err, w.addToPartition(load.Partition, leaf, used, now, -1), w.addToPartition(partition, leaf, used, now, +1))
	}
	load.Partition = partition
	return load, err
}

func (w *writer) addToPartition(partition, leaf string, used events.Resources, now events.Time, times int64) error {
	return errors.Join(
		w.addToMeter(Account{Partition: partition, Queue: leaf}, used, now, times),
		w.addToMeter(Account{Partition: partition, Queue: events.RootQueue}, used, now, times))
}

func (w *writer) putLoads() {
	for node, load := range w.loads {
		if len(load.ByLeaf) == 0 {
			w.delete(newSeries(loadTable, node))
		} else {
			w.put(newSeries(loadTable, node), load)
		}
	}
}
