package journal

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

// Shared is a checkpoint in the cluster's object store. The zero Shared stands for the start of the logs.
type Shared struct {
	Name string
	// Input and N are its last input and decision, and Time the log's clock.
	Input, N uint64
	Time     events.Time

	// stored is the sequence of decision N, and chain the start of its chain value.
	stored uint64
	chain  string
}

// A name holds all that it takes to choose a checkpoint, so one call lists them. Its
// last part is random, so that no server ever writes over another's, nor over a first copy.
const nameFormat = "input-%020d.n-%d.at-%d.time-%d.chain-%16s.%s"

func parseName(name string) (Shared, bool) {
	s := Shared{Name: name}
	_, err := fmt.Sscanf(name, nameFormat, &s.Input, &s.N, &s.stored, &s.Time, &s.chain, new(string))
	return s, err == nil
}

func (j *Journal) checkpointBucket() string { return j.bucketName("CHECKPOINTS") }
func (j *Journal) checkpointStream() string { return "OBJ_" + j.checkpointBucket() }

// An object store has a subject for each object's description, and one for its chunks.
func (j *Journal) descriptionPrefix() string { return "$O." + j.checkpointBucket() + ".M." }
func (j *Journal) chunkSubject(object *jetstream.ObjectInfo) string {
	return "$O." + j.checkpointBucket() + ".C." + object.NUID
}

// catalog remembers the list of checkpoints for as long as their stream is unchanged.
type catalog struct {
	mu             sync.Mutex
	last, messages uint64
	list           []Shared
}

// Checkpoints lists the object store, oldest first. Some may be damaged, or of other logs. The caller must not change the list.
func (j *Journal) Checkpoints(ctx context.Context) ([]Shared, error) {
	stream, err := j.named(ctx, j.checkpointStream())
	if errors.Is(err, ErrNoCluster) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	c := &j.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := stream.CachedInfo().State; state.LastSeq == c.last && state.Msgs == c.messages {
		return c.list, nil
	}
	// The library's own listing may be served by a replica that is behind.
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(j.descriptionPrefix()+">"))
	if err != nil {
		return nil, fmt.Errorf("cannot list the checkpoints: %w", err)
	}
	c.last, c.messages, c.list = info.State.LastSeq, info.State.Msgs, nil
	for subject := range info.State.Subjects {
		name, _ := base64.URLEncoding.DecodeString(strings.TrimPrefix(subject, j.descriptionPrefix()))
		if s, ok := parseName(string(name)); ok {
			c.list = append(c.list, s)
		}
	}
	slices.SortFunc(c.list, func(a, b Shared) int { return cmp.Compare(a.Name, b.Name) })
	return c.list, nil
}

// Usable lists the checkpoints that lie within what the logs hold, oldest first, and says whether the logs have been trimmed.
func (j *Journal) Usable(ctx context.Context) (usable []Shared, trimmed bool, err error) {
	extents, err := j.Extents(ctx)
	if err != nil {
		return nil, false, err
	}
	// A checkpoint is there before the trim that needs it, so the list comes second.
	all, err := j.Checkpoints(ctx)
	return slices.DeleteFunc(slices.Clone(all), func(s Shared) bool {
		return !extents.Inputs.holds(s.Input) || !extents.Decisions.holds(s.stored)
	}), extents.Trimmed(), err
}

// Latest returns the newest checkpoint of these logs that passes a test, or the zero Shared.
func (j *Journal) Latest(ctx context.Context, wanted func(Shared) bool) (Shared, error) {
	usable, _, err := j.Usable(ctx)
	if err != nil {
		return Shared{}, err
	}
	slices.Reverse(usable)
	return j.firstOfOurs(ctx, slices.DeleteFunc(usable, func(s Shared) bool { return !wanted(s) }))
}

// Earliest returns the checkpoint that the logs open with, or the zero Shared if they were never trimmed.
func (j *Journal) Earliest(ctx context.Context) (Shared, error) {
	// Logs that are whole take no access to the checkpoints.
	if extents, err := j.Extents(ctx); err != nil || !extents.Trimmed() {
		return Shared{}, err
	}
	usable, _, err := j.Usable(ctx)
	if err != nil {
		return Shared{}, err
	}
	earliest, err := j.firstOfOurs(ctx, usable)
	if err == nil && earliest.Name == "" {
		err = j.errNoOpening()
	}
	return earliest, err
}

func (j *Journal) errNoOpening() error {
	return fmt.Errorf("%w: the start of the logs is gone, and the object store %s has no sound checkpoint to go on from; "+
		"restore both streams and that store from one backup", ErrDamaged, j.checkpointBucket())
}

func (j *Journal) firstOfOurs(ctx context.Context, list []Shared) (Shared, error) {
	for _, s := range list {
		switch decision, _, err := j.get(ctx, DecisionLog, s.stored); {
		case errors.Is(err, ErrElsewhere):
		case err != nil:
			return Shared{}, err
		case strings.HasPrefix(decision.Chain, s.chain):
			return s, nil
		}
	}
	return Shared{}, nil
}
