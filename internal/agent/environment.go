//go:build linux

package agent

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

// Gang ports lie below the ranges that Linux and Kubernetes assign.
const (
	firstGangPort = 20000
	gangPorts     = 10000
)

// inherited are the only variables that a command gets from the agent, so that credentials cannot leak.
var inherited = []string{"PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "CUDA_DEVICE_ORDER"}

type environment map[string]string

// environment layers three sets of variables: defaults, the command's own, and those that the command may not override.
func (a *agent) environment(allocation events.AllocationView, own map[string]string, marker string) environment {
	env := environment{
		"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": a.account.HomeDir, "USER": a.account.Username, "LOGNAME": a.account.Username,
		"CUDA_DEVICE_ORDER": "PCI_BUS_ID", // as nvidia-smi numbers them
	}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	maps.Copy(env, own)
	env["ALLOT_ALLOCATION"] = string(allocation.Allocation)
	env["ALLOT_REQUEST"] = string(allocation.Request)
	env["ALLOT_NODE"] = allocation.Node
	env["ALLOT_INDEX"], env["ALLOT_ATTEMPT"] = strconv.Itoa(allocation.ArrayIndex()), strconv.Itoa(allocation.Attempt)
	env[markerVariable] = marker
	env[visibleDevices] = a.machine.deviceList(allocation.GPUs)
	if allocation.Rank != nil {
		env["RANK"], env["WORLD_SIZE"] = strconv.Itoa(*allocation.Rank), strconv.Itoa(allocation.GangSize)
		env["MASTER_ADDR"] = cmp.Or(allocation.LeaderAddress, allocation.Leader)
		env["MASTER_PORT"] = cmp.Or(env["MASTER_PORT"], gangPort(allocation))
	}
	return env
}

// gangPort is the same for all members, since they start in one step.
func gangPort(member events.AllocationView) string {
	sum := crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d", member.Request, member.Started))
	return strconv.Itoa(firstGangPort + int(sum%gangPorts))
}

func (env environment) list() []string {
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

func (env environment) path() []string { return strings.Split(env["PATH"], ":") }
