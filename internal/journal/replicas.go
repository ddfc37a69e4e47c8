package journal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// staleFor is how long a replicated log may seem to have lost its tail before that is believed.
	staleFor  = 30 * time.Second
	recentFor = 1500 * time.Millisecond
	// A leader hears from each of its followers every second.
	silentAfter = 2500 * time.Millisecond
)

var (
	errBehind   = errors.New("a NATS server is behind")
	errNoLeader = errors.New("no leader among the NATS servers")
)

// isLeaderless reports whether a stream has no leader. The answer then comes from a replica, which may lack acknowledged messages.
func isLeaderless(info *jetstream.StreamInfo) bool {
	return info.Config.Replicas > 1 && info.Cluster != nil && info.Cluster.Leader == ""
}

func isSilent(peer *jetstream.PeerInfo) bool {
	return peer.Offline || peer.Active > silentAfter || peer.Active == 0 && !peer.Current
}

func absentReplicas(info *jetstream.StreamInfo) int { return countFollowers(info, isSilent) }

// currentReplicas counts the leader and the followers that keep up. Under load, a healthy follower is often a little behind.
func currentReplicas(info *jetstream.StreamInfo) int {
	return 1 + countFollowers(info, func(peer *jetstream.PeerInfo) bool { return !isSilent(peer) && peer.Lag <= MaxBatch })
}

func countFollowers(info *jetstream.StreamInfo, counts func(*jetstream.PeerInfo) bool) (count int) {
	if info.Cluster == nil {
		return 0
	}
	for _, peer := range info.Cluster.Replicas {
		if counts(peer) {
			count++
		}
	}
	return count
}

// highWater is the highest sequence that this process has seen of a log. A NATS server that wakes from a
// pause briefly answers as the leader with old data, and this tells that from a log that has really shrunk.
type highWater struct {
	mu                    sync.Mutex
	seq                   uint64
	answered, shrunkSince time.Time
}

func (h *highWater) load() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seq
}

// recent returns the sequence, and whether the broker has confirmed it within recentFor.
func (h *highWater) recent() (uint64, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seq, time.Since(h.answered) < recentFor
}

// RecentEnd returns a log's last sequence, from a cache up to recentFor old, so that watchdogs add little load to an idle broker.
func (j *Journal) RecentEnd(ctx context.Context, which Stream) (uint64, error) {
	if seq, recent := j.ends[which].recent(); recent {
		return seq, nil
	}
	end, err := j.End(ctx, which)
	return end.Seq, err
}

// FallsShortOf reports whether either log is known to end before a goal. A reader would wait for such a goal in vain.
func (j *Journal) FallsShortOf(ctx context.Context, goal Goal) bool {
	ctx, cancel := context.WithTimeout(ctx, firstWait/2)
	defer cancel()
	for which, seq := range [...]uint64{InputLog: goal.Decided, DecisionLog: goal.Stored} {
		if seq <= j.ends[which].load() {
			continue
		}
		if end, err := j.End(ctx, Stream(which)); err == nil && end.Seq < seq {
			return true
		}
	}
	return false
}

func (h *highWater) raise(seq uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seq = max(h.seq, seq)
}

// resetShrinkTimer gives the next leader the whole of staleFor to catch up.
func (h *highWater) resetShrinkTimer() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.shrunkSince = time.Time{}
}

// check refuses an answer that is behind known, the high-water mark from before the request, until staleFor has passed.
func (h *highWater) check(info *jetstream.StreamInfo, known uint64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := info.State.LastSeq
	if last >= known || info.Config.Replicas <= 1 {
		h.seq, h.answered, h.shrunkSince = max(h.seq, last), time.Now(), time.Time{}
		return nil
	}
	if h.shrunkSince.IsZero() {
		h.shrunkSince = time.Now()
	}
	if time.Since(h.shrunkSince) > staleFor {
		return nil
	}
	return fmt.Errorf("%w: it says that %s ends at message %d, which had reached %d", errBehind, info.Config.Name, last, known)
}
