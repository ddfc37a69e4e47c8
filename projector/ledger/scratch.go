package ledger

import (
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

// scratch is one batch's changes to a table that only the writer reads, and whose records are deleted when their subject ends.
// A record that is added and removed within the batch is never stored.
type scratch[T any] struct {
	table   byte
	changed map[string]scratchEntry[T]
}

type scratchEntry[T any] struct {
	record *T
	isNew  bool
}

func newScratch[T any](table byte) scratch[T] {
	return scratch[T]{table, map[string]scratchEntry[T]{}}
}

func (s scratch[T]) key(name string) []byte { return newSeries(s.table, name) }

func (s scratch[T]) add(name string, record *T) { s.changed[name] = scratchEntry[T]{record, true} }

// isNew reports whether a record was added in this batch.
func (s scratch[T]) isNew(name string) bool { return s.changed[name].isNew }

// edit returns a record, which is stored again with the batch.
func (s scratch[T]) edit(w *writer, name string) (*T, error) {
	if entry, known := s.changed[name]; known {
		return entry.record, nil
	}
	data, held, err := w.db.Get(s.key(name))
	if err != nil {
		return nil, fmt.Errorf("the record of %s: %w", name, err)
	}
	defer held.Close()
	record := new(T)
	s.changed[name] = scratchEntry[T]{record: record}
	return record, msgpack.Unmarshal(data, record)
}

// remove deletes a record, and returns it.
func (s scratch[T]) remove(w *writer, name string) (*T, error) {
	record, err := s.edit(w, name)
	if !s.isNew(name) {
		w.delete(s.key(name))
	}
	delete(s.changed, name)
	return record, err
}

func (s scratch[T]) store(w *writer) {
	for name, entry := range s.changed {
		w.put(s.key(name), entry.record)
	}
}
