package api

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server/web"
)

// dashboard is the [web.Backend]. Its pages take turns with all other askers.
type dashboard struct {
	*Service
	// healthy is the last status that had an active server.
	healthy atomic.Pointer[datedStatus]
}

type datedStatus struct {
	*events.StatusReply
	taken time.Time
}

// These are short, so that a page learns of an outage soon.
const (
	pulseTimeout = 3 * time.Second
	statusReuse  = 3 * time.Second
)

func (d *dashboard) Look(r *http.Request, look web.Look) web.Answer {
	pool := viewPool
	if look.At != "" {
		pool = pastPool
	} else if look.Trial {
		pool = trialPool
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	t, err := d.pool(pool).admit(r.Context(), host+" view "+look.Name, 1)
	if err != nil {
		return web.Answer{Error: d.refuse(err)}
	}
	var answer web.Answer
	err = d.inTurn(call{ticket: t}, func(ctx context.Context) error {
		defer func(began time.Time) { answer.Cost = time.Since(began) }(time.Now()) // the wait for a turn is not a cost
		p, err := d.options.Projector.At(ctx, look.At)
		if err == nil {
			answer.Reply, err = look.Read(ctx, p)
		}
		return err
	})
	if err != nil {
		answer.Reply, answer.Error = nil, d.refuse(err)
	}
	return answer
}

func (d *dashboard) Pulse(ctx context.Context) web.Pulse {
	ctx, cancel := context.WithTimeout(ctx, pulseTimeout)
	defer cancel()
	p := d.options.Projector
	pulse := web.Pulse{Cluster: d.options.ClusterID, Seq: p.Moment().Seq, Now: web.Present(p)}
	if err := d.options.Ready(); err != nil {
		pulse.Problem = "this server is not ready: " + err.Error()
		return pulse
	}
	status, err := d.status(ctx)
	if err != nil {
		pulse.Problem = "this server cannot reach its logs: " + err.Error()
		return pulse
	}
	servers := status.Standbys
	if status.Active == nil {
		pulse.Problem = "no server is active, so nothing is being decided"
	} else {
		servers = append([]events.Server{*status.Active}, servers...)
	}
	for _, server := range servers {
		if server.Name != status.AnsweredBy {
			pulse.Others = append(pulse.Others, web.Peer{Name: server.Name, HTTP: server.HTTP})
		}
	}
	return pulse
}

// status lets the pulses of all pages share one, which takes several trips to the broker.
func (d *dashboard) status(ctx context.Context) (*events.StatusReply, error) {
	if last := d.healthy.Load(); last != nil && time.Since(last.taken) < statusReuse {
		return last.StatusReply, nil
	}
	status, err := d.options.Status(ctx)
	if err == nil && status.Active != nil {
		d.healthy.Store(&datedStatus{status, time.Now()})
	}
	return status, err
}

func (d *dashboard) Broker() web.Broker { return d.options.Broker() }
