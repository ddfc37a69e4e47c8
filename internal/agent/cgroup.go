//go:build linux

package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/events"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// The kernel gives cpu time by the period, and no less than leastQuota of it. Both are microseconds.
	cpuPeriod  = 100_000
	leastQuota = 1000
)

// cgroups is the cgroup that has been delegated to the agent, which touches nothing outside it.
type cgroups struct{ dir string }

// claimCgroup readies the agent's own cgroup for commands, or says why it may not.
func claimCgroup(root string) (*cgroups, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	own := regexp.MustCompile(`(?m)^0::(.*)$`).FindSubmatch(membership)
	if own == nil {
		return nil, errors.New("the machine has no cgroup v2")
	}
	dir := filepath.Join(root, string(own[1]))
	if err := checkDelegated(dir); err != nil {
		return nil, err
	}
	// A cgroup may have processes or limited children, and not both.
	self := cgroup{dir: filepath.Join(dir, "agent")}
	if err := os.MkdirAll(self.dir, 0o755); err != nil {
		return nil, err
	}
	if err := self.set("cgroup.procs", strconv.Itoa(os.Getpid())); err != nil {
		return nil, err
	}
	if err := (&cgroup{dir: dir}).set("cgroup.subtree_control", "+cpu +memory"); err != nil {
		return nil, err
	}
	return &cgroups{dir}, nil
}

// checkDelegated goes by the mark that systemd sets for Delegate=. Being able to write is no sign: root always can.
func checkDelegated(dir string) error {
	marked := func(attribute string) bool {
		value := make([]byte, 1)
		_, err := unix.Getxattr(dir, attribute, value)
		return err == nil && value[0] == '1'
	}
	g := cgroup{dir: dir}
	controllers := g.words("cgroup.controllers")
	switch {
	case !marked("user.delegate") && !marked("trusted.delegate"):
		return errors.New("no cgroup has been delegated to the agent, as allot-agent.service does")
	case !slices.Equal(g.words("cgroup.procs"), []string{strconv.Itoa(os.Getpid())}):
		return fmt.Errorf("the agent shares the cgroup %s with other processes", dir)
	case !slices.Contains(controllers, "cpu") || !slices.Contains(controllers, "memory"):
		return fmt.Errorf("the cgroup %s has not been given both the cpu and the memory controller", dir)
	}
	return nil
}

// confine has a command start in a new cgroup, with the limits of its resources.
func (c *cgroups) confine(cmd *exec.Cmd, name string, resources events.Resources) (g *cgroup, err error) {
	g = &cgroup{dir: filepath.Join(c.dir, "command-"+name)}
	if err := os.Mkdir(g.dir, 0o755); err != nil {
		return nil, err
	}
	if err = g.limit(resources); err == nil {
		g.handle, err = os.Open(g.dir)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(g.dir))
	}
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(g.handle.Fd())
	return g, nil
}

type cgroup struct {
	dir    string
	handle *os.File
}

// limit sets none for a resource that was not asked for.
func (g *cgroup) limit(resources events.Resources) (err error) {
	if cpu := resources[events.CPU]; cpu > 0 {
		err = g.set("cpu.max", fmt.Sprint(max(cpu*(cpuPeriod/events.Unit), leastQuota), cpuPeriod))
	}
	if memory := resources[events.Memory]; memory > 0 {
		noSwap := g.set("memory.swap.max", "0")
		if errors.Is(noSwap, fs.ErrNotExist) { // the kernel counts no swap
			noSwap = nil
		}
		err = cmp.Or(err, noSwap, g.set("memory.max", fmt.Sprint(int64(memory))), g.set("memory.oom.group", "1"))
	}
	return err
}

func (g *cgroup) ranOutOfMemory() bool {
	counts := g.words("memory.events")
	at := slices.Index(counts, "oom_kill")
	return at >= 0 && counts[at+1] != "0"
}

// remove first kills the processes that have left the command's session.
func (g *cgroup) remove() (err error) {
	g.handle.Close()
	killing := g.set("cgroup.kill", "1")
	if !pollBriefly(func() bool { err = os.Remove(g.dir); return !errors.Is(err, unix.EBUSY) }) {
		return errors.Join(killing, err)
	}
	return err
}

func (g *cgroup) set(file, value string) error {
	f, err := os.OpenFile(filepath.Join(g.dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return cmp.Or(err, f.Close())
}

func (g *cgroup) words(file string) []string {
	content, _ := os.ReadFile(filepath.Join(g.dir, file))
	return strings.Fields(string(content))
}
