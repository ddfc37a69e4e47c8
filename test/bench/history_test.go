//go:build linux

package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/ledger"
)

var pastRequests = flag.Int("past-requests", 1_000_000, "how many requests the log of BenchmarkHistory has")

const (
	monthStart, monthMillis events.Time = 1767225600000, 30 * 24 * hourMillis
	hourMillis              events.Time = 3_600_000
)

// month is the log of a cluster of 5,000 nodes, whose requests run for anything from a second to twelve days.
// One in a hundred fails, and one in ten thousand is cancelled.
type month struct {
	state     *allocator.Allocator
	decisions []events.Decision
	file      *bufio.Writer
}

type timedInput struct {
	at     events.Time
	sender string
	body   events.Body
}

func liveMonth(path string) *month {
	file := must(os.Create(path))
	defer file.Close()
	m := &month{state: allocator.New(), file: bufio.NewWriter(file)}
	config := hundredLeaves()
	config.NodeTimeout = new(events.Duration(0))
	m.send(timedInput{monthStart, "admin", config})
	for i := range usual.nodes {
		m.send(timedInput{monthStart, nodeName(i), node(i)})
	}
	nodeOf := map[events.AllocationID]string{}
	for _, in := range monthOfWork() {
		if complete, ok := in.body.(*events.Complete); ok {
			in.sender = nodeOf[complete.Allocation]
		}
		for _, d := range m.send(in) {
			if a, ok := d.Fact.(*events.Allocated); ok {
				nodeOf[a.Allocation] = a.Node
			}
		}
	}
	must(0, m.file.Flush())
	return m
}

// monthOfWork returns the requests and their ends in the order of time. The cluster always has room, so each starts at once.
func monthOfWork() (inputs []timedInput) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range *pastRequests {
		user, r := request(random.IntN(apps))
		r.ID, r.Labels = fmt.Sprint("r", i), events.Map[string]{"project": fmt.Sprint("p", random.IntN(20))}
		id, at := events.NewRequestID(user, r.ID), monthStart+monthMillis*events.Time(i)/events.Time(*pastRequests)
		var end events.Body = &events.Complete{Allocation: id.Allocation(0), ExitCode: random.IntN(100) / 99}
		if random.IntN(10_000) == 0 {
			end = &events.Cancel{Request: id}
		}
		inputs = append(inputs, timedInput{at, user, r})
		if ends := at + events.Time(1000*math.Pow(1e6, random.Float64())); ends < monthStart+monthMillis {
			inputs = append(inputs, timedInput{ends, user, end})
		}
	}
	slices.SortStableFunc(inputs, func(a, b timedInput) int { return int(a.at - b.at) })
	return inputs
}

func (m *month) send(in timedInput) []events.Decision {
	subject := cluster.InputSubject(in.body.Kind(), in.sender)
	must(fmt.Fprintf(m.file, "{\"time\":%d,\"subject\":%q,\"body\":%s}\n", in.at, subject, must(json.Marshal(in.body))))
	step := m.state.Step(events.Input{Seq: m.state.Position().Seq + 1, Time: in.at, Kind: in.body.Kind(), Sender: in.sender, Body: in.body})
	m.decisions = append(m.decisions, step...)
	return step
}

// After and the next three methods make the month a [ledger.Log]. It lets go of the decisions that have been read.
func (m *month) After(context.Context, uint64) ([]events.Decision, string, bool, error) {
	next := slices.Clone(m.decisions[:min(len(m.decisions), events.MaxPageRows)])
	if m.decisions = m.decisions[len(next):]; len(m.decisions) == 0 {
		m.decisions = nil
	}
	return next, "", m.decisions != nil, nil
}

func (*month) Chain(context.Context, uint64) (string, error)         { return "", nil }
func (*month) Earliest(context.Context) (events.Moment, error)       { return events.Moment{}, nil }
func (*month) Opening(context.Context) (*state.Image, string, error) { return nil, "", nil }

// cpuTime returns how much CPU this process uses during a call.
func cpuTime(during func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	during()
	return used() - before
}

// tableBytes adds up a store's tables. One that a compaction removes meanwhile is left out.
func tableBytes(dir string) (bytes float64) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.sst"))) {
		if info, err := os.Stat(path); err == nil {
			bytes += float64(info.Size())
		}
	}
	return bytes
}

// BenchmarkHistory builds the ledger of a month's log on disk, pages through its lists, and asks the same of the log's file.
func BenchmarkHistory(b *testing.B) {
	file, dir := filepath.Join(b.TempDir(), "inputs.jsonl"), b.TempDir()
	m, l := liveMonth(file), ledger.New(dir, slog.New(slog.DiscardHandler))
	p := projector.Offline(m.state)
	p.SetLedger(l)

	ctx, stop := context.WithCancel(b.Context())
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	cpu := cpuTime(func() {
		following.Go(func() { _ = l.Follow(ctx, m) }) // it fails only once it is stopped
		must(p.As("").Ask(ctx, &events.UsageQuery{Limit: 1}))
	})
	b.Run("build", func(b *testing.B) {
		report(b, map[string]float64{"cpu-µs/request": 1e6 * cpu.Seconds() / float64(*pastRequests), "stored-B/request": tableBytes(dir) / float64(*pastRequests)})
	})
	debug.FreeOSMemory()
	benchmarkPages(b, p)
	b.Run("file", func(b *testing.B) { benchmarkFile(b, file) })
}

func benchmarkPages(b *testing.B, p *projector.Projector) {
	early, late := monthStart+monthMillis/10, monthStart+monthMillis*9/10
	for _, c := range []struct {
		name  string
		query events.Query
	}{
		{"allocations/all", &events.AllocationsQuery{}},
		{"allocations/running", &events.AllocationsQuery{Running: true}},
		{"allocations/of one node", &events.AllocationsQuery{Node: nodeName(7)}},
		{"allocations/of one queue", &events.AllocationsQuery{Queue: "p3.q7"}},
		{"allocations/of an early hour", &events.AllocationsQuery{From: early, To: early + hourMillis}},
		{"allocations/of a late hour", &events.AllocationsQuery{From: late, To: late + hourMillis}},
		{"allocations/of one node in a late hour", &events.AllocationsQuery{Node: nodeName(7), From: late, To: late + hourMillis}},
		{"allocations/of a user in a queue that they never used", &events.AllocationsQuery{User: "user7", Queue: "p3"}},
		{"finished/all", &events.RequestsQuery{State: events.PhaseFinished}},
		{"finished/of one queue", &events.RequestsQuery{State: events.PhaseFinished, Queue: "p3.q7"}},
		{"finished/of the last hour", &events.RequestsQuery{Since: events.Duration(time.Hour)}},
		{"finished/with a rare outcome", &events.RequestsQuery{Outcome: events.OutcomeCancelled}},
		{"finished/with a label and an outcome", &events.RequestsQuery{Outcome: events.OutcomeFailed, Labels: events.Map[string]{"project": "p7"}}},
	} {
		b.Run("page/"+c.name, func(b *testing.B) {
			var took []float64
			rows, more := 0, true
			page := func() {
				reply := must(p.As("").Ask(b.Context(), c.query))
				must(json.Marshal(reply))
				more = turnPage(c.query, reply, &rows)
			}
			cpu := cpuTime(func() {
				for more {
					took = append(took, milliseconds(timed(page)))
				}
			})
			pages := float64(len(took))
			report(b, map[string]float64{"rows": float64(rows), "pages": pages, "cpu-ms": milliseconds(cpu) / pages, "worst-ms": slices.Max(took)})
		})
	}
}

// turnPage counts a reply's rows, and makes the query ask for the next page. It reports whether there is one.
func turnPage(query events.Query, reply events.Reply, rows *int) bool {
	if q, ok := query.(*events.AllocationsQuery); ok {
		page := reply.(*events.AllocationsReply)
		q.Page, *rows = page.Next, *rows+len(page.Allocations)
		return q.Page != ""
	}
	q, page := query.(*events.RequestsQuery), reply.(*events.RequestsReply)
	q.Page, *rows = page.Next, *rows+len(page.Requests)
	return q.Page != ""
}

func benchmarkFile(b *testing.B, file string) {
	allot := filepath.Join(build(b), "allot")
	for _, command := range []string{"queues", "allocations --node node-0007", "allocations --json"} {
		b.Run(command, func(b *testing.B) {
			cmd := exec.CommandContext(b.Context(), allot, append(strings.Fields(command), "--log", file)...)
			cmd.Stderr = os.Stderr
			must(0, cmd.Start())
			peak := peakMiB(cmd.Process.Pid)
			must(0, cmd.Wait())
			report(b, map[string]float64{"cpu-s": (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "rss-MiB": peak})
		})
	}
}

// peakMiB watches a process until it ends. What wait reports would include the memory of this process, from which it was forked.
func peakMiB(pid int) (peak float64) {
	for process := must(procfs.NewProc(pid)); ; time.Sleep(20 * time.Millisecond) {
		status := must(process.NewStatus())
		if status.VmHWM == 0 {
			return peak
		}
		peak = float64(status.VmHWM) / (1 << 20)
	}
}
