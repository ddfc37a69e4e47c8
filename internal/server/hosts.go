package server

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// onlyOwnHosts refuses a request that is addressed to a name the operator has not given. A web page can point a name of
// its own at this machine, and the browser then lets it read the answers. No page can do that with an address, or with localhost.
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
