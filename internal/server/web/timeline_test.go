package web_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/server/web"
)

const timelineConfig = "{node_timeout: 0, queues: [{name: ml, capacity: 50%, max: 100%}, {name: default, capacity: 50%, max: 100%}]}"

// seesHold waits for a bar or band of a kind, whose description has some text.
func (b browser) seesHold(kind, text string) {
	b.Helper()
	b.until(`[...document.querySelectorAll(".gantt-row .hold.` + kind + `")].some(e => e.ariaLabel.includes(` + strconv.Quote(text) + `))`)
}

func (b browser) seesTimelineRows(n int) {
	b.Helper()
	b.until(fmt.Sprintf(`document.querySelectorAll(".gantt-row").length == %d`, n))
}

// looksAtTimeline checks that the chart fits a wide window and a phone.
func (b browser) looksAtTimeline(name string) {
	b.Helper()
	for _, width := range []int64{390, 1280} {
		b.resize(width)
		if wide := evaluate[int64](b, "document.documentElement.scrollWidth"); wide > width {
			b.Errorf("%s is %d wide in a window of %d", name, wide, width)
		}
		for _, scheme := range []string{"dark", "light"} {
			b.prefer(scheme)
			b.screenshot(fmt.Sprintf("timeline-%s-%d-%s", name, width, scheme))
		}
	}
}

func onRack(i int) events.Map[events.Values] {
	return events.Map[events.Values]{"rack": {fmt.Sprint("r", i/60)}}
}

func onHost(node string) []events.Constraint {
	return []events.Constraint{{Attribute: events.HostAttribute, In: events.Values{node}}}
}

func inSeconds(n time.Duration) events.Time {
	return events.Time(time.Now().Add(n * time.Second).UnixMilli())
}

func TestTimelineShowsThePastAndWhatIsAhead(t *testing.T) {
	b := newBrowser(t, timelineConfig)
	b.forbidErrors()
	b.open("timeline")
	b.sees("No nodes yet")
	b.join(3, onRack)
	hour := events.Duration(time.Hour)
	b.submit(events.Request{ID: "crash", Resources: cores(1), Constraints: onHost("n0000")})
	b.submit(events.Request{ID: "train", Queue: "ml", Resources: cores(6), Estimate: hour / 6, Constraints: onHost("n0000"), Payload: "private"})
	b.submit(events.Request{ID: "next", Resources: cores(8), Estimate: hour / 6, Constraints: onHost("n0000")})
	check(t, b.cluster.Publish(b.ctx,
		client.Input{Sender: "n0000", Body: &events.Complete{Allocation: "joe/crash/0", ExitCode: 3}},
		client.Input{Sender: "joe", Body: &events.Booking{ID: "class", Nodes: []string{"n0001"}, Users: []string{"ann"}, From: inSeconds(600), Until: inSeconds(1500)}},
		client.Input{Sender: "joe", Body: &events.Booking{ID: "later", Nodes: []string{"n0001"}, Users: []string{"ann"}, From: inSeconds(9000), Until: inSeconds(9900)}},
		client.Input{Sender: "joe", Body: &events.Maintenance{Node: "n0002", Mode: events.ModeDrain, Reason: "<b>fans", From: inSeconds(900)}},
		client.Input{Sender: "sick", Body: &events.Heartbeat{Resources: cores(8), Unhealthy: &events.Unhealthy{Reason: "disk"}}}))

	b.open("timeline?period=1+hour")
	b.seesHold("failed", "joe/crash in default, 1 cpu: failed")
	b.seesHold("running", "joe/train in ml, 6 cpu: running")
	b.seesHold("running", "(10m 0s)")
	b.seesHold("forecast", "joe/next in default, 8 cpu")
	b.seesHold("booking", "booked (class)")
	b.seesHold("maintenance", "maintenance (<b>fans)")
	b.seesHold("unhealthy", "unhealthy (disk)")
	b.until(`!document.querySelector(".hold.unhealthy[aria-label*='or earlier']")`)
	b.sees("Before the cluster began", "would show 1 more reservation, booking or window", "failed or lost", "forecast start")
	b.until(`(([run, next]) => Math.abs(run.right - next.left) < 1)(["running", "forecast"].map(k => document.querySelector("a.hold." + k).getBoundingClientRect()))`)
	b.looksAtTimeline("nodes")

	b.tabTo(`e.innerText == "n0000"`)
	b.do(chromedp.KeyEvent(kb.ArrowRight), chromedp.KeyEvent(kb.ArrowRight))
	b.sees("joe/train in ml")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until(`location.hash == "#/request?id=joe%2Ftrain"`)

	for params, bars := range map[string]string{"queue=ml": "joe/train", "request=joe/crash": "joe/crash", "node=n0001": "booked: class"} {
		b.open("timeline?period=1+hour&" + params)
		b.seesTimelineRows(1)
		b.until(`[...document.querySelectorAll("a.hold span")].map(e => e.textContent).join() == ` + strconv.Quote(bars))
	}
	b.open("timeline?user=nobody")
	b.sees("Nothing to show in this period")
}

func TestTimelineLeadsToAStartBeyondItsEnd(t *testing.T) {
	b := newBrowser(t, timelineConfig)
	b.forbidErrors()
	b.join(1, onRack)
	b.submit(events.Request{ID: "first", Resources: cores(8), Estimate: events.Duration(2 * time.Hour)})
	b.submit(events.Request{ID: "second", Resources: cores(8), After: []events.Dependency{{Request: "first"}}})
	b.open("timeline?period=1+hour&request=joe/second")
	b.sees("Nothing to show in this period", "open joe/second")
	b.click("Show 6 hours")
	b.seesHold("forecast", "joe/second")
}

func TestTimelineAsksForLessWhenTooMuchHasEnded(t *testing.T) {
	web.LimitTimeline(t, 1)
	b := newBrowser(t, timelineConfig)
	b.forbidErrors()
	b.join(1, onRack)
	b.sendEach(0, 2, func(i int) events.Body { return &events.Request{ID: fmt.Sprint("r", i), Resources: cores(1)} })
	b.exit("joe/r0/0", 0)
	b.exit("joe/r1/0", 0)
	b.open("timeline")
	b.sees("Too much to draw")
	b.tabTo(`e.name == "request"`)
	b.do(chromedp.KeyEvent("joe/r1"))
	b.seesHold("ended", "joe/r1")
}

func TestTimelineShowsAReservation(t *testing.T) {
	b := newBrowser(t, strings.Replace(timelineConfig, "{", "{reserve_after: 0s, ", 1))
	b.forbidErrors()
	b.join(3, onRack)
	b.submit(events.Request{ID: "small", Resources: cores(1), Estimate: events.Duration(10 * time.Minute), Constraints: onHost("n0000")})
	b.submit(events.Request{ID: "whole", Resources: cores(8), Constraints: onHost("n0000")})
	b.submit(events.Request{ID: "passing", Resources: cores(1), Constraints: onHost("n0001")}) // being passed makes a request reserve
	b.open("timeline?period=1+hour&user=joe")
	b.seesHold("reservation", "joe/whole in default, 8 cpu: reserved")
	b.until(`(([run, kept]) => Math.abs(run.right - kept.left) < 1)(["running", "reservation"].map(k => document.querySelector("a.hold." + k).getBoundingClientRect()))`)
}

func TestTimelineMarksPreemption(t *testing.T) {
	b := newBrowser(t, strings.Replace(timelineConfig, "{", "{preemption: {enabled: true, after: 0s, grace: 1h}, ", 1))
	b.forbidErrors()
	b.join(1, onRack)
	b.submit(events.Request{ID: "greedy", Resources: cores(4), Count: 2})
	b.submit(events.Request{ID: "owed", Queue: "ml", Resources: cores(4)})
	b.open("timeline")
	b.seesHold("clearing", "joe/owed")
	check(t, b.cluster.Publish(b.ctx, client.Input{Sender: "n0000", Body: &events.Complete{Allocation: "joe/greedy/1", ExitCode: 143, Stopped: true}}))
	b.seesHold("preempted", "joe/greedy")
	b.seesHold("running", "joe/owed")
}

func TestTimelineGoesToAMoment(t *testing.T) {
	b := newBrowser(t, timelineConfig)
	b.forbidErrors()
	b.join(2, onRack)
	b.submit(events.Request{ID: "early", Resources: cores(1), Constraints: onHost("n0000")})
	b.open("timeline?period=1+minute")
	b.seesHold("running", "joe/early")
	// The place to click must be clear of both the bar's start and now.
	const place = `((bar, now, track) => now.left - bar.left > 12 && [now.left - 4, track.top + 4])(
		...["a.hold", ".gantt-now", "[data-key=n0001] .gantt-track"].map(s => document.querySelector(s).getBoundingClientRect()))`
	b.until(place)
	at := evaluate[[]float64](b, place)
	b.submit(events.Request{ID: "late", Resources: cores(1), Constraints: onHost("n0000")})
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	b.until(`location.hash.includes("at=") && document.querySelector(".gantt-now").innerText == "then"`)
	b.seesHold("running", "joe/early")
	if evaluate[bool](b, `document.body.innerText.includes("joe/late")`) {
		t.Error("a past moment shows work that came later")
	}
}

func TestTimelineShowsAClosedNodeThatWasRemovedSince(t *testing.T) {
	b := newBrowser(t, timelineConfig)
	b.forbidErrors()
	b.join(2, onRack)
	maintain := func(node string, mode events.Mode) uint64 {
		answer, err := b.cluster.Maintain(b.ctx, events.Maintenance{Node: node, Mode: mode})
		check(t, err)
		return answer.Decisions[0].Cause
	}
	cordoned := maintain("n0000", events.ModeCordon)
	maintain("n0000", events.ModeRemove)
	maintain("n0001", events.ModeCordon)
	b.open("timeline")
	b.until(`document.querySelector("[data-key=n0001] .maintenance")`)
	b.open(fmt.Sprint("timeline?at=", cordoned))
	b.until(`document.querySelector("[data-key=n0000] .maintenance")`)
}

func TestTimelineGroupsOpenIntoTheirNodes(t *testing.T) {
	b := newBrowser(t, timelineConfig)
	b.forbidErrors()
	b.join(130, onRack)
	b.submit(events.Request{ID: "crowd", Resources: events.Resources{events.CPU: 10}, Count: 250, Constraints: onHost("n0061")})
	b.submit(events.Request{ID: "wide", Queue: "ml", Resources: cores(4), Count: 100})
	b.open("timeline")
	b.sees("130 nodes", "n0120 – n0129", "The end of 350 running allocations is only a guess")
	b.open("timeline?group=rack")
	b.seesTimelineRows(3)
	b.until(`document.querySelector("[data-key='rack r1'] .gantt-fold").ariaLabel.match(/^Of 480 cpu: .*default up to 2.5 cpu/)`)
	b.click("rack r1")
	b.click("n0060 – n0069")
	b.seesTimelineRows(10)
	b.until(`document.querySelector("[data-key=n0061] .gantt-fold")`)
	b.looksAtTimeline("crowded")
	b.click("n0061")
	b.sees("1–200 of 25")
	b.click("Next")
	b.sees("201–25")
	b.click("All nodes")
	b.seesTimelineRows(3)
}

func TestTimelineMarksTrimmedTime(t *testing.T) {
	b := newBrowser(t, timelineConfig, func(o *server.Options) {
		o.Retain, o.Archive = retention.Policy{Age: events.Duration(time.Second)}, t.TempDir()
	})
	b.forbidErrors()
	b.join(1, onRack)
	b.submit(events.Request{ID: "long", Resources: cores(8)})
	b.open("timeline")
	b.sees("Trimmed from the log", "so earlier use is not known")
	b.seesHold("running", "joe/long")
}
