// Package web serves the dashboard: embedded pages that read the HTTP API.
// It is no promise to other programs, and nor is any route under /dashboard/.
package web

import (
	"embed"
	"net/http"
)

//go:embed static
var files embed.FS

// policy lets a page load only from this server, and make no HTML from a string.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Ask answers the query that a request names in its path value "query", with an HTTP status and JSON.
type Ask func(*http.Request) (status int, reply []byte)

// Register adds the dashboard's routes.
func Register(mux *http.ServeMux, ask Ask) {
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
	handle("GET /dashboard/query/{query}", ask.serveWorded)
}
