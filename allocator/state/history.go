package state

import (
	"encoding/binary"
	"maps"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/events"
)

// mostRunRecords bounds the history. Past it, the record that has gone longest without a new run is forgotten.
const mostRunRecords = 30_000

// RunRecord has the last few completed runs of one user's work. Resources, and then Queue and App, narrow it down if they are set.
type RunRecord struct {
	User      string `json:"user"`
	Resources []byte `json:"resources,omitempty"` // as in a shape's key
	Queue     string `json:"queue,omitempty"`
	App       string `json:"app,omitempty"`
	// Runs are in milliseconds, the newest first. Those that are missing are 0.
	Runs [3]events.Time `json:"runs"`
}

type runKey struct{ user, resources, queue, app string }

type runRecordID int32

type runRecord struct {
	runKey
	runs [3]events.Time
}

// median takes the mean of two runs.
func (r *runRecord) median() events.Time {
	a, b, c := r.runs[0], r.runs[1], r.runs[2]
	switch {
	case b == 0:
		return a
	case c == 0:
		return (a + b) / 2
	}
	return max(min(a, b), min(max(a, b), c))
}

// history has the run times that requests with no estimate are expected to repeat.
type history struct {
	records flat.Table[runRecordID, runRecord]
	byKey   map[runKey]runRecordID
	byAge   flat.List[runRecordID]
	links   flat.Links[runRecordID]
}

func newHistory() history { return history{byKey: map[runKey]runRecordID{}} }

func (h *history) clone() history {
	return history{h.records.Clone(), maps.Clone(h.byKey), h.byAge, h.links.Clone()}
}

// namesApp reports whether a request gave its app a name. The default name is its own id, which no later request shares.
func (s *State) namesApp(r *Request) bool {
	return s.App(r.App).Name != string(r.ID[len(s.App(r.App).User)+1:])
}

// runKeys returns the keys that a request's runs are remembered under, the narrowest first.
func (s *State) runKeys(r *Request, keys *[3]runKey) []runKey {
	app, resources := s.App(r.App), s.Shape(r.Shape).resourcesKey
	*keys = [3]runKey{{app.User, resources, s.Leaf(r).Path, app.Name}, {user: app.User, resources: resources}, {user: app.User}}
	if s.namesApp(r) {
		return keys[:]
	}
	return keys[1:]
}

func (s *State) learnedRun(r *Request) events.Duration {
	var keys [3]runKey
	for _, key := range s.runKeys(r, &keys) {
		if id := s.history.byKey[key]; id != 0 {
			return Span(s.history.records.At(id).median())
		}
	}
	return 0
}

// learn remembers a completed run, and notes whose expected runs may have changed.
func (s *State) learn(r *Request, run events.Time) {
	if s.LearnsNothing {
		return
	}
	var keys [3]runKey
	h := &s.history
	s.changes.Relearned[0] = s.App(r.App).User
	for i, key := range s.runKeys(r, &keys) {
		runs := &h.renew(key).runs
		*runs = [3]events.Time{max(run, 1), runs[0], runs[1]}
		if h.byAge.Len > mostRunRecords {
			s.changes.Relearned[1+i] = h.forgetOldest()
		}
	}
	s.recall(r)
}

// recall notes whether the history has runs of a request's own app.
func (s *State) recall(r *Request) {
	var keys [3]runKey
	if app := s.App(r.App); !app.Learned && s.namesApp(r) && s.history.byKey[s.runKeys(r, &keys)[0]] != 0 {
		app.Learned, s.changes.LearnedApp = true, r.App
	}
}

// renew returns a key's record, and makes it the newest.
func (h *history) renew(key runKey) *runRecord {
	id := h.byKey[key]
	if id == 0 {
		id = h.records.Add(runRecord{runKey: key})
		h.byKey[key] = id
	} else {
		h.links.Remove(&h.byAge, id)
	}
	h.links.Append(&h.byAge, id)
	return h.records.At(id)
}

func (h *history) forgetOldest() (user string) {
	id := h.byAge.First
	key := h.records.At(id).runKey
	delete(h.byKey, key)
	h.links.Remove(&h.byAge, id)
	h.records.Remove(id)
	return key.user
}

func (h *history) image() (records []RunRecord) {
	for id := range h.links.All(h.byAge) {
		r := h.records.At(id)
		records = append(records, RunRecord{r.user, append([]byte(nil), r.resources...), r.queue, r.app, r.runs})
	}
	return records
}

func (h *history) restore(records []RunRecord) {
	for _, r := range records {
		h.renew(runKey{r.User, string(r.Resources), r.Queue, r.App}).runs = r.Runs
	}
}

// resourcesKey returns a string that is the same for equal asks.
func resourcesKey(resources events.Resources) string {
	var key []byte
	for _, name := range resources.Names() {
		key = binary.AppendVarint(AppendTexts(key, name), int64(resources[name]))
	}
	return string(key)
}
