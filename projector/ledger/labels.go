package ledger

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/events"
)

// Only a request's accepted decision has its labels, so they are stored until it finishes, to charge its allocations by.

func (w *writer) keepLabels(r *events.Accepted) {
	w.labels[r.Request] = r.Labels
	if len(r.Labels) > 0 {
		w.put(labelsKey(r.Request), map[string]string(r.Labels))
	}
}

func (w *writer) dropLabels(id events.RequestID) error {
	labels, err := w.labelsOf(id)
	if len(labels) > 0 {
		w.delete(labelsKey(id))
	}
	return err
}

func (w *writer) labelsOf(id events.RequestID) (map[string]string, error) {
	if labels, known := w.labels[id]; known {
		return labels, nil
	}
	// A seek for a key that is missing would have to step over all the deleted ones after it.
	var labels map[string]string
	switch data, held, err := w.db.Get(labelsKey(id)); {
	case err == nil:
		defer held.Close()
		if err := msgpack.Unmarshal(data, &labels); err != nil {
			return nil, err
		}
	case !errors.Is(err, pebble.ErrNotFound):
		return nil, err
	}
	w.labels[id] = labels
	return labels, nil
}
