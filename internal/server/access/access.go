// Package access lists the minimal NATS permissions of each role.
package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

// Role is what a login is for.
type Role string

const (
	User    Role = "user"
	Node    Role = "node"
	Watcher Role = "watcher"
	Auditor Role = "auditor"
	Admin   Role = "admin"
)

// Permissions are the only subjects that a login may use. Neither list is ever empty, since NATS reads that as "allow all".
type Permissions struct {
	Publish, Subscribe []string
}

var (
	userInputs = []events.InputKind{events.InputRequest, events.InputUpdate, events.InputRelease, events.InputCancel}
	views      = []events.QueryName{
		events.QueryQueues, events.QueryNodes, events.QueryNode, events.QueryRequests, events.QueryRequest, events.QueryDecisions,
		events.QueryWhy, events.QueryConfig, events.QueryHistory, events.QueryUsage, events.QueryDemand, events.QueryStatus, events.QueryBookings,
		events.QueryScale,
		events.QueryAllocations,
	}
)

// For returns the permissions for a login with a role and a name. The domain is the one that has the logs.
func For(cluster events.Cluster, domain journal.Domain, role Role, name string) (Permissions, error) {
	if err := events.CheckName(name); err != nil {
		return Permissions{}, fmt.Errorf("the name: %w", err)
	}
	if slices.Contains(strings.Split(name, "."), "") {
		return Permissions{}, fmt.Errorf("the name %q cannot end a NATS subject: a dot must stand between two other characters", name)
	}
	g := grant{cluster: cluster, domain: domain, name: name}
	g.Subscribe = []string{events.InboxPrefix(name) + ".>"}
	token := events.Token(name)
	switch role {
	case User:
		g.send(userInputs...)
		g.ask(views...)
		g.ask(events.QueryPlan)
		g.readOutput()
		g.hear("*."+token, "*."+token+".>") // the second token is a user's name, or a node's on a topic with no payloads
	case Node:
		g.send(events.InputHeartbeat, events.InputComplete)
		g.ask(events.QueryNode, events.QueryDecisions)
		g.hear("allocation.*."+token, "node."+token)
		g.serveOutput()
	case Watcher:
		// The other topics carry payloads. A watcher gets those decisions from the decisions query, with the payloads removed.
		g.ask(views...)
		g.hear("veto.>", "node.>", "cluster")
	case Auditor:
		g.ask(views...)
		g.ask(events.QueryPlan)
		g.hear(">")
		// No consumers and no direct gets: with either, a login can have a stored message delivered to an input's subject.
		g.get(cluster.InputStream())
		g.get(cluster.DecisionStream())
		g.get(journal.CheckpointStream(cluster))
	case Admin:
		g.send(userInputs...)
		g.send(events.InputAdminCancel, events.InputConfig, events.InputMaintenance, events.InputBooking)
		g.ask(views...)
		g.ask(events.QueryPlan, events.QueryDryRun)
		g.readOutput()
		g.Publish = append(g.Publish, cluster.OverseeSubject("*", name))
		g.hear(">")
		g.read(cluster.InputStream())
		g.read(cluster.DecisionStream(), "DIRECT.GET.%s")
		g.get(journal.CheckpointStream(cluster), "DIRECT.GET.%s", "DIRECT.GET.%s.>")
	default:
		return Permissions{}, fmt.Errorf("there is no role %q; give user, node, watcher, auditor or admin, and then the name", role)
	}
	return g.Permissions, nil
}

// RoleOf guesses the role for which a login's publish permissions were made.
func RoleOf(publish []string) Role {
	sends := func(kind events.InputKind) bool {
		return slices.ContainsFunc(publish, func(subject string) bool { return strings.Contains(subject, ".in."+string(kind)+".") })
	}
	only := func(parts ...string) bool {
		return !slices.ContainsFunc(publish, func(subject string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(subject, part) })
		})
	}
	switch {
	case sends(events.InputConfig):
		return Admin
	case sends(events.InputHeartbeat):
		return Node
	case sends(events.InputRequest):
		return User
	case len(publish) == 0:
	case only(".api."):
		return Watcher
	case only(".api.", ".STREAM.INFO.", ".STREAM.MSG.GET."):
		return Auditor
	}
	return ""
}

type grant struct {
	Permissions
	cluster events.Cluster
	domain  journal.Domain
	name    string
}

func (g *grant) send(kinds ...events.InputKind) {
	for _, kind := range kinds {
		g.Publish = append(g.Publish, g.cluster.InputSubject(kind, g.name))
		if !kind.FromNode() {
			g.Publish = append(g.Publish, g.cluster.DoSubject(kind, g.name))
		}
	}
}

func (g *grant) ask(queries ...events.QueryName) {
	for _, query := range queries {
		g.Publish = append(g.Publish, g.cluster.QuerySubject(string(query), g.name))
	}
}

func (g *grant) hear(topics ...string) {
	for _, topic := range topics {
		g.Subscribe = append(g.Subscribe, g.cluster.DecisionSubject(topic))
	}
}

// readOutput allows asking any node for a command's output, under the login's own name.
func (g *grant) readOutput() {
	g.Publish = append(g.Publish, g.cluster.OutputSubject("*", g.name))
}

// serveOutput lets a node answer requests for output, but only to the part of each inbox that is named
// for it. With NATS's allow_responses, an asker could make the node publish on any subject.
func (g *grant) serveOutput() {
	g.Subscribe = append(g.Subscribe, g.cluster.OutputSubject(g.name, ">"), g.cluster.OverseeSubject(g.name, ">"))
	g.Publish = append(g.Publish, events.OutputInbox("*", g.name)+".>")
	g.Publish = append(g.Publish, g.cluster.OutputSubject(g.name, g.name)) // to detect another node with the same name
}

// read allows what get does, and consumers too.
func (g *grant) read(stream string, extra ...string) {
	g.get(stream, append(extra, "CONSUMER.CREATE.%s.>", "CONSUMER.MSG.NEXT.%s.*", "CONSUMER.DELETE.%s.*")...)
}

// get allows fetching single messages from a stream, and any extra API calls. None of them may change the stream.
func (g *grant) get(stream string, extra ...string) {
	for _, call := range append([]string{"STREAM.INFO.%s", "STREAM.MSG.GET.%s"}, extra...) {
		// Allow both forms: a NATS server in the domain strips the domain from the subject before it checks permissions.
		for _, domain := range slices.Compact([]journal.Domain{"", g.domain}) {
			g.Publish = append(g.Publish, domain.APIPrefix()+fmt.Sprintf(call, stream))
		}
	}
}

// Entry writes a login as an item of the users list of a NATS config file.
func (p Permissions) Entry(user, password string) string {
	return fmt.Sprintf("{\n  user: %q\n  password: %q\n  permissions: {\n%s%s  }\n}\n",
		user, password, allowList("publish", p.Publish), allowList("subscribe", p.Subscribe))
}

// Line is [Permissions.Entry] on one line.
func (p Permissions) Line(user, password string) string {
	list := func(subjects []string) string { return strings.ReplaceAll(fmt.Sprintf("%q", subjects), " ", ", ") } // a subject has no spaces
	return fmt.Sprintf("{user: %q, password: %q, permissions: {publish: {allow: %s}, subscribe: {allow: %s}}}", user, password, list(p.Publish), list(p.Subscribe))
}

func allowList(verb string, subjects []string) string {
	var list strings.Builder
	for _, subject := range subjects {
		fmt.Fprintf(&list, "      %q\n", subject)
	}
	return fmt.Sprintf("    %s: {allow: [\n%s    ]}\n", verb, &list)
}
