package client

import (
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrOverloaded marks an error that means the cluster has refused inputs for as long as the
// client's patience: its log or its disk is full, or inputs come faster than it can store them.
//
// A call backs off and tries again until then. It passes its first refusal to
// the connection's error handler, from its own goroutine, so that a program can say why it waits.
var ErrOverloaded = errors.New("the cluster takes no inputs just now")

// overloads are the refusals of JetStream that pass by themselves.
var overloads = map[jetstream.ErrorCode]string{
	10002: "the account has used up its storage on the broker",
	10023: "the broker has used up its storage",
	10077: "the input log is full",
	10167: "inputs come faster than the broker can store them",
}

// explainOverload says what a refusal means, and what became of the letters. Any other error is left as it is.
func explainOverload(err error, letters []*letter) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || overloads[refusal.ErrorCode] == "" {
		return err
	}
	return &overload{refusal, fateOf(letters)}
}

type overload struct {
	refusal *jetstream.APIError
	fate    string
}

func (o *overload) Error() string {
	return fmt.Sprintf("%v: %s (%s); %s", ErrOverloaded, overloads[o.refusal.ErrorCode], o.refusal.Description, o.fate)
}

func (o *overload) Unwrap() []error { return []error{ErrOverloaded, o.refusal} }

func fateOf(letters []*letter) string {
	unstored := 0
	for _, one := range letters {
		if one.seq != 0 {
			continue
		}
		if one.copies > 0 {
			return "an earlier attempt got no answer, and may have been stored"
		}
		unstored++
	}
	if len(letters) == 1 {
		return "the input was not stored"
	}
	return fmt.Sprintf("%d of the %d inputs under way were not stored", unstored, len(letters))
}
