//go:build unix

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
)

const (
	nodeCount = 4
	nodeCores = 4
	// requestGap is each user's pause between requests.
	requestGap = 100 * time.Millisecond
	// lasting is the request that has an allocation on each node through all faults.
	lasting events.RequestID = "service/lasting"
)

func cores(n int) events.Resources {
	return events.Resources{events.CPU: events.Quantity(n) * events.Unit}
}

// load is the nodes, users and subscriber of a cluster, and what each was told.
type load struct {
	*cluster
	users, nodes group
	// finish is closed to let the lasting work complete.
	finish chan struct{}

	mu sync.Mutex
	// acked has the request in each input that was acknowledged to a plain publisher.
	acked    map[uint64]events.RequestID
	answered map[events.RequestID]client.Answer
	// heard is all that the plain subscriber got, and starts counts the runs of each allocation.
	heard  [][]byte
	starts map[events.AllocationID]int
	// servedFrom has, for each user of the Go client, when its latest answered request was sent.
	servedFrom map[string]time.Time
}

// group is a set of goroutines that are stopped together.
type group struct {
	sync.WaitGroup
	ctx    context.Context
	cancel context.CancelFunc
}

func (g *group) stop() {
	g.cancel()
	g.Wait()
}

func startLoad(c *cluster) *load {
	l := &load{
		cluster: c, finish: make(chan struct{}), acked: map[uint64]events.RequestID{}, answered: map[events.RequestID]client.Answer{},
		starts: map[events.AllocationID]int{}, servedFrom: map[string]time.Time{},
	}
	l.users.ctx, l.users.cancel = context.WithCancel(c.t.Context())
	l.nodes.ctx, l.nodes.cancel = context.WithCancel(c.t.Context())
	l.subscribe()
	for i := range nodeCount {
		l.startNode(l.nodes.ctx, fmt.Sprintf("node-%d", i+1))
	}
	l.startLasting()
	for i := range 3 {
		l.startSubmitter(fmt.Sprintf("go-%d", i+1))
	}
	for i := range 2 {
		l.startPublisher(fmt.Sprintf("plain-%d", i+1))
	}
	c.t.Cleanup(l.nodes.stop)
	c.t.Cleanup(l.users.stop)
	return l
}

func (l *load) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *load) subscribe() {
	conn, _ := l.dial()
	_, err := conn.Subscribe(events.DefaultCluster.DecisionSubject(">"), func(msg *nats.Msg) {
		l.locked(func() { l.heard = append(l.heard, msg.Data) })
	})
	check(l.t, err)
	check(l.t, conn.Flush())
}

func (l *load) startNode(ctx context.Context, name string) {
	conn := l.connect(name)
	var used atomic.Int64
	run := func(ctx context.Context, a events.Allocated) int {
		l.locked(func() { l.starts[a.Allocation]++ })
		size := int64(a.Resources[events.CPU] / events.Unit)
		if now := used.Add(size); now > nodeCores {
			l.t.Errorf("with %s, %s runs work for %d of its %d cores", a.Allocation, name, now, nodeCores)
		}
		defer used.Add(-size)
		l.work(ctx, a)
		return 0
	}
	l.nodes.Go(func() {
		if err := conn.RunNode(ctx, client.Node{Resources: cores(nodeCores), Run: run}); ctx.Err() == nil {
			l.t.Errorf("%s gave up: %v", name, err)
		}
	})
}

func (l *load) work(ctx context.Context, a events.Allocated) {
	if a.Request != lasting {
		_ = ctxutil.Sleep(ctx, rand.N(requestGap))
		return
	}
	select {
	case <-l.finish:
	case <-ctx.Done():
	}
}

// startLasting asks for one allocation more than the nodes can hold, which is for a node that joins later.
func (l *load) startLasting() {
	_, err := l.connect("service").Submit(l.t.Context(), events.Request{
		ID: "lasting", Resources: cores(1), Count: nodeCount + 1,
		Constraints: []events.Constraint{{Attribute: events.HostAttribute, Limit: 1}},
	})
	check(l.t, err)
	l.awaitLasting(nodeCount)
}

func (l *load) awaitLasting(count int) {
	last := events.AllocationID(fmt.Sprintf("%s/%d", lasting, count-1))
	l.await(string(last)+" runs", func(context.Context) (runs bool) {
		l.locked(func() { runs = l.starts[last] > 0 })
		return runs
	})
}

func nthRequest(n int) events.Request {
	return events.Request{ID: strconv.Itoa(n), Resources: cores(1 + n%2), Count: 1 + n%3/2}
}

// startSubmitter starts a user of the Go client, which must hide every fault from it.
func (l *load) startSubmitter(name string) {
	conn := l.connect(name)
	l.users.Go(func() {
		for n := 0; ctxutil.Sleep(l.users.ctx, requestGap) == nil; n++ {
			sent := time.Now()
			answer, err := conn.Submit(l.users.ctx, nthRequest(n))
			if err == nil {
				l.locked(func() { l.answered[answer.Request], l.servedFrom[name] = answer, sent })
			} else if l.users.ctx.Err() == nil {
				l.t.Errorf("%s could not submit request %d: %v", name, n, err)
			}
		}
	})
}

// startPublisher starts a user who waits for no answer, and sends each request until it is acknowledged.
func (l *load) startPublisher(name string) {
	_, js := l.dial()
	subject := events.DefaultCluster.InputSubject(events.InputRequest, name)
	l.users.Go(func() {
		for n := 0; ctxutil.Sleep(l.users.ctx, requestGap) == nil; {
			request := nthRequest(n)
			ctx, cancel := context.WithTimeout(l.users.ctx, time.Second)
			ack, err := js.Publish(ctx, subject, events.Encode(&request))
			cancel()
			if err == nil {
				l.locked(func() { l.acknowledge(ack.Sequence, events.NewRequestID(name, request.ID)) })
				n++
			}
		}
	})
}

func (l *load) acknowledge(seq uint64, request events.RequestID) {
	if other, taken := l.acked[seq]; taken {
		l.t.Errorf("both %s and %s were acknowledged as input %d", other, request, seq)
	}
	l.acked[seq] = request
}

// awaitService returns once a request that is sent from now on has been answered.
func (l *load) awaitService() {
	l.t.Helper()
	from := time.Now()
	l.await("a new request is answered", func(context.Context) (served bool) {
		l.locked(func() {
			for _, sent := range l.servedFrom {
				served = served || sent.After(from)
			}
		})
		return served
	})
}
