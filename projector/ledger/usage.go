package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// UsagePart picks accounts and a period.
type UsagePart struct {
	// From and To must not be negative. Work that runs at the moment is taken to go on until To.
	From, To events.Time
	// Queue is a full path, and includes its descendants. An empty User means every user.
	Queue, User string
	By          events.Grouping
	// After is the key of the last row of the previous page, or nil.
	After *Account
}

// Usage passes each row under a queue to take, with its key and in order, until take returns false. A row has
// no resource-seconds if it used nothing or is not the requested user's.
//
// If the period starts in the trimmed part of the log, Usage counts from the log's opening, and returns that moment.
func (l *Ledger) Usage(ctx context.Context, at events.Moment, part UsagePart, take func(Account, events.Usage) bool) (trimmed *events.Moment, err error) {
	read, cutShort := 0, false
	outOfTime := func() bool {
		read++
		cutShort = read > events.MaxPageRows && ctx.Err() != nil // a page's worth is always read
		return cutShort
	}
	err = l.read(ctx, at, func(r reader) error {
		if part.To < r.Opening.Time {
			return NotKept(r.Opening, "usage up to %s is no longer kept", events.AtTime(part.To))
		}
		if part.From < r.Opening.Time {
			part.From, trimmed = r.Opening.Time, &r.Opening
		}
		return report{r, part, outOfTime}.rows(func(a Account, used amounts) bool {
			return take(a, events.Usage{Queue: a.Queue, User: a.User, Label: a.Value, ResourceSeconds: used.seconds()})
		})
	})
	if err == nil && cutShort {
		err = unavailable("usage could not be added up in time")
	}
	return trimmed, err
}

// report reads the usage of one query.
type report struct {
	reader
	UsagePart
	outOfTime func() bool
}

// taker is given what an account, or a group of them, has used. It returns false to stop.
type taker func(Account, amounts) bool

func (r report) rows(take taker) error {
	switch label, byLabel := r.By.Label(); {
	case byLabel:
		return r.byLabel(label, take)
	case r.By == events.ByQueue:
		return r.grouped(func(a Account) Account { return Account{Queue: a.Queue} }, take)
	case r.By == events.ByUser:
		return r.grouped(func(a Account) Account { return Account{User: a.User} }, take)
	}
	return r.wholeAccounts(*cmp.Or(r.After, &Account{}), take)
}

// wholeAccounts reads the accounts that have no label.
func (r report) wholeAccounts(after Account, take taker) error {
	return r.accounts(append(newSeries(meterTable), r.Queue...), after, take)
}

// grouped adds up the accounts that have the same key.
func (r report) grouped(keyOf func(Account) Account, take taker) error {
	groups := map[Account]amounts{}
	err := r.wholeAccounts(Account{}, func(a Account, used amounts) bool {
		groups[keyOf(a)] = groups[keyOf(a)].plus(used, 1)
		return true
	})
	inOrder := func(a, b Account) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.User, b.User)) }
	for _, key := range slices.SortedFunc(maps.Keys(groups), inOrder) {
		if err != nil || (r.After == nil || inOrder(key, *r.After) > 0) && !take(key, groups[key]) {
			break
		}
	}
	return err
}

// byLabel gives first what was used without a label, and then what was used with each of its values.
func (r report) byLabel(label string, take taker) error {
	if r.After != nil {
		return r.values(label, r.After.Value, take)
	}
	unlabelled, err := r.without(label)
	if err != nil || unlabelled == nil || !take(Account{}, unlabelled) {
		return err
	}
	return r.values(label, "", take)
}

// without returns what the requests that lack a label have used, or nil if there is no account.
func (r report) without(label string) (rest amounts, err error) {
	if err := r.wholeAccounts(Account{}, func(_ Account, used amounts) bool { rest = rest.plus(used, 1); return true }); err != nil {
		return nil, err
	}
	err = r.values(label, "", func(_ Account, used amounts) bool { rest = rest.plus(used, -1); return true })
	return rest, err
}

// values adds up the accounts of each value of a label, which are stored together.
func (r report) values(label, after string, take taker) error {
	const lastQueue = "\xff"
	var row Account
	var sum amounts
	more := true
	err := r.accounts(newSeries(labelMeterTable, label), Account{Label: label, Value: after, Queue: lastQueue}, func(a Account, used amounts) bool {
		if sum != nil && a.Value != row.Value {
			more, sum = take(row, sum), nil
		}
		row.Value, sum = a.Value, sum.plus(used, 1)
		return more
	})
	if err == nil && more && sum != nil {
		take(row, sum)
	}
	return err
}

// accounts reads the open accounts under the queue whose keys have a prefix.
func (r report) accounts(prefix []byte, after Account, take taker) (err error) {
	for a := after; !r.outOfTime(); {
		start := metersOf(a).keyAfter(math.MaxUint64)
		if bytes.Compare(start, prefix) < 0 {
			start = prefix
		}
		if !r.keys.SeekGE(start) || !bytes.HasPrefix(r.keys.Key(), prefix) {
			return r.keys.Error()
		}
		a, err = accountOf(r.keys.Key())
		if err != nil {
			return err
		}
		if !strings.HasPrefix(a.Queue+".", r.Queue+".") {
			continue
		}
		switch key, err := r.closedMeter(metersOf(a)); {
		case err != nil:
			return err
		case key != nil:
			continue
		}
		if used, err := r.used(a); err != nil || !take(a, used) {
			return err
		}
	}
	return nil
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

func (r report) used(a Account) (amounts, error) {
	if r.User != "" && r.User != a.User {
		return nil, nil
	}
	first, err := r.meterAt(a, r.From)
	if err != nil {
		return nil, err
	}
	last, err := r.meterAt(a, r.To)
	return last.used().plus(first.used(), -1), err
}

// amounts has a quantity times milliseconds for each resource.
type amounts map[string]*big.Int

func (m *meter) used() amounts {
	used := amounts{}
	for resource, d := range m.Totals {
		used[resource] = d.Used
	}
	return used
}

// plus adds a multiple of other amounts, in place unless sum is nil.
func (sum amounts) plus(other amounts, times int64) amounts {
	if sum == nil {
		sum = amounts{}
	}
	for resource, amount := range other {
		term := new(big.Int).Mul(amount, big.NewInt(times))
		sum[resource] = term.Add(term, cmp.Or(sum[resource], new(big.Int)))
	}
	return sum
}

func (sum amounts) seconds() map[string]json.Number {
	all := map[string]json.Number{}
	for resource, used := range sum {
		if used.Sign() != 0 {
			all[resource] = seconds(resource, used)
		}
	}
	return all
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
