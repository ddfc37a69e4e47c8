package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strings"

	"github.com/allot/allot/events"
)

// Account is one user in one leaf.
type Account struct {
	Queue string `json:"q"`
	User  string `json:"u"`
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

// charge updates a meter for an allocation that starts or ends.
func (w *writer) charge(d events.Decision) error {
	switch fact := d.Fact.(type) {
	case *events.Allocated:
		return w.addAllocations(&fact.Grant, d.Time, +1)
	case *events.Released:
		return w.addAllocations(&fact.Grant, d.Time, -1)
	}
	return nil
}

func (w *writer) addAllocations(grant *events.Grant, now events.Time, times int64) (err error) {
	a := Account{grant.Queue, grant.Request.User()}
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
	for resource, amount := range grant.Resources {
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

// UsagePart picks accounts and a period.
type UsagePart struct {
	// From and To must lie between 0 and the time of the moment.
	From, To events.Time
	// Queue is a full path, and includes its descendants. An empty User means every user.
	Queue, User string
	// After is the last account of the previous page.
	After Account
}

// Usage passes each account under a queue to take, in order, until take returns false. An account has
// no resource-seconds if it used nothing or is not the requested user's.
//
// If the period starts in the trimmed part of the log, Usage counts from the log's opening, and returns that moment.
func (l *Ledger) Usage(ctx context.Context, at events.Moment, part UsagePart, take func(events.Usage) bool) (trimmed *events.Moment, err error) {
	err = l.read(ctx, at, func(r reader) error {
		if part.To < r.Opening.Time {
			return NotKept(r.Opening, "usage up to %s is no longer kept", events.AtTime(part.To))
		}
		if part.From < r.Opening.Time {
			part.From, trimmed = r.Opening.Time, &r.Opening
		}
		return r.usages(part, take)
	})
	return trimmed, err
}

func (r reader) usages(part UsagePart, take func(events.Usage) bool) error {
	prefix := append([]byte{Version, meterTable}, part.Queue...)
	for a := part.After; ; {
		start := metersOf(a).keyAfter(math.MaxUint64)
		if bytes.Compare(start, prefix) < 0 {
			start = prefix
		}
		if !r.keys.SeekGE(start) || !bytes.HasPrefix(r.keys.Key(), prefix) {
			return r.keys.Error()
		}
		names := strings.SplitN(string(r.keys.Key()[len(newSeries(meterTable)):]), "\x00", 3)
		if len(names) < 3 {
			return errors.New("a meter's key lacks its names")
		}
		a = Account{names[0], names[1]}
		if !strings.HasPrefix(a.Queue+".", part.Queue+".") {
			continue
		}
		switch key, err := r.closedMeter(metersOf(a)); {
		case err != nil:
			return err
		case key != nil:
			continue
		}
		usage, err := r.usage(a, part)
		if err != nil || !take(usage) {
			return err
		}
	}
}

// closedMeter returns the key of an account's last meter if the account has been idle since the log's opening, and otherwise nil.
func (r reader) closedMeter(meters series) ([]byte, error) {
	if r.Opening.N == 0 {
		return nil, nil
	}
	var m meter
	key, err := r.last(meters, math.MaxUint64, &m)
	if m.Time > r.Opening.Time || !m.idle() {
		key = nil
	}
	return key, err
}

func (r reader) usage(a Account, part UsagePart) (events.Usage, error) {
	usage := events.Usage{Queue: a.Queue, User: a.User, ResourceSeconds: map[string]json.Number{}}
	if part.User != "" && part.User != a.User {
		return usage, nil
	}
	first, err := r.meterAt(a, part.From)
	if err != nil {
		return usage, err
	}
	last, err := r.meterAt(a, part.To)
	for resource, d := range last.Totals {
		if before, known := first.Totals[resource]; known {
			d.Used.Sub(d.Used, before.Used)
		}
		if d.Used.Sign() != 0 {
			usage.ResourceSeconds[resource] = seconds(resource, d.Used)
		}
	}
	return usage, err
}

// seconds turns a quantity times milliseconds into the resource's own unit times seconds.
func seconds(resource string, used *big.Int) json.Number {
	divisor := int64(1000)
	if !events.CountsBytes(resource) {
		divisor *= int64(events.Unit)
	}
	exact := new(big.Rat).SetFrac(used, big.NewInt(divisor))
	decimals, _ := exact.FloatPrec()
	return json.Number(exact.FloatString(decimals))
}
