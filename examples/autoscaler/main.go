// Autoscaler adds as many nodes as would be used, and drains and removes those that are idle.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"log"
	"os"
	"slices"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func main() {
	limit := flag.Int("max", 10, "the most nodes to have")
	idle := flag.Duration("idle", time.Minute, "how long a node may be idle")
	boot := flag.Duration("boot", 2*time.Second, "how long a made-up machine takes to boot")
	flag.Parse()
	c, err := client.Connect(client.Options{Name: "autoscaler", Server: os.Getenv("NATS_URL")})
	if err != nil {
		log.Fatal(err)
	}
	s := scaler{
		Client: c, cloud: cloud{c, *boot, map[string]func(){}}, limit: *limit, idle: *idle,
		busy: map[string]time.Time{}, booting: map[string]time.Time{},
	}
	ctx, vetoes := context.Background(), make(chan struct{}, 1)
	go followVetoes(ctx, c, vetoes)
	// No veto says that a node has fallen idle, so the cluster is also checked on a timer.
	for timer := time.Tick(max(min(*idle/4, time.Second), time.Millisecond)); ; {
		if err := s.look(ctx); err != nil {
			log.Print(err)
		}
		select {
		case <-vetoes:
		case <-timer:
		}
	}
}

// followVetoes signals when a veto is published or cleared. A burst of vetoes is merged into a few signals.
func followVetoes(ctx context.Context, c *client.Client, changed chan<- struct{}) {
	now, err := c.Now(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, err := range c.Follow(ctx, "veto", now.N) {
		if err != nil {
			log.Fatal(err)
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

const bootTimeout = 5 * time.Minute

type scaler struct {
	*client.Client
	cloud cloud
	limit int
	idle  time.Duration
	busy  map[string]time.Time // when each node was last needed
	// booting has when each machine was started, until it joins.
	booting map[string]time.Time
}

// look buys all the machines that are missing at once, and retires those that are idle.
func (s *scaler) look(ctx context.Context) error {
	// The pool is listed first. A machine that joins after that still counts as booting, so none is bought twice.
	pool, err := s.pool(ctx)
	if err != nil {
		return err
	}
	for name, started := range s.booting {
		if time.Since(started) > bootTimeout {
			s.cloud.stop(name)
			delete(s.booting, name)
		}
	}
	needed, err := s.needed(ctx, s.limit-len(pool))
	if err != nil {
		return err
	}
	// Allot knows nothing of the machines that are booting, so its answer includes them.
	for range needed - len(s.booting) {
		name := "auto-" + rand.Text()[:8]
		s.booting[name] = time.Now()
		s.cloud.start(name)
	}
	for _, n := range pool {
		if err := s.retire(ctx, n, needed > 0); err != nil {
			return err
		}
	}
	return nil
}

// pool lists this autoscaler's nodes, and notes that they have booted.
func (s *scaler) pool(ctx context.Context) (pool []events.NodeView, _ error) {
	for n, err := range s.Nodes(ctx, events.NodesQuery{All: true}) {
		if err != nil {
			return nil, err
		}
		if slices.Equal(n.Attributes["pool"], attributes["pool"]) {
			pool = append(pool, n)
			delete(s.booting, n.Node)
		}
	}
	return pool, nil
}

// needed returns how many more machines would be used, up to most. Scale is costly, so it is asked
// only if demand has work that more nodes would help, and that is not about to start anyway.
func (s *scaler) needed(ctx context.Context, most int) (int, error) {
	now, err := s.Demand(ctx, events.DemandQuery{Partition: events.DefaultPartition})
	if err != nil || most <= 0 || !slices.ContainsFunc(now.Demand, needsNodes) {
		return 0, err
	}
	trial, err := s.Scale(ctx, events.ScaleQuery{Resources: size, Attributes: attributes, Max: most})
	if err != nil {
		return 0, err
	}
	return trial.Nodes, nil
}

func needsNodes(d events.Demand) bool {
	return d.Helped > d.Verdicts[events.VerdictPreempting]+d.Verdicts[events.VerdictDelayed]
}

// retire drains an idle node first, since work may land on it at any moment, and removes it once it is empty.
func (s *scaler) retire(ctx context.Context, n events.NodeView, wanted bool) (err error) {
	switch {
	case n.MaintenanceUntil != 0 || len(n.Bookings) > 0 && !n.Lost: // an admin expects it back, or has promised it to someone
		s.busy[n.Node] = time.Now()
	case n.Lost || n.Maintenance == events.ModeDrain && n.Running == 0:
		s.cloud.stop(n.Node) // before removing the node, or its next heartbeat would bring it back
		delete(s.busy, n.Node)
		_, err = s.SetMaintenance(ctx, n.Node, events.ModeRemove)
	case wanted || n.Running > 0 || n.ReservedFor != "" || s.busy[n.Node].IsZero():
		s.busy[n.Node] = time.Now()
	case time.Since(s.busy[n.Node]) > s.idle:
		_, err = s.SetMaintenance(ctx, n.Node, events.ModeDrain)
	}
	return err
}
