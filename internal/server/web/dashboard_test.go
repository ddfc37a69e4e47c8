package web_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

const (
	teams  = "{node_timeout: 0, queues: [{name: ml, capacity: 25%, max: 75%}, {name: default, capacity: 75%}]}"
	markup = `<img src=x onerror=alert(1)>$&`
)

// busy has two nodes of 8 cpu, work in ml past its guarantee, and a request waiting for each of three reasons.
func busy(t *testing.T) browser {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.open("queues")
	b.sees("No nodes yet")
	b.join(2, func(int) events.Map[events.Values] { return events.Map[events.Values]{"note": {markup}} })
	b.submit(events.Request{ID: "train", Queue: "ml", Resources: cores(5), Count: 3, Payload: "private"})
	b.submit(events.Request{ID: "wide", Resources: cores(4), Payload: "private"})
	b.submit(events.Request{ID: "odd", Resources: cores(1), Constraints: []events.Constraint{{Attribute: "note", NotIn: events.Values{markup}}}})
	return b
}

func TestPages(t *testing.T) {
	b := busy(t)
	b.sees("10 · guarantee 4 · max 12", "highest mean") // with no reload
	bars := evaluate[string](b, `[...document.querySelectorAll("[data-key='root.ml'] .bar i")].map(i => i.className + " " + i.style.width).join()`)
	if want := "max 75%,over 62.5%,used 25%,guarantee 25%"; bars != want {
		t.Errorf("the bars of ml are %s, want %s", bars, want)
	}
	pages := map[string][]string{
		"queues":                {"Partition default"},
		"nodes?group=note":      {"note " + markup, "63% of cpu"},
		"node?id=n0001":         {"note=" + markup, "joe/train/1", "5 used of 8"},
		"waiting":               {"Does not fit", "joe/odd", "Held by a limit", "joe/train", "No room", "joe/wide"},
		"request?id=joe/wide":   {"Free on the node", "too little cpu", "2 of 2 nodes", "ask for 3 cpu instead of 4", "joe/wide --fix --user joe", "vetoed"},
		"request?id=joe/train":  {"With this request", "joe/train/0", "Each fix started"},
		"request?id=joe/odd":    {"the wrong note", markup, "drop the constraint on note"},
		"request?id=joe/none":   {"Not found"},
		"node?id=" + markup:     {"there is no node <img"},
		"requests?queue=ml":     {"Requests in ml", "joe/train"},
		"requests?find=ann/old": {"Open ann/old", "No request matches"},
		"timeline":              {"joe/train"},
		"usage":                 {"Download CSV"},
		"elsewhere":             {"No such page"},
	}
	for page, texts := range pages {
		b.open(page)
		b.sees(texts...)
		if evaluate[bool](b, `!!document.querySelector("main img")`) {
			t.Errorf("%s shows a user's text as HTML", page)
		}
		for _, url := range evaluate[[]string](b, `[...new Set(performance.getEntriesByType("resource").map(r => r.name))].filter(url => url.includes("/view/"))`) {
			if reply := download(t, url); strings.Contains(reply, "private") || page == "request?id=joe/wide" && regexp.MustCompile(`"digest":"\w`).MatchString(reply) {
				t.Errorf("%s has a payload, or its digest: %s", url, reply)
			}
		}
		backgrounds := map[string]bool{}
		for scheme, width := range map[string]int64{"light": 1280, "dark": 360} {
			b.prefer(scheme)
			b.resize(width)
			backgrounds[evaluate[string](b, "getComputedStyle(document.body).backgroundColor")] = true
			if wide := evaluate[int64](b, "document.documentElement.scrollWidth"); wide > width {
				t.Errorf("%s is %d wide in a window of %d", page, wide, width)
			}
			b.screenshot(strings.NewReplacer("/", "-", "?", "-", markup, "markup").Replace(page) + "-" + scheme)
		}
		if len(backgrounds) != 2 {
			t.Errorf("%s looks the same in light and dark", page)
		}
	}
}

func TestBatchWork(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	check(t, b.cluster.Publish(b.ctx, client.Input{Sender: "n1", Body: &events.Heartbeat{Resources: cores(8), Unhealthy: &events.Unhealthy{Reason: markup}}}))
	b.submit(events.Request{ID: "first", Resources: cores(1)})
	b.submit(events.Request{ID: "second", Resources: cores(1), Count: 2, After: []events.Dependency{{Request: "first"}}})
	for page, texts := range map[string][]string{
		"queues":                {"1 waiting · 2 blocked"},
		"nodes":                 {"unhealthy"},
		"node?id=n1":            {"unhealthy (" + markup + ")"},
		"waiting":               {"Blocked", "2 allocations. These wait for other requests", "joe/second"},
		"request?id=joe/second": {"blocked until joe/first completes", "joe/first has waited"},
	} {
		b.open(page)
		b.sees(texts...)
		b.screenshot("batch-" + strings.NewReplacer("/", "-", "?", "-").Replace(page))
	}
}

func TestThePastByKeyboard(t *testing.T) {
	b := busy(t)
	b.tabTo(`e.innerText == "Waiting"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("No room")
	b.tabTo(`e.innerText == "joe/wide"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("Free on the node")
	_, err := b.cluster.Cancel(b.ctx, "joe/train")
	check(t, err)
	b.sees("joe/wide/0")

	b.tabTo(`e.title == "Show this moment"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("Showing the past", "Free on the node", "ask for 3 cpu")
	b.tabTo(`e.innerText == "Queues"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("10 · guarantee 4")
	b.do(chromedp.Reload())
	b.sees("10 · guarantee 4", "Showing the past")
	b.tabTo(`e.innerText == "−1h"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("That moment is not kept")
	b.tabTo(`e.id == "live"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("4 · guarantee 12")
}
