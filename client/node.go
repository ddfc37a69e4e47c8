package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allot/allot/events"
)

const (
	reconcileEvery = 30 * time.Second
	leaveTimeout   = 3 * time.Second
)

// Node describes a machine, and says how it runs work.
type Node struct {
	Resources events.Resources
	// Partition, left empty, is [events.DefaultPartition].
	Partition  string
	Attributes events.Map[events.Values]
	// Run does the work of one allocation, in a goroutine of its own, and
	// returns its exit code. When the context ends it must kill the work and
	// return soon, since nothing new starts until it has.
	Run func(ctx context.Context, allocation events.Allocated) (exitCode int)
	// RunView stands in for Run, in a node that needs all that the server shows of an allocation.
	RunView func(ctx context.Context, allocation events.AllocationView) (exitCode int)
	// Preempting, if it is set, is called once, beside Run, when an allocation
	// is told to stop. It has until the allocation's Deadline to wind the work
	// up, and reports whether it did: if so, the end of Run counts as a stop,
	// whatever the exit code, and not as completion. Its context ends when Run
	// returns, and it must then return too. Work that is not wound up may still
	// complete by the deadline, and is killed then.
	Preempting func(ctx context.Context, allocation events.AllocationView) (stopped bool)
	// Abandoned, if it is set, keeps any allocation from running twice. It is asked
	// about each that the node holds as RunNode begins, and each that it holds as
	// RunNode ends. One that did not complete is reported as stopped, and so is
	// lost at once. Such a node also gives up its resources as RunNode ends.
	Abandoned func(allocation events.AllocationView) (exitCode int, completed bool)
	// Output, if it is set, serves [Client.Output] to an allocation's owner. It must
	// not block. A query with Wait that finds nothing is asked again once more is closed.
	Output func(query events.OutputQuery) (reply events.OutputReply, more <-chan struct{})
}

// RunNode acts as the node that the client is named after. It joins the
// cluster, and joins again if it is ever taken for lost; sends heartbeats;
// starts what is allocated, passes on warnings to stop, and kills what is
// released; and reports what ends.
//
// It returns when the context ends or the node's description is rejected, once
// every call of Run has returned. Without [Node.Abandoned], work that it stops
// in this way is not reported, so the next RunNode starts it again, unless its
// request has requeue: false. Such work is left to be lost.
func (c *Client) RunNode(ctx context.Context, node Node) error {
	if err := checkSender(c.name); err != nil {
		return err
	}
	if (node.Run == nil) == (node.RunView == nil) || len(node.Resources) == 0 {
		return errors.New("a node needs its Resources, and either a Run function or RunView")
	}
	if node.Run != nil {
		node.RunView = func(ctx context.Context, a events.AllocationView) int { return node.Run(ctx, a.Allocated) }
	}
	r := &nodeRunner{Client: c, node: node, newInterval: make(chan struct{}, 1)}
	r.work = newWork(node, r.complete)
	news, err := c.link.listen(r.allocationTopic(), "node."+events.Token(c.name))
	if err != nil {
		return err
	}
	defer news.close()
	stopServing, err := c.serveOutput(node.Output)
	if err != nil {
		return err
	}
	defer stopServing()
	return r.run(ctx, news)
}

func (r *nodeRunner) run(ctx context.Context, news *hints) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := r.persist(ctx, r.start); err != nil {
		return err
	}
	var beating sync.WaitGroup
	defer r.leave(ctx)
	defer r.work.wait()
	defer beating.Wait()
	defer stop()
	beating.Go(func() { r.beat(ctx) })
	for {
		// A slip in the broker's permissions is an outage like any other, and must not kill the work.
		if err := r.persist(ctx, r.reconcile); err != nil && !denied(err) {
			return err
		}
		// With a short node_timeout, an allocation whose hint was missed must be learned of before it is lost.
		news.wait(ctx, min(reconcileEvery, 2*r.interval()))
	}
}

type nodeRunner struct {
	*Client
	node        Node
	work        *work
	receipts    receipts
	timeout     atomic.Int64 // the cluster's node_timeout
	newInterval chan struct{}
}

func (r *nodeRunner) allocationTopic() string { return "allocation.*." + events.Token(r.name) }

func (r *nodeRunner) interval() time.Duration {
	return heartbeatInterval(events.Duration(r.timeout.Load()))
}

// persist takes a step through outages, and takes it afresh if a trim overtakes the decisions that it was reading.
func (r *nodeRunner) persist(ctx context.Context, step func(context.Context) error) error {
	for {
		if err := r.link.outlast(ctx, func() error { return step(ctx) }); !hasCode(err, events.CodeNotKept) {
			return err
		}
	}
}

// start describes the node, which may have changed since an earlier run, and
// sets aside what that run may have begun and this one must not begin again.
func (r *nodeRunner) start(ctx context.Context) error {
	var held []events.AllocationView
	if view, err := r.Node(ctx, r.name); err == nil {
		held = view.Allocations
	} else if !hasCode(err, events.CodeNotFound) {
		return err
	}
	if err := r.describe(ctx, r.node.Resources); err != nil {
		return err
	}
	r.work.inherit(ctx, held)
	return nil
}

// leave hands back the node's work, once no more can be placed there. If that
// fails, the next run or node_timeout does the same.
func (r *nodeRunner) leave(ctx context.Context) {
	if r.node.Abandoned == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	// Describing a node that is lost or unknown would have it join.
	if view, err := r.Node(ctx, r.name); err != nil || view.Node.Lost || r.describe(ctx, events.Resources{events.CPU: 0}) != nil {
		return
	}
	view, err := r.Node(ctx, r.name)
	if err != nil {
		return
	}
	reports := make([]Input, len(view.Allocations))
	for i, a := range view.Allocations {
		reports[i].Body = r.work.abandon(a)
	}
	_ = r.Publish(ctx, reports...)
}

func (r *nodeRunner) describe(ctx context.Context, resources events.Resources) error {
	_, err := r.step(ctx, &events.Heartbeat{Resources: resources, Partition: r.node.Partition, Attributes: r.node.Attributes}, "")
	return err
}

// reconcile makes the work match the server's view of the node.
func (r *nodeRunner) reconcile(ctx context.Context) error {
	view, err := r.view(ctx)
	if hasCode(err, events.CodeNotFound) || err == nil && view.Node.Lost {
		r.work.match(ctx, time.Time{}, nil)
		if err = r.describe(ctx, r.node.Resources); err == nil {
			view, err = r.view(ctx)
		}
	}
	if hasCode(err, events.CodeNotFound) {
		return nil // removed again already: its hint brings us back here
	}
	if err != nil {
		return err
	}
	if len(view.Node.Resources) == 0 { // an earlier run's farewell came late
		if err := r.describe(ctx, r.node.Resources); err != nil {
			return err
		}
	}
	r.work.match(ctx, r.receipts.covered(view.Seq), view.Allocations)
	if timeout := int64(view.NodeTimeout); r.timeout.Swap(timeout) != timeout {
		signal(r.newInterval)
	}
	return nil
}

// view returns the node's allocations. If they took several pages, it leaves
// out those released meanwhile, whose room a later page may show as taken.
func (r *nodeRunner) view(ctx context.Context) (*events.NodeReply, error) {
	view, lastN, err := r.nodePages(ctx, r.name)
	if err != nil || lastN == view.N {
		return view, err
	}
	gone := map[events.AllocationID]bool{}
	for d, err := range r.Decisions(ctx, events.DecisionsQuery{After: view.N, Topic: r.allocationTopic()}) {
		if err != nil {
			return nil, err
		}
		if released, ok := d.Fact.(*events.Released); ok {
			gone[released.Allocation] = true
		}
	}
	view.Allocations = slices.DeleteFunc(view.Allocations, func(a events.AllocationView) bool { return gone[a.Allocation] })
	return view, nil
}

// complete reports the end of an allocation until that is acknowledged, or the context ends.
func (r *nodeRunner) complete(ctx context.Context, report *events.Complete) {
	for r.Publish(ctx, Input{Body: report}) != nil && sleep(ctx, longestPause) == nil {
	}
}
