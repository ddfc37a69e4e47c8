package server_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/allot/allot/test/journaltest"
)

func TestProfilesAreOffUnlessAskedFor(t *testing.T) {
	s := serve(t, optionsFor(t.TempDir()))
	if status, _ := s.get("/debug/pprof/heap"); status != http.StatusNotFound {
		t.Errorf("got the status %d", status)
	}
}

func TestProfilesShowNeitherPayloadsNorTheCommandLine(t *testing.T) {
	options := optionsFor(t.TempDir())
	options.Pprof = true
	s := serve(t, options)
	request := journaltest.Request("job", 1)
	request.Payload = "a secret of joe's"
	s.send("joe", request)
	s.settle()
	for path, want := range map[string]int{
		"/readyz":                        http.StatusOK,
		"/debug/pprof/":                  http.StatusOK,
		"/debug/pprof/heap?debug=1":      http.StatusOK,
		"/debug/pprof/goroutine?debug=2": http.StatusOK,
		"/debug/pprof/profile?seconds=1": http.StatusOK,
		"/debug/pprof/trace?seconds=0.1": http.StatusOK,
		"/debug/pprof/cmdline":           http.StatusNotFound,
	} {
		status, body := s.get(path)
		if status != want || body == "" {
			t.Errorf("%s: got the status %d and %d bytes, want %d", path, status, len(body), want)
		}
		if strings.Contains(body, request.Payload) || strings.Contains(body, strings.Join(os.Args, "\x00")) {
			t.Errorf("%s shows a payload or the command line", path)
		}
	}
}
