// Package web serves the dashboard: embedded pages, and the views of the projector that they draw.
// The routes under /dashboard/ are only for those pages.
package web

import (
	"embed"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/allot/allot/events"
)

//go:embed static
var files embed.FS

// policy lets a page load resources only from this server, and forbids building HTML from strings.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Register adds the dashboard's routes.
func Register(mux *http.ServeMux, backend Backend) {
	handle := func(pattern string, serve http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			serve(w, r)
		})
	}
	handle("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "static/index.html") })
	handle("GET /dashboard/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})
	handle("GET /dashboard/pulse", func(w http.ResponseWriter, r *http.Request) { send(w, Answer{Reply: backend.Pulse(r.Context())}) })
	handle("GET /dashboard/usage.csv", func(w http.ResponseWriter, r *http.Request) {
		sendCSV(w, look(backend, r, "report", viewOf(reportCSV)))
	})
	for name, v := range views {
		handle("GET /dashboard/view/"+name, func(w http.ResponseWriter, r *http.Request) { send(w, look(backend, r, name, v)) })
	}
}

type envelope struct {
	Reply any             `json:"reply,omitempty"`
	Error *events.Refusal `json:"error,omitempty"`
}

// send uses status 200 even for a refusal. Pages expect some refusals, and a browser would log each as an error.
func send(w http.ResponseWriter, answer Answer) {
	began := time.Now()
	body, err := json.Marshal(envelope{answer.Reply, answer.Error})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	cost := answer.Cost + time.Since(began)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Allot-Cost-Micros", strconv.FormatInt(cost.Microseconds(), 10))
	_, _ = w.Write(body) // if the asker has gone, there is nobody to tell
}
