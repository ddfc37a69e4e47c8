package server

import (
	"net/http"
	"net/http/pprof"
)

// withProfiles adds Go's profiles to a handler. They hold stacks and counts, and none of the data that the
// program works on. The command line is left out, as it may hold a password.
//
// A profile that takes some seconds extends the server's write timeout by itself.
func withProfiles(others http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", others)
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return mux
}
