package main

import (
	"context"
	"log"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

// The one kind of machine that the cloud has.
var (
	size       = events.Resources{events.CPU: 4 * events.Unit, events.Memory: 16 * events.GiB}
	attributes = events.Map[events.Values]{"pool": {"auto"}}
)

// couldHold reports whether that many machines have room for one of the allocations in d, or for its largest gang.
func couldHold(d events.Demand, machines int) bool {
	each := math.MaxInt32
	for name, need := range d.Resources {
		if need > 0 {
			each = min(each, int(size[name]/need))
		}
	}
	for _, c := range d.Constraints {
		has := func(value string) bool { return slices.Contains(attributes[c.Attribute], value) }
		switch {
		case c.Limit > 0 && c.Attribute == events.HostAttribute:
			each = min(each, c.Limit)
		case c.Limit > 0: // every new machine has the same attributes, so more of them would not help
			return false
		case c.Same && c.Attribute == events.HostAttribute:
			machines = min(machines, 1)
		case c.Attribute == events.HostAttribute && c.Exists != nil && *c.Exists:
		case c.Same && len(attributes[c.Attribute]) == 0, c.Exists != nil && *c.Exists != (len(attributes[c.Attribute]) > 0):
			return false
		case len(c.In) > 0 && !slices.ContainsFunc(c.In, has), slices.ContainsFunc(c.NotIn, has):
			return false
		}
	}
	return each*machines >= max(d.LargestGang, 1)
}

// cloud simulates machines, whose work runs until it is released.
// A real cloud would call a provider, and boot an image that runs allot agent.
type cloud struct {
	client   *client.Client
	boot     time.Duration
	machines map[string]func()
}

func (c cloud) start(name string) {
	log.Print("starting ", name)
	ctx, cancel := context.WithCancel(context.Background())
	off := make(chan struct{})
	c.machines[name] = func() { cancel(); <-off }
	time.AfterFunc(c.boot, func() {
		defer close(off)
		run := func(ctx context.Context, _ events.Allocated) int { <-ctx.Done(); return 0 }
		if err := c.client.As(name).RunNode(ctx, client.Node{Resources: size, Attributes: attributes, Run: run}); ctx.Err() == nil {
			log.Print(err)
		}
	})
}

func (c cloud) stop(name string) {
	if halt, ok := c.machines[name]; ok {
		log.Print("stopping ", name)
		halt()
		delete(c.machines, name)
	}
}
