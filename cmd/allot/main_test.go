package main

import (
	"fmt"
	"os"
	"os/exec"
	ossignal "os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/allot/allot/test/porttest"
)

const patience = time.Minute

func TestMain(m *testing.M) { testscript.Main(suite{m}, map[string]func(){"allot": main}) }

type suite struct{ *testing.M }

// Run lets the tests send SIGHUP under nohup too. Children inherit a signal that is ignored, but not one that is caught.
func (s suite) Run() int {
	if ossignal.Ignored(syscall.SIGHUP) {
		ossignal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	return s.M.Run()
}

// TestScripts runs the real command. Besides testscript's own, scripts have these commands:
//
//	status N COMMAND...       exec, which must exit with N
//	start NAME COMMAND...     run in the background, with all output to the file NAME.out
//	await FILE REGEXP [VAR]   wait for a match, and put its first group in a variable
//	halt NAME [int]           send SIGTERM or SIGINT, after which it must exit with 0
//	signal NAME SIGNAL        send int, term, hup, kill, segv, stop or cont
//	exits NAME N              wait for it to exit with N, or with -1 if it was killed
//	gone FILE                 wait for the end of each process whose id is in the file
//	agent NAME FLAG...        start an agent, and wait until it has joined
//	serve NAME FLAG...        start a server on free ports, and point $NATS_URL at it
//	rewrite FROM TO REGEXP REPLACEMENT
//	flip FILE TEXT MASK       change the first byte of TEXT in the file by the bits of a number
//	same-decisions REPLAYED STORED
//	check-packing DECISIONS PODS NODES
//	type-fix REQUEST WORDS
//	save-fix REQUEST WORDS FILE
func TestScripts(t *testing.T) { testscript.Run(t, scriptParams()) }

func scriptParams() testscript.Params {
	return testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("NATS_URL", "nats://127.0.0.1:0")                  // so that no script can reach a server that it did not start
			env.Setenv("ADDRESS", porttest.Reserve(env.T().(testing.TB))) // for a server that is restarted
			env.Setenv("NATS_USER", "joe")
			env.Setenv("ALLOT_LOGIN", "none") // nor find a real credentials file
			env.Setenv("XDG_CONFIG_HOME", filepath.Join(env.WorkDir, "config"))
			env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, "state"))
			env.Setenv("ALLOT_TESTDATA", os.Getenv("ALLOT_TESTDATA"))
			env.Values[processesKey{}] = map[string]*exec.Cmd{}
			return nil
		},
		Condition: func(name string) (bool, error) {
			switch name {
			case "testdata":
				return os.Getenv("ALLOT_TESTDATA") != "", nil
			case "root":
				return os.Geteuid() == 0, nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "start": start, "await": await, "halt": halt, "serve": serve, "rewrite": rewrite,
			"signal": signal, "exits": exits, "gone": gone, "agent": agent, "flip": flip,
			"same-decisions": sameDecisions, "check-packing": checkPacking, "type-fix": typeFix, "save-fix": saveFix,
		},
	}
}

type processesKey struct{}

func processes(ts *testscript.TestScript) map[string]*exec.Cmd {
	return ts.Value(processesKey{}).(map[string]*exec.Cmd)
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); fmt.Sprint(err) != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// start differs from "exec ... &" in that the output can be read while the command runs.
func start(ts *testscript.TestScript, _ bool, args []string) {
	out, err := os.Create(ts.MkAbs(args[0] + ".out"))
	ts.Check(err)
	defer out.Close()
	cmd := exec.Command(args[1], args[2:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), out, out
	for _, name := range []string{"NATS_URL", "NATS_USER", "NATS_PASSWORD", "ALLOT_LOGIN", "XDG_CONFIG_HOME", "PATH", "TMPDIR", "XDG_STATE_HOME", "GOCOVERDIR"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	ts.Check(cmd.Start())
	processes(ts)[args[0]] = cmd
	ts.Defer(func() {
		if slices.Contains(args, "agent") || slices.Contains(args, "--agent") {
			stopForGood(cmd)
		}
		_ = cmd.Process.Kill() // it may have been halted already
		_ = cmd.Wait()
	})
}

// stopForGood presses Ctrl-C until an agent has exited, since killing it would leave its work running.
func stopForGood(cmd *exec.Cmd) {
	_ = cmd.Process.Signal(syscall.SIGCONT)
	go func() {
		for cmd.Process.Signal(syscall.SIGINT) == nil {
			time.Sleep(20 * time.Millisecond)
		}
	}()
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[1])
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(ts.MkAbs(args[0])) // it may not be there yet
		if match := pattern.FindStringSubmatch(string(text)); match != nil {
			if len(args) > 2 {
				ts.Setenv(args[2], match[1])
			}
			return
		}
	}
	ts.Fatalf("no match for %s in:\n%s", strconv.Quote(args[1]), ts.ReadFile(args[0]))
}

func halt(ts *testscript.TestScript, _ bool, args []string) {
	signal(ts, false, append(args, "term"))
	exits(ts, false, []string{args[0], "0"})
}

func signal(ts *testscript.TestScript, _ bool, args []string) {
	signals := map[string]syscall.Signal{"term": syscall.SIGTERM, "int": syscall.SIGINT, "kill": syscall.SIGKILL, "segv": syscall.SIGSEGV, "hup": syscall.SIGHUP, "stop": syscall.SIGSTOP, "cont": syscall.SIGCONT}
	ts.Check(processes(ts)[args[0]].Process.Signal(signals[args[1]]))
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	cmd := processes(ts)[args[0]]
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); strconv.Itoa(cmd.ProcessState.ExitCode()) != args[1] {
		ts.Fatalf("got %v, want exit status %s:\n%s", err, args[1], ts.ReadFile(args[0]+".out"))
	}
}

func gone(ts *testscript.TestScript, _ bool, args []string) {
	for pid := range strings.FieldsSeq(ts.ReadFile(args[0])) {
		eventually(ts, "the end of process "+pid, func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func agent(ts *testscript.TestScript, _ bool, args []string) {
	start(ts, false, append([]string{args[0], "allot", "agent", "--name", args[0]}, args[1:]...))
	joined := regexp.MustCompile(`(?m)^` + args[0] + ` +\S+ +up\b.*iB`)
	eventually(ts, "the node "+args[0], func() bool { return ts.Exec("allot", "nodes") == nil && joined.MatchString(ts.ReadFile("stdout")) })
}

func eventually(ts *testscript.TestScript, what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("waited in vain for %s", what)
		}
	}
}

func serve(ts *testscript.TestScript, _ bool, args []string) {
	start(ts, false, append(strings.Fields(args[0]+" allot serve --listen 127.0.0.1:0 --http 127.0.0.1:0"), args[1:]...))
	await(ts, false, []string{args[0] + ".out", `ready.* nats=(\S+) http=http://127.0.0.1:[1-9]`, "NATS_URL"})
}

func flip(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	mask, err := strconv.Atoi(args[2])
	ts.Check(err)
	data[strings.Index(string(data), args[1])] ^= byte(mask)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
}

// rewrite copies a file, with every match replaced. There must be one.
func rewrite(ts *testscript.TestScript, _ bool, args []string) {
	text, pattern := ts.ReadFile(args[0]), regexp.MustCompile(args[2])
	if !pattern.MatchString(text) {
		ts.Fatalf("no match for %s in:\n%s", strconv.Quote(args[2]), text)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(pattern.ReplaceAllString(text, args[3])), 0o600))
}
