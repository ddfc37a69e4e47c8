// Package web serves the dashboard: embedded pages that read the HTTP API.
// The routes under /dashboard/ are only for those pages.
package web

import (
	"embed"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

//go:embed static
var files embed.FS

// policy lets a page load resources only from this server, and forbids building HTML from strings.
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
	handle("GET /dashboard/query/{query}", ask.serveWithLines)
}

// replyWithLines adds the command line's text to an API reply, so that the dashboard uses the same wording.
type replyWithLines struct {
	Reply json.RawMessage `json:"reply"`
	Lines []string        `json:"lines,omitempty"`
}

// serveWithLines uses status 200 even for a refusal. Pages expect some refusals, and a browser would log each as an error.
func (ask Ask) serveWithLines(w http.ResponseWriter, r *http.Request) {
	status, reply := ask(r)
	answer := replyWithLines{Reply: reply}
	if status == http.StatusOK {
		var err error
		answer.Lines, err = linesOf(events.QueryName(r.PathValue("query")), reply)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // if the asker has gone, there is nobody to tell
}

// linesOf returns the text of a why reply, what closes the node of a node reply, or one line for each decision of a history reply.
func linesOf(query events.QueryName, reply []byte) (lines []string, err error) {
	if query == events.QueryWhy {
		var why events.WhyReply
		if err := json.Unmarshal(reply, &why); err != nil {
			return nil, err
		}
		return strings.Split(strings.TrimSpace(text.Why(why.Why, why.Time)), "\n"), nil
	}
	if query == events.QueryNode {
		var node events.NodeReply
		err = json.Unmarshal(reply, &node)
		return text.Service(node.Node, node.Time), err
	}
	if query == events.QueryHistory {
		var history events.HistoryReply
		err = json.Unmarshal(reply, &history)
		for _, d := range history.Decisions {
			lines = append(lines, text.Detail(d))
		}
	}
	return lines, err
}
