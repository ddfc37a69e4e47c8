package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

func (s *served) expect(path string, status int, text string) {
	s.t.Helper()
	if got, body := s.get(path); got != status || !strings.Contains(body, text) {
		s.t.Errorf("%s: got %d %s, want %d and %s", path, got, body, status, text)
	}
}

func TestOnlyMomentsThatAreKeptAreShown(t *testing.T) {
	s := serve(t, optionsFor(t.TempDir()))
	s.sendRandom(1, 20)
	s.send("", &events.Tick{Mark: true, SpareNodes: true})
	mark := s.last
	s.sendRandom(2, 20)
	s.expect("/api/v1/nodes?at=3", http.StatusOK, `"seq":3,`)
	s.expect(fmt.Sprint("/api/v1/nodes?at=", s.last), http.StatusOK, fmt.Sprintf(`"seq":%d,`, s.last))
	s.expect("/api/v1/nodes?at=2001-01-01T00:00:00+02:00", http.StatusGone, "which is input 1 at ")
	s.expect("/api/v1/nodes?at=1000000", http.StatusBadRequest, `"future"`)

	inputs := must(must(jetstream.New(s.conn)).Stream(t.Context(), cluster.InputStream()))
	must(0, inputs.Purge(t.Context(), jetstream.WithPurgeSequence(mark-5)))
	earliest := fmt.Sprintf("which is input %d at ", mark)
	// The checkpoint is saved in the background.
	for began := time.Now(); time.Since(began) < 20*time.Second; time.Sleep(10 * time.Millisecond) {
		if _, body := s.get("/api/v1/nodes?at=2"); strings.Contains(body, earliest) {
			break
		}
	}
	s.expect(fmt.Sprint("/api/v1/nodes?at=", mark-1), http.StatusGone, earliest)
	s.expect(fmt.Sprint("/api/v1/nodes?at=", mark), http.StatusOK, fmt.Sprintf(`"seq":%d,`, mark))
	s.expect(fmt.Sprint("/api/v1/nodes?at=", mark+5), http.StatusOK, fmt.Sprintf(`"seq":%d,`, mark+5))
}
