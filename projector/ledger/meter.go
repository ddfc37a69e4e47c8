package ledger

import (
	"bytes"
	"errors"
	"math/big"

	"github.com/allot/allot/events"
)

// Account is one user in one leaf. With a Label, it is only their requests in which that label has the Value.
// With a Partition, it is all users of a queue on that partition's nodes.
type Account struct {
	Queue string `json:"q,omitempty"`
	User  string `json:"u,omitempty"`
	Label string `json:"l,omitempty"`
	Value string `json:"v,omitempty"`

	Partition string `json:"-"`
}

// meter is an account's running totals at one time. Usage over a period is the difference of two meters, however much ran between them.
type meter struct {
	Time   events.Time      `msgpack:"time"`
	Totals map[string]total `msgpack:"dials"`

	key []byte // where it was last stored
}

// total is a meter's entry for one resource. Allocated is the quantity in use, and Used is the sum so far of quantity times milliseconds.
type total struct {
	Allocated *big.Int `msgpack:"h"`
	Used      *big.Int `msgpack:"u"`
}

func (m *meter) advance(to events.Time) {
	elapsed, used := big.NewInt(int64(to-m.Time)), new(big.Int)
	for _, d := range m.Totals {
		d.Used.Add(d.Used, used.Mul(d.Allocated, elapsed))
	}
	m.Time = to
}

func (m *meter) idle() bool {
	for _, d := range m.Totals {
		if d.Allocated.Sign() != 0 {
			return false
		}
	}
	return true
}

func (r reader) meterAt(a Account, at events.Time) (m *meter, err error) {
	m = &meter{Totals: map[string]total{}}
	m.key, err = r.last(metersOf(a), uint64(at), m)
	m.advance(at)
	return m, err
}

// charge updates the meters for an allocation of a request that starts or ends, and for a node that changes.
func (w *writer) charge(d events.Decision, r *liveRequest) error {
	switch fact := d.Fact.(type) {
	case *events.Allocated:
		return w.addAllocations(&fact.Grant, r.Labels, d.Time, +1)
	case *events.Released:
		return w.addAllocations(&fact.Grant, r.Labels, d.Time, -1)
	case *events.NodeChanged:
		if w.scope.partitions {
			_, err := w.moveLoad(fact.Node, fact.Partition, d.Time)
			return err
		}
	}
	return nil
}

func (w *writer) addAllocations(grant *events.Grant, labels map[string]string, now events.Time, times int64) error {
	if !w.scope.usage {
		return nil
	}
	whole := Account{Queue: grant.Queue, User: grant.Request.User()}
	for label, value := range labels {
		if value == "" { // it counts as no label
			continue
		}
		if err := w.addToMeter(Account{Queue: whole.Queue, User: whole.User, Label: label, Value: value}, grant.Resources, now, times); err != nil {
			return err
		}
	}
	return errors.Join(w.addToMeter(whole, grant.Resources, now, times), w.chargePartition(grant, now, times))
}

func (w *writer) addToMeter(a Account, resources events.Resources, now events.Time, times int64) (err error) {
	m := w.meters[a]
	switch {
	case m == nil:
		m, err = w.meterAt(a, now)
		if err != nil {
			return err
		}
		w.meters[a] = m
	case m.Time != now:
		w.putMeter(a, m)
		m.advance(now)
	}
	for resource, amount := range resources {
		d, known := m.Totals[resource]
		if !known {
			d = total{Allocated: new(big.Int), Used: new(big.Int)}
			m.Totals[resource] = d
		}
		d.Allocated.Add(d.Allocated, big.NewInt(times*int64(amount)))
	}
	return nil
}

func (w *writer) putMeter(a Account, m *meter) {
	if key := metersOf(a).key(uint64(m.Time)); !bytes.Equal(key, m.key) {
		w.garbage.add(m.key)
		m.key = key
	}
	w.put(m.key, m)
}

func (w *writer) putMeters() {
	for a, m := range w.meters {
		w.putMeter(a, m)
		if m.idle() {
			w.garbage.Idle = append(w.garbage.Idle, m.key)
		}
	}
}
