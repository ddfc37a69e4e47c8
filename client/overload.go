package client

import (
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrOverloaded is wrapped by the error of a call whose inputs the cluster refused for all of
// [Options.Patience]. Either the cluster's log or disk is full, or inputs arrive faster than it can store them.
//
// Until then, the call backs off and retries. It passes the first refusal to the connection's
// error handler, on the caller's goroutine, so that a program can say why it waits.
var ErrOverloaded = errors.New("the cluster takes no inputs just now")

// overloads describes the JetStream errors that are temporary.
var overloads = map[jetstream.ErrorCode]string{
	10002: "the account has used up its storage on the broker",
	10023: "the broker has used up its storage",
	10077: "the input log is full",
	10167: "inputs come faster than the broker can store them",
}

// explainOverload turns an overload into an error that says which inputs were stored. It returns any other error unchanged.
func explainOverload(err error, pending []*outgoing) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || overloads[refusal.ErrorCode] == "" {
		return err
	}
	return &overload{refusal, describeStored(pending)}
}

type overload struct {
	refusal *jetstream.APIError
	stored  string
}

func (o *overload) Error() string {
	return fmt.Sprintf("%v: %s (%s); %s", ErrOverloaded, overloads[o.refusal.ErrorCode], o.refusal.Description, o.stored)
}

func (o *overload) Unwrap() []error { return []error{ErrOverloaded, o.refusal} }

func describeStored(pending []*outgoing) string {
	unstored := 0
	for _, one := range pending {
		if one.seq != 0 {
			continue
		}
		if one.copies > 0 {
			return "an earlier attempt got no answer, and may have been stored"
		}
		unstored++
	}
	if len(pending) == 1 {
		return "the input was not stored"
	}
	return fmt.Sprintf("%d of the %d inputs under way were not stored", unstored, len(pending))
}
