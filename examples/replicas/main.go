// Replicas keeps a number of copies of a command running.
//
// It stores nothing: the cluster knows what runs, so a restart carries on where
// the last run stopped. Allot itself replaces a replica that is preempted or
// whose node is lost. This service replaces one that exits.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"log"
	"os"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func main() {
	user := flag.String("user", "replicas", "the user to act as")
	app := flag.String("app", "web", "the name that the replicas share")
	count := flag.Uint("n", 3, "how many replicas to keep")
	every := flag.Duration("every", time.Second, "the pause between checks, which also slows a crash loop")
	flag.Parse()
	payload, err := events.Command{Argv: flag.Args()}.Payload()
	if err != nil {
		log.Fatal("give the command to run after the flags: ", err)
	}
	c, err := client.Connect(client.Options{Name: *user, Server: os.Getenv("NATS_URL")})
	if err != nil {
		log.Fatal(err)
	}
	replica := events.Request{App: *app, Resources: events.Resources{events.CPU: events.Unit}, Payload: payload}
	for ; ; time.Sleep(*every) {
		if err := reconcile(context.Background(), c, replica, *count); err != nil {
			log.Print(err) // the next round starts afresh
		}
	}
}

// reconcile keeps the oldest replicas, cancels any beyond want, and submits those that are missing.
// A waiting replica counts too, so requests do not pile up in a full cluster.
func reconcile(ctx context.Context, c *client.Client, replica events.Request, want uint) error {
	var have uint
	for r, err := range c.Requests(ctx, events.RequestsQuery{User: c.Name(), App: replica.App}) {
		if err != nil {
			return err
		}
		if have++; have > want {
			if _, err := c.Cancel(ctx, r.Request); err != nil {
				return err
			}
			log.Print("cancelled ", r.Request)
		}
	}
	for ; have < want; have++ {
		replica.ID = replica.App + "-" + rand.Text()[:10] // an id is never used again
		answer, err := c.Submit(ctx, replica)
		if err != nil {
			return err
		}
		log.Print("submitted ", answer.Request)
	}
	return nil
}
