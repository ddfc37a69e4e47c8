//go:build unix

package chaos

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// diagnosticTimeout bounds each request to a cluster that has failed.
const diagnosticTimeout = 5 * time.Second

// recordDiagnostics records what a failed cluster was doing. It must run while the load and all the processes are still there.
func (c *cluster) recordDiagnostics() {
	if !c.t.Failed() {
		return
	}
	status, err := c.command(diagnosticTimeout, "status").CombinedOutput()
	c.t.Logf("allot status (%v):\n%s", err, status)
	for _, name := range c.streamNames() {
		c.t.Log(c.describeStream(name))
	}
	for i, p := range c.brokers {
		c.keep(p.name+".jsz.json", fetch(c.monitors[i]+server.JszPath+"?consumers=true&config=true&raft=true"))
		c.keep(p.name+".goroutines", fetch(c.monitors[i]+server.StackszPath))
	}
	var own strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&own, 1) // a Builder cannot fail
	c.keep("load.goroutines", own.String())
	for _, p := range c.servers {
		if !p.hasExited() {
			c.t.Logf("where %s waited:\n%s", p.name, ownFrames(p.quit()))
		}
	}
}

func (c *cluster) keep(name, text string) {
	if err := os.WriteFile(filepath.Join(c.t.ArtifactDir(), name), []byte(text), 0o600); err != nil {
		c.t.Log(err)
	}
}

// fetch returns a page, or why it could not.
func fetch(url string) string {
	response, err := (&http.Client{Timeout: diagnosticTimeout}).Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body) // a part is better than none
	return string(page)
}

func (c *cluster) streamNames() (all []string) {
	ctx, cancel := context.WithTimeout(context.Background(), diagnosticTimeout)
	defer cancel()
	names := c.js.StreamNames(ctx)
	for name := range names.Name() {
		all = append(all, name)
	}
	if err := names.Err(); err != nil {
		c.t.Logf("listing the streams: %v", err)
	}
	return all
}

func (c *cluster) describeStream(name string) string {
	ctx, cancel := context.WithTimeout(context.Background(), diagnosticTimeout)
	defer cancel()
	stream, err := c.js.Stream(ctx, name)
	if err != nil {
		return fmt.Sprintf("%s: %v", name, err)
	}
	info := stream.CachedInfo()
	lines := []string{fmt.Sprintf("%s: %d to %d, %s", name, info.State.FirstSeq, info.State.LastSeq, describeGroup(info.Cluster))}
	consumers := stream.ListConsumers(ctx)
	for info := range consumers.Info() {
		lines = append(lines, fmt.Sprintf("consumer %s of %s: from %d, delivered %d, %d pending, %d pulls, %s", info.Name, info.Created.Format(time.TimeOnly),
			info.Config.OptStartSeq, info.Delivered.Stream, info.NumPending, info.NumWaiting, describeGroup(info.Cluster)))
	}
	if err := consumers.Err(); err != nil {
		lines = append(lines, fmt.Sprintf("listing its consumers: %v", err))
	}
	return strings.Join(lines, "\n")
}

func describeGroup(group *jetstream.ClusterInfo) string {
	if group == nil {
		return "in no group"
	}
	text := fmt.Sprintf("led by %q", group.Leader)
	for _, peer := range group.Replicas {
		text += fmt.Sprintf(", %s (current %t, lag %d)", peer.Name, peer.Current, peer.Lag)
	}
	return text
}

// quit ends a Go program, and returns the goroutines that it prints as it goes.
func (p *process) quit() string {
	from := len(p.log())
	p.resume()
	p.end(syscall.SIGQUIT)
	return p.log()[from:]
}

// ownFrames reduces a goroutine dump to one line for each goroutine that is in Allot's code, listing its frames there.
func ownFrames(dump string) string {
	root, _ := filepath.Abs("../..") // at worst, the lines are longer
	var lines []string
	for goroutine := range strings.SplitSeq(dump, "\n\n") {
		var places []string
		for word := range strings.FieldsSeq(goroutine) {
			if place, ok := strings.CutPrefix(word, root+"/"); ok {
				places = append(places, place)
			}
		}
		if len(places) > 0 {
			lines = append(lines, strings.Join(places, " < "))
		}
	}
	return strings.Join(lines, "\n")
}
