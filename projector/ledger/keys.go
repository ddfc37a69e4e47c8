package ledger

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
)

// version starts every key. A store with keys of another version is built anew.
const version = 1

// After the version comes a table's letter, then names that each end in a zero
// byte, and then a number of 8 bytes, big-endian. Values are MessagePack.
const (
	cursorTable   = 'c' // how far the log has been read
	decisionTable = 'd' // request, n: a decision that names the request
	summaryTable  = 's' // request, n: its summary after a decision that changed it
	meterTable    = 'u' // queue, user, time: their meter after the last decision of that millisecond
)

var cursorKey = []byte{version, cursorTable}

// cursor is the last decision in the store. Its chain value stands for all that came before it.
type cursor struct {
	N     uint64 `msgpack:"n"`
	Chain string `msgpack:"chain"`
}

// series is the start of keys that differ only in their number.
type series []byte

func decisionsOf(id events.RequestID) series { return newSeries(decisionTable, string(id)) }
func summariesOf(id events.RequestID) series { return newSeries(summaryTable, string(id)) }
func metersOf(a Account) series              { return newSeries(meterTable, a.Queue, a.User) }

func newSeries(table byte, names ...string) series {
	s := series{version, table}
	for _, name := range names {
		s = append(append(s, name...), 0)
	}
	return s
}

func (s series) key(number uint64) []byte {
	return binary.BigEndian.AppendUint64(bytes.Clone(s), number)
}

// past returns a key that comes right after the one with a number.
func (s series) past(number uint64) []byte { return append(s.key(number), 0) }

func (s series) has(key []byte) bool { return len(key) == len(s)+8 && bytes.HasPrefix(key, s) }

func numberOf(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

// reader reads the store as it was when the reader was made.
type reader struct{ keys *pebble.Iterator }

// last fills in the value with the largest number up to the given one, or leaves it alone if there is none.
func (r reader) last(s series, through uint64, value any) error {
	if r.keys.SeekLT(s.past(through)) && s.has(r.keys.Key()) {
		return r.decode(value)
	}
	return r.keys.Error()
}

func (r reader) decode(value any) error {
	data, err := r.keys.ValueAndErr()
	if err != nil {
		return err
	}
	return msgpack.Unmarshal(data, value)
}

func (w *writer) put(key []byte, value any) {
	data, err := msgpack.Marshal(value)
	if err != nil {
		// Writing to memory fails only for a type that cannot be encoded, whatever its value.
		panic(fmt.Sprintf("ledger: encoding %T: %v", value, err))
	}
	w.set(key, data)
}

func (w *writer) set(key, data []byte) {
	_ = w.batch.Set(key, data, nil) // only a batch with an index can fail
}
