package web

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

type fixesReply struct {
	Time       events.Time  `json:"time"`
	Fixes      []offeredFix `json:"fixes"`
	Unfinished bool         `json:"unfinished,omitempty"`
}

type offeredFix struct {
	Text string `json:"text"`
	// Script has all the commands. Shown has the first few, and Left counts the rest.
	Script          string   `json:"script,omitempty"`
	Shown           []string `json:"shown,omitempty"`
	Left            int      `json:"left,omitempty"`
	Untypeable      bool     `json:"untypeable,omitempty"`
	PayloadWithheld bool     `json:"payload_withheld,omitempty"`
	// Logins says whose logins the commands need, if the server has any.
	Logins []string `json:"logins,omitempty"`
}

// fixesView searches for what would start a request.
func fixesView(ctx context.Context, s Scene) (reply fixesReply, err error) {
	why, err := askIn[*events.WhyReply](ctx, s, &events.WhyQuery{Request: events.RequestID(s.Params.Get("id")), Fix: true})
	if err != nil {
		return reply, err
	}
	text.NameServer(why.Fixes.Fixes, serverForCommands(s.Server.URL, s.Host))
	reply = fixesReply{Time: s.Now, Fixes: []offeredFix{}, Unfinished: why.Unfinished}
	for _, fix := range why.Fixes.Fixes {
		shown, left := text.ShortScript(fix.Commands)
		offered := offeredFix{
			Text: text.Safe(fix.Text), Script: strings.Join(text.Script(fix.Commands), "\n"), Shown: shown, Left: left,
			Untypeable: len(fix.Commands) == 0 && len(fix.Inputs) > 0, PayloadWithheld: fix.PayloadWithheld,
		}
		if len(fix.Inputs) == 0 {
			offered.Text = text.Waiting(&why.Why, s.Now) // the search counted from the last input
		}
		if s.Server.Logins {
			offered.Logins = loginsFor(&fix, s.Server.Cluster)
		}
		reply.Fixes = append(reply.Fixes, offered)
	}
	return reply, nil
}

// serverForCommands returns the broker's URL without any login. For a broker that listens on every address, it uses the host that the browser asked for.
func serverForCommands(broker, host string) string {
	u, err := url.Parse(broker)
	if err != nil || strings.Contains(broker, ",") { // a list is from the logins file, and has no logins
		return broker
	}
	u.User = nil
	if net.ParseIP(u.Hostname()).IsUnspecified() {
		u.Host = net.JoinHostPort((&url.URL{Host: host}).Hostname(), u.Port())
	}
	return u.String()
}

// loginsFor names the logins that may send a fix's inputs.
func loginsFor(fix *events.Fix, cluster events.Cluster) (logins []string) {
	owner := fix.Request.User()
	needs := func(login string, kinds ...events.InputKind) {
		for _, kind := range kinds {
			if slices.ContainsFunc(fix.Inputs, func(in events.FixInput) bool { return in.Subject == cluster.InputSubject(kind, owner) }) {
				logins = append(logins, login)
				return
			}
		}
	}
	needs("the login of "+owner, events.InputRequest, events.InputUpdate)
	needs("an admin's login", events.InputConfig, events.InputMaintenance, events.InputBooking)
	return logins
}
