// Autoscaler adds nodes while more of them would help, and drains and removes those that are idle.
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
	s := scaler{Client: c, cloud: cloud{c, *boot, map[string]func(){}}, limit: *limit, idle: *idle, busy: map[string]time.Time{}}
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
	// booting is the machine that was started last, until it joins.
	booting string
	started time.Time
}

// look adds at most one node, and only after the previous one has joined and taken some of the waiting work.
func (s *scaler) look(ctx context.Context) error {
	var pool []events.NodeView
	for n, err := range s.Nodes(ctx, events.NodesQuery{All: true}) {
		if err != nil {
			return err
		}
		if n.Node == s.booting {
			s.booting = ""
		}
		if slices.Equal(n.Attributes["pool"], attributes["pool"]) {
			pool = append(pool, n)
		}
	}
	// A brief veto does not say whether more nodes help. Demand always does. It leaves out
	// blocked requests, and Helped leaves out what a limit such as max_running holds back.
	now, err := s.Demand(ctx, events.DemandQuery{Partition: events.DefaultPartition})
	if err != nil {
		return err
	}
	wanted := slices.ContainsFunc(now.Demand, func(d events.Demand) bool {
		startsAnyway := d.Verdicts[events.VerdictPreempting] + d.Verdicts[events.VerdictDelayed]
		return d.Helped > startsAnyway && couldHold(d, s.limit)
	})
	if s.booting != "" && time.Since(s.started) > bootTimeout {
		s.cloud.stop(s.booting)
		s.booting = ""
	}
	if wanted && s.booting == "" && len(pool) < s.limit {
		s.booting, s.started = "auto-"+rand.Text()[:8], time.Now()
		s.cloud.start(s.booting)
	}
	for _, n := range pool {
		if err := s.retire(ctx, n, wanted); err != nil {
			return err
		}
	}
	return nil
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
	case wanted || n.Running > 0 || s.busy[n.Node].IsZero():
		s.busy[n.Node] = time.Now()
	case time.Since(s.busy[n.Node]) > s.idle:
		_, err = s.SetMaintenance(ctx, n.Node, events.ModeDrain)
	}
	return err
}
