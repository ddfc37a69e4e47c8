package server

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestHTTPAnswersOnlyToItsOwnNames(t *testing.T) {
	proxy := []string{"Allot.example:443"}
	for name, c := range map[string]struct {
		options           Options
		answered, refused []string
	}{
		"the defaults": {Options{}, []string{"127.0.0.1:8080", "[::1]:1", "[::1]", "localhost", "LOCALHOST.:9", ""},
			[]string{"page.example", "page.example:8080", "localhost.example", "127.0.0.1.example:8080", "page.localhost"}},
		"a name in --http":  {Options{HTTP: "head:1"}, []string{"head:1"}, []string{"page.example"}},
		"a proxy":           {Options{HTTPHosts: proxy}, []string{"allot.example", "localhost"}, []string{"page.allot.example"}},
		"open to all":       {Options{InsecureHTTP: true}, []string{"page.example"}, nil},
		"open, with a name": {Options{InsecureHTTP: true, HTTPHosts: proxy}, []string{"allot.example", "192.0.2.1:1"}, []string{"page.example"}},
	} {
		handler := c.options.withDefaults().onlyOwnHosts(http.NotFoundHandler())
		for want, hosts := range map[int][]string{http.StatusNotFound: c.answered, http.StatusForbidden: c.refused} {
			for _, host := range hosts {
				reply := httptest.NewRecorder()
				handler.ServeHTTP(reply, &http.Request{Host: host})
				if reply.Code != want {
					t.Errorf("%s: the Host %q got %d, want %d", name, host, reply.Code, want)
				}
			}
		}
	}
}
