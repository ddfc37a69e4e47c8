package events

import (
	"regexp"
	"strings"
)

// Cluster is the name that keeps clusters apart on one broker: the first token
// of every subject and, upper-cased, the prefix of every stream.
type Cluster string

// DefaultCluster is the cluster that is meant when none is named.
const DefaultCluster Cluster = "allot"

// Upper case is left out so that two names never share a stream.
var clusterName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// Check returns an error unless c is a valid name for a cluster.
func (c Cluster) Check() error {
	if !clusterName.MatchString(string(c)) {
		return invalidf("the cluster name %s must be 1 to 64 lower-case letters, digits, - and _", quote(string(c)))
	}
	return nil
}

// InputStream names the JetStream stream of inputs.
func (c Cluster) InputStream() string { return strings.ToUpper(string(c)) + "_IN" }

// DecisionStream names the JetStream stream of decisions.
func (c Cluster) DecisionStream() string { return strings.ToUpper(string(c)) + "_OUT" }

// InputSubject is where a sender publishes an input. A tick has no sender.
func (c Cluster) InputSubject(kind InputKind, sender string) string {
	if kind == InputTick {
		return string(c) + ".in." + string(kind)
	}
	return string(c) + ".in." + string(kind) + "." + sender
}

// DecisionSubject is the subject of a topic such as "veto.joe" or "allocation.*.n1".
func (c Cluster) DecisionSubject(topic string) string { return string(c) + ".out." + topic }

// QuerySubject is where a user, or a node, asks a query.
func (c Cluster) QuerySubject(query, user string) string {
	return string(c) + ".api." + query + "." + user
}

// InboxPrefix is the prefix of the reply subjects of a user or a node.
func InboxPrefix(name string) string { return "_INBOX." + Token(name) }

// splitInputSubject reads "<cluster>.in.<kind>.<sender>", of any cluster.
func splitInputSubject(subject string) (InputKind, string, *Error) {
	_, rest, _ := strings.Cut(subject, ".")
	rest, isInput := strings.CutPrefix(rest, "in.")
	if !isInput {
		return "", "", failf(CodeBadSubject, "the subject %s is not of the form <cluster>.in.<input>", quote(subject))
	}
	name, sender, hasSender := strings.Cut(rest, ".")
	kind := InputKind(name)
	switch {
	case newBody[kind] == nil:
		return "", "", failf(CodeBadSubject, "there is no input %s; %s", quote(name), suggest(name, inputKinds))
	case kind == InputTick && hasSender:
		return "", "", failf(CodeBadSubject, "the subject of a tick has no sender")
	case kind == InputTick:
		return kind, "", nil
	}
	if err := checkName(sender); err != nil {
		return "", "", failf(CodeBadSubject, "the subject must end in the sender's name: %s", err.Message)
	}
	return kind, sender, nil
}
