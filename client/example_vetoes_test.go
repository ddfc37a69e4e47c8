package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

// autoscale calls resize with all that waits, at the start and whenever a veto
// comes or goes, until resize returns false.
func autoscale(ctx context.Context, c *client.Client, resize func([]events.Demand) bool) error {
	now, err := c.Demand(ctx, events.DemandQuery{})
	if err != nil || !resize(now.Demand) {
		return err
	}
	for d, err := range c.Follow(ctx, "veto", now.N) {
		if err != nil {
			return err
		}
		if d.N <= now.N {
			continue // the last look took this one in, so a flood costs few looks
		}
		if now, err = c.Demand(ctx, events.DemandQuery{}); err != nil || !resize(now.Demand) {
			return err
		}
	}
	return nil
}

// An autoscaler adds a node for each allocation that wants a TPU, until none waits.
func ExampleViews_Demand() {
	ctx := context.Background()
	kim, err := client.Connect(client.Options{Name: "kim", Server: os.Getenv("NATS_URL")})
	if err != nil {
		log.Fatal(err)
	}
	defer kim.Close()
	if _, err := kim.Submit(ctx, events.Request{ID: "fold", Count: 2, Resources: events.Resources{"tpu": events.Unit}}); err != nil {
		log.Fatal(err)
	}

	started := 0
	err = autoscale(ctx, kim, func(demand []events.Demand) bool {
		for _, d := range demand {
			if d.Resources["tpu"] == 0 {
				continue
			}
			for ; started < d.Helped; started++ {
				node := fmt.Sprint("tpu-", started)
				fmt.Println("starting", node, "for", d.Oldest)
				if err := kim.Publish(ctx, client.Input{Sender: node, Body: &events.Heartbeat{Resources: d.Resources}}); err != nil {
					log.Fatal(err)
				}
			}
			return true
		}
		return false
	})
	fmt.Println("nothing waits for a TPU:", err)
	// Output:
	// starting tpu-0 for kim/fold
	// starting tpu-1 for kim/fold
	// nothing waits for a TPU: <nil>
}
