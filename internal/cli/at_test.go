package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
	"github.com/allot/allot/test/workload"
)

// printed runs a command, and returns its standard output and its error.
func printed(ctx context.Context, stdin string, args ...string) (string, error) {
	var out bytes.Buffer
	root := newRoot()
	root.SetArgs(append(args, "--user", "ann"))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(new(bytes.Buffer))
	err := root.ExecuteContext(ctx)
	return out.String(), err
}

// viewsOf lists a command line for every view. REQUEST stands for a request.
func viewsOf(t *testing.T) []string {
	config := filepath.Join(t.TempDir(), "allot.yaml")
	if err := os.WriteFile(config, []byte("queues: [{name: default}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	views := []string{
		"queues --json", "nodes --all --json", "requests", "config show", "config apply --dry-run --json " + config,
		"why REQUEST", "why REQUEST --fix --json", "plan --cpu 2 --count 2 --id mine --json", "history REQUEST --json", "usage --json", "demand --json",
		"bookings --json", "allocations --running --json", "scale --cpu 4 --json",
	}
	for commands := []*cobra.Command{newRoot()}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		name := strings.TrimPrefix(commands[0].CommandPath(), "allot ")
		if commands[0].Flags().Lookup("at") != nil && !slices.ContainsFunc(views, func(v string) bool { return strings.HasPrefix(v, name+" ") || v == name }) {
			t.Errorf("%s takes --at, and is not tried", name)
		}
	}
	return views
}

func serveIn(t *testing.T, dir string) *server.Server {
	s := journaltest.Must(server.Start(t.Context(), server.Options{DataDir: dir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"}))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// sendWorkload sends a random log, with a checkpoint after every 30 inputs.
func sendWorkload(t *testing.T, url string, seed uint64) {
	js := journaltest.Must(jetstream.New(brokertest.Connect(t, url)))
	for i, m := range workload.Generate(seed, allocator.New().Step) {
		journaltest.Must(js.Publish(t.Context(), m.Subject, m.Data))
		if i%30 == 29 {
			journaltest.Must(js.Publish(t.Context(), "allot.in.tick", []byte(`{"mark": true, "spare_nodes": true}`)))
		}
	}
}

// momentOf takes an input's time. It returns the last input at or before that time, the time, and a request that is then waiting, if any.
func momentOf(log string, seq uint64) (last uint64, at events.Time, request events.RequestID) {
	state := allocator.New()
	for m, err := range logfile.Parse("export", strings.NewReader(log)) {
		if journaltest.Must(m, err).Seq > seq && m.Time > at {
			break
		}
		state.Step(m.Decode())
		last, at = m.Seq, max(at, m.Time)
	}
	request = "ann/none"
	for _, r := range state.Requests(0) {
		request = r.Request
		if r.State == events.PhaseWaiting {
			break
		}
	}
	return last, at, request
}

func TestAViewAtAMomentIsThatOfTheLogCutThere(t *testing.T) {
	views := viewsOf(t)
	for seed := range uint64(2) {
		dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 0))
		s := serveIn(t, dir)
		sendWorkload(t, s.ClientURL(), seed)
		log := journaltest.Must(printed(t.Context(), "", "export", "--server", s.ClientURL()))
		lines := slices.Collect(strings.Lines(log))
		compare := func() {
			seq, at, request := momentOf(log, uint64(1+random.IntN(len(lines)-10)))
			for _, view := range views {
				run := func(stdin string, more ...string) string {
					out, err := printed(t.Context(), stdin, append(strings.Fields(strings.Replace(view, "REQUEST", string(request), 1)), more...)...)
					if _, ran := errors.AsType[failure](err); err != nil && !ran {
						t.Fatalf("%s: %v", view, err)
					}
					return fmt.Sprint(strings.ReplaceAll(out, " --server "+s.ClientURL(), ""), err) // which only the fixes of a live view name
				}
				want := run(strings.Join(lines[:seq], ""), "--log", "-")
				when := string([]events.When{events.AfterInput(seq), events.AtTime(at)}[random.IntN(2)])
				for way, got := range map[string]string{"live": run("", "--at", when, "--server", s.ClientURL()), "offline": run(log, "--at", when, "--log", "-")} {
					if diff := cmp.Diff(want, got); diff != "" {
						t.Errorf("seed %d: %s --at %s, %s (-cut log +got):\n%s", seed, view, when, way, diff)
					}
				}
			}
		}
		for range 3 {
			compare()
		}
		for _, err := range []error{s.Close(), os.RemoveAll(filepath.Join(dir, "checkpoints")), os.RemoveAll(filepath.Join(dir, "history"))} {
			if err != nil {
				t.Fatal(err)
			}
		}
		s = serveIn(t, dir)
		compare()
	}
}

func TestABadMomentIsBadUsage(t *testing.T) {
	for _, at := range []string{"", "last night", "-3"} {
		if _, err := printed(t.Context(), "", "queues", "--log", "-", "--at", at); err == nil || !strings.Contains(err.Error(), "an input's sequence") {
			t.Errorf("--at %q: got %v", at, err)
		}
	}
}
