package web_test

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/prometheus/procfs"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

const (
	benchNodes, benchRequests, benchUsers, benchQueues = 5000, 100_000, 200, 20
	// benchWatch is how long a page is left open, and benchRest how long the server is watched before and after.
	benchWatch, benchRest = 30 * time.Second, 15 * time.Second
)

type benchPage struct{ name, url string }

// BenchmarkPages draws each page of a full cluster, and then of the same cluster once all its requests have finished.
func BenchmarkPages(b *testing.B) {
	tab := fullCluster(b)
	b.Run("live", func(b *testing.B) {
		tab.measure(b, []benchPage{
			{"queues", "queues"}, {"nodes", "nodes"}, {"one node", "node?id=n0000"}, {"waiting", "waiting"}, {"requests", "requests"},
			{"a search", "requests?find=r9999"}, {"one request", "request?id=u199/r99999"}, {"timeline", "timeline"}, {"usage", "usage?by=queue+and+user"},
		})
	})
	b.Run("finished", func(b *testing.B) {
		tab.publishEach(benchRequests, func(i int) client.Input {
			i = benchRequests - 1 - i // those that wait first, so that they do not start
			user := fmt.Sprint("u", i%benchUsers)
			return client.Input{Sender: user, Body: &events.Cancel{Request: events.NewRequestID(user, fmt.Sprint("r", i))}}
		})
		tab.measure(b, []benchPage{{"requests", "requests"}, {"a search", "requests?find=r9999"}, {"timeline", "timeline"}})
	})
}

// fullCluster has room for 40% of its requests.
func fullCluster(b *testing.B) browser {
	config := "{node_timeout: 0, queues: ["
	for i := range benchQueues {
		config += fmt.Sprintf("{name: q%d},", i)
	}
	tab := newBrowser(b, config+"]}")
	tab.publishEach(benchNodes, func(i int) client.Input {
		return client.Input{Sender: fmt.Sprintf("n%04d", i), Body: &events.Heartbeat{
			Resources:  events.Resources{events.CPU: 32 * events.Unit, events.Memory: 256 * events.GiB, events.GPU: 8 * events.Unit},
			Attributes: events.Map[events.Values]{"rack": {fmt.Sprint("r", i/40)}},
		}}
	})
	tab.publishEach(benchRequests, func(i int) client.Input {
		return client.Input{Sender: fmt.Sprint("u", i%benchUsers), Body: &events.Request{
			ID: fmt.Sprint("r", i), Queue: fmt.Sprint("q", i%benchQueues), Estimate: events.Duration(time.Duration(10+i%50) * time.Minute),
			Resources: events.Resources{events.CPU: 4 * events.Unit, events.Memory: 16 * events.GiB, events.GPU: events.Quantity(i%3) * events.Unit / 2},
		}}
	})
	return tab
}

// publishEach sends inputs, and waits until the history has their decisions.
func (b browser) publishEach(count int, input func(i int) client.Input) {
	inputs := make([]client.Input, count)
	for i := range inputs {
		inputs[i] = input(i)
	}
	for batch := range slices.Chunk(inputs, 5000) {
		check(b, b.cluster.Publish(b.ctx, batch...))
		for caughtUp := false; !caughtUp; time.Sleep(50 * time.Millisecond) {
			status, err := b.cluster.Status(b.ctx)
			if err == nil && status.Lag == 0 {
				_, err = b.cluster.Usage(b.ctx, events.UsageQuery{User: "joe"})
				caughtUp = err == nil
			}
		}
	}
}

// measure compares each page with the rests on both sides of it, since the server's own work drifts.
func (b browser) measure(parent *testing.B, pages []benchPage) {
	rest := func() float64 {
		b.do(chromedp.Navigate("about:blank"))
		return b.busyPercent(benchRest)
	}
	restBefore := rest()
	for _, page := range pages {
		parent.Run(page.name, func(bench *testing.B) {
			before := b.settledCPU()
			draw := b.millisToDraw(page)
			opening, open := b.settledCPU()-before, b.busyPercent(benchWatch)
			draw = max(draw, b.millisToDraw(page), b.millisToDraw(page))
			b.screenshot(strings.ReplaceAll(bench.Name(), "/", "-"))
			restAfter := rest()
			bench.ReportMetric(0, "ns/op")
			bench.ReportMetric(draw, "ms/draw")
			bench.ReportMetric(opening, "cpu-s/open")
			bench.ReportMetric(open-(restBefore+restAfter)/2, "%core")
			restBefore = restAfter
		})
	}
}

func (b browser) millisToDraw(page benchPage) float64 {
	b.open(page.url)
	b.until(`document.querySelector("main h1")`)
	return evaluate[float64](b, `document.body.offsetHeight && performance.now()`)
}

// cpuSeconds is what this process, and so the server, has used.
func (b browser) cpuSeconds() float64 {
	self, err := procfs.Self()
	check(b, err)
	stat, err := self.Stat()
	check(b, err)
	return stat.CPUTime()
}

// settledCPU returns cpuSeconds once the server is nearly idle, as it is when a page has its forecasts and fixes.
func (b browser) settledCPU() float64 {
	const pause, idle = 250 * time.Millisecond, 0.1
	for {
		before := b.cpuSeconds()
		time.Sleep(pause)
		if after := b.cpuSeconds(); after-before < idle*pause.Seconds() {
			return after
		}
	}
}

// busyPercent is this process's share of a core while a heartbeat comes every half second, so that the page is always out of date.
// It leaves out the allocator's steps, which vary by more than a page costs.
func (b browser) busyPercent(watch time.Duration) float64 {
	debug.FreeOSMemory() // or the garbage of the setup and of the opening would be counted
	stepsBefore := b.stepSeconds()
	before, began := b.settledCPU(), time.Now()
	for time.Since(began) < watch {
		check(b, b.cluster.Publish(b.ctx, client.Input{Sender: "n0000", Body: &events.Heartbeat{}}))
		time.Sleep(500 * time.Millisecond)
	}
	used, watched := b.cpuSeconds()-before, time.Since(began)
	return 100 * (used - (b.stepSeconds() - stepsBefore)) / watched.Seconds()
}

func (b browser) stepSeconds() (seconds float64) {
	_, after, _ := strings.Cut(download(b, b.server.HTTPURL()+"/metrics"), "\nallot_step_duration_seconds_sum ")
	_, err := fmt.Sscan(after, &seconds)
	check(b, err)
	return seconds
}
