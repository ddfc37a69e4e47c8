package client

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/allot/allot/events"
)

const (
	slowestHeartbeat = 15 * time.Second
	beatsPerTimeout  = 4
)

func heartbeatInterval(timeout events.Duration) time.Duration {
	if timeout == 0 {
		return slowestHeartbeat
	}
	return min(time.Duration(timeout)/beatsPerTimeout, slowestHeartbeat)
}

// beat sends heartbeats until the context ends. One that fails is not sent
// again, since its list would be stale: a new one soon takes its place.
func (r *nodeRunner) beat(ctx context.Context) {
	for next := time.Now().Add(r.interval()); ; {
		select {
		case <-ctx.Done():
			return
		case <-r.newInterval:
		case <-r.link.session().Done(): // the last one may have gone to a broker that hung
		case <-time.After(time.Until(next)):
		}
		began, pause := time.Now(), r.interval()
		if r.link.attempt(ctx, r.heartbeat) != nil {
			pause = min(pause, longestPause)
		}
		next = began.Add(pause)
	}
}

func (r *nodeRunner) heartbeat(ctx context.Context) error {
	// Waiting for an ack that is lost must not hold up the next heartbeat.
	ctx, cancel := context.WithTimeout(ctx, r.interval())
	defer cancel()
	sent := time.Now()
	// One interval of the timeout is left for the heartbeat's way to the log.
	beat := &events.Heartbeat{Running: r.work.running(time.Duration(r.timeout.Load()) - r.interval())}
	if len(events.Encode(beat)) > events.MaxBodyBytes {
		beat.Running = nil
	}
	one, err := r.seal(Input{Body: beat})
	if err != nil {
		return err
	}
	if err := r.link.send(ctx, one); err != nil {
		return err
	}
	r.receipts.add(receipt{one.seq, sent})
	return nil
}

// receipts are those of the last few heartbeats. They tie the log's sequence to
// the node's own clock, which need not agree with the broker's.
type receipts struct {
	mu     sync.Mutex
	latest []receipt
}

type receipt struct {
	seq  uint64
	sent time.Time
}

func (r *receipts) add(one receipt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = append(r.latest[max(0, len(r.latest)-beatsPerTimeout):], one)
}

// covered returns a time such that all inputs stored before it are at or below
// seq. It is zero if no recent heartbeat vouches for one.
func (r *receipts) covered(seq uint64) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, one := range slices.Backward(r.latest) {
		if one.seq <= seq {
			return one.sent
		}
	}
	return time.Time{}
}

// KeepAlive sends bare heartbeats for nodes that have joined, often enough for
// the cluster's node_timeout, until the context ends. It is for made-up nodes,
// which run nothing and so never lose an allocation. [Client.Publish] joins them.
func (c *Client) KeepAlive(ctx context.Context, nodes []string) error {
	beats := make([]Input, len(nodes))
	for i, name := range nodes {
		beats[i] = Input{Sender: name, Body: &events.Heartbeat{}}
	}
	news, err := c.link.listen("cluster") // a new config may shorten the timeout
	if err != nil {
		return err
	}
	defer news.close()
	for {
		began := time.Now()
		var config *events.Config
		err := c.link.outlast(ctx, func() (err error) {
			if config, err = c.Config(ctx); err != nil {
				return err
			}
			return c.Publish(ctx, beats...)
		})
		if err != nil {
			return err
		}
		news.wait(ctx, heartbeatInterval(*config.WithDefaults().NodeTimeout)-time.Since(began))
	}
}
