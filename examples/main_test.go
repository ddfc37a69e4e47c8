// Package examples_test runs each example, as a process or a config, against a real server.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type cluster struct {
	*client.Client
	t   *testing.T
	url string
}

func serve(t *testing.T, config *events.Config) cluster {
	s := must(server.Start(t.Context(), server.Options{DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Config: config}))
	t.Cleanup(func() { _ = s.Close() })
	c := must(client.Connect(client.Options{Name: "joe", Server: s.ClientURL()}))
	t.Cleanup(c.Close)
	return cluster{c, t, s.ClientURL()}
}

func build(t *testing.T, example string) string {
	program := filepath.Join(t.TempDir(), example)
	if out, err := exec.Command("go", "build", "-o", program, "./"+example).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

// start runs a program in dir, and returns a function that kills it with SIGKILL.
func (c cluster) start(dir, program string, args ...string) (kill func()) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, c.t.Output(), c.t.Output()
	cmd.Env = append(os.Environ(), "NATS_URL="+c.url, "NATS_USER=joe", "NATS_PASSWORD=")
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	c.t.Cleanup(kill)
	return kill
}

func (c cluster) await(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatal("gave up waiting until ", what)
		}
	}
}

func (c cluster) send(sender string, body events.Body) {
	if err := c.Publish(c.t.Context(), client.Input{Sender: sender, Body: body}); err != nil {
		c.t.Fatal(err)
	}
}

// facts lists the decisions of one kind that have been made so far.
func facts[F events.Fact](c cluster) (found []F) {
	for d, err := range c.Decisions(c.t.Context(), events.DecisionsQuery{}) {
		if fact, ok := must(d, err).Fact.(F); ok {
			found = append(found, fact)
		}
	}
	return found
}

func (c cluster) running() (total int) {
	for r, err := range c.Requests(c.t.Context(), events.RequestsQuery{}) {
		total += must(r, err).Running
	}
	return total
}

func cpu(n events.Quantity) events.Resources { return events.Resources{events.CPU: n * events.Unit} }
