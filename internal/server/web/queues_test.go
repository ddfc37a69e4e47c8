package web_test

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/server"
)

// untilWithInputs is for what only inputs move on, such as past use and trims.
func (b browser) untilWithInputs(condition string) {
	b.Helper()
	b.waitFor(condition, func() { b.join(1, plain) })
}

func TestQueuesSayHowTheyStand(t *testing.T) {
	b := newBrowser(t, `{node_timeout: 0, half_life: 1m, queues: [{name: ml, capacity: 25%, max: 75%, ordering: fair},
		{name: old, capacity: 25%, state: stopped, queues: [{name: etl}]}, {name: default, capacity: 50%}]}`)
	b.forbidErrors()
	b.join(1, plain)
	b.submit(events.Request{ID: "train", Queue: "ml", Resources: cores(6)})
	b.submit(events.Request{ID: "wide", Resources: cores(4)})
	b.open("queues")
	b.sees("Over their guarantee: ml. Under their guarantee, with work waiting: default. At their max: ml. Stopped: old.etl.",
		"over its guarantee by 4 cpu", "at its max of cpu", "stopped: it takes no new requests", "Users with the most past use")
	b.untilWithInputs(`/past use (0\.\d*[1-9]|[1-6])/.test(document.querySelector("[data-key='root.ml']").innerText)`)
	b.screenshot("queues-standings")
}

func TestEachPartitionHasItsOwnChart(t *testing.T) {
	b := newBrowser(t, `{node_timeout: 0, queues: [{name: ml}, {name: default}]}`)
	b.forbidErrors()
	b.join(1, plain)
	check(t, b.cluster.Publish(b.ctx, client.Input{Sender: "g1", Body: &events.Heartbeat{Resources: cores(8), Partition: "gpu"}}))
	b.submit(events.Request{ID: "train", Queue: "ml", Partition: "gpu", Resources: cores(6)})
	b.submit(events.Request{ID: "web", Resources: cores(2)})
	b.open("queues?period=1+minute")
	b.sees("The cluster began at")
	// No input comes after those, and the charts still go on.
	b.until(`/^[^:]*highest mean 6 .*ml: mean [\d.]+$/s.test(document.querySelector("figure[data-key=gpu]")?.innerText)`)
	b.until(`/^[^:]*highest mean 2 .*default: mean [\d.]+$/s.test(document.querySelector("figure[data-key=default]")?.innerText)`)

	check(t, b.cluster.Publish(b.ctx, client.Input{Sender: "g1", Body: &events.Heartbeat{Resources: cores(8)}}))
	b.until(`document.querySelector("figure[data-key=default]").innerText.includes("highest mean 8 ")`)
	b.until(`document.querySelector("figure[data-key=gpu] .columns > :last-child").childElementCount == 0`)
}

func TestTrimmedTimeIsMarkedAndLowersNoMean(t *testing.T) {
	b := newBrowser(t, teams, func(o *server.Options) { o.Retain = retention.Policy{Age: events.Duration(time.Second)} })
	b.forbidErrors()
	b.join(1, plain)
	b.submit(events.Request{ID: "steady", Queue: "ml", Resources: cores(4)})
	b.open("queues?period=1+hour")
	b.untilWithInputs(`["The log is trimmed, so use before", "mean 4 · highest mean 4 ", "ml: mean 4"].every(text => document.body.innerText.includes(text))`)
	if unknown := evaluate[int](b, `document.querySelectorAll(".columns .unknown").length`); unknown < 58 {
		t.Errorf("%d of 60 columns are marked as not kept", unknown)
	}
	b.screenshot("queues-trimmed")
	b.click("Usage")
	b.sees("The log is trimmed, so nothing earlier is counted")
}

func TestTheUsageReportAndItsCSV(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.join(1, plain)
	b.submit(events.Request{ID: "a", Queue: "ml", Resources: cores(4), Labels: events.Map[string]{"team": "=1+1"}})
	b.submit(events.Request{ID: "b", Resources: cores(2)})
	b.open("usage?by=label&label=team") // no input comes after those, and their use still counts
	b.sees("=1+1", "(none)", "total", "2 rows")
	b.screenshot("usage")

	csv := download(t, evaluate[string](b, `document.querySelector("a[download]").href`))
	cells := regexp.MustCompile(`^team,cpu_hours\n,([\d.]+)\n'=1\+1,([\d.]+)\n$`).FindStringSubmatch(csv)
	if cells == nil {
		t.Fatalf("the CSV is %q", csv)
	}
	unlabelled, _ := strconv.ParseFloat(cells[1], 64)
	if labelled, _ := strconv.ParseFloat(cells[2], 64); unlabelled <= 0 || labelled < 1.9*unlabelled {
		t.Errorf("twice the cores, for longer, gave %s", csv)
	}

	b.open("usage?queue=nowhere")
	b.until(`document.querySelector(".hint")?.innerText.includes("there is no queue") && document.querySelector("[name=queue]")`)
}
