package web_test

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func (b browser) heartbeat(node string, heartbeat events.Heartbeat) {
	b.Helper()
	check(b, b.cluster.Publish(b.ctx, client.Input{Sender: node, Body: &heartbeat}))
}

func (b browser) maintain(m events.Maintenance) {
	b.Helper()
	_, err := b.cluster.Maintain(b.ctx, m)
	check(b, err)
}

// showsNodes waits until the map has just these tiles, in this order.
func (b browser) showsNodes(names string) {
	b.Helper()
	b.until(`document.querySelector(".node-states") && [...document.querySelectorAll(".tile")].map(e => e.dataset.key).join(" ") == ` + strconv.Quote(names))
}

func (b browser) filterNodes(filter, names string) {
	b.Helper()
	b.open("nodes?filter=" + url.QueryEscape(filter))
	b.showsNodes(names)
}

func gpus(thousandths events.Quantity) events.Resources {
	return events.Resources{events.CPU: events.Unit, events.GPU: thousandths}
}

func TestFreeGPUsAreCountedByDevice(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	for _, node := range []string{"broken", "empty", "packed", "scattered"} {
		b.heartbeat(node, events.Heartbeat{Resources: events.Resources{events.CPU: 16 * events.Unit, events.GPU: 4 * events.Unit}})
	}
	// Of these, scattered uses the least in sum, and yet only packed has a device for new work.
	b.submit(events.Request{ID: "parts", Resources: gpus(600), Count: 4, Constraints: onHost("scattered")})
	b.submit(events.Request{ID: "bit", Resources: gpus(250), Constraints: onHost("scattered"), Payload: "private"})
	b.submit(events.Request{ID: "whole", Resources: gpus(3000), Constraints: onHost("packed")})
	b.submit(events.Request{ID: "most", Resources: gpus(3000), Constraints: onHost("broken")})
	b.maintain(events.Maintenance{Node: "broken", Mode: events.ModeCordon, GPUs: []int{3}, Reason: "ECC errors"})

	b.open("nodes?sort=most+free&resource=gpu")
	b.showsNodes("empty packed scattered broken")
	b.sees("only 0.4 of a GPU free", "ECC errors")
	b.screenshot("nodes-gpus")
	b.click("with a whole GPU free 2")
	b.showsNodes("empty packed")
	b.filterNodes("gpu >= 0.3 gpu<4", "packed scattered")
	b.open("nodes?show=list&filter=gpu>1")
	b.sees("1 of 4 nodes", "4 whole GPUs free")

	b.open("node?id=scattered")
	b.until(`/0.85 in use.*joe.parts.0 holds 0.6.*joe.bit.0 holds 0.25/s.test(document.querySelector("[data-key='gpu 0']")?.innerText)`)
	if reply := evaluate[string](b, `(r => (r.open("GET", "dashboard/view/node?id=scattered", false), r.send(), r.responseText))(new XMLHttpRequest)`); strings.Contains(reply, "private") {
		t.Errorf("a payload is in %s", reply)
	}
	b.open("node?id=broken")
	b.sees("GPU 3: out of service", "cordon of gpu 3")
	b.click("Timeline of this node")
	b.until(`location.hash == "#/timeline?node=broken"`)
}

func TestFiltersOfNodesAreExact(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.heartbeat("a", events.Heartbeat{Resources: cores(8), Attributes: events.Map[events.Values]{"model": {"A10"}, "rack": {"r1"}, "note": {"set  aside"}}})
	b.heartbeat("b", events.Heartbeat{Resources: cores(8), Partition: "gpu", Attributes: events.Map[events.Values]{"model": {"A100"}, "rack": {"r10"}}})
	b.submit(events.Request{ID: "all", Resources: cores(8)})
	for filter, names := range map[string]string{
		"model=A10": "a", "a10": "a", "rack=r1": "a", "rack!=r1": "b", "rack=r1,r10": "a b", "partition=gpu": "b", "host=b": "b", "rack == r1": "a",
		"free": "b", "in use": "a", "state=in service": "a b", `note="set  aside"`: "a", "cpu>=8": "b", "rack=r1 model=A100": "",
		"rack=r1, r10": "a b",
	} {
		b.filterNodes(filter, names)
	}
	for filter, hint := range map[string]string{
		"rak=r1": "no node has the attribute rak", "state=gone": "a state is one of lost,", "cpu>=lots": "lots",
		"cpu=4": "write cpu>=4", "gpus>1": "no node has the resource gpus", "rack=": "a value after it",
	} {
		b.filterNodes("model=A10 "+filter, "a")
		b.until(`document.querySelector("[name=filter] + .hint").innerText.includes(` + strconv.Quote(hint) + `)`)
	}
	b.screenshot("nodes-hint")
	b.filterNodes(strings.Repeat("m ", 251), "a b")
	b.sees("it may have at most 500 bytes")
}

func TestNodesInTroubleStandOut(t *testing.T) {
	b := newBrowser(t, "{node_timeout: 2s}")
	b.forbidErrors()
	alive := []string{"booked", "cordoned", "drained", "fine", "overcommitted", "unhealthy"}
	for _, node := range append(alive, "lost") {
		b.heartbeat(node, events.Heartbeat{Resources: cores(8)})
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { _ = b.cluster.KeepAlive(ctx, alive) }()
	b.submit(events.Request{ID: "big", Resources: cores(6), Constraints: onHost("overcommitted")})
	b.heartbeat("overcommitted", events.Heartbeat{Resources: cores(4)})
	b.heartbeat("unhealthy", events.Heartbeat{Unhealthy: &events.Unhealthy{Reason: "hot"}})
	b.maintain(events.Maintenance{Node: "cordoned", Mode: events.ModeCordon})
	b.maintain(events.Maintenance{Node: "drained", Mode: events.ModeDrain, Reason: "fans"})
	drained, err := b.cluster.Now(b.ctx)
	check(t, err)
	_, err = b.cluster.Book(b.ctx, events.Booking{ID: "class", Nodes: []string{"booked"}, Users: []string{"ann"}, Until: drained.Time + 3_600_000})
	check(t, err)
	b.maintain(events.Maintenance{Node: "fine", Mode: events.ModeDrain, From: drained.Time + 3_600_000})

	b.open("nodes")
	b.sees("lost 1", "overcommitted 1", "drained 1", "cordoned 1", "unhealthy 1", "booked 1", "window ahead 1", "in service 2", "2 cpu more than it has", "fans", "hot")
	b.until(`document.querySelectorAll("td small").length == 5 && [...document.querySelectorAll("td small")].every(e => /^since .*[^r]$/.test(e.innerText))`)
	b.until(`new Set(["lost", "drained", "fine"].map(n => getComputedStyle(document.querySelector(".tile[data-key=" + n + "]")).background)).size == 3`)
	b.screenshot("nodes-trouble")
	for _, state := range []string{"lost", "overcommitted", "drained", "cordoned", "unhealthy", "booked"} {
		b.filterNodes("state="+state, state)
	}
	b.filterNodes("window ahead", "fine")
	b.until(`/window ahead in \d+m/.test(document.querySelector(".tile").innerText)`)
	b.filterNodes("free", "booked fine")
	b.open(fmt.Sprint("node?id=drained&at=", drained.Seq))
	b.sees("drained", "since ", "fans")
}

func TestTheOnlyAgentStops(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.heartbeat("only", events.Heartbeat{Resources: cores(8)})
	b.open("nodes")
	b.sees("0% of cpu")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	left := make(chan error)
	go func() {
		left <- b.as("only").RunNode(ctx, client.Node{
			Resources: cores(8), Abandoned: func(events.AllocationView) (int, bool) { return 0, false },
			Run: func(context.Context, events.Allocated) int { stop(); return 0 },
		})
	}()
	b.submit(events.Request{ID: "last", Resources: cores(1)})
	<-left
	b.sees("stopped 1", "had 8 cpu", "since ")
	b.until(`!/undefined|NaN/.test(document.body.innerText)`)
	b.open("node?id=only")
	b.sees("stopped", "no cpu free")

	_, err := b.cluster.EditConfig(b.ctx, func(config *events.Config) (*events.Config, error) {
		config.NodeTimeout = new(events.Duration(time.Second))
		return config, nil
	})
	check(t, err)
	b.waitFor("window.lost", func() {
		reply, err := b.cluster.Node(b.ctx, "only")
		check(t, err)
		evaluate[bool](b, fmt.Sprint("window.lost = ", reply.Node.Lost))
	})
	b.open("nodes")
	b.sees("stopped 1", "its agent stopped")
	b.open("queues")
	b.sees("None of its nodes is in service", "default: mean")
	b.open("node")
	b.sees("name a node")
}

func TestANodesAllocationsArePaged(t *testing.T) {
	b := newBrowser(t, teams)
	b.heartbeat("big", events.Heartbeat{Resources: cores(200)})
	b.submit(events.Request{ID: "many", Resources: cores(1), Count: 120})
	b.open("node?id=big")
	b.sees("1–50 of 120 allocations")
	b.click("Last")
	b.sees("101–120 of 120 allocations", "joe/many/119")
}

func TestTheMapOfFiveThousandNodes(t *testing.T) {
	b := newBrowser(t, teams)
	b.join(5000, func(i int) events.Map[events.Values] {
		return events.Map[events.Values]{"rack": {fmt.Sprint("r", i/250)}}
	})
	b.submit(events.Request{ID: "many", Resources: cores(3), Count: 7000})
	b.open("nodes?group=rack")
	b.until(`document.querySelectorAll(".tile").length == 5000 && document.querySelectorAll(".map section").length == 20`)
	b.until(`(document.querySelector(".tile[data-key=n0300]").focus(), getComputedStyle(document.activeElement, "::after").content.startsWith('"n0300: in service'))`)
	b.screenshot("nodes-5000")
	b.until(`(document.querySelector("main").focus(), true)`)
	b.tabTo(`e.name == "filter"`)
	b.do(chromedp.KeyEvent("n499"))
	b.sees("10 of 5,000 nodes")
	b.tabTo(`e.matches(".tile")`)
	b.do(chromedp.KeyEvent(kb.End + kb.ArrowLeft + kb.Enter))
	b.until(`document.title.startsWith("n4998")`)

	check(t, b.server.Close())
	b.sees("The server is out of reach", "rack=r19")
}
