package web_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/cli"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/server/broker"
	"github.com/allot/allot/test/porttest"
)

// Under the name allot, the test binary is the command, so that a shell can run what a page copies.
func init() {
	if filepath.Base(os.Args[0]) == "allot" {
		os.Exit(cli.Main())
	}
}

// terminal is a user's shell. Unless a command or a credentials file names a server, it reaches none.
type terminal struct {
	testing.TB
	home string
}

func newTerminal(t testing.TB) terminal {
	self, err := os.Executable()
	check(t, err)
	home := t.TempDir()
	check(t, os.Symlink(self, filepath.Join(home, "allot")))
	return terminal{t, home}
}

func (t terminal) try(script string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir = t.home
	cmd.Env = []string{"PATH=" + t.home + ":" + os.Getenv("PATH"), "XDG_CONFIG_HOME=" + filepath.Join(t.home, "config"), "NATS_URL=nats://127.0.0.1:0"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (t terminal) run(script string) {
	t.Helper()
	if out, err := t.try(script); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// copyFix presses the Copy button of a fix by keyboard, in a browser with no navigator.clipboard, and returns what it copied.
func (b browser) copyFix(words string) string {
	b.Helper()
	b.until(`[...document.querySelectorAll(".copy")].some(e => e.title.includes(` + strconv.Quote(words) + `))`)
	evaluate[bool](b, `Object.defineProperty(navigator, "clipboard", {value: undefined, configurable: true}), window.copied = "",
		addEventListener("copy", ({target: t}) => window.copied = t.value.slice(t.selectionStart, t.selectionEnd), {once: true}), true`)
	b.tabTo(`e.matches(".copy") && e.title.includes(` + strconv.Quote(words) + `)`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until(`document.activeElement.innerText == "Copied"`)
	return evaluate[string](b, "window.copied")
}

// tap touches the middle of an element, as a finger would.
func (b browser) tap(selector string) {
	b.Helper()
	middle := evaluate[input.TouchPoint](b, `(e => (e.scrollIntoView({block: "center"}), (r => ({x: r.x + r.width / 2, y: r.y + r.height / 2}))(e.getBoundingClientRect())))
		(document.querySelector(`+strconv.Quote(selector)+`))`)
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{&middle}}, {Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, touch)
		check(b, err)
	}
}

// lookAtRequest checks that a page fits a phone, and saves how it looks.
func (b browser) lookAtRequest(name string) {
	b.Helper()
	for _, look := range []struct {
		scheme string
		width  int64
	}{{"dark", 390}, {"light", 1280}} {
		b.prefer(look.scheme)
		b.resize(look.width)
		if wide := evaluate[int64](b, "document.documentElement.scrollWidth"); wide > look.width {
			b.Errorf("%s is %d wide in a window of %d", name, wide, look.width)
		}
		b.screenshot("request-" + name + "-" + look.scheme)
	}
}

const smallQueue = "{node_timeout: 0, queues: [{name: small, max: {cpu: 1}}, {name: default}]}"

func TestFixesAreNeverOld(t *testing.T) {
	b, shell := newBrowser(t, smallQueue), newTerminal(t)
	b.forbidErrors()
	setMax := func(cpu int) {
		shell.run(fmt.Sprintf("allot config set 'small.max={cpu: %d}' --server %s", cpu, b.server.ClientURL()))
	}
	b.join(1, plain)
	b.submit(events.Request{ID: "web", Queue: "small", Resources: cores(6), Labels: events.Map[string]{"team": "vision"}})
	b.open("request?id=joe/web")
	old := b.copyFix("raise the max of root.small from 1 to 6")
	b.lookAtRequest("fixes")

	b.click("Queues")
	b.until(`!document.querySelector(".fixes")`)
	setMax(2)
	evaluate[bool](b, "history.back(), true")
	b.sees("from 2 to 6")
	setMax(3)
	b.sees("from 3 to 6")

	b.submit(events.Request{ID: "hog", Resources: cores(8)})
	setMax(7)
	b.sees("No room", "add 1 node", "Expected start", "if other work ends as expected (by 1 guess)")
	b.until(`!document.body.innerText.includes("raise the max")`)
	if out, err := shell.try(old); err == nil || !strings.Contains(out, `root.small.max has changed, and is now {"cpu":7}`) {
		t.Errorf("%s did not refuse: %v\n%s", old, err, out)
	}
}

func TestAFixFollowsANodesMaintenance(t *testing.T) {
	b, shell := newBrowser(t, teams), newTerminal(t)
	b.join(1, plain)
	maintain := func(mode events.Mode) {
		_, err := b.cluster.Maintain(b.ctx, events.Maintenance{Node: "n0000", Mode: mode})
		check(t, err)
	}
	maintain(events.ModeCordon)
	b.submit(events.Request{ID: "web", Resources: cores(1), Constraints: onHost("n0000")})
	b.open("request?id=joe/web")
	old := b.copyFix("end the maintenance")
	maintain(events.ModeDrain)
	b.until(`(e => e && e.dataset.copy != ` + strconv.Quote(old) + `)(document.querySelector(".copy[title*='end the maintenance']"))`)
	shell.run(b.copyFix("end the maintenance"))
	b.sees("joe/web/0")
}

func TestAFixIsCopiedByTouch(t *testing.T) {
	b := newBrowser(t, smallQueue)
	b.join(1, plain)
	b.submit(events.Request{ID: "web", Queue: "small", Resources: cores(6)})
	b.do(chromedp.EmulateViewport(390, 800, chromedp.EmulateTouch))
	b.open("request?id=joe/web")
	b.sees("raise the max")
	evaluate[bool](b, `navigator.clipboard.writeText = async (text) => { window.copied = text }, true`)
	b.tap(".copy")
	b.sees("Copied")
	newTerminal(t).run(evaluate[string](b, "window.copied"))
	b.sees("joe/web/0")
}

func TestTheWaitOfAnArrayGoesOnInAQuietCluster(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.join(1, plain)
	b.submit(events.Request{ID: "sweep", Resources: cores(4), Count: 5, MaxRunning: 2})
	b.open("request?id=joe/sweep")
	b.sees("2 running, 3 waiting", "Running: 0-1")
	b.until(`/has waited [1-9].*\nwaited [1-9]/s.test(document.body.innerText)`)
	b.click("Show on the timeline")
	b.until(`decodeURIComponent(location.hash) == "#/timeline?request=joe/sweep"`)
}

func TestCopiedCommandsWorkWithLogins(t *testing.T) {
	b, joe, admin := newTab(t), newTerminal(t), newTerminal(t)
	address, logins := porttest.Reserve(t), filepath.Join(t.TempDir(), "access.conf")
	// The credentials files know the server by another name than the one that it listens on.
	givenOut := "nats://" + strings.Replace(address, "127.0.0.1", "localhost", 1)
	add := "mkdir -p config/allot && allot login add --cluster lab --out config/allot/ --server " + givenOut + " --file " + logins
	joe.run(add + " joe")
	admin.run(add + " ada --role admin")
	access, err := broker.ReadAccess(logins)
	check(t, err)
	b.server, err = server.Start(t.Context(), server.Options{DataDir: t.TempDir(), Listen: address, HTTP: "127.0.0.1:0", Cluster: "lab", Access: access})
	check(t, err)
	t.Cleanup(func() { _ = b.server.Close() })
	conn, err := b.server.Embedded().Connect()
	check(t, err)
	defer conn.Close()
	_, err = conn.RequestWithContext(t.Context(), "lab.in.heartbeat.n1", []byte(`{"resources": {"cpu": 8}}`))
	check(t, err)

	admin.run("allot config set node_timeout=0 'default.max={cpu: 1}' --server " + givenOut)
	joe.run("allot submit --id web --cpu 2 --server " + givenOut)
	b.open("request?id=joe/web")
	b.sees("--server "+givenOut, "--cluster lab", "With an admin's login", "With the login of joe")
	admin.run(b.copyFix("raise the max"))
	b.sees("joe/web/0")

	joe.run("allot submit --id more --cpu 1 --constraint 'note=a  b' --server " + givenOut)
	admin.run("allot config set default.max= --server " + givenOut)
	b.open("request?id=joe/more")
	joe.run(b.copyFix("drop the constraint on note"))
	b.sees("submitted again as")
	b.click("joe/more-2")
	b.sees("joe/more-2/0")

	admin.run("allot config set 'default.max={cpu: 3}' --server " + givenOut)
	joe.run("allot submit --id both --cpu 4 --begin +1h --server " + givenOut)
	b.open("request?id=joe/both")
	first, second := b.copyFix("of joe: copy the commands to raise the max"), b.copyFix("admin's login: copy the commands to raise the max")
	joe.run(first)
	admin.run(second)
	b.sees("joe/both/0")
}

func TestTheCommandsForManyNodesAreFolded(t *testing.T) {
	b, shell := newBrowser(t, teams), newTerminal(t)
	b.join(6, plain)
	for i := range 6 {
		_, err := b.cluster.Maintain(b.ctx, events.Maintenance{Node: fmt.Sprintf("n%04d", i), Mode: events.ModeCordon})
		check(t, err)
	}
	b.submit(events.Request{ID: "gang", Resources: cores(8), Count: 6, Gang: true})
	b.open("request?id=joe/gang")
	b.sees("Copy also takes the other 2 commands", "all 6 start together")
	shell.run(b.copyFix("end the maintenance of n0000 and 5 other nodes"))
	b.sees("0 (leader)", "joe/gang/5")
}

func TestALaterPageOfAHistoryGoesOn(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.join(20, plain)
	b.submit(events.Request{ID: "sweep", Resources: cores(1), Count: 120})
	b.open("request?id=joe/sweep")
	b.click("Next")
	b.sees("101–121 of 121 decisions", "running")
	_, err := b.cluster.Cancel(b.ctx, "joe/sweep")
	check(t, err)
	const ended = `document.querySelector(".heading .chip")?.innerText == "cancelled"`
	b.until(ended)
	b.do(chromedp.Reload())
	b.until(ended)
	b.click("Last")
	b.until(`document.querySelector(".decisions tr:last-child td:nth-child(2)")?.innerText == "finished"`)
}

func TestAFinishedRequestKeepsItsUpdates(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.submit(events.Request{ID: "sweep", Resources: cores(1), Count: 20, Priority: 1, Labels: events.Map[string]{"x": "a,b"}})
	_, err := b.cluster.Update(b.ctx, events.Update{Request: "joe/sweep", Count: new(12), Priority: new(7)})
	check(t, err)
	_, err = b.cluster.Cancel(b.ctx, "joe/sweep")
	check(t, err)
	b.open("request?id=joe/sweep")
	b.sees("cancelled", "for each of 12 allocations", "priority\n7")
	b.click("x=a,b")
	b.lists("joe/sweep")
}

func TestAnExplanationKeepsSpaces(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.join(1, plain)
	b.submit(events.Request{ID: "odd", Resources: cores(1), Constraints: []events.Constraint{{Attribute: "note", In: events.Values{"two  spaces"}}}})
	b.open("request?id=joe/odd")
	b.sees("note is two  spaces", "not eligible: note is not two  spaces")
	terms := evaluate[string](b, `[...document.querySelector("dl").querySelectorAll("dt")].map(e => e.innerText).join()`)
	if want := "asks,where,nearest,1"; terms != want {
		t.Errorf("the terms are %s, want %s", terms, want)
	}
}

func TestARequestLinksToOthers(t *testing.T) {
	b := newBrowser(t, "{node_timeout: 0, preemption: {enabled: true, after: 0s, grace: 1h}}")
	b.forbidErrors()
	b.join(1, plain)
	b.submit(events.Request{ID: "prep", Resources: cores(1), Labels: events.Map[string]{"team": "vision"}})
	b.submit(events.Request{ID: "report", Resources: cores(1), After: []events.Dependency{{Request: "prep"}}})
	b.open("request?id=joe/report")
	b.sees("runs after", "must complete · running", "Expected start", "stop waiting for joe/prep")
	b.lookAtRequest("blocked")
	b.click("joe/prep")
	b.sees("blocks", "joe/report waiting", "team=vision")

	check(t, b.cluster.Publish(b.ctx, client.Input{Sender: "n0000", Body: &events.Complete{Allocation: "joe/prep/0", ExitCode: 3}}))
	b.sees("failed: joe/prep/0 on n0000 exited with 3")
	retry, err := b.cluster.PrepareRetry(b.ctx, "joe/prep", client.RetryOptions{})
	check(t, err)
	b.submit(retry.Request)
	b.sees("submitted again as")
	b.lookAtRequest("failed")
	b.click("joe/prep-retry1")

	b.submit(events.Request{ID: "urgent", Resources: cores(8), Priority: 9})
	b.sees("Being stopped", "preempted for")
	b.click("joe/urgent")
	b.sees("has preempted", "joe/prep-retry1 1 allocation")
	b.lookAtRequest("preempting")
}
