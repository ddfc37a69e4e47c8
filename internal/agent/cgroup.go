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
	// cpu.max is a quota of cpu time for each period, and the kernel has a minimum quota. Both are in microseconds.
	cpuPeriod = 100_000
	minQuota  = 1000
)

// cgroups manages the cgroup that has been delegated to the agent. The agent touches nothing outside it.
type cgroups struct{ dir string }

// claimCgroup prepares the agent's own cgroup for commands, or says why it cannot be used.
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
	// A cgroup that limits its children may not have processes of its own, so the agent moves into a child.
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

// checkDelegated looks for the attribute that systemd sets for Delegate=. Write access proves nothing, since root always has it.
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

// confine makes a command start in a new cgroup, limited to its resources.
func (c *cgroups) confine(cmd *exec.Cmd, name string, resources events.Resources) (g *cgroup, err error) {
	g = &cgroup{dir: filepath.Join(c.dir, "command-"+name)}
	if err := os.Mkdir(g.dir, 0o755); err != nil {
		return nil, err
	}
	err = g.limit(resources)
	if err == nil {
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

// limit sets the cpu and memory limits. A resource that was not asked for is not limited.
func (g *cgroup) limit(resources events.Resources) (err error) {
	if cpu := resources[events.CPU]; cpu > 0 {
		err = g.set("cpu.max", fmt.Sprint(max(cpu*(cpuPeriod/events.Unit), minQuota), cpuPeriod))
	}
	if memory := resources[events.Memory]; memory > 0 {
		noSwap := g.set("memory.swap.max", "0")
		if errors.Is(noSwap, fs.ErrNotExist) { // the kernel has no swap accounting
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

// remove kills what is left in the cgroup, such as processes that escaped the command's session, and deletes it.
func (g *cgroup) remove() (err error) {
	g.handle.Close()
	killing := g.set("cgroup.kill", "1")
	if !pollAfterKill(func() bool { err = os.Remove(g.dir); return !errors.Is(err, unix.EBUSY) }) {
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
