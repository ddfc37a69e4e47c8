package events

import (
	"cmp"
	"encoding/json"
	"strings"
)

// UsageQuery asks what was allocated over a period, by queue and user. All
// pages of one list show the same moment and the same period.
type UsageQuery struct {
	// From defaults to the start of the log that is kept, and To defaults to the time of the last input.
	From Time `json:"from,omitempty"`
	To   Time `json:"to,omitempty"`
	// Since is the length of the period, as an alternative to From.
	Since Duration `json:"since,omitempty"`
	// Queue selects that queue and the queues under it. A queue that was removed must be given by its full path.
	Queue string `json:"queue,omitempty"`
	User  string `json:"user,omitempty"`
	// By says what a row stands for. By default that is one user in one leaf.
	By    Grouping `json:"by,omitempty"`
	Limit int      `json:"limit,omitempty"`
	Page  string   `json:"page,omitempty"`
	At    When     `json:"at,omitempty"`
}

// Grouping says what usage is added up by: [ByUser], [ByQueue] or [ByLabel].
type Grouping string

// The groupings that need no key.
const (
	ByUser  Grouping = "user"
	ByQueue Grouping = "queue"
)

const labelGrouping = "label:"

// ByLabel groups by the value of the label with this key.
func ByLabel(key string) Grouping { return Grouping(labelGrouping + key) }

// Label returns the key of the label, or false if the grouping is not by a label.
func (g Grouping) Label() (string, bool) { return strings.CutPrefix(string(g), labelGrouping) }

// ParseGrouping reads "user", "queue" or "label:KEY". Only the key's letter case matters. Its error is an [*Error].
func ParseGrouping(text string) (Grouping, error) {
	g := tidyGrouping(text)
	return g, g.check().orNil()
}

func tidyGrouping(text string) Grouping {
	word, key, hasKey := strings.Cut(text, ":")
	word = strings.ToLower(strings.TrimSpace(word))
	if hasKey {
		word += ":" + strings.TrimSpace(key)
	}
	return Grouping(word)
}

func (g *Grouping) bind(_ binder, v value) *Error {
	if v.kind != stringValue {
		return v.expected("user, queue or label:KEY")
	}
	*g = tidyGrouping(v.text)
	return nil
}

func (g Grouping) check() *Error {
	switch key, byLabel := g.Label(); {
	case byLabel && key != "":
		return checkKeyName(key)
	case g != "" && g != ByUser && g != ByQueue:
		return invalidf("expected user, queue or label:KEY, got %s", quote(string(g)))
	}
	return nil
}

// UsageReply answers a [UsageQuery].
type UsageReply struct {
	Moment
	// From and To are the period that was counted, which ends no later than the moment.
	From Time `json:"from"`
	To   Time `json:"to"`
	// Trimmed is set if From is later than was asked for, and is the moment through which the log was trimmed.
	Trimmed *Moment `json:"trimmed,omitempty"`
	// By repeats the query's.
	By Grouping `json:"by,omitempty"`
	// Usage is sorted by queue, user and label. It leaves out the rows that used nothing.
	Usage []Usage `json:"usage"`
	// Next is the page after this one, or empty if this is the last. Even an empty page may have one.
	Next string `json:"next,omitempty"`
}

// Usage is what one user used in one leaf queue. With [UsageQuery.By], it has only the one of Queue, User and Label that is grouped by.
type Usage struct {
	Queue string `json:"queue,omitempty"`
	User  string `json:"user,omitempty"`
	// Label is the label's value. It is empty in the row of the requests that lack the label.
	Label string `json:"label,omitempty"`
	// ResourceSeconds are core-seconds of cpu, byte-seconds of memory, and so
	// on. They are exact decimals, and may be too large for 64 bits.
	ResourceSeconds map[string]json.Number `json:"resource_seconds"`
}

// Name implements [Query].
func (*UsageQuery) Name() QueryName { return QueryUsage }

// NewReply implements [Query].
func (*UsageQuery) NewReply() Reply { return new(UsageReply) }

func (q *UsageQuery) check() *Error {
	switch {
	case q.Since < 0:
		return invalidf("is negative").at("since")
	case q.From != 0 && q.Since != 0:
		return invalidf("give from or since, not both")
	}
	return cmp.Or(checkPastPeriod(q.From, q.To), checkOptionalName(q.User).at("user"), q.By.check().at("by"), checkLimit(q.Limit))
}
