package journal

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	// upload names the subject of its chunks.
	upload string
	chunks uint32
}

// A name holds all that it takes to choose a checkpoint, so none is fetched for that. Its
// last part is random, so that no server ever writes over another's, nor over a first copy.
const nameFormat = "input-%020d.n-%d.at-%d.time-%d.chain-%16s.%s"

func parseName(name string) (Shared, bool) {
	s := Shared{Name: name}
	_, err := fmt.Sscanf(name, nameFormat, &s.Input, &s.N, &s.stored, &s.Time, &s.chain, new(string))
	return s, err == nil
}

// Stored is the sequence of the checkpoint's last decision in the decision log.
func (s Shared) Stored() uint64 { return s.stored }

// DescribedBy returns the checkpoint whose description has a subject, if one has.
func DescribedBy(cluster events.Cluster, subject string) (Shared, bool) {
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

func (j *Journal) chunkSubject(s Shared) string {
	return "$O." + j.checkpointBucket() + ".C." + s.upload
}

// catalog remembers the list of checkpoints for as long as their stream is unchanged.
type catalog struct {
	mu             sync.Mutex
	last, messages uint64
	list           []Shared
	// described has what each description's subject was found to hold. The zero Shared is no checkpoint.
	described map[string]Shared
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
	maps.DeleteFunc(c.described, func(subject string, _ Shared) bool { return info.State.Subjects[subject] == 0 })
	var list []Shared
	for subject := range info.State.Subjects {
		s, known := c.described[subject]
		if !known {
			if s, err = j.describe(ctx, stream, subject); err != nil {
				return nil, fmt.Errorf("cannot list the checkpoints: %w", err)
			}
		}
		if c.described[subject] = s; s.Name != "" {
			list = append(list, s)
		}
	}
	slices.SortFunc(list, func(a, b Shared) int { return cmp.Compare(a.Name, b.Name) })
	c.last, c.messages, c.list = info.State.LastSeq, info.State.Msgs, list
	return list, nil
}

// describe returns the checkpoint that a subject describes, or else the zero Shared. Any sender can have the broker's ack
// stored under any name, by its reply subject. So only a subject's first message counts: nobody knew the name before that.
func (j *Journal) describe(ctx context.Context, stream jetstream.Stream, subject string) (Shared, error) {
	name, _ := base64.URLEncoding.DecodeString(strings.TrimPrefix(subject, j.descriptionPrefix()))
	s, ok := parseName(string(name))
	if !ok {
		return Shared{}, nil
	}
	message, err := j.nextInStore(ctx, stream, subject, 0)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Shared{}, nil
	}
	if err != nil {
		return Shared{}, err
	}
	var object jetstream.ObjectInfo
	if described := json.Unmarshal(message.Data, &object) == nil && object.Name == s.Name; !described || object.Deleted {
		return Shared{}, nil
	}
	s.upload, s.chunks = object.NUID, object.Chunks
	return s, nil
}

// Usable lists the checkpoints that lie within what the logs hold now, oldest first.
func (j *Journal) Usable(ctx context.Context) ([]Shared, error) {
	logs, err := j.Extents(ctx)
	if err != nil {
		return nil, err
	}
	return j.Within(ctx, logs)
}

// Within lists the checkpoints that lie within what the logs held a moment ago, oldest first.
func (j *Journal) Within(ctx context.Context, logs Extents) ([]Shared, error) {
	all, err := j.Checkpoints(ctx)
	return slices.DeleteFunc(slices.Clone(all), func(s Shared) bool { return !logs.Inputs.holds(s.Input) || !logs.Decisions.holds(s.stored) }), err
}

// Earliest returns the checkpoint that the logs open with, or the zero Shared if they were never trimmed.
func (j *Journal) Earliest(ctx context.Context) (Shared, error) {
	// Logs that are whole take no access to the checkpoints.
	for tried := uint64(0); ; {
		logs, err := j.Extents(ctx)
		switch {
		case err != nil || !logs.Trimmed():
			return Shared{}, err
		case logs.Inputs.First+logs.Decisions.First == tried: // or else a trim has overtaken the last attempt
			return Shared{}, j.errNoOpening()
		}
		usable, err := j.Within(ctx, logs)
		if err != nil {
			return Shared{}, err
		}
		if earliest, err := j.firstOfOurs(ctx, usable); err != nil || earliest.Name != "" {
			return earliest, err
		}
		tried = logs.Inputs.First + logs.Decisions.First
	}
}

func (j *Journal) errNoOpening() error {
	return fmt.Errorf("%w: the start of the logs is gone, and the object store %s has no sound checkpoint to go on from; "+
		"restore both streams and that store from one backup", ErrDamaged, j.checkpointBucket())
}

func (j *Journal) firstOfOurs(ctx context.Context, list []Shared) (Shared, error) {
	for _, s := range list {
		switch decision, _, err := j.get(ctx, DecisionLog, s.stored); {
		case errors.Is(err, errElsewhere):
		case err != nil:
			return Shared{}, err
		case strings.HasPrefix(decision.Chain, s.chain):
			return s, nil
		}
	}
	return Shared{}, nil
}
