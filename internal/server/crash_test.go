package server_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/test/journaltest"
)

// dataEnv makes the test binary run as a server, on the data folder that it names.
const dataEnv = "ALLOT_TEST_SERVE"

func TestMain(m *testing.M) {
	if dir := os.Getenv(dataEnv); dir != "" {
		fmt.Println(must(server.Start(context.Background(), optionsFor(dir))).ClientURL())
		_, _ = io.Copy(io.Discard, os.Stdin) // until the test is gone
		return
	}
	m.Run()
}

// promises records what clients have been told, which no crash may undo.
type promises struct {
	sync.Mutex
	t         *testing.T
	inputs    map[uint64][]byte // acknowledged, by sequence
	decisions map[uint64][]byte // published, by n
}

func (p *promises) note(told map[uint64][]byte, key uint64, data []byte) {
	p.Lock()
	defer p.Unlock()
	if earlier, repeated := told[key]; repeated {
		p.t.Errorf("number %d was given to %q, and then to %q", key, earlier, data)
	}
	told[key] = data
}

func TestKillAtAnyMoment(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	told := &promises{t: t, inputs: map[uint64][]byte{}, decisions: map[uint64][]byte{}}
	for round := range uint64(12) {
		url, kill := spawn(t, dir)
		if round%4 == 0 { // while it starts
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
			kill()
			continue
		}
		acknowledged, stop := load(t, url(), round, told)
		enough := 50 + random.IntN(500)
		must(acknowledged.Await(ctx, func(count int) bool { return count >= enough }))
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		kill()
		stop()
	}

	s := serve(t, optionsFor(dir))
	t.Logf("%d inputs were acknowledged, and %d decisions published", len(told.inputs), len(told.decisions))
	if len(told.decisions) == 0 {
		t.Fatal("no decision was published")
	}
	for m, err := range s.log.Inputs(t.Context(), journal.Position{}) {
		s.last = must(m, err).Seq
		if bytes.Equal(told.inputs[m.Seq], m.Data) {
			delete(told.inputs, m.Seq)
		}
	}
	for _, d := range s.verify(0) {
		if bytes.Equal(told.decisions[d.N], d.Encode()) {
			delete(told.decisions, d.N)
		}
	}
	if len(told.inputs) > 0 || len(told.decisions) > 0 {
		t.Errorf("%d inputs and %d decisions were lost or changed", len(told.inputs), len(told.decisions))
	}
}

// spawn starts a server process. The url is known once it is ready, and kill is SIGKILL.
func spawn(t *testing.T, dir string) (url func() string, kill func()) {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), dataEnv+"="+dir), t.Output()
	must(cmd.StdinPipe())
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	url = func() string {
		if !lines.Scan() {
			t.Fatalf("the server did not start: %v", cmd.Wait())
		}
		return lines.Text()
	}
	kill = func() {
		_ = cmd.Process.Kill()
		if err := cmd.Wait(); cmd.ProcessState.Exited() {
			t.Errorf("the server ended by itself: %v", err)
		}
	}
	return url, kill
}

// load sends inputs from several clients until stop is called.
func load(t *testing.T, url string, seed uint64, told *promises) (acknowledged *latest.Value[int], stop func()) {
	acknowledged = new(latest.Value[int])
	ctx, cancel := context.WithCancel(t.Context())
	closed := make(chan struct{})
	conn := must(nats.Connect(url, nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(closed) })))
	published := make(chan *nats.Msg, 1<<17)
	must(conn.ChanSubscribe(cluster.DecisionSubject(">"), published))
	log := must(journal.Open(ctx, conn, cluster, ""))
	var senders sync.WaitGroup
	for stream := range uint64(4) {
		senders.Go(func() {
			for random := rand.New(rand.NewPCG(seed, stream)); ; {
				sender, body := crashInput(random)
				seq, err := log.Send(ctx, sender, body)
				if err != nil {
					return
				}
				told.note(told.inputs, seq, events.Encode(body))
				acknowledged.Update(func(count *int) { *count++ })
			}
		})
	}
	return acknowledged, func() {
		cancel()
		senders.Wait()
		<-closed
		for range len(published) {
			msg := <-published
			told.note(told.decisions, must(events.DecodeDecision(msg.Data)).N, msg.Data)
		}
	}
}

// crashInput adds marks and long steps to the usual inputs, so that kills meet checkpoints and batches too.
func crashInput(random *rand.Rand) (string, events.Body) {
	const slot = "slot"
	switch random.IntN(300) {
	case 0:
		return "", &events.Tick{Mark: true}
	case 1, 2, 3:
		return "wide", &events.Heartbeat{Resources: events.Resources{slot: 1e6 * events.Unit}}
	case 4, 5:
		return "ann", &events.Request{ID: fmt.Sprint(random.Uint64()), Count: 1500, Resources: events.Resources{slot: events.Unit}}
	}
	return journaltest.RandomInput(random)
}
