//go:build unix

package chaos

import (
	"context"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
)

// A server stops for good if a log has lost its tail, so it must not mistake a replica that is behind for that.
func TestAServerDoubtsAReplicaThatMayBeBehind(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a lost quorum")
	}
	t.Parallel()
	c := startNATS(t)
	t.Run("shorter than what it acknowledged", func(t *testing.T) {
		log := c.createLogs()
		c.writeToBoth(log)
		for _, name := range []string{events.DefaultCluster.InputStream(), events.DefaultCluster.DecisionStream()} {
			check(t, c.js.DeleteStream(t.Context(), name))
		}
		c.createLogs()
		expectDoubt(t, log)
	})
	t.Run("without a leader", func(t *testing.T) {
		log := c.createLogs()
		c.loseQuorum()
		expectDoubt(t, log)
		if _, err := log.ReportedExtents(t.Context()); err != nil {
			t.Errorf("the status of the logs is most wanted now, and is: %v", err)
		}
	})
}

func (c *cluster) createLogs() (log *journal.Journal) {
	c.await("the logs are made", func(context.Context) bool {
		var err error
		log, err = journal.Create(c.t.Context(), c.conn, events.DefaultCluster, replicas, "")
		return err == nil
	})
	c.awaitHealth()
	return log
}

func (c *cluster) writeToBoth(log *journal.Journal) {
	seq, err := log.Send(c.t.Context(), "", &events.Tick{})
	check(c.t, err)
	decision := events.Decision{N: 1, Cause: seq, Last: true, Fact: &events.Duplicate{User: "ann"}}
	record, _ := journal.Seal(events.DefaultCluster, decision, 1, chain.Hash{}, chain.Hash{})
	_, err = log.Append(c.t.Context(), 0, []journal.Record{record})
	check(c.t, err)
}

// loseQuorum returns once the last NATS server answers for both logs, as it does when it knows that they have no leader.
func (c *cluster) loseQuorum() {
	c.brokers[0].kill()
	c.brokers[1].kill()
	for _, name := range []string{events.DefaultCluster.InputStream(), events.DefaultCluster.DecisionStream()} {
		c.await(name+" has no leader", func(ctx context.Context) bool {
			stream, err := c.js.Stream(ctx, name)
			return err == nil && stream.CachedInfo().Cluster.Leader == ""
		})
	}
}

func expectDoubt(t *testing.T, log *journal.Journal) {
	t.Helper()
	for _, which := range []journal.Stream{journal.InputLog, journal.DecisionLog} {
		if end, err := log.End(t.Context(), which); !journal.Transient(err) {
			t.Errorf("log %d is said to end at %d, with the error %v; want one that passes", which, end.Seq, err)
		}
	}
}
