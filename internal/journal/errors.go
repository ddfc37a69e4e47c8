package journal

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrNoCluster means that the broker lacks the cluster's streams.
	ErrNoCluster = errors.New("no such cluster")
	// ErrDamaged means that a log has a gap, or does not agree with the other. Trying again cannot help.
	ErrDamaged = errors.New("the log is damaged")
	// ErrLaterRelease means that a log has decisions from a later release, which this one could misread.
	ErrLaterRelease = errors.New("it takes a later release to read this log")
	// ErrTrimmed means that the message asked for has been trimmed. It wraps [ErrDamaged], for readers with no checkpoint to resume from.
	ErrTrimmed error = trimmedError{}
)

type trimmedError struct{}

func (trimmedError) Error() string { return "the log has been trimmed" }

func (trimmedError) Unwrap() error { return ErrDamaged }

// Permanent reports whether retrying the failed call is pointless.
func Permanent(err error) bool {
	return isAny(err, ErrDamaged, ErrNoCluster, ErrSettings, ErrLaterRelease, nats.ErrConnectionClosed, nats.ErrMaxPayload)
}

// Transient reports whether an error is one that a NATS cluster gives during an election, or while a server is down.
func Transient(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode == temporarilyUnavailable || refusal.ErrorCode == noSuitablePeers || refusal.ErrorCode == streamOffline
	}
	return isAny(err, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse,
		nats.ErrNoServers, nats.ErrDisconnected, nats.ErrReconnectBufExceeded, errBehind, errNoLeader)
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// The broker's codes that the library has no names for.
const (
	accountExhausted       jetstream.ErrorCode = 10002
	noSuitablePeers        jetstream.ErrorCode = 10005
	temporarilyUnavailable jetstream.ErrorCode = 10008
	tooManyConsumers       jetstream.ErrorCode = 10026
	tooManyStreams         jetstream.ErrorCode = 10027
	insufficientStorage    jetstream.ErrorCode = 10047
	maxBytesRequired       jetstream.ErrorCode = 10113
	streamOffline          jetstream.ErrorCode = 10118
	batchIncomplete        jetstream.ErrorCode = 10176
	batchTooLarge          jetstream.ErrorCode = 10199
	tooManyBatches         jetstream.ErrorCode = 10210
)

func refusedWith(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}
