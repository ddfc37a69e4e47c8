//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/allot/allot/test/journaltest"
)

// patience bounds every wait, so that a benchmark that hangs ends.
const patience = 3 * time.Minute

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// build returns a folder that holds allot and nats-server.
func build(b *testing.B) string {
	dir := b.TempDir()
	command := exec.Command("go", "build", "-o", dir, "github.com/allot/allot/cmd/allot", "github.com/nats-io/nats-server/v2")
	if out, err := command.CombinedOutput(); err != nil {
		b.Fatalf("building the servers: %v\n%s", err, out)
	}
	return dir
}

// process is a server that ends with the benchmark.
type process struct {
	b       *testing.B
	cmd     *exec.Cmd
	logPath string
}

func start(b *testing.B, program string, args ...string) *process {
	log := must(os.CreateTemp(b.ArtifactDir(), filepath.Base(program)+"-*.log"))
	defer log.Close()
	p := &process{b: b, cmd: exec.Command(program, args...), logPath: log.Name()}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(0, p.cmd.Start())
	b.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	// Both fail only if the process has already ended.
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// awaitLog returns the groups of a pattern, once the process has logged a match.
func (p *process) awaitLog(pattern string) (groups []string) {
	line := regexp.MustCompile(pattern)
	await(p.b, "the log has "+pattern, func() bool {
		log := string(must(os.ReadFile(p.logPath)))
		groups = line.FindStringSubmatch(log)
		if groups == nil && p.stat().State == "Z" {
			p.b.Fatalf("%s has ended:\n%s", p.cmd.Path, log)
		}
		return groups != nil
	})
	return groups[1:]
}

func (p *process) stat() procfs.ProcStat { return must(must(procfs.NewProc(p.cmd.Process.Pid)).Stat()) }

// cpuPercent returns how much of one core the process uses during a call.
func (p *process) cpuPercent(during func()) float64 {
	before, began := p.stat().CPUTime(), time.Now()
	during()
	return 100 * (p.stat().CPUTime() - before) / time.Since(began).Seconds()
}

func (p *process) residentMiB() float64 { return float64(p.stat().ResidentMemory()) / (1 << 20) }

func await(b *testing.B, what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("timed out waiting until %s", what)
		}
	}
}
