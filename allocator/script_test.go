package allocator_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"go.yaml.in/yaml/v3"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/test/naive"
	"github.com/allot/allot/test/releasetest"
)

// TestScripts runs the scripts in testdata/scripts, and holds the naive
// allocator and the checker to each. With -rewrite it fills in their results.
//
//	cluster [large]   starts afresh, with the YAML below as its config; large leaves out the slow checks
//	cluster released  does the same, but the last release decides, until the command upgrade
//	config            sends the YAML below
//	run [accepted]    sends the inputs below, and prints the decisions under the number of their line
//	track             does the same, and adds the indexes
//	given             does the same, and only counts them
//	play [PREFIX...]  does the same while time passes by itself: see [script.play]
//	restart           goes on from a checkpoint
//	ask ID [fix]      prints what allot why does, with the forecast
//	why ID [text], queues [PARTITION], nodes, requests
//
// An input is "[+DELAY|-DELAY] KIND SENDER KEYS", with the keys of its body in YAML.
// The common resources may stand among them, and {1..9} repeats the line.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		var s *script
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "cluster" {
				s = newScript(d.HasArg("large") || d.HasArg("released"))
				if d.HasArg("released") {
					s.handToRelease(t)
				}
			}
			return s.command(t, d)
		})
	})
}

// guardDigest is left out of results, which would otherwise change with each new key of the config.
var guardDigest = regexp.MustCompile(`@[0-9a-f]{8}\b`)

// Results must not depend on the machine's time zone.
func init() { time.Local = time.UTC }

type script struct {
	*allocator.Allocator
	model   *naive.Allocator
	checker *checker.Checker
	now     events.Time
	clock   scriptClock
	// released decides until an upgrade. From then on, restored must decide like the allocator that followed it.
	released *release
	restored *allocator.Allocator
}

func newScript(large bool) *script {
	s := &script{Allocator: allocator.New(), checker: checker.New()}
	if !large {
		s.model = naive.New()
	}
	return s
}

func (s *script) command(t *testing.T, d *datadriven.TestData) string {
	arg := events.DefaultPartition
	if len(d.CmdArgs) > 0 {
		arg = d.CmdArgs[0].Key
	}
	switch d.Cmd {
	case "cluster", "config":
		return showSteps(false, s.configure(t, d.Input))
	case "run":
		return showSteps(d.HasArg("accepted"), s.run(t, d.Input)...)
	case "track":
		return showIndexes(s.run(t, d.Input))
	case "given":
		return countKinds(s.run(t, d.Input))
	case "play":
		return showTimeline(s.play(t, d.Input), d.CmdArgs)
	case "upgrade":
		s.released, s.restored = nil, fromCheckpoint(t, s.Allocator)
		return ""
	case "restart":
		restored, err := stored(s.Allocator)
		must(t, err)
		s.Allocator = restored
		return ""
	case "why":
		why, _ := s.Why(events.RequestID(arg))
		if d.HasArg("text") {
			return text.Why(why, s.now)
		}
		return showWhy(why)
	case "ask":
		return s.ask(t, &events.WhyQuery{Request: events.RequestID(arg), Fix: d.HasArg("fix")})
	case "queues":
		return showQueues(s.Queues(), arg)
	case "nodes":
		return showNodes(s.Nodes(""))
	case "requests":
		return showRequests(s.Requests(0))
	}
	t.Fatalf("%s: there is no command %s", d.Pos, d.Cmd)
	return ""
}

func (s *script) ask(t *testing.T, q *events.WhyQuery) string {
	reply, err := projector.Offline(s.Allocator).As(q.Request.User()).Ask(t.Context(), q)
	must(t, err)
	why := reply.(*events.WhyReply)
	if why.Fixes == nil {
		return text.Why(why.Why, s.now)
	}
	return text.Why(why.Why, s.now) + guardDigest.ReplaceAllString(text.Fixes(why, s.now), "@…")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *script) configure(t *testing.T, file string) []events.Decision {
	config, err := configfile.Parse("config", []byte("# a config\n"+file))
	must(t, err)
	return s.send(t, events.InputConfig, "root", events.Encode(config.Config))
}

// run returns the decisions of each line.
func (s *script) run(t *testing.T, lines string) (steps [][]events.Decision) {
	for line := range strings.Lines(lines) {
		var decisions []events.Decision
		for _, input := range expand(strings.TrimSpace(line)) {
			decisions = append(decisions, s.sendLine(t, input)...)
		}
		steps = append(steps, decisions)
	}
	return steps
}

var (
	rangePattern = regexp.MustCompile(`\{(\d+)\.\.(\d+)\}`)
	inputPattern = regexp.MustCompile(`^(?:([+-]\S+) )?(?:(tick)|(\w+) (\S+)) ?(.*)$`)
)

func expand(line string) (lines []string) {
	match := rangePattern.FindStringSubmatch(line)
	if match == nil {
		return []string{line}
	}
	first, _ := strconv.Atoi(match[1])
	last, _ := strconv.Atoi(match[2])
	for i := first; i <= last; i++ {
		lines = append(lines, strings.ReplaceAll(line, match[0], fmt.Sprint(i)))
	}
	return lines
}

func (s *script) sendLine(t *testing.T, line string) []events.Decision {
	match := inputPattern.FindStringSubmatch(line)
	if match == nil {
		t.Fatalf("%q is no input", line)
	}
	if match[1] != "" {
		delay, err := time.ParseDuration(match[1])
		must(t, err)
		s.now += events.Time(delay.Milliseconds())
	}
	body, resources := map[string]any{}, map[string]any{}
	must(t, yaml.Unmarshal([]byte("{"+match[5]+"}"), &body))
	for _, name := range []string{events.CPU, events.Memory, events.GPU, events.Disk} {
		if amount, given := body[name]; given {
			resources[name], body["resources"] = amount, resources
			delete(body, name)
		}
	}
	if runs, given := body["runs"]; given {
		s.clock.setRun(t, events.NewRequestID(match[4], fmt.Sprint(body["id"])), fmt.Sprint(runs))
		delete(body, "runs")
	}
	return s.send(t, events.InputKind(match[2]+match[3]), match[4], asJSON(body))
}

func (s *script) send(t *testing.T, kind events.InputKind, sender string, data []byte) []events.Decision {
	subject := events.DefaultCluster.InputSubject(kind, sender)
	message := events.Message{Seq: s.Position().Seq + 1, Time: s.now, Subject: subject, Data: data}
	in := message.Decode()
	var decisions []events.Decision
	if s.released != nil {
		decisions = s.released.decide(t, message)[in.Seq]
		s.Follow(in, decisions, releasetest.Rules)
	} else {
		decisions = s.Step(in)
	}
	if s.restored != nil {
		must(t, sameStep(in, s.restored.Step(in), decisions))
	}
	s.clock.follow(decisions)
	must(t, check(s.checker, decisions))
	if s.model != nil {
		must(t, sameStep(in, unworded(decisions), s.model.Step(in)))
	}
	return decisions
}
