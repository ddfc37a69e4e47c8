package web_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/allot/allot/events"
)

// BenchmarkTimeline reads the timeline of 5,000 nodes while 90,000 requests run and 10,000 wait, and again when all have finished.
func BenchmarkTimeline(bench *testing.B) {
	const requests = 100_000
	b := newBrowser(bench, timelineConfig)
	b.join(5000, onRack)
	b.sendEach(0, requests, func(i int) events.Body {
		return &events.Request{
			ID: fmt.Sprint("r", i), Queue: []string{"ml", "default"}[i%2], Resources: events.Resources{events.CPU: 440},
			Estimate: events.Duration(time.Duration(600+7919*i%3600) * time.Second),
		}
	})
	b.measureTimeline(bench, "running")
	b.sendEach(0, requests, func(i int) events.Body { return cancelOf(requests - 1 - i) })
	b.measureTimeline(bench, "finished")
}

func (b browser) measureTimeline(bench *testing.B, phase string) {
	_, err := b.cluster.Submit(b.ctx, events.Request{ID: phase, Resources: cores(1)}) // answered after all that was sent before it
	check(b, err)
	for _, view := range []string{"timeline?", "timeline_forecast?", "timeline?group=rack&", "timeline?node=n0042&", "timeline?request=joe/r42&"} {
		bench.Run(phase+"/"+view, func(bench *testing.B) {
			for bench.Loop() {
				response, err := http.Get(b.server.HTTPURL() + "/dashboard/view/" + view + "period=1+hour")
				check(bench, err)
				body, err := io.ReadAll(response.Body)
				check(bench, err)
				check(bench, response.Body.Close())
				if !bytes.HasPrefix(body, []byte(`{"reply"`)) {
					bench.Fatalf("%s", body)
				}
				bench.ReportMetric(float64(len(body)), "bytes")
			}
		})
	}
}
