//go:build unix

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"
)

// longOutage is long enough to lose every node, if outages counted as their silence.
const longOutage = nodeTimeout + time.Second

// faultKind is what a fault does to each of its targets.
type faultKind string

const (
	kill      faultKind = "kill"
	pause     faultKind = "pause"
	terminate faultKind = "terminate"
	wipe      faultKind = "wipe" // kill, and empty the data folder
)

type fault struct {
	kind    faultKind
	targets []*process
	// length is how long it lasts. At 0, it lasts until the other processes are serving without the targets.
	length time.Duration
	// calm is how long the cluster is left alone once it has recovered.
	calm time.Duration
}

func (f fault) String() string {
	names := make([]string, len(f.targets))
	for i, p := range f.targets {
		names[i] = p.name
	}
	text := fmt.Sprintf("%s %s", f.kind, strings.Join(names, ", "))
	if f.length > 0 {
		text += fmt.Sprintf(" for %s", f.length.Round(time.Millisecond))
	}
	return text
}

// everyFault kills and pauses each process in turn, and then all at once. Each Allot server is active
// when its turn comes, since the previous fault made it take over.
func (c *cluster) everyFault() (faults []fault) {
	for _, group := range [][]*process{c.servers, c.brokers} {
		for _, kind := range []faultKind{kill, pause} {
			for _, p := range group {
				faults = append(faults, fault{kind: kind, targets: []*process{p}})
			}
		}
	}
	return append(faults, fault{kind: kill, targets: c.all(), length: longOutage}, fault{kind: pause, targets: c.all(), length: longOutage})
}

func (c *cluster) randomFaults(count int, seed uint64) []fault {
	random, faults := rand.New(rand.NewPCG(seed, 0)), make([]fault, count)
	for i := range faults {
		faults[i] = c.randomFault(random)
	}
	return faults
}

func (c *cluster) randomFault(random *rand.Rand) fault {
	broker, server := pick(random, c.brokers...), pick(random, c.servers...)
	survivable := [][]*process{{broker}, {server}, {broker, server}}
	crippling := [][]*process{c.servers, c.brokers, c.all(), slices.DeleteFunc(slices.Clone(c.brokers), func(p *process) bool { return p == broker })}
	f := fault{kind: pick(random, kill, kill, pause, pause, terminate), targets: pick(random, survivable...)}
	anyLength := time.Duration(1 + random.Int64N(int64(2*nodeTimeout)))
	switch random.IntN(8) {
	case 0:
		f.kind, f.targets = wipe, []*process{server}
	case 1, 2:
		f.targets, f.length = pick(random, crippling...), anyLength
	case 3, 4:
		f.length = anyLength
	}
	// The processor loses nodes only after a whole node_timeout with no outage.
	f.calm = pick(random, 0, 0, longOutage)
	return f
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// runFault returns once the fault has come and gone, and the cluster has recovered.
func (l *load) runFault(f fault) {
	for _, p := range f.targets {
		inject(f.kind, p)
	}
	if f.length == 0 {
		l.awaitService()
	}
	time.Sleep(f.length)
	for _, p := range f.targets {
		l.undo(f.kind, p)
	}
	l.awaitHealth()
	l.awaitService()
	time.Sleep(f.calm)
}

func inject(kind faultKind, p *process) {
	switch kind {
	case pause:
		p.pause()
	case terminate:
		p.terminate()
	case kill:
		p.kill()
	case wipe:
		p.kill()
		check(p.t, os.RemoveAll(p.dir))
	}
}

func (c *cluster) undo(kind faultKind, p *process) {
	if kind == pause {
		p.resume()
		return
	}
	c.await(p.name+" has ended", func(context.Context) bool { return p.hasExited() })
	p.start()
	// An Allot server exits if no NATS server listens when it starts.
	if slices.Contains(c.brokers, p) {
		c.await(p.name+" listens", func(context.Context) bool { return p.logged("Server is ready") })
	}
}
