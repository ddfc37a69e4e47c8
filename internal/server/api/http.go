package api

import (
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server/web"
)

// Handler serves the dashboard, /api/v1/<query>, /healthz, /readyz and /metrics. All are read-only, and none shows a payload.
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/{query}", s.serveQuery)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.serveReady)
	mux.Handle("GET /metrics", s.metricsHandler())
	web.Register(mux, &dashboard{Service: s})
	return mux
}

func (s *Service) serveReady(w http.ResponseWriter, _ *http.Request) {
	if err := s.options.Ready(); err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *Service) serveQuery(w http.ResponseWriter, r *http.Request) {
	status, body := s.askURL(r)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // if the asker has gone, there is nobody to tell
}

func (s *Service) askURL(r *http.Request) (status int, body []byte) {
	q, err := parseURL(r)
	var t *ticket
	if err == nil {
		t, err = s.admit(r.Context(), httpAsker(r, q), q)
	}
	if err != nil {
		refusal := s.refusal(err)
		return statusOf(refusal.code), refusal.body
	}
	reply := s.answer(call{ticket: t, query: q})
	return statusOf(reply.code), reply.body
}

// httpAsker makes up an asker's name, since HTTP has no login. Behind a proxy or on loopback all
// clients share one address, so the name also includes the kind of query and the user that it is about.
func httpAsker(r *http.Request, q events.Query) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	var user string
	switch q := q.(type) {
	case *events.PlanQuery:
		user = q.User
	case *events.WhyQuery:
		user = q.Request.User()
	}
	return host + " " + string(q.Name()) + " " + user
}

func parseURL(r *http.Request) (events.Query, error) {
	// URL.Query would silently drop a malformed parameter, and so widen the query.
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, &events.Error{Code: events.CodeMalformed, Message: "the parameters cannot be read: " + err.Error()}
	}
	return events.DecodeURLQuery(events.QueryName(r.PathValue("query")), values)
}

func statusOf(code events.Code) int {
	switch code {
	case "":
		return http.StatusOK
	case events.CodeNotFound:
		return http.StatusNotFound
	case events.CodeExpired, events.CodeNotKept:
		return http.StatusGone
	case events.CodeUnavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}
