package journal

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

// Extent is a stream's range of sequences, its size and its health.
type Extent struct {
	events.LogStatus
	// Now is the broker's time.
	Now events.Time
}

func (e Extent) contains(seq uint64) bool { return e.First <= seq && seq <= e.Last }

type Extents struct{ Inputs, Decisions Extent }

// Trimmed reports whether either log has lost its start.
func (e Extents) Trimmed() bool { return e.Inputs.First > 1 || e.Decisions.First > 1 }

func (j *Journal) Extents(ctx context.Context) (Extents, error) { return extents(ctx, j.logStream) }

// ReportedExtents accepts an answer from any replica, even one that is behind. Use it only for display.
func (j *Journal) ReportedExtents(ctx context.Context) (Extents, error) {
	return extents(ctx, func(ctx context.Context, which Stream) (jetstream.Stream, error) {
		return j.streamByName(ctx, j.name(which))
	})
}

func extents(ctx context.Context, ask func(context.Context, Stream) (jetstream.Stream, error)) (Extents, error) {
	// Ask for the decisions first, so that every decision counted has its input counted too.
	decisions, err := ask(ctx, DecisionLog)
	if err != nil {
		return Extents{}, err
	}
	inputs, err := ask(ctx, InputLog)
	if err != nil {
		return Extents{}, err
	}
	return Extents{extentOf(inputs.CachedInfo()), extentOf(decisions.CachedInfo())}, nil
}

func (j *Journal) CheckpointExtent(ctx context.Context) (Extent, error) {
	stream, err := j.streamByName(ctx, j.checkpointStream())
	if err != nil {
		return Extent{}, err
	}
	return extentOf(stream.CachedInfo()), nil
}

// First returns the sequence of the first message that a log still holds.
func (j *Journal) First(ctx context.Context, which Stream) (uint64, error) {
	stream, err := j.logStream(ctx, which)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.FirstSeq, nil
}

func extentOf(info *jetstream.StreamInfo) Extent {
	return Extent{Now: events.Time(info.TimeStamp.UnixMilli()), LogStatus: events.LogStatus{
		First: info.State.FirstSeq, Last: info.State.LastSeq, Bytes: info.State.Bytes, Limit: uint64(max(info.Config.MaxBytes, 0)),
		Full: isFull(info), Replicas: max(info.Config.Replicas, 1), Current: currentReplicas(info),
	}}
}

// isFull includes a margin: a log with space for a tick may have none for a heartbeat.
func isFull(info *jetstream.StreamInfo) bool {
	limits, state := info.Config, info.State
	margin := min(limits.MaxBytes/8, 2*events.MaxBodyBytes)
	return limits.MaxBytes > 0 && int64(state.Bytes) >= limits.MaxBytes-margin || limits.MaxMsgs > 0 && int64(state.Msgs) >= limits.MaxMsgs
}
