package ledger

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
)

// Version is the first byte of every key. A store of another version is rebuilt.
const Version = 7

// A key is the version, a table's letter, any names (each ending in a zero byte), and big-endian numbers of 8 bytes.
// A place is a time and an n. Values are MessagePack.
const (
	cursorTable     = 'c' // the cursor, written with each batch
	decisionTable   = 'd' // request, n: a decision that names the request, without its payload
	finishTable     = 'f' // place: the request that this decision finished
	finishIndex     = 'g' // field, value, place: nothing
	allocationTable = 'h' // place: the allocation that this decision started, with its end once it has one
	allocationIndex = 'i' // field, value, place: nothing
	lengthIndex     = 'j' // a byte for the length's class, place: the time at which that allocation ended, as a bare number
	liveTable       = 'l' // request: its terms and counts, while it is live. Only the writer reads it
	loadTable       = 'n' // node: what each leaf uses there, while anything runs. Only the writer reads it
	partitionTable  = 'p' // partition, queue, time: the meter of a leaf, or of root, on that partition's nodes
	runningTable    = 'r' // allocation: its place and its row, while it runs. Only the writer reads it
	summaryTable    = 's' // request, n: its summary after a decision that changed it
	meterTable      = 'u' // queue, user, time: their meter after the last decision of that millisecond
	labelMeterTable = 'v' // label, value, queue, user, time: the same, for their requests with that label
	garbageTable    = 'w' // n: the keys to delete once the log is trimmed through n
)

var errOtherVersion = errors.New("it is of another version")

var cursorKey = []byte{Version, cursorTable}

// cursor is the last decision in the store. Its chain value identifies the whole log up to there.
type cursor struct {
	N     uint64 `msgpack:"n"`
	Chain string `msgpack:"chain"`
	// Opening is the moment through which the log is trimmed, and zero if it is whole.
	Opening events.Moment `msgpack:"opening"`
	// Began is the time of the log's first decision, and zero if the store began from a checkpoint.
	Began events.Time `msgpack:"began"`
}

// series is the common prefix of keys that differ only in their number.
type series []byte

func decisionsOf(id events.RequestID) series { return newSeries(decisionTable, string(id)) }
func summariesOf(id events.RequestID) series { return newSeries(summaryTable, string(id)) }

func metersOf(a Account) series {
	if a.Partition != "" {
		return newSeries(partitionTable, a.Partition, a.Queue)
	}
	if a.Label == "" {
		return newSeries(meterTable, a.Queue, a.User)
	}
	return newSeries(labelMeterTable, a.Label, a.Value, a.Queue, a.User)
}

// accountOf is the inverse of metersOf.
func accountOf(key []byte) (Account, error) {
	if len(key) > len(cursorKey)+8 {
		switch names := strings.Split(string(seriesOf(key)[len(cursorKey):]), "\x00"); {
		case key[1] == meterTable && len(names) == 3:
			return Account{Queue: names[0], User: names[1]}, nil
		case key[1] == partitionTable && len(names) == 3:
			return Account{Partition: names[0], Queue: names[1]}, nil
		case key[1] == labelMeterTable && len(names) == 5:
			return Account{Label: names[0], Value: names[1], Queue: names[2], User: names[3]}, nil
		}
	}
	return Account{}, errors.New("a meter's key lacks its names")
}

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

// keyAfter returns the smallest key that sorts after s.key(number).
func (s series) keyAfter(number uint64) []byte { return append(s.key(number), 0) }

func (s series) has(key []byte) bool { return len(key) == len(s)+8 && bytes.HasPrefix(key, s) }

func seriesOf(key []byte) series { return key[:len(key)-8] }
func numberOf(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

// reader reads the store as it was when the reader was made.
type reader struct {
	keys *pebble.Iterator
	cursor
}

// withReader calls use with a reader of the store's current contents.
func (l *Ledger) withReader(use func(reader) error) error {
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
	err = cmp.Or(err, keys.Error())
	if err == nil {
		err = use(r)
	}
	return cmp.Or(err, keys.Close())
}

// last decodes into value the entry with the largest number up to through, and returns its key.
// If there is no such entry, it leaves value alone and returns nil.
func (r reader) last(s series, through uint64, value any) ([]byte, error) {
	if r.keys.SeekLT(s.keyAfter(through)) && s.has(r.keys.Key()) {
		return bytes.Clone(r.keys.Key()), r.decode(value)
	}
	return nil, r.keys.Error()
}

// between positions the reader on each key with a number in (after, through], and yields the number.
func (r reader) between(s series, after, through uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for ok := r.keys.SeekGE(s.keyAfter(after)); ok && s.has(r.keys.Key()); ok = r.keys.Next() {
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
