//go:build linux

package bench

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/server/broker"
	"github.com/allot/allot/snapshot"
)

// size describes a cluster whose nodes are all full.
type size struct{ nodes, waiting int }

var usual, large = size{5000, 51_000}, size{50_000, 1_000_000}

const (
	perNode = 16
	apps    = 1000
	// longTimeout lets nodes do without heartbeats.
	longTimeout = events.Duration(24 * time.Hour)
	// probeResource is an extra resource on one node, so that a probe finds room in a full cluster.
	probeResource = "probe"
)

func shape(cores, gib events.Quantity) events.Resources {
	return events.Resources{events.CPU: cores * events.Unit, events.Memory: gib * events.GiB}
}

func nodeName(i int) string { return fmt.Sprintf("node-%04d", i) }

func node(i int) *events.Heartbeat {
	return &events.Heartbeat{Resources: shape(64, 256), Attributes: events.Map[events.Values]{"rack": {fmt.Sprint("r", i%50)}}}
}

// request returns the i-th request and its user. The first requests fill the cluster, and the rest wait.
func request(i int) (string, *events.Request) {
	leaf := i % apps % 100
	return fmt.Sprint("user", leaf), &events.Request{
		ID: fmt.Sprint("r", i), App: fmt.Sprint("app", i%apps), Queue: fmt.Sprintf("root.p%d.q%d", leaf/10, leaf%10), Resources: shape(4, 16),
	}
}

func hundredLeaves() *events.Config {
	config := &events.Config{NodeTimeout: new(longTimeout)}
	for p := range 10 {
		parent := events.Queue{Name: fmt.Sprint("p", p)}
		for q := range 10 {
			parent.Queues = append(parent.Queues, events.Queue{Name: fmt.Sprint("q", q)})
		}
		config.Queues = append(config.Queues, parent)
	}
	return config
}

// fill returns a cluster that was filled an hour ago, and has since had a tick a second to explain its waits.
func fill(of size) *allocator.Allocator {
	a, now := allocator.New(), events.Time(time.Now().Add(-time.Hour).UnixMilli())
	step := func(sender string, body events.Body) {
		a.Step(events.Input{Seq: a.Position().Seq + 1, Time: now, Kind: body.Kind(), Sender: sender, Body: body})
	}
	step("admin", hundredLeaves())
	step("prober", &events.Heartbeat{Resources: events.Resources{probeResource: 1_000_000 * events.Unit}})
	for i := range of.nodes {
		step(nodeName(i), node(i))
	}
	for i := range perNode*of.nodes + of.waiting {
		step(request(i))
	}
	for end := events.Time(time.Now().UnixMilli()); now < end && (a.Due().Review || a.Due().Wait != 0); now += 1000 {
		step("", &events.Tick{})
	}
	return a
}

// seed returns the data folder of a full cluster, whose logs have been trimmed up to a checkpoint.
func seed(b *testing.B, of size) string {
	defer debug.FreeOSMemory()
	ctx, dir, quiet, a := b.Context(), b.TempDir(), slog.New(slog.DiscardHandler), fill(of)
	embedded := must(broker.Start(nil, dir, "127.0.0.1:0", quiet))
	defer embedded.Close()
	conn := must(embedded.Connect())
	defer conn.Close()
	log, js := must(journal.Create(ctx, conn, cluster, 0, "")), must(jetstream.New(conn))
	// An empty stream continues from the sequence that it is purged to.
	for name, last := range map[string]uint64{cluster.InputStream(): a.Position().Seq, cluster.DecisionStream(): a.Position().N} {
		must(0, must(js.Stream(ctx, name)).Purge(ctx, jetstream.WithPurgeSequence(last+1)))
	}
	at := mark(b, log, a)
	checkpoint := &snapshot.Checkpoint{Header: snapshot.Header{Position: at, Origin: must(log.Origin(ctx, at))}, Image: a.Image()}
	must(0, log.Share(ctx, checkpoint))
	local := must(snapshot.Open(filepath.Join(dir, "checkpoints", string(cluster)), quiet))
	defer local.Close()
	must(0, local.Save(checkpoint.Header, checkpoint.Image))
	return dir
}

// mark stores one step, which starts both chains, and returns the position after it.
func mark(b *testing.B, log *journal.Journal, a *allocator.Allocator) (at journal.Position) {
	at.N, at.Input = a.Position().N, must(log.Send(b.Context(), "", &events.Tick{Mark: true}))
	for input, err := range log.Read(b.Context(), journal.InputLog, at.Input-1, at.Input) {
		at.InputHash = chain.Input(at.InputHash, must(input, err).Message)
		for _, d := range a.Step(input.Decode()) {
			var record journal.Record
			record, at.Chain = journal.Seal(cluster, d, allocator.Rules, at.Chain, at.InputHash)
			at.N += uint64(must(log.Append(b.Context(), at.N, []journal.Record{record})))
		}
	}
	return at
}

// serveFull returns once the server of a full cluster has built its history, and sends no more ticks.
func serveFull(b *testing.B, programs string, of size) *served {
	s := serveAlone(b, programs, seed(b, of))
	await(b, "history is built", func() bool {
		_, err := s.client.Ask(b.Context(), &events.UsageQuery{Limit: 1})
		return err == nil
	})
	last, since := uint64(0), time.Now()
	await(b, "the input log stands still", func() bool {
		if end := s.extents().Inputs.Last; end != last {
			last, since = end, time.Now()
		}
		return time.Since(since) > 2*time.Second
	})
	return s
}
