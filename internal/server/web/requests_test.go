package web_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

// listCluster has one node of 8 cpu.
func listCluster(t *testing.T) browser {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.join(1, plain)
	return b
}

// lists waits until the page has exactly these rows.
func (b browser) lists(ids ...string) {
	b.Helper()
	b.until(`document.querySelector(".list-filters") && [...document.querySelectorAll(".list td:first-child > a")].map(a => a.innerText).join() == ` + strconv.Quote(strings.Join(ids, ",")))
}

func (b browser) rowHas(id string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`[...document.querySelectorAll(".list tbody tr")].some(r => r.querySelector("a").innerText == %q && r.innerText.includes(%q))`, id, text))
	}
}

// sendEach sends one of joe's inputs for each number from one up to another.
func (b browser) sendEach(from, to int, body func(i int) events.Body) {
	var inputs []client.Input
	for i := from; i < to; i++ {
		inputs = append(inputs, client.Input{Sender: "joe", Body: body(i)})
	}
	check(b, b.cluster.Publish(b.ctx, inputs...))
}

func (b browser) exit(allocation events.AllocationID, code int) {
	check(b, b.cluster.Publish(b.ctx, client.Input{Sender: "n0000", Body: &events.Complete{Allocation: allocation, ExitCode: code}}))
}

func tooWide(i int) events.Body { return &events.Request{ID: fmt.Sprint("r", i), Resources: cores(9)} }

func cancelOf(i int) events.Body {
	return &events.Cancel{Request: events.NewRequestID("joe", fmt.Sprint("r", i))}
}

func numbered(first, last int) (ids []string) {
	step := 1
	if last < first {
		step = -1
	}
	for i := first; i != last+step; i += step {
		ids = append(ids, fmt.Sprint("joe/r", i))
	}
	return ids
}

func TestFindKeepsItsBoxAndGivesAHint(t *testing.T) {
	b := listCluster(t)
	for typed, hint := range map[string]string{"josé": "No name has “é”", "ann big": "Names have no spaces"} {
		b.open("requests")
		b.sees("No requests yet")
		b.tabTo(`e.name == "find"`)
		b.do(chromedp.KeyEvent(typed))
		b.until(fmt.Sprintf(`(e => e.value == %q && e.closest("label").innerText.includes(%q))(document.activeElement)`, typed, hint))
	}
	for page, hint := range map[string]string{
		"requests?user=a+b":                    "Names have no spaces",
		"requests?label=team":                  "Write key=value",
		"requests?state=running&reason=failed": "Only a finished request",
		"waiting?queue=nowhere":                "No queue has this name",
	} {
		b.open(page)
		b.sees(hint)
	}
}

func TestFindAndFilters(t *testing.T) {
	b := listCluster(t)
	ann := b.as("ann")
	_, err := ann.Submit(b.ctx, events.Request{ID: "big", Queue: "ml", Resources: cores(2), Labels: events.Map[string]{"team": "a, b"}})
	check(t, err)
	b.submit(events.Request{ID: "Wide", Resources: cores(7)})
	b.submit(events.Request{ID: "huge", Resources: cores(9)})
	findsBig := func() {
		for _, filter := range []string{"find=big", "find=Ann", "find=ML", "find=root.ml", "find=ann/big/0", "user=ann", "queue=ml"} {
			b.open("requests?" + filter)
			b.lists("ann/big")
		}
		b.open("requests")
		b.click("team=a, b")
		b.lists("ann/big")
	}
	findsBig()
	for page, ids := range map[string][]string{
		"requests?find=wide":      {"joe/Wide"},
		"requests?state=running":  {"ann/big"},
		"requests?state=waiting":  {"joe/Wide", "joe/huge"},
		"requests?reason=no_room": {"joe/Wide"},
		"waiting?find=HUGE":       {"joe/huge"},
		"waiting?user=ann":        {},
	} {
		b.open(page)
		b.lists(ids...)
	}

	b.exit("ann/big/0", 3)
	b.open("requests?reason=failed")
	b.lists("ann/big")
	b.rowHas("ann/big", "Failed", "ann/big/0 on n0000 exited with 3")
	findsBig()
	b.click("Clear the filters")
	b.lists("joe/Wide", "joe/huge", "ann/big")
	b.sees("1 running · 1 waiting · 1 finished")
}

func TestALaterPageOfWaitingShowsTheRest(t *testing.T) {
	b := listCluster(t)
	b.sendEach(0, 60, tooWide)
	b.open("waiting")
	b.sees("60 requests for 60 allocations")
	b.click("Show all 60 →")
	b.click("Next")
	b.lists(numbered(50, 59)...)
	b.sendEach(50, 60, cancelOf)
	b.lists(numbered(0, 49)...)
	b.sees("50 requests for 50 allocations")
}

func TestRequestsArePagedAndKeepTheirPlace(t *testing.T) {
	b := listCluster(t)
	b.sendEach(0, 130, tooWide)
	b.sendEach(70, 130, cancelOf)
	b.open("requests")
	b.sees("70 waiting · 60 finished", "1–50 of 130 requests")
	place := evaluate[int](b, "scrollTo(0, 900), scrollY")
	b.click("Next")
	b.lists(append(numbered(50, 69), numbered(129, 100)...)...)
	b.until("scrollY == 0")
	evaluate[bool](b, "history.back(), true")
	b.sees("1–50 of 130 requests")
	b.until(fmt.Sprint("scrollY > 0 && scrollY == ", place))
	b.click("Last")
	b.lists(numbered(99, 70)...)
	b.click("Previous")
	b.sees("51–100 of 130 requests")
	b.until(`document.querySelector("#live").hash == location.hash && document.activeElement.matches(".list")`)

	evaluate[bool](b, "scrollTo(0, 700), true")
	b.until("history.state.y == 700")
	b.do(chromedp.Reload())
	b.until("scrollY == 700")
}

func TestArraysDependenciesAndStartsInLists(t *testing.T) {
	b := listCluster(t)
	hour := events.Duration(time.Hour)
	b.submit(events.Request{ID: "short", Resources: cores(1), Count: 3})
	b.exit("joe/short/0", 0)
	b.exit("joe/short/1", 1)
	b.exit("joe/short/2", 0)
	b.submit(events.Request{ID: "deploy", Resources: cores(1), After: []events.Dependency{{Request: "short"}}})
	b.submit(events.Request{ID: "sweep", Resources: cores(1), Indexes: "10-50:10,60", MaxRunning: 2, Estimate: hour, Labels: events.Map[string]{"team": "vision", "note": markup}})
	b.exit("joe/sweep/0", 0)
	b.exit("joe/sweep/1", 1)
	b.submit(events.Request{ID: "report", Resources: cores(1), After: []events.Dependency{{Request: "sweep", On: events.OnAny}}})
	b.submit(events.Request{ID: "pair", Resources: cores(1), Count: 2, Gang: true, Estimate: hour})
	b.submit(events.Request{ID: "most", Resources: cores(1), Count: events.MaxCount, MaxRunning: 3, Estimate: hour, Payload: "private"})
	b.exit("joe/most/1", 1)

	b.open("requests")
	b.rowHas("joe/sweep", "array of 6, 2 at a time", "1 done, 1 failed, 2 running, 2 waiting", markup)
	b.rowHas("joe/short", "2 done, 1 failed")
	b.rowHas("joe/most", "1 failed, 3 running, 99,996 waiting")
	b.rowHas("joe/pair", "gang of 2")
	b.rowHas("joe/deploy", "Skipped", "after joe/short", "because of joe/short")
	b.rowHas("joe/report", "after joe/sweep ends", "in 1h 5")
	cells := func(root string) string {
		return evaluate[string](b, `[...`+root+`.querySelectorAll(".index-cells span")].map(c => c.title).join("; ")`)
	}
	if got, want := cells(`document.querySelector("[data-key^='joe/sweep ']")`),
		"Index 10: done; Index 20: failed; Index 30: running; Index 40: running; Index 50: waiting; Index 60: waiting"; got != want {
		t.Errorf("the map is %s, want %s", got, want)
	}
	if got, want := cells(`document.querySelector("[data-key^='joe/most ']")`), "Indexes 0–4999: 1 failed, 3 running, 4,996 waiting; Indexes 5000–9999: 5,000 waiting;"; !strings.HasPrefix(got, want) {
		t.Errorf("the folded map is %s, want it to begin with %s", got, want)
	}
	for _, page := range []string{"requests", "waiting"} {
		b.open(page)
		b.rowHas("joe/report", "in 1h 5")
		for scheme, width := range map[string]int64{"light": 1280, "dark": 390} {
			b.prefer(scheme)
			b.resize(width)
			b.screenshot("arrays-" + page + "-" + scheme)
		}
	}

	for id, want := range map[string]string{"sweep": "Failed: 20Running: 30, 40", "short": "Failed: 1", "most": "Each cell is 500 indexes", "pair": "no array", "none": "no array"} {
		evaluate[bool](b, fmt.Sprintf(`import("./dashboard/indexes.js").then(m => m.indexMap("joe/%s")).then(e => window.mapped = e?.textContent ?? "no array"), !(window.mapped = "")`, id))
		b.until("mapped.includes(" + strconv.Quote(want) + ")")
	}
	b.click("joe/sweep")
	b.until(`document.title.startsWith("joe/sweep")`)
}
