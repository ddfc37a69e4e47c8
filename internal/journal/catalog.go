package journal

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

// SharedCheckpoint describes a checkpoint in the object store. The zero value stands for the start of the logs.
type SharedCheckpoint struct {
	Name string
	// Input and N are its last input and decision, and Time the log's clock.
	Input, N uint64
	Time     events.Time
	// Stored is the sequence of decision N in the decision log.
	Stored uint64

	// chain is the start of decision N's chain value.
	chain string
	// upload is the last token of its chunks' subject.
	upload string
	chunks uint32
	// descriptionSeq is the sequence of its description in the object store.
	descriptionSeq uint64
}

// A name has everything needed to choose a checkpoint without fetching it. Its last part is random, so no upload overwrites another.
const nameFormat = "input-%020d.n-%d.at-%d.time-%d.chain-%16s.%s"

func parseName(name string) (SharedCheckpoint, bool) {
	s := SharedCheckpoint{Name: name}
	_, err := fmt.Sscanf(name, nameFormat, &s.Input, &s.N, &s.Stored, &s.Time, &s.chain, new(string))
	return s, err == nil
}

// DescribedBy returns the checkpoint described on a subject of the object store, or false if the subject is not a description's.
func DescribedBy(cluster events.Cluster, subject string) (SharedCheckpoint, bool) {
	encoded, describes := strings.CutPrefix(subject, (&Journal{cluster: cluster}).descriptionPrefix())
	name, _ := base64.URLEncoding.DecodeString(encoded)
	s, ok := parseName(string(name))
	return s, describes && ok
}

// CheckpointStream names the stream behind a cluster's object store.
func CheckpointStream(cluster events.Cluster) string {
	return "OBJ_" + bucketName(cluster, "CHECKPOINTS")
}

func (j *Journal) checkpointStream() string { return CheckpointStream(j.cluster) }
func (j *Journal) checkpointBucket() string { return strings.TrimPrefix(j.checkpointStream(), "OBJ_") }

// An object store has a subject for each object's description, and one for its chunks.
func (j *Journal) descriptionPrefix() string { return "$O." + j.checkpointBucket() + ".M." }

func (j *Journal) descriptionSubject(name string) string {
	return j.descriptionPrefix() + base64.URLEncoding.EncodeToString([]byte(name))
}

func (j *Journal) chunkSubject(s SharedCheckpoint) string {
	return "$O." + j.checkpointBucket() + ".C." + s.upload
}

// catalog caches the list of checkpoints, so that only new descriptions are read.
type catalog struct {
	mu      sync.Mutex
	created time.Time
	// last is the last sequence read, and deleted is how many messages the stream had lost by then.
	last, deleted uint64
	list          []SharedCheckpoint
}

// Checkpoints lists the object store, oldest first. Some may be damaged, or of other logs. The caller must not change the list.
func (j *Journal) Checkpoints(ctx context.Context) ([]SharedCheckpoint, error) {
	c := &j.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	stream, err := j.streamByName(ctx, j.checkpointStream())
	if errors.Is(err, ErrNoCluster) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if isLeaderless(stream.CachedInfo()) {
		c = &catalog{} // a replica may be behind, so its answer is not cached
	}
	if err := j.refreshCatalog(ctx, c, stream); err != nil {
		return nil, fmt.Errorf("cannot list the checkpoints: %w", err)
	}
	return c.list, nil
}

// refreshCatalog reads the descriptions that are new since the last call. After a failure, the next call resumes where it stopped.
func (j *Journal) refreshCatalog(ctx context.Context, c *catalog, stream jetstream.Stream) error {
	info := stream.CachedInfo()
	if !info.Created.Equal(c.created) || info.State.LastSeq < c.last {
		c.created, c.last, c.list = info.Created, 0, nil
	}
	if deleted := info.State.LastSeq - info.State.Msgs; deleted != c.deleted {
		kept, err := j.stillStored(ctx, c.list)
		if err != nil {
			return err
		}
		c.list, c.deleted = kept, deleted
	}
	for message, err := range j.eachOnSubject(ctx, stream, j.descriptionPrefix()+">", c.last) {
		if err != nil {
			return err
		}
		if s, ok := j.describe(message); ok {
			at, _ := slices.BinarySearchFunc(c.list, s, func(a, b SharedCheckpoint) int { return cmp.Compare(a.Name, b.Name) })
			c.list = slices.Insert(slices.Clip(c.list), at, s) // a copy, since callers have the old list
		}
		c.last = message.Sequence
	}
	c.last = max(c.last, info.State.LastSeq)
	return nil
}

// stillStored returns the checkpoints whose descriptions the stream's leader still has.
func (j *Journal) stillStored(ctx context.Context, list []SharedCheckpoint) (kept []SharedCheckpoint, err error) {
	for _, s := range list {
		switch _, err := j.getFromLeader(ctx, j.checkpointStream(), getRequest{Seq: s.descriptionSeq}); {
		case err == nil:
			kept = append(kept, s)
		case !errors.Is(err, jetstream.ErrMsgNotFound):
			return nil, err
		}
	}
	return kept, nil
}

// describe returns the checkpoint that a message describes. An ack has no name in its body, and so is never mistaken for one.
func (j *Journal) describe(message *jetstream.RawStreamMsg) (SharedCheckpoint, bool) {
	var object jetstream.ObjectInfo
	if json.Unmarshal(message.Data, &object) != nil || object.Deleted {
		return SharedCheckpoint{}, false
	}
	s, ok := parseName(object.Name)
	s.upload, s.chunks, s.descriptionSeq = object.NUID, object.Chunks, message.Sequence
	return s, ok && message.Subject == j.descriptionSubject(s.Name)
}

// Usable lists the checkpoints whose positions are still in the logs, oldest first.
func (j *Journal) Usable(ctx context.Context) ([]SharedCheckpoint, error) {
	logs, err := j.Extents(ctx)
	if err != nil {
		return nil, err
	}
	return j.Within(ctx, logs)
}

// Within is [Journal.Usable] for extents that the caller already has.
func (j *Journal) Within(ctx context.Context, logs Extents) ([]SharedCheckpoint, error) {
	all, err := j.Checkpoints(ctx)
	return slices.DeleteFunc(slices.Clone(all), func(s SharedCheckpoint) bool {
		return !logs.Inputs.contains(s.Input) || !logs.Decisions.contains(s.Stored)
	}), err
}

// Earliest returns the checkpoint that the logs open with, or the zero value if they were never trimmed.
func (j *Journal) Earliest(ctx context.Context) (SharedCheckpoint, error) {
	for tried := uint64(0); ; {
		logs, err := j.Extents(ctx)
		switch {
		case err != nil || !logs.Trimmed():
			return SharedCheckpoint{}, err
		case logs.Inputs.First+logs.Decisions.First == tried: // no trim explains the last failure, so a retry cannot help
			return SharedCheckpoint{}, j.errNoOpening()
		}
		usable, err := j.Within(ctx, logs)
		if err != nil {
			return SharedCheckpoint{}, err
		}
		if earliest, err := j.firstOnChain(ctx, usable); err != nil || earliest.Name != "" {
			return earliest, err
		}
		tried = logs.Inputs.First + logs.Decisions.First
	}
}

func (j *Journal) errNoOpening() error {
	return fmt.Errorf("%w: the start of the logs is gone, and the object store %s has no sound checkpoint to go on from; "+
		"restore both streams and that store from one backup", ErrDamaged, j.checkpointBucket())
}

func (j *Journal) firstOnChain(ctx context.Context, list []SharedCheckpoint) (SharedCheckpoint, error) {
	for _, s := range list {
		switch decision, _, err := j.get(ctx, DecisionLog, s.Stored); {
		case errors.Is(err, errNotInLogs):
		case err != nil:
			return SharedCheckpoint{}, err
		case strings.HasPrefix(decision.Chain, s.chain):
			return s, nil
		}
	}
	return SharedCheckpoint{}, nil
}
