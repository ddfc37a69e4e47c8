//go:build linux

package agent

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/events"
)

// folderOf fakes a cgroup with plain files, since a test has no cgroup of its own. The scripts in cmd/allot run real agents.
func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOnlyADelegatedCgroupIsTaken(t *testing.T) {
	self := strconv.Itoa(os.Getpid())
	for _, c := range []struct{ mark, processes, controllers, refusal string }{
		{"1", self, "cpuset cpu io memory", ""},
		{"", self, "cpu memory", "no cgroup has been delegated"},
		{"0", self, "cpu memory", "no cgroup has been delegated"},
		{"1", "1\n" + self, "cpu memory", "shares the cgroup"},
		{"1", self, "cpuset memory", "controller"},
	} {
		dir := folderOf(t, map[string]string{"cgroup.procs": c.processes, "cgroup.controllers": c.controllers})
		if err := unix.Setxattr(dir, "user.delegate", []byte(c.mark), 0); err != nil {
			t.Skipf("needs extended attributes in %s: %v", dir, err)
		}
		if err := (&cgroup{dir: dir}).checkDelegated(); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		resources   events.Resources
		cpu, memory string
	}{
		{events.Resources{events.CPU: 2500, events.Memory: events.GiB}, "250000 100000", "1073741824"},
		{events.Resources{events.CPU: 1}, "1000 100000", ""},
		{events.Resources{events.GPU: events.Unit}, "", ""},
	} {
		g := cgroup{dir: folderOf(t, map[string]string{"cpu.max": "", "memory.max": "", "memory.oom.group": ""})}
		err := g.limit(c.resources)
		if cpu, memory := strings.Join(g.words("cpu.max"), " "), strings.Join(g.words("memory.max"), " "); err != nil || cpu != c.cpu || memory != c.memory {
			t.Errorf("%v: got %q and %q (%v)", c.resources, cpu, memory, err)
		}
	}
}

func TestAnAgentKeepsToTheGPUsThatItMaySee(t *testing.T) {
	t.Setenv("PATH", folderOf(t, map[string]string{"nvidia-smi": "#!/bin/sh\nprintf '0, GPU-aa11, Old\\n1, GPU-bb22, New\\n2, GPU-cc33, New\\n'"}))
	options := Options{Logger: slog.New(slog.DiscardHandler), Attributes: events.Map[events.Values]{events.AddressAttribute: {"127.0.0.1"}}}
	for _, c := range []struct {
		visible, models, devices string
		numbers                  []int
	}{{"2,1", "New", "2,1", []int{0, 1}}, {"GPU-aa", "Old", "GPU-aa", []int{0}}, {"", "", "", nil}, {"-1", "", "", nil}} {
		t.Setenv(visibleDevices, c.visible)
		m, err := inspect(t.Context(), options)
		if err != nil || m.resources[events.GPU] != events.Quantity(len(c.numbers))*events.Unit ||
			strings.Join(m.attributes[gpuModel], ",") != c.models || m.deviceList(c.numbers) != c.devices {
			t.Errorf("%+v: got %+v (%v)", c, m, err)
		}
	}
	options.Resources = events.Resources{events.GPU: 2 * events.Unit}
	t.Setenv(visibleDevices, "1")
	if _, err := inspect(t.Context(), options); err == nil {
		t.Error("it offers a device that it may not use")
	}
}
