package events

import (
	"encoding/json"
	"errors"
)

// Codes that only an [ErrorReply] has.
const (
	CodeUnavailable Code = "unavailable" // the server is starting, busy or cut off from its logs: ask again
	CodeExpired     Code = "expired"     // the server no longer keeps the list that the page belongs to: start again
)

// EncodingHeader is "gzip" on a compressed NATS reply. A server compresses only when a single row would not fit in a message.
const EncodingHeader = "Content-Encoding"

// ClusterIDHeader, on every NATS reply, tells the cluster from another of the same name, as when a server has been started on another folder.
const ClusterIDHeader = "Allot-Cluster-Id"

// Reply is the answer to a [Query]: a pointer to the type named after the query, such as [NodesReply].
type Reply interface {
	// At is the moment that the reply shows.
	At() Moment
}

// Moment is a position in the two logs, between one step and the next. A step is one input with all its decisions.
type Moment struct {
	// N is the last decision that the reply reflects. Follow decisions after N to see what changes later.
	N uint64 `json:"n"`
	// Seq is the sequence number of the last input that was decided.
	Seq uint64 `json:"seq"`
	// Time is the log's clock at that input.
	Time Time `json:"time"`
}

// At implements [Reply].
func (m Moment) At() Moment { return m }

// QueuesReply answers a [QueuesQuery]. All pages of one list show the same moment.
type QueuesReply struct {
	Moment
	Queues []QueueView `json:"queues"`
	// Next is the page after this one, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// NodesReply answers a [NodesQuery].
type NodesReply struct {
	Moment
	Nodes []NodeView `json:"nodes"`
	// Inventory covers every node of every partition, including those that are down.
	Inventory *Inventory `json:"inventory,omitempty"`
	// Next is the page after this one, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// NodeReply answers a [NodeQuery].
type NodeReply struct {
	Moment
	Node NodeView `json:"node"`
	// NodeTimeout is how long the node may be silent before it is lost. 0 means no limit.
	NodeTimeout Duration         `json:"node_timeout"`
	Allocations []AllocationView `json:"allocations"`
	// Next is the next page of allocations, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// RequestsReply answers a [RequestsQuery].
type RequestsReply struct {
	Moment
	Requests []RequestView `json:"requests"`
	// Trimmed is set if finished requests may be missing, because they had finished by this moment, through which the log is trimmed.
	Trimmed *Moment `json:"trimmed,omitempty"`
	// Next is the page after this one, or empty if this is the last. Even an empty page may have one.
	Next string `json:"next,omitempty"`
}

// RequestReply answers a [RequestQuery].
type RequestReply struct {
	Moment
	Request     RequestView      `json:"request"`
	Allocations []AllocationView `json:"allocations"`
	Dependents  Dependents       `json:"dependents,omitzero"`
	// Next is the next page of allocations, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// Dependents sums up the requests that a request blocks, directly or through others.
type Dependents struct {
	Count int `json:"count"`
	// Latest is the one that was submitted last.
	Latest RequestID `json:"latest"`
}

// DependentsOf sums up a list that has the oldest first.
func DependentsOf(list []RequestID) Dependents {
	if len(list) == 0 {
		return Dependents{}
	}
	return Dependents{len(list), list[len(list)-1]}
}

// DecisionsReply answers a [DecisionsQuery]. It has every decision up to N that the query asked for.
type DecisionsReply struct {
	Moment
	Decisions Decisions `json:"decisions"`
	// More is true if decisions after N are already stored. It can be true of an empty page.
	More bool `json:"more"`
	// Trimmed is set if After was 0 and the page starts later than the first
	// decision. It is the moment through which the log was trimmed.
	Trimmed *Moment `json:"trimmed,omitempty"`
}

// Decisions is a list of decisions. Decoding it skips the kinds that only a later release knows.
type Decisions []Decision

// UnmarshalJSON implements json.Unmarshaler.
func (list *Decisions) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	*list = make(Decisions, 0, len(items))
	for _, item := range items {
		var d Decision
		if err := d.UnmarshalJSON(item); err == nil {
			*list = append(*list, d)
		} else if !errors.Is(err, ErrUnknownKind) {
			return err
		}
	}
	return nil
}

// WhyReply answers a [WhyQuery].
type WhyReply struct {
	Moment
	Why
	// Fixes is nil unless the query asked for them.
	*Fixes
}

// ConfigReply answers a [ConfigQuery].
type ConfigReply struct {
	Moment
	Config *Config `json:"config"`
	// Version is the value to put in [Config.Replaces] when sending an edit of this config.
	Version string `json:"version"`
}

// ErrorReply takes the place of any other reply when a query is refused.
type ErrorReply struct {
	Moment
	Error Refusal `json:"error"`
}

// Refusal says why a query was refused.
type Refusal struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// NewReply implements [Query].
func (*QueuesQuery) NewReply() Reply { return new(QueuesReply) }

// NewReply implements [Query].
func (*NodesQuery) NewReply() Reply { return new(NodesReply) }

// NewReply implements [Query].
func (*NodeQuery) NewReply() Reply { return new(NodeReply) }

// NewReply implements [Query].
func (*RequestsQuery) NewReply() Reply { return new(RequestsReply) }

// NewReply implements [Query].
func (*RequestQuery) NewReply() Reply { return new(RequestReply) }

// NewReply implements [Query].
func (*DecisionsQuery) NewReply() Reply { return new(DecisionsReply) }

// NewReply implements [Query].
func (*WhyQuery) NewReply() Reply { return new(WhyReply) }

// NewReply implements [Query].
func (*ConfigQuery) NewReply() Reply { return new(ConfigReply) }
