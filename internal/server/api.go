package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/allot/allot/internal/server/api"
	"github.com/allot/allot/internal/server/loginfile"
	"github.com/allot/allot/internal/server/web"
)

// startAPI serves HTTP at once, so that a long recovery does not look like a dead server.
func (s *Server) startAPI(ctx context.Context, listener net.Listener) error {
	service := api.New(api.Options{
		Cluster: s.options.Cluster, ClusterID: s.clusterID, Projector: s.view, Metrics: s.metrics, Logger: s.options.Logger,
		CatchUp: s.catchUp, Forward: s.log.Forward, Ready: s.ready, Status: s.status, Health: s.health, Listening: s.listening,
		Broker:  s.describeBroker,
		Foreign: func() uint64 { return s.follower.reached.Load().foreign },
	})
	s.serveHTTP(service, listener)
	return s.retryDuringElections(ctx, s.catchUpIfStandby, func(context.Context) (err error) {
		s.unsubscribe, err = service.Subscribe(s.conn)
		return err
	})
}

// catchUpIfStandby keeps a standby that is behind from taking queries away from a server that can answer them.
func (s *Server) catchUpIfStandby(ctx context.Context) error {
	if r, err := s.awaitRole(ctx); err != nil || r.processor != nil {
		return err
	}
	return s.awaitBacklog(ctx)
}

// catchUp delays a query until the server has started, so that no answer predates its config, and then until the projector is current.
func (s *Server) catchUp(ctx context.Context) error {
	if err := s.awaitStart(ctx); err != nil {
		return errStarting
	}
	return s.follower.catchUp(ctx)
}

func (s *Server) describeBroker() web.Broker {
	logins := s.options.Access.NamesUsers()
	if s.options.Connect != nil {
		logins = s.conn.AuthRequired()
	}
	return web.Broker{URL: cmp.Or(givenOutURL(s.options.Access.Path()), s.clientURL), Cluster: s.options.Cluster, Logins: logins}
}

// givenOutURL returns the URL in the credentials files that are made from a file of logins, or "" if that is not known.
// A command uses those credentials for no other URL.
func givenOutURL(path string) string {
	file, err := loginfile.Read(path)
	if err != nil {
		return ""
	}
	address, _ := file.Address() // 'allot login' reports a damaged one
	return address.Server
}

// listening reports whether anyone subscribes to a subject. On an outside broker it cannot tell, and assumes so.
func (s *Server) listening(subject string) bool {
	embedded := s.Embedded()
	return embedded == nil || embedded.HasSubscriber(subject)
}

const (
	httpHeaderTimeout = 10 * time.Second
	httpWriteTimeout  = time.Minute
	httpIdleTimeout   = 2 * time.Minute
)

func (s *Server) serveHTTP(service *api.Service, listener net.Listener) {
	web := &http.Server{
		Handler:           service.Handler(),
		BaseContext:       func(net.Listener) context.Context { return s.working },
		ReadHeaderTimeout: httpHeaderTimeout,
		WriteTimeout:      httpWriteTimeout,
		IdleTimeout:       httpIdleTimeout,
		ErrorLog:          slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelWarn),
	}
	if s.options.Pprof {
		web.Handler = withProfiles(web.Handler)
	}
	web.Handler = s.options.onlyOwnHosts(web.Handler)
	s.run(func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { _ = web.Close() })
		return fmt.Errorf("serving HTTP: %w", web.Serve(listener))
	})
}

// onlyOwnHosts refuses a request whose Host is a name that the operator has not given. This stops DNS rebinding, where
// a web page points its own name at this machine to read the answers. IP addresses and localhost cannot be rebound.
func (o Options) onlyOwnHosts(next http.Handler) http.Handler {
	if o.InsecureHTTP && len(o.HTTPHosts) == 0 {
		return next
	}
	// Every browser sends a Host, and some health checks send none.
	own := map[string]bool{"": true, "localhost": true, hostName(o.HTTP): true}
	for _, host := range o.HTTPHosts {
		own[hostName(host)] = true
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := hostName(r.Host)
		if _, err := netip.ParseAddr(name); err != nil && !own[name] {
			http.Error(w, fmt.Sprintf("this server does not answer to the Host %q; if that is its name or its proxy's, start it with --http-host", name), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// hostName drops the port, which a tunnel or a proxy may change.
func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}

// withProfiles adds Go's profiles to a handler. They contain stacks and counts, but no user data. The
// cmdline endpoint is left out, as the command line may have a password.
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
