package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
)

const (
	// arriveEvery is slow enough for the feed to be read.
	arriveEvery = 2 * time.Second
	// roundEvery is a little longer than a round's gang takes, and shorter than its array and its pipeline do.
	roundEvery = 40 * time.Second
	// planEvery is also how far ahead a window is planned, so that one is always ahead.
	planEvery = 30 * time.Minute
	// longestWait keeps the backlog from growing for ever.
	longestWait = events.Duration(2 * time.Minute)

	operator  = "ops"
	arrayUser = "kim"
)

// job is a request and its owner.
type job struct {
	user string
	events.Request
}

// lasting makes each of a job's allocations run for some seconds, which is also its estimate.
func (j job) lasting(seconds time.Duration) job {
	length := seconds * time.Second
	j.Payload, j.Estimate, j.MaxWait = length.String(), events.Duration(length), new(longestWait)
	return j
}

func where(attribute, value string) []events.Constraint {
	return []events.Constraint{{Attribute: attribute, In: events.Values{value}}}
}

func project(name string) events.Map[string] { return events.Map[string]{"project": name} }

// standingWork never ends, whatever its estimate. Three of its requests wait, each for a different reason, and three share two GPUs.
func standingWork() []job {
	onePerRack := []events.Constraint{{Attribute: events.RackAttribute, Limit: 1}}
	notebook := func(user string, gpus float64) job {
		return job{user, events.Request{ID: "notebook", Queue: "ml", Resources: size(1, 8, gpus), Constraints: where("model", "T4"), Labels: project("vision")}}
	}
	jobs := []job{
		{"bob", events.Request{ID: "cache", Queue: "web", Resources: size(1, 9, 0), Constraints: where(events.HostAttribute, "n4"), Labels: project("shop")}},
		{"joe", events.Request{ID: "web", Queue: "web", Resources: size(2, 8, 0), Count: 3, Constraints: onePerRack, Labels: project("shop")}},
		{"ann", events.Request{ID: "llm", Queue: "ml", Resources: size(16, 128, 8), Labels: project("speech")}},
		{"eve", events.Request{ID: "sweep", Queue: "adhoc", Resources: size(4, 8, 0), Count: 3}},
		notebook("raj", 0.5), notebook("ann", 0.25), notebook("lee", 0.5),
	}
	for i := range jobs {
		jobs[i].Estimate = events.Duration(8 * time.Hour)
	}
	return jobs
}

// round is an array, a pipeline of three steps, and a gang. The gang needs half of gpu2, which work of lower priority has just filled.
func round(i int) []job {
	id := func(name string) string { return fmt.Sprint(name, "-", i) }
	step := func(name string, after ...events.Dependency) job {
		return job{"dana", events.Request{ID: id(name), Queue: "batch", Resources: size(4, 16, 0), After: after, Labels: project("billing")}}.lasting(20)
	}
	twoA100Nodes := append(where("model", "A100"), events.Constraint{Attribute: events.HostAttribute, Limit: 1})
	return []job{
		job{arrayUser, events.Request{ID: id("render"), Queue: "batch", Resources: size(2, 8, 0), Count: 36, MaxRunning: 3, Labels: project("film")}}.lasting(5),
		step("fetch"), step("clean", events.Dependency{Request: id("fetch")}), step("report", events.Dependency{Request: id("clean")}),
		job{"raj", events.Request{ID: id("tune"), Queue: "ml", Resources: size(4, 32, 2), Count: 2, Constraints: where(events.HostAttribute, "gpu2"), Labels: project("vision")}}.lasting(14),
		job{"lee", events.Request{ID: id("pretrain"), Queue: "ml", Resources: size(8, 64, 2), Count: 2, Gang: true, Priority: 10, Constraints: twoA100Nodes, Labels: project("speech")}}.lasting(32),
	}
}

// shortJob is the i-th of a stream of jobs, which ask for about as many GPUs as are left.
func shortJob(i int) job {
	j := job{"bob", events.Request{ID: fmt.Sprint("etl-", i), Queue: "batch", Resources: size(2+rand.N[events.Quantity](7), 16, 0), Labels: project("shop")}}
	if i%2 == 1 {
		offGPU2 := []events.Constraint{{Attribute: events.HostAttribute, NotIn: events.Values{"gpu2"}}}
		j = job{"ann", events.Request{ID: fmt.Sprint("train-", i), Queue: "ml", Resources: size(4, 32, float64(1+rand.N(2))), Constraints: offGPU2, Labels: project("speech")}}
	}
	return j.lasting(6 + rand.N[time.Duration](10))
}

// plan announces the i-th maintenance window and booking. They are on a dedicated node, and so stay out of the explanations to try.
func plan(ctx context.Context, cluster *client.Client, i int) error {
	in := func(d time.Duration) events.Time { return events.Time(time.Now().Add(planEvery + d).UnixMilli()) }
	return cluster.Publish(ctx,
		client.Input{Sender: operator, Body: &events.Maintenance{Node: "db1", Mode: events.ModeDrain, Reason: "new firmware", From: in(0), Until: in(5 * time.Minute)}},
		client.Input{Sender: operator, Body: &events.Booking{ID: fmt.Sprint("migration-", i), Nodes: []string{"db1"}, Users: []string{"dana"}, From: in(10 * time.Minute), Until: in(20 * time.Minute)}})
}

// keepBusy returns the tasks that keep the cluster changing.
func keepBusy(cluster *client.Client) []func(context.Context) error {
	return []func(context.Context) error{
		repeat(planEvery, func(ctx context.Context, i int) error { return plan(ctx, cluster, i) }),
		repeat(roundEvery, func(ctx context.Context, i int) error { return submit(ctx, cluster, round(i)...) }),
		repeat(arriveEvery, func(ctx context.Context, i int) error { return submit(ctx, cluster, shortJob(i)) }),
	}
}

// repeat returns a task that calls f at once and after each period, counting from 1.
func repeat(period time.Duration, f func(ctx context.Context, i int) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for i := 1; ; i++ {
			if err := f(ctx, i); err != nil {
				return err
			}
			if err := ctxutil.Sleep(ctx, period); err != nil {
				return err
			}
		}
	}
}

func submit(ctx context.Context, cluster *client.Client, jobs ...job) error {
	for _, j := range jobs {
		// The user may have changed the config. The feed then shows the rejection, and the demo continues.
		_, err := cluster.As(j.user).Submit(ctx, j.Request)
		if _, rejected := errors.AsType[*events.Error](err); err != nil && !rejected {
			return err
		}
	}
	return nil
}
