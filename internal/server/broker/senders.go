package broker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/allot/allot/events"
)

// ProvesSenders returns an error unless the name on a request proves who sent it. The error names each login that could pose as another user.
//
// An auditor passes, since it cannot use consumers or direct gets. An admin passes, although it can have NATS deliver stored messages to any subject: admins are trusted as much as the server.
func (a *Access) ProvesSenders(cluster events.Cluster) error {
	switch {
	case !a.hasLogins():
		return errors.New("there are no logins, so whoever can connect can send a request under any name")
	case a.file.Authorization != "":
		return errors.New("everyone shares one token, which can send a request under any name")
	case a.file.Username != "":
		return fmt.Errorf("everyone shares the login %q, which can send a request under any name", a.file.Username)
	}
	var errs []error
	for _, user := range a.file.Users {
		login := sender{cluster: cluster, login: user.Username, permissions: user.Permissions, guest: user.Username == a.file.NoAuthUser}
		if !a.file.TLSMap { // a certificate's subject need not be a user's name
			login.name = user.Username
		}
		errs = append(errs, login.check())
	}
	for _, user := range a.file.Nkeys {
		errs = append(errs, sender{cluster: cluster, login: user.Nkey, permissions: user.Permissions, guest: user.Nkey == a.file.NoAuthUser}.check())
	}
	return errors.Join(errs...)
}

// sender is one login, seen as a sender of work.
type sender struct {
	cluster events.Cluster
	login   string
	// name is empty for a key or a certificate, which may act under any one name.
	name        string
	permissions *server.Permissions
	guest       bool
}

func (s sender) check() error {
	if reason := s.whyUnproven(); reason != "" {
		return fmt.Errorf("the login %q %s", s.login, reason)
	}
	return nil
}

func (s sender) whyUnproven() string {
	switch {
	case s.permissions != nil && s.permissions.Response != nil:
		return "has allow_responses, with which it can be made to publish on any subject"
	case s.permissions == nil || s.permissions.Publish == nil:
		return "may publish on any subject, and so can send a request under any name"
	}
	// A request starts a command as its sender, and so does an exec, which is sent on an output subject.
	for _, pattern := range []string{s.cluster.InputSubject(events.InputRequest, ">"), s.cluster.DoSubject(events.InputRequest, ">"), string(s.cluster) + ".output.*.>"} {
		for _, subject := range s.allowedWithin(pattern) {
			name, isLiteral := nameIn(subject, pattern)
			if s.name == "" && isLiteral {
				s.name = name
			}
			switch {
			case s.guest:
				return fmt.Sprintf("is the no_auth_user, so anyone may publish on %s", subject)
			case !isLiteral || name != s.name:
				return fmt.Sprintf("may publish on %s, and so can act under another name", subject)
			}
		}
	}
	for _, pattern := range s.forgeries() {
		if subjects := s.allowedWithin(pattern); len(subjects) > 0 {
			return fmt.Sprintf("may publish on %s, and so can forge the cluster's logs", subjects[0])
		}
	}
	return ""
}

// forgeries are the subjects that write a decision, or make a stream that could hold or republish anything.
func (s sender) forgeries() []string {
	return []string{
		string(s.cluster) + ".commit.>", s.cluster.DecisionSubject(">"),
		"$JS.API.STREAM.CREATE.*", "$JS.API.STREAM.UPDATE.*", "$JS.API.STREAM.RESTORE.*",
	}
}

// allowedWithin returns the entries of the allow list that permit some subject of a pattern.
func (s sender) allowedWithin(pattern string) []string {
	publish := s.permissions.Publish
	allowed := slices.Clone(publish.Allow)
	if len(allowed) == 0 {
		allowed = []string{">"}
	}
	return slices.DeleteFunc(allowed, func(subject string) bool {
		denies := func(denied string) bool { return covers(denied, subject) || covers(denied, pattern) }
		return !server.SubjectsCollide(subject, pattern) || slices.ContainsFunc(publish.Deny, denies)
	})
}

// covers reports whether every subject of the pattern inner also matches outer.
func covers(outer, inner string) bool { return server.SubjectMatchesFilter(inner, outer) }

// nameIn returns the part of a subject that stands where a pattern has its final ">", and whether that part is free of wildcards.
func nameIn(subject, pattern string) (name string, isLiteral bool) {
	tokens := strings.Split(subject, ".")
	tokens = tokens[min(strings.Count(pattern, "."), len(tokens)-1):]
	name = strings.Join(tokens, ".")
	return name, server.IsValidLiteralSubject(name)
}
