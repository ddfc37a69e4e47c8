package ledger

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/cockroachdb/pebble/v2"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
)

// Version starts every key. A store with keys of another version is built anew.
const Version = 3

// After the version comes a table's letter, then names that each end in a zero
// byte, and then a number of 8 bytes, big-endian. Values are MessagePack.
const (
	cursorTable   = 'c' // how far the log has been read
	decisionTable = 'd' // request, n: a decision that names the request
	summaryTable  = 's' // request, n: its summary after a decision that changed it
	meterTable    = 'u' // queue, user, time: their meter after the last decision of that millisecond
	wasteTable    = 'w' // n: the keys that are of no more use once the log is trimmed through n
)

var errOtherVersion = errors.New("it is of another version")

var cursorKey = []byte{Version, cursorTable}

// cursor is the last decision in the store. Its chain value stands for all that came before it.
type cursor struct {
	N     uint64 `msgpack:"n"`
	Chain string `msgpack:"chain"`
	// Opening is the moment through which the log is trimmed, and zero if it is whole.
	Opening events.Moment `msgpack:"opening"`
}

// series is the start of keys that differ only in their number.
type series []byte

func decisionsOf(id events.RequestID) series { return newSeries(decisionTable, string(id)) }
func summariesOf(id events.RequestID) series { return newSeries(summaryTable, string(id)) }
func metersOf(a Account) series              { return newSeries(meterTable, a.Queue, a.User) }

func newSeries(table byte, names ...string) series {
	s := series{Version, table}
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

func seriesOf(key []byte) series { return key[:len(key)-8] }
func numberOf(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

// reader reads the store as it was when the reader was made.
type reader struct {
	keys *pebble.Iterator
	cursor
}

// reading lends a reader of the store as it is now.
func (l *Ledger) reading(use func(reader) error) error {
	keys, err := l.db.NewIter(nil)
	if err != nil {
		return err
	}
	r := reader{keys: keys}
	switch {
	case !keys.First(): // the first key is the cursor's, unless the store is empty
	case bytes.Equal(keys.Key(), cursorKey):
		err = r.decode(&r.cursor)
	default:
		err = errOtherVersion
	}
	if err = cmp.Or(err, keys.Error()); err == nil {
		err = use(r)
	}
	return cmp.Or(err, keys.Close())
}

// last fills in the value with the largest number up to the given one, and
// returns its key. If there is none, it leaves the value alone and returns nil.
func (r reader) last(s series, through uint64, value any) ([]byte, error) {
	if r.keys.SeekLT(s.past(through)) && s.has(r.keys.Key()) {
		return bytes.Clone(r.keys.Key()), r.decode(value)
	}
	return nil, r.keys.Error()
}

// between stops the reader at each key with a number in a range, and yields the number.
func (r reader) between(s series, after, through uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for ok := r.keys.SeekGE(s.past(after)); ok && s.has(r.keys.Key()); ok = r.keys.Next() {
			if number := numberOf(r.keys.Key()); number > through || !yield(number) {
				return
			}
		}
	}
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

func (w *writer) delete(key []byte) {
	_ = w.batch.Delete(key, nil) // as in set
}
