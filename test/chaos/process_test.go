//go:build unix

package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const tailLines = 40

// routine matches what a NATS server says of its routes, many times a second while a peer is away, and at each start.
var routine = regexp.MustCompile(`(?i)route|rid:|\[INF\] ( |\||-|\n)|state outdated|prior state file`)

// process is a server that can be stopped and restarted. All its runs share one log file.
type process struct {
	t       testing.TB
	name    string
	dir     string // for its data
	args    []string
	logPath string

	cmd    *exec.Cmd
	exited chan struct{}
	// stoppedByTest is true once the test itself has ended the current run.
	stoppedByTest bool
	// logFrom is where the current run's part of the log begins.
	logFrom int
}

func newProcess(t testing.TB, parent, name string) *process {
	p := &process{t: t, name: name, dir: filepath.Join(parent, name), logPath: filepath.Join(t.ArtifactDir(), name+".log")}
	t.Cleanup(func() {
		if p.cmd == nil {
			return
		}
		p.kill()
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, p.tail())
		}
	})
	return p
}

func (p *process) start() {
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	check(p.t, err)
	defer log.Close()
	p.logFrom = len(p.log())
	cmd, exited := exec.Command(p.args[0], p.args[1:]...), make(chan struct{})
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, diesWithParent()
	check(p.t, cmd.Start())
	p.cmd, p.exited, p.stoppedByTest = cmd, exited, false
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(exited)
	}()
}

func (p *process) log() string {
	text, err := os.ReadFile(p.logPath)
	check(p.t, err)
	return string(text)
}

// tail returns the last lines that the process logged by itself, without the routine ones.
func (p *process) tail() string {
	log, _, _ := strings.Cut(p.log(), "SIGQUIT")
	lines := slices.DeleteFunc(strings.SplitAfter(log, "\n"), routine.MatchString)
	return strings.Join(lines[max(0, len(lines)-tailLines):], "")
}

// logged reports whether the current run has logged the text.
func (p *process) logged(text string) bool { return strings.Contains(p.log()[p.logFrom:], text) }

func (p *process) signal(sig syscall.Signal) {
	_ = p.cmd.Process.Signal(sig) // fails only if it has exited, which crashed tells
}

func (p *process) pause()  { p.signal(syscall.SIGSTOP) }
func (p *process) resume() { p.signal(syscall.SIGCONT) }

func (p *process) kill() { p.end(syscall.SIGKILL) }

func (p *process) end(sig syscall.Signal) {
	p.stoppedByTest = true
	p.signal(sig)
	<-p.exited
}

// terminate asks the process to end, and does not wait.
func (p *process) terminate() {
	p.stoppedByTest = true
	p.signal(syscall.SIGTERM)
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) crashed() bool { return !p.stoppedByTest && p.hasExited() }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
