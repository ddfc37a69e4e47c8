package journal

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Domain names one of the JetStreams that leaf nodes connect. The empty Domain is the connected server's own.
type Domain string

// Check validates the name.
func (d Domain) Check() error {
	if strings.ContainsAny(string(d), ".*> \t\r\n") {
		return fmt.Errorf("the JetStream domain %q must have no dot, *, > or space", string(d))
	}
	return nil
}

// APIPrefix is the start of the subjects of the domain's JetStream API.
func (d Domain) APIPrefix() string {
	if d == "" {
		return jetstream.DefaultAPIPrefix
	}
	return "$JS." + string(d) + ".API."
}

func (d Domain) noResponderError() error {
	if d == "" {
		return fmt.Errorf("no JetStream answers (%w); turn on the broker's jetstream or, on a leaf node, give --js-domain", nats.ErrNoResponders)
	}
	return fmt.Errorf("no JetStream answers in the domain %q (%w); check --js-domain, and the leaf node's link", string(d), nats.ErrNoResponders)
}

func (j *Journal) apiSubject(call string) string { return j.domain.APIPrefix() + call }

// viaLeafNode reports whether this connection reaches the logs through a leaf node's link.
func (j *Journal) viaLeafNode() bool {
	return j.domain != "" && string(j.domain) != j.js.Conn().ConnectedDomain()
}

// limitInputsToLeafNode lowers the input log's max_msg_size to the leaf node's max_payload. The leaf node drops its link at any
// larger message, and the hub could store one: it may allow more, and may lengthen an input's headers. An oversized
// input that is already stored blocks this server until the leaf node's max_payload is raised.
func (j *Journal) limitInputsToLeafNode(ctx context.Context) error {
	if !j.viaLeafNode() {
		return nil
	}
	stream, err := j.streamByName(ctx, j.name(InputLog))
	if err != nil {
		return err
	}
	config, limit := stream.CachedInfo().Config, int32(j.js.Conn().MaxPayload())
	if config.MaxMsgSize > 0 && config.MaxMsgSize <= limit {
		return nil
	}
	config.MaxMsgSize = limit
	if _, err := j.js.UpdateStream(ctx, config); err != nil {
		return fmt.Errorf("cannot set max_msg_size of the stream %s to the leaf node's max_payload: %w", config.Name, err)
	}
	return nil
}
