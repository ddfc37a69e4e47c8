package processor

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/test/journaltest"
	"github.com/allot/allot/test/workload"
)

var (
	faultSeeds     = flag.Uint64("fault-seeds", 200, "how many runs with faults are simulated")
	firstFaultSeed = flag.Uint64("fault-seed", 1, "the seed of the first run with faults")
)

const (
	processorCount = 2
	// One seed in this many is run twice.
	repeatEvery = 20
	// With this many runs, every fault must occur at least once.
	enoughRuns = 100
)

// fault is a kind of failure that the simulation must cover.
type fault string

const (
	noFault                fault = ""
	writeLost              fault = "a write timed out, and was never stored"
	writeLate              fault = "a write timed out, and was stored late"
	lateWriteRefused       fault = "a write timed out, and was refused late"
	ackLost                fault = "a write was stored, and its acknowledgement lost"
	batchCut               fault = "only a prefix of a batch was stored"
	endFailed              fault = "asking for a log's end timed out"
	readBroken             fault = "a read broke off"
	storedAck              fault = "a stored acknowledgement was among the decisions"
	copiedDecision         fault = "a copy of a decision was among the decisions"
	lookalikeDecision      fault = "a message posed as the next decision"
	crashed                fault = "a processor crashed"
	fencedByRival          fault = "an append was refused after the other processor's"
	startFromCheckpoint    fault = "a processor recovered from a checkpoint"
	startWithoutCheckpoint fault = "a processor recovered without a checkpoint"
	startInMidStep         fault = "a processor recovered while a step was partly stored"
	ownTick                fault = "a processor's own tick was stored"
)

var allFaults = []fault{
	writeLost, writeLate, lateWriteRefused, ackLost, batchCut, endFailed, readBroken, storedAck, copiedDecision, lookalikeDecision,
	crashed, fencedByRival, startFromCheckpoint, startWithoutCheckpoint, startInMidStep, ownTick,
}

func TestFaultsNeverChangeTheDecisions(t *testing.T) {
	// The first veto that msgpack decodes starts a goroutine that never ends, and so must not start in a bubble.
	veto := &events.Vetoed{Explanation: events.Explanation{Findings: &events.Findings{}}}
	must(events.DecodeDecision(events.Decision{N: 1, Fact: veto}.Encode()))

	counts := make([]map[fault]int, *faultSeeds)
	t.Cleanup(func() { checkEveryFaultHappened(t, counts) })
	for i := range *faultSeeds {
		seed := *firstFaultSeed + i
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			defer func() {
				if t.Failed() {
					t.Logf("to repeat: go test ./internal/server/processor -run Faults -fault-seed %d -fault-seeds 1", seed)
				}
			}()
			first := simulate(t, seed)
			if i%repeatEvery == 0 && !reflect.DeepEqual(first, simulate(t, seed)) {
				t.Error("two runs of the seed differ")
			}
			counts[i] = first.faults
		})
	}
}

func checkEveryFaultHappened(t *testing.T, counts []map[fault]int) {
	runs := slices.DeleteFunc(counts, func(run map[fault]int) bool { return run == nil })
	for _, f := range allFaults {
		total := 0
		for _, run := range runs {
			total += run[f]
		}
		t.Logf("%7d times %s", total, f)
		if total == 0 && len(runs) >= enoughRuns {
			t.Errorf("it never happened that %s", f)
		}
	}
}

// simulation is one run of processors on a fake log, in the simulated time of a synctest bubble.
type simulation struct {
	t            *testing.T
	seed         uint64
	faultPercent int
	latency      time.Duration
	log          fakeLog
	processors   [processorCount]*process // nil while down

	calm                   atomic.Bool
	lateWrites, lastWriter atomic.Int64
	mu                     sync.Mutex
	faults                 map[fault]int
}

type process struct {
	*Processor
	kill func()
}

type outcome struct {
	log    contents
	faults map[fault]int
}

func simulate(t *testing.T, seed uint64) (result outcome) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := &simulation{
			t: t, seed: seed, faults: map[fault]int{},
			faultPercent: 2 + random.IntN(30), latency: time.Millisecond << random.IntN(7),
		}
		s.disturb(random)
		s.settle()
		s.verify()
		result = outcome{s.log.Load(), s.faults}
	})
	return result
}

func (s *simulation) count(f fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[f]++
}

// disturb sends a workload, while processors come and go and strangers write to the decision log.
func (s *simulation) disturb(random *rand.Rand) {
	slots := 1 + random.IntN(processorCount)
	inputs := workload.Generate(s.seed, allocator.New().Step)
	// Long runs cost far more than short ones, so most stop early.
	for i, m := range inputs[:min(len(inputs), 30+int(40*random.ExpFloat64()))] {
		// The workload's long silences are cut short, as processors would fill them with probes.
		gap := time.Duration(m.Time-inputs[max(i-1, 0)].Time) * time.Millisecond
		time.Sleep(driving.after(min(max(gap, 0), 2*time.Second)))
		must(s.log.publish(m.Subject, m.Data))
		time.Sleep(driving.after(time.Duration(random.Int64N(int64(3 * s.latency)))))
		switch slot, roll := random.IntN(slots), random.IntN(100); {
		case s.processors[slot] == nil && roll < 40:
			s.start(slot)
		case s.processors[slot] != nil && roll < 4:
			s.crash(slot)
			s.count(crashed)
		case roll >= 95:
			s.count(s.log.addForeign(random))
		}
	}
}

func (s *simulation) start(slot int) {
	ctx, cancel := context.WithCancel(s.t.Context())
	l := link{s, phase(slot) * phasesPerProcessor}
	p := New(Options{
		Cluster: cluster, Log: l, Restore: l.restore, Logger: slog.New(slog.DiscardHandler),
		// Deciding takes time, so that no two reports of progress share an instant.
		OnStep: func(time.Duration) { _ = l.wait(ctx, deciding, s.latency/10) },
	})
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := p.Run(ctx); err != nil {
			s.t.Errorf("processor %d stopped: %v", slot, err)
		}
	})
	s.processors[slot] = &process{p, func() { cancel(); wg.Wait() }}
}

// crash ends a processor. Its link passes on no more calls, so it cannot tidy up.
func (s *simulation) crash(slot int) {
	p := s.processors[slot]
	if reported, stored := p.Progress().N, len(s.log.Load().written); reported > uint64(stored) {
		s.t.Errorf("processor %d reports %d decisions, and %d are stored", slot, reported, stored)
	}
	p.kill()
	s.processors[slot] = nil
	time.Sleep(driving.after(0))
}

// settle stops injecting faults, and requires every processor to decide every input.
func (s *simulation) settle() {
	s.calm.Store(true)
	if s.processors[0] == nil {
		s.start(0)
	}
	time.Sleep(driving.after(5 * time.Second)) // late writes land
	s.log.Update(func(c *contents) { c.closed = true })
	end := s.log.Load().end(journal.InputLog)
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	for slot, p := range s.processors {
		if p == nil {
			continue
		}
		if at, err := p.AwaitInput(ctx, end); err != nil {
			s.t.Errorf("a minute after the last fault, processor %d has decided %d of %d inputs", slot, at.Decided, end)
		}
		time.Sleep(driving.after(0))
		s.crash(slot)
	}
}

// verify compares all that the processors stored with one undisturbed run. The
// log only grows, so what holds of it at the end has held throughout.
func (s *simulation) verify() {
	c := s.log.Load()
	_, want := journaltest.Replay(s.t, &s.log, cluster)
	for i, got := range c.written[:min(len(c.written), len(want))] {
		if !reflect.DeepEqual(got, want[i]) {
			s.t.Fatalf("decision %d is\n%s\nand in an undisturbed run\n%s", i+1, describe(got), describe(want[i]))
		}
	}
	if len(c.written) != len(want) {
		s.t.Fatalf("%d decisions are stored, and an undisturbed run makes %d", len(c.written), len(want))
	}
}

func describe(r journal.Record) string {
	stored, _ := r.AsDecision()
	return fmt.Sprintf("%s %s", r.Subject, must(stored.MarshalJSON()))
}
