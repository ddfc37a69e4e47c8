package web_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/server"
)

var screenshots = flag.String("screenshots", "", "save the pages that are looked at in this `folder`")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// browser is a Chromium tab on the dashboard of a real server.
type browser struct {
	testing.TB
	ctx     context.Context
	server  *server.Server
	cluster *client.Client
}

// chromium is shared, since it takes longer to start than most tests take to run.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(path string) {
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	chromium.ctx, _ = chromedp.NewContext(ctx)
	chromium.stop, chromium.err = stop, chromedp.Do(chromium.ctx)
}

// newBrowser starts a server with a config and any changes to its options, and opens a tab.
func newBrowser(t testing.TB, config string, changes ...func(*server.Options)) browser {
	b := newTab(t)
	b.serve(config, changes...)
	return b
}

// newTab opens a tab with no server.
func newTab(t testing.TB) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium")
	}
	chromium.once.Do(func() { startChromium(path) })
	check(t, chromium.err)
	ctx, stop := context.WithTimeout(chromium.ctx, 30*time.Minute)
	t.Cleanup(stop)
	b := browser{TB: t}
	b.ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b.resize(1280)
	return b
}

// serve starts a server, and connects to it as joe.
func (b *browser) serve(config string, changes ...func(*server.Options)) {
	file, err := configfile.Parse("config", []byte(config))
	check(b, err)
	options := server.Options{DataDir: b.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Config: file.Config}
	for _, change := range changes {
		change(&options)
	}
	started, err := server.Start(b.Context(), options)
	check(b, err)
	b.Cleanup(func() { _ = started.Close() })
	b.server = started
	b.cluster = b.as("joe")
	b.Cleanup(func() { _ = chromedp.Do(b.ctx, chromedp.Navigate("about:blank")) }) // or the console would show the server going
}

// as connects to the server as a user.
func (b browser) as(user string) *client.Client {
	c, err := client.Connect(client.Options{Name: user, Server: b.server.ClientURL()})
	check(b, err)
	b.Cleanup(c.Close)
	return c
}

// forbidErrors fails the test on anything in the console, where a load from elsewhere or HTML made from a string would show.
func (b browser) forbidErrors() {
	ctx, stop := context.WithCancel(b.ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err != nil {
				return
			}
			b.Errorf("the console says: %s", message.Text)
		}
	}()
	b.Cleanup(func() { stop(); <-done })
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	check(b, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b browser, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	check(b, err)
	return value
}

func (b browser) open(page string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.server.HTTPURL()+"/#/"+page))
}

func (b browser) resize(width int64) { b.do(chromedp.EmulateViewport(width, 800)) }

func (b browser) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	check(b, err)
}

func (b browser) until(condition string) {
	b.Helper()
	b.waitFor(condition, func() {})
}

func (b browser) waitFor(condition string, meanwhile func()) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); !evaluate[bool](b, "Boolean("+condition+")"); time.Sleep(50 * time.Millisecond) {
		meanwhile()
		if time.Now().After(deadline) {
			b.Fatalf("waited in vain for %s on %s", condition, evaluate[string](b, "location.hash + '\\n' + document.body.innerText.slice(0, 3000)"))
		}
	}
}

func (b browser) sees(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until("document.body.innerText.includes(" + strconv.Quote(text) + ")")
	}
}

// click clicks the link or button with exactly this text, once there is one.
func (b browser) click(text string) {
	b.Helper()
	b.until(`(e => (e?.click(), e))([...document.querySelectorAll("a[href], button")].find(e => e.innerText == ` + strconv.Quote(text) + `))`)
}

// tabTo presses Tab until the focused element, e, meets a JavaScript condition.
func (b browser) tabTo(condition string) {
	b.Helper()
	for range 40 {
		b.do(chromedp.KeyEvent("\t"))
		if evaluate[bool](b, "(e => "+condition+")(document.activeElement)") {
			return
		}
	}
	b.Fatalf("Tab never reaches %s", condition)
}

func (b browser) screenshot(name string) {
	if *screenshots != "" {
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		check(b, err)
		check(b, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o600))
	}
}

func download(t testing.TB, url string) string {
	t.Helper()
	response, err := http.Get(url)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return string(body)
}

func cores(n events.Quantity) events.Resources { return events.Resources{events.CPU: n * events.Unit} }

func (b browser) join(count int, attributes func(i int) events.Map[events.Values]) {
	inputs := make([]client.Input, count)
	for i := range inputs {
		inputs[i] = client.Input{Sender: fmt.Sprintf("n%04d", i), Body: &events.Heartbeat{Resources: cores(8), Attributes: attributes(i)}}
	}
	check(b, b.cluster.Publish(b.ctx, inputs...))
}

func (b browser) submit(request events.Request) {
	_, err := b.cluster.Submit(b.ctx, request)
	check(b, err)
}
