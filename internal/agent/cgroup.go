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

// cgroup is a cgroup's folder. The agent touches nothing outside the one that has been delegated to it.
type cgroup struct {
	dir    string
	handle *os.File // open only for a command's cgroup
}

// claimCgroup prepares the agent's own cgroup for commands, or says why it cannot be used.
func claimCgroup(root string) (*cgroup, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	own := regexp.MustCompile(`(?m)^0::(.*)$`).FindSubmatch(membership)
	if own == nil {
		return nil, errors.New("the machine has no cgroup v2")
	}
	g := &cgroup{dir: filepath.Join(root, string(own[1]))}
	if err := g.checkDelegated(); err != nil {
		return nil, err
	}
	// A cgroup that limits its children may not have processes of its own, so the agent moves into a child.
	self := cgroup{dir: filepath.Join(g.dir, "agent")}
	if err := os.MkdirAll(self.dir, 0o755); err != nil {
		return nil, err
	}
	if err := self.set("cgroup.procs", strconv.Itoa(os.Getpid())); err != nil {
		return nil, err
	}
	if err := g.set("cgroup.subtree_control", "+cpu +memory"); err != nil {
		return nil, err
	}
	return g, nil
}

// checkDelegated looks for the attribute that systemd sets for Delegate=. Write access proves nothing, since root always has it.
func (g *cgroup) checkDelegated() error {
	marked := func(attribute string) bool {
		value := make([]byte, 1)
		_, err := unix.Getxattr(g.dir, attribute, value)
		return err == nil && value[0] == '1'
	}
	controllers := g.words("cgroup.controllers")
	switch {
	case !marked("user.delegate") && !marked("trusted.delegate"):
		return errors.New("no cgroup has been delegated to the agent, as allot-agent.service does")
	case !slices.Equal(g.words("cgroup.procs"), []string{strconv.Itoa(os.Getpid())}):
		return fmt.Errorf("the agent shares the cgroup %s with other processes", g.dir)
	case !slices.Contains(controllers, "cpu") || !slices.Contains(controllers, "memory"):
		return fmt.Errorf("the cgroup %s has not been given both the cpu and the memory controller", g.dir)
	}
	return nil
}

// confine makes a command start in a new child cgroup, limited to its resources.
func (g *cgroup) confine(cmd *exec.Cmd, name string, resources events.Resources) (child *cgroup, err error) {
	child = &cgroup{dir: filepath.Join(g.dir, "command-"+name)}
	if err := os.Mkdir(child.dir, 0o755); err != nil {
		return nil, err
	}
	err = child.limit(resources)
	if err == nil {
		child.handle, err = os.Open(child.dir)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(child.dir))
	}
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(child.handle.Fd())
	return child, nil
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
