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

// longOutage is enough to lose every node, were an outage held against them.
const longOutage = nodeTimeout + time.Second

// harm is what a fault does to each of its victims.
type harm string

const (
	kill      harm = "kill"
	pause     harm = "pause"
	terminate harm = "terminate"
	wipe      harm = "wipe" // kill, and empty the data folder
)

type fault struct {
	harm    harm
	victims []*process
	// length is how long it lasts. At 0, it lasts until the other processes serve without the victims.
	length time.Duration
	// calm is how long the cluster is left alone once it has recovered.
	calm time.Duration
}

func (f fault) String() string {
	names := make([]string, len(f.victims))
	for i, p := range f.victims {
		names[i] = p.name
	}
	text := fmt.Sprintf("%s %s", f.harm, strings.Join(names, ", "))
	if f.length > 0 {
		text += fmt.Sprintf(" for %s", f.length.Round(time.Millisecond))
	}
	return text
}

// everyFault kills and pauses each process in turn, and then all at once. Each
// Allot server is active when its turn comes, as the other's fault made it so.
func (c *cluster) everyFault() (faults []fault) {
	for _, group := range [][]*process{c.servers, c.brokers} {
		for _, harm := range []harm{kill, pause} {
			for _, p := range group {
				faults = append(faults, fault{harm: harm, victims: []*process{p}})
			}
		}
	}
	return append(faults, fault{harm: kill, victims: c.all(), length: longOutage}, fault{harm: pause, victims: c.all(), length: longOutage})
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
	bearable := [][]*process{{broker}, {server}, {broker, server}}
	crippling := [][]*process{c.servers, c.brokers, c.all(), slices.DeleteFunc(slices.Clone(c.brokers), func(p *process) bool { return p == broker })}
	f := fault{harm: pick(random, kill, kill, pause, pause, terminate), victims: pick(random, bearable...)}
	anyLength := time.Duration(1 + random.Int64N(int64(2*nodeTimeout)))
	switch random.IntN(8) {
	case 0:
		f.harm, f.victims = wipe, []*process{server}
	case 1, 2:
		f.victims, f.length = pick(random, crippling...), anyLength
	case 3, 4:
		f.length = anyLength
	}
	// Only after a calm of a whole node_timeout is the processor willing to lose nodes.
	f.calm = pick(random, 0, 0, longOutage)
	return f
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// suffer returns once the fault has come and gone, and the cluster has recovered.
func (l *load) suffer(f fault) {
	for _, p := range f.victims {
		inflict(f.harm, p)
	}
	if f.length == 0 {
		l.awaitService()
	}
	time.Sleep(f.length)
	for _, p := range f.victims {
		l.mend(f.harm, p)
	}
	l.awaitHealth()
	l.awaitService()
	time.Sleep(f.calm)
}

func inflict(h harm, p *process) {
	switch h {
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

func (c *cluster) mend(h harm, p *process) {
	if h == pause {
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
