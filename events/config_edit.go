package events

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
)

// Version is a hash of the config's content. A later release may compute it differently, so
// a client should take the version from a [ConfigReply].
func (c *Config) Version() string {
	sum := sha256.Sum256(encode(c.WithDefaults()))
	return hex.EncodeToString(sum[:16])
}

// UnmarshalJSON implements json.Unmarshaler. It skips keys that only a later release knows, and [Config.CheckWhole] then fails.
func (c *Config) UnmarshalJSON(data []byte) error {
	type plain Config
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if err := strict.Decode((*plain)(c)); err != nil {
		c.Unread = strings.TrimPrefix(err.Error(), "json: ")
		return json.Unmarshal(data, (*plain)(c))
	}
	return nil
}

// CheckWhole returns an [*Error] if the config was read from JSON with a key that this release does not know.
func (c *Config) CheckWhole() error {
	if c.Unread == "" {
		return nil
	}
	return failf(CodeUnsupported, "the config has a key that this program does not know, and would lose (%s); upgrade it to the server's release", c.Unread)
}

// WithQueue returns a copy of c in which edit has changed the queue with the given full path. For a
// leaf that a template creates, edit gets the template. The copy is shallow, so edit must replace the
// queue's maps and slices, not modify them. If there is no such queue, WithQueue returns c and false.
func (c *Config) WithQueue(path string, edit func(*Queue)) (*Config, bool) {
	root, edited := Queue{Queues: c.Queues}, *c
	names := strings.Split(path, ".")
	if names[0] != RootQueue || len(names) == 1 || !root.editUnder(names[1:], edit) {
		return c, false
	}
	edited.Queues = root.Queues
	return &edited, true
}

func (q *Queue) editUnder(names []string, edit func(*Queue)) bool {
	if len(names) == 0 {
		edit(q)
		return true
	}
	if i := slices.IndexFunc(q.Queues, func(child Queue) bool { return child.Name == names[0] }); i >= 0 {
		q.Queues = slices.Clone(q.Queues)
		return q.Queues[i].editUnder(names[1:], edit)
	}
	if q.Template == nil {
		return false
	}
	q.Template = new(*q.Template)
	return q.Template.editUnder(names[1:], edit)
}
