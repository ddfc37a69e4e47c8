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
	Text            string    `json:"text"`
	Steps           []fixStep `json:"steps"`
	Untypeable      bool      `json:"untypeable,omitempty"`
	PayloadWithheld bool      `json:"payload_withheld,omitempty"`
}

// fixStep is the commands that one person pastes into one shell.
type fixStep struct {
	// Needs says whose login or which machine they need, if that matters.
	Needs string `json:"needs,omitempty"`
	// Script has all the commands. Shown has the first few, and Left counts the rest.
	Script string   `json:"script"`
	Shown  []string `json:"shown"`
	Left   int      `json:"left,omitempty"`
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
		offered := offeredFix{
			Text: text.Safe(fix.Text), Steps: stepsOf(&fix, s.Server),
			Untypeable: len(fix.Commands) == 0 && len(fix.Inputs) > 0, PayloadWithheld: fix.PayloadWithheld,
		}
		if len(fix.Inputs) == 0 {
			offered.Text = "wait for the expected start" // the page has that, and keeps it current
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

// stepsOf parts a fix's commands wherever the next needs another login or another machine. A fix has a command for each input, or none.
func stepsOf(fix *events.Fix, server Broker) []fixStep {
	steps := []fixStep{}
	for from, to := 0, 0; from < len(fix.Commands); from = to {
		needs := needOf(fix, from, server)
		for to < len(fix.Commands) && needOf(fix, to, server) == needs {
			to++
		}
		shown, left := text.ShortScript(fix.Commands[from:to])
		steps = append(steps, fixStep{needs, strings.Join(text.Script(fix.Commands[from:to]), "\n"), shown, left})
	}
	return steps
}

func needOf(fix *events.Fix, command int, server Broker) string {
	owner := fix.Request.User()
	sends := func(kinds ...events.InputKind) bool {
		return slices.ContainsFunc(kinds, func(kind events.InputKind) bool {
			return fix.Inputs[command].Subject == server.Cluster.InputSubject(kind, owner)
		})
	}
	byOwner, byAdmin := sends(events.InputRequest, events.InputUpdate, events.InputCancel), sends(events.InputConfig, events.InputMaintenance, events.InputBooking)
	switch {
	case !byOwner && !byAdmin:
		return "On the machine that each line names" + text.Pick(server.Logins, ", with its login from 'allot login add NAME --role node'", "")
	case !server.Logins:
		return ""
	case byOwner:
		return "With the login of " + owner
	}
	return "With an admin's login"
}
