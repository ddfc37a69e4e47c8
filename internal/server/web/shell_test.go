package web_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/porttest"
)

func plain(int) events.Map[events.Values] { return nil }

// headerSays waits until the button and the notice, which say how far to trust the page, are just these.
func (b browser) headerSays(button, notice string) {
	b.Helper()
	b.until(fmt.Sprintf(`(n => document.querySelector("#live").innerText == %q && (%q ? n.includes(%[2]q) : !n))(document.querySelector("#notice").innerText)`, button, notice))
}

func TestBackRestoresAFieldThatHasTheFocus(t *testing.T) {
	b := busy(t)
	b.open("usage?user=jo")
	b.sees("Nothing was allocated")
	b.do(chromedp.Evaluate[chromedp.Void](`(e => (e.focus(), e.setSelectionRange(2, 2)))(document.querySelector("[name=user]"))`), chromedp.KeyEvent("e"))
	b.sees("1 row")
	b.do(chromedp.Evaluate[chromedp.Void](`history.back()`))
	b.sees("Nothing was allocated")
	b.until(`document.activeElement.name == "user" && document.activeElement.value == "jo"`)

	b.do(chromedp.Focus("[name=by]"), chromedp.KeyEvent("l"))
	b.sees("Type the key of a label")
	b.do(chromedp.Evaluate[chromedp.Void](`history.back()`))
	b.until(`document.activeElement.name == "by" && document.activeElement.value == "user"`)
}

func TestTimeGoesOnInAQuietCluster(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	b.submit(events.Request{ID: "first", Resources: cores(1)})
	b.open("waiting")
	b.sees("joe/first")
	b.until(`[...document.querySelectorAll("td")].some(td => /^([3-9]|\d\d|\d+m \d+)s$/.test(td.innerText.trim()))`)

	before := time.Now()
	b.click("−10s")
	b.until(`location.hash.includes("at=")`)
	at, err := time.Parse(time.RFC3339, evaluate[string](b, `new URLSearchParams(location.hash.split("?")[1]).get("at")`))
	check(t, err)
	// The page's clock lags by the time that its last pulse took to arrive.
	if clicked := at.Add(10 * time.Second); clicked.Before(before.Add(-2*time.Second)) || clicked.After(time.Now()) {
		t.Errorf("−10s at %s went to %s", before, at)
	}
}

func TestTheHeaderSaysWhenAMomentIsRefused(t *testing.T) {
	b := busy(t)
	for at, title := range map[string]string{"2001-01-01T00:00:00Z": "That moment is not kept", "2999-01-01T00:00:00Z": "That moment has not come yet", "noon": "That cannot be shown"} {
		b.open("queues?at=" + at)
		b.sees(title)
		b.headerSays("Back to live", "The moment that was asked for cannot be shown")
	}
	b.open("request?id=joe/none&at=2")
	b.sees("Not found")
	b.headerSays("Back to live", "Showing the past")
}

func TestAnotherClusterAtTheSameAddress(t *testing.T) {
	address := porttest.Reserve(t)
	there := func(o *server.Options) { o.HTTP = address }
	b := newBrowser(t, teams, there)
	b.join(1, plain)
	b.submit(events.Request{ID: "old", Queue: "ml", Resources: cores(4)})
	b.open("queues?period=1+minute")
	b.sees("ml: mean")
	b.headerSays("● Live", "")

	check(t, b.server.Close())
	b.headerSays("○ Not current", "The server is out of reach")
	b.sees("ml: mean")
	b.click("Nodes")
	b.sees("No answer yet")
	b.do(chromedp.Evaluate[chromedp.Void](`history.back()`))

	b.serve(teams, there)
	b.join(1, plain)
	b.submit(events.Request{ID: "new", Resources: cores(4)})
	b.sees("default: mean")
	b.headerSays("● Live", "")
	if chart := evaluate[string](b, `document.querySelector("figure").innerText`); strings.Contains(chart, "ml") {
		t.Errorf("the new cluster's chart is %q", chart)
	}
}

func TestAFailoverUnderOpenPages(t *testing.T) {
	url := brokertest.Start(t).ConnectedUrl()
	var link *nats.Conn
	peer := func(name string) func(*server.Options) {
		return func(o *server.Options) {
			o.Name, o.Lease = name, 3*time.Second
			o.Connect = func(options ...nats.Option) (conn *nats.Conn, err error) {
				conn, err = nats.Connect(url, options...)
				link = conn
				return conn, err
			}
		}
	}
	b := newBrowser(t, teams, peer("first"))
	first, firstLink := b, link
	b.serve(teams, peer("second"))
	b.join(1, plain)
	b.submit(events.Request{ID: "before", Queue: "ml", Resources: cores(2)})
	first.open("queues")
	b.sees("2 · guarantee 2")
	b.headerSays("● Live", "")

	firstLink.Close() // so that it cannot hand over its lease
	_ = first.server.Close()
	b.headerSays("○ Not current", "Other servers: second")
	b.click("second")
	b.until(`location.origin == ` + strconv.Quote(b.server.HTTPURL()) + ` && document.querySelector("#live")`)
	b.submit(events.Request{ID: "after", Queue: "ml", Resources: cores(1)})
	b.sees("3 · guarantee 2")
	b.headerSays("● Live", "")
}

func TestMemoryIsTheCommandLinesFigure(t *testing.T) {
	b := newBrowser(t, teams)
	b.forbidErrors()
	// Rounding would raise the last digit of each.
	has, asked := events.Resources{events.Memory: 16*events.GiB - 3*events.MiB}, events.Resources{events.Memory: 1_600_000_000 + 7*events.MiB}
	check(t, b.cluster.Publish(b.ctx, client.Input{Sender: "n1", Body: &events.Heartbeat{Resources: has}}))
	b.submit(events.Request{ID: "job", Resources: asked})
	b.open("queues")
	figure := func(r events.Resources) string { return strings.TrimSuffix(text.Resources(r), " memory") }
	b.sees(fmt.Sprintf("%s · guarantee %s", figure(asked), figure(has)), "15.99 GiB", "1.49 GiB")
}
