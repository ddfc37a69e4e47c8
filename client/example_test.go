package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

// A machine joins the cluster, and a user runs a job on it.
func Example() {
	machine, err := client.Connect(client.Options{Name: "n1", Server: os.Getenv("NATS_URL")})
	if err != nil {
		log.Fatal(err)
	}
	defer machine.Close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		err := machine.RunNode(ctx, client.Node{
			Resources: events.Resources{events.CPU: 8 * events.Unit, events.Memory: 32 * events.GiB},
			Run: func(_ context.Context, a events.Allocated) int {
				fmt.Println(a.Node, "runs", a.Allocation, "with", a.Payload)
				return 0
			},
		})
		if ctx.Err() == nil {
			log.Fatal(err)
		}
	}()

	joe, err := client.Connect(client.Options{Name: "joe", Server: os.Getenv("NATS_URL")})
	if err != nil {
		log.Fatal(err)
	}
	defer joe.Close()
	answer, err := joe.Submit(ctx, events.Request{
		ID: "build", Resources: events.Resources{events.CPU: 2 * events.Unit}, Payload: "make all",
	})
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := joe.Wait(ctx, answer.Request)
	fmt.Println(outcome, err)
	// Output:
	// n1 runs joe/build/0 with make all
	// completed <nil>
}

func ExampleClient_SubmitAll() {
	ann, err := client.Connect(client.Options{Name: "ann", Server: os.Getenv("NATS_URL")})
	if err != nil {
		log.Fatal(err)
	}
	defer ann.Close()

	gpus := events.Resources{events.GPU: 64 * events.Unit}
	batch := []events.Request{
		{ID: "train", Resources: gpus},
		{ID: "train", Resources: gpus},
		{ID: "tune", Resources: gpus, Queue: "nowhere"},
	}
	for answer, err := range ann.SubmitAll(context.Background(), batch) {
		switch {
		case err != nil:
			log.Fatal(err)
		case answer.Rejected != nil:
			fmt.Println(answer.Request, "is rejected:", answer.Rejected.Code)
		case answer.Duplicate:
			fmt.Println(answer.Request, "is known already")
		case answer.Veto != nil:
			fmt.Println(answer.Request, "waits:", answer.Veto.Verdict)
		default:
			fmt.Println(answer.Request, "has", len(answer.Allocations), "allocations")
		}
	}
	// Output:
	// ann/train waits: never_fits
	// ann/train is known already
	// ann/tune is rejected: not_found
}

// A service that stores the N of each decision that it has dealt with misses none when it restarts.
func ExampleClient_Follow() {
	ctx := context.Background()
	eve, err := client.Connect(client.Options{Name: "eve", Server: os.Getenv("NATS_URL")})
	if err != nil {
		log.Fatal(err)
	}
	defer eve.Close()
	if _, err := eve.Submit(ctx, events.Request{ID: "synth", Resources: events.Resources{"fpga": events.Unit}}); err != nil {
		log.Fatal(err)
	}

	var lastSeen uint64
	for d, err := range eve.Follow(ctx, "veto.eve", lastSeen) {
		if err != nil {
			log.Fatal(err)
		}
		if veto, ok := d.Fact.(*events.Vetoed); ok {
			fmt.Println(veto.Request, "needs", veto.Resources.Names())
			break
		}
	}
	// Output: eve/synth needs [fpga]
}

func ExampleViews_Why() {
	bob, err := client.Connect(client.Options{Name: "bob", Server: os.Getenv("NATS_URL")})
	if err != nil {
		log.Fatal(err)
	}
	defer bob.Close()

	why, err := bob.Why(context.Background(), "bob/web")
	refusal, refused := errors.AsType[*events.Error](err)
	switch {
	case refused:
		fmt.Println(refusal.Code)
	case err != nil:
		log.Fatal(err)
	default:
		fmt.Println(why.State, why.Verdict)
	}
	// Output: not_found
}
