package main

import (
	"context"
	"log"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

// The one kind of machine that the cloud has.
var (
	size       = events.Resources{events.CPU: 4 * events.Unit, events.Memory: 16 * events.GiB}
	attributes = events.Map[events.Values]{"pool": {"auto"}}
)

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
