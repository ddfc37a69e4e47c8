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

// meter is all that an account had used by some time, and what it held then.
// Usage over a period is the difference of two readings, however much ran between them.
type meter struct {
	Time  events.Time     `msgpack:"time"`
	Dials map[string]dial `msgpack:"dials"`

	key []byte // where it was last stored
}

// dial is one resource: Held is a sum of quantities, and Used of quantities times milliseconds.
type dial struct {
	Held *big.Int `msgpack:"h"`
	Used *big.Int `msgpack:"u"`
}

func (m *meter) advance(to events.Time) {
	elapsed, used := big.NewInt(int64(to-m.Time)), new(big.Int)
	for _, d := range m.Dials {
		d.Used.Add(d.Used, used.Mul(d.Held, elapsed))
	}
	m.Time = to
}

func (m *meter) idle() bool {
	for _, d := range m.Dials {
		if d.Held.Sign() != 0 {
			return false
		}
	}
	return true
}

func (r reader) meterAt(a Account, at events.Time) (m *meter, err error) {
	m = &meter{Dials: map[string]dial{}}
	m.key, err = r.last(metersOf(a), uint64(at), m)
	m.advance(at)
	return m, err
}

// charge enters an allocation that starts or ends.
func (w *writer) charge(d events.Decision) error {
	switch fact := d.Fact.(type) {
	case *events.Allocated:
		return w.hold(&fact.Grant, d.Time, +1)
	case *events.Released:
		return w.hold(&fact.Grant, d.Time, -1)
	}
	return nil
}

func (w *writer) hold(grant *events.Grant, now events.Time, times int64) (err error) {
	a := Account{grant.Queue, grant.Request.User()}
	m := w.meters[a]
	switch {
	case m == nil:
		if m, err = w.meterAt(a, now); err != nil {
			return err
		}
		w.meters[a] = m
	case m.Time != now:
		w.putMeter(a, m)
		m.advance(now)
	}
	for resource, amount := range grant.Resources {
		d, known := m.Dials[resource]
		if !known {
			d = dial{Held: new(big.Int), Used: new(big.Int)}
			m.Dials[resource] = d
		}
		d.Held.Add(d.Held, big.NewInt(times*int64(amount)))
	}
	return nil
}

func (w *writer) putMeter(a Account, m *meter) {
	if key := metersOf(a).key(uint64(m.Time)); !bytes.Equal(key, m.key) {
		w.waste.add(m.key)
		m.key = key
	}
	w.put(m.key, m)
}

func (w *writer) putMeters() {
	for a, m := range w.meters {
		if w.putMeter(a, m); m.idle() {
			w.waste.Idle = append(w.waste.Idle, m.key)
		}
	}
}

// UsagePart picks accounts and a period.
type UsagePart struct {
	// From and To must lie between 0 and the time of the moment.
	From, To events.Time
	// Queue is the path of the queue that the accounts are in or under, and User may be empty.
	Queue, User string
	// After is the account to go on after.
	After Account
}

// Usage gives take each account under a queue, in order, until it returns
// false. One that is another user's, or held nothing, has no resource-seconds.
//
// If the period starts in a part of the log that was trimmed, it counts from the end of that part, and returns that moment.
func (l *Ledger) Usage(ctx context.Context, at events.Moment, part UsagePart, take func(events.Usage) bool) (trimmed *events.Moment, err error) {
	err = l.read(ctx, at, func(r reader) error {
		if part.To < r.Opening.Time {
			return r.notKept("usage up to %s is no longer kept", events.AtTime(part.To))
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
		start := metersOf(a).past(math.MaxUint64)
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
		if a = (Account{names[0], names[1]}); !strings.HasPrefix(a.Queue+".", part.Queue+".") {
			continue
		}
		switch key, err := r.closed(metersOf(a)); {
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

// closed returns the key of an account's last meter if it has held nothing since the opening, and otherwise nil.
func (r reader) closed(meters series) ([]byte, error) {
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
	for resource, d := range last.Dials {
		if before, known := first.Dials[resource]; known {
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
