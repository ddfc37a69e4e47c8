package yarn

import (
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

const (
	preemptionPrefix = "yarn.resourcemanager.monitor.capacity.preemption."
	monitorEnable    = "yarn.resourcemanager.scheduler.monitor.enable"
	nodeExpiry       = "yarn.nm.liveness-monitor.expiry-interval-ms"
)

// cluster imports the cluster-wide settings.
func (im *importer) cluster(config *events.Config) {
	im.legacyMode = im.flag(im.get(prefix+"legacy-queue-mode.enabled"), true)
	// Without a site file, assume that ACLs were written in order to be enforced.
	im.enforcesACLs = im.flag(im.get("yarn.acl.enable"), !im.hasSite)
	if im.hasSite {
		im.assume(im.get("yarn.acl.enable"), "yarn.acl.enable", "false", "no ACL is imported, and everyone may submit to every queue")
	}
	im.calculator = im.readCalculator()
	config.Calculator = im.calculator
	config.MinAllocation = im.clusterAllocation(minimum)
	config.Preemption = im.preemption()
	im.preempts = config.Preemption != nil
	if p := im.get(nodeExpiry); p != nil || im.hasSite {
		config.NodeTimeout = im.milliseconds(nodeExpiry, 600_000, "node_timeout")
		im.sources.add(p, nil, "node_timeout")
	}
	im.locality(config)
	if p := im.get("yarn.resourcemanager.scheduler.class"); p != nil && !strings.HasSuffix(p.text(), "CapacityScheduler") {
		im.note(differs, "this cluster runs another scheduler, so YARN does not use these queues", p.Subject)
	}
	if !im.hasSite {
		im.note(missing, "the sizes of containers, preemption and whether ACLs count are set in yarn-site.xml; give it to 'config import' with --site")
	}
}

func (im *importer) readCalculator() events.Calculator {
	p := im.get(prefix + "resource-calculator")
	im.assume(p, prefix+"resource-calculator", "DefaultResourceCalculator", "calculator is memory, so a lack of cpu stops nothing")
	switch class := p.text(); {
	case strings.HasSuffix(class, "DominantResourceCalculator"):
		return events.CalculatorDominant
	case class != "" && !strings.HasSuffix(class, "DefaultResourceCalculator"):
		im.refuse(p.Subject, "expected DefaultResourceCalculator or DominantResourceCalculator, got %q", brief(class))
	}
	return events.CalculatorMemory
}

func (im *importer) preemption() *events.Preemption {
	enable := im.get(monitorEnable)
	if im.hasSite {
		im.assume(enable, monitorEnable, "false", "preemption is off")
	}
	if !im.flag(enable, false) {
		return nil
	}
	policies := im.get("yarn.resourcemanager.scheduler.monitor.policies")
	if policies != nil && !strings.Contains(policies.value, "PreemptionPolicy") || im.flag(im.get(preemptionPrefix+"observe_only"), false) {
		im.note(noEffect, "the monitor only observes, or has no preemption policy, so preemption stays off", enable.Subject)
		return nil
	}
	if !im.flag(im.get(preemptionPrefix+"intra-queue-preemption.enabled"), false) {
		im.note(differs, "a request may also preempt work of lower priority in its own leaf", enable.Subject)
	}
	return &events.Preemption{
		Enabled: true,
		After:   im.milliseconds(preemptionPrefix+"monitoring_interval", 3000, "preemption.after"),
		Grace:   im.milliseconds(preemptionPrefix+"max_wait_before_kill", 15_000, "preemption.grace"),
	}
}

// milliseconds reads a key for one of Allot's settings, or takes YARN's default.
func (im *importer) milliseconds(key string, otherwise int, setting string) *events.Duration {
	p := im.get(key)
	n := im.integer(p, otherwise)
	if n < 0 {
		im.refuse(p.Subject, "%d is negative", n)
	}
	d := events.Duration(time.Duration(n) * time.Millisecond)
	im.assume(p, key, strconv.Itoa(otherwise), setting+" is "+d.String())
	return &d
}

func (im *importer) locality(config *events.Config) {
	switch p := im.get(prefix + "node-locality-delay"); {
	case p == nil:
	case im.integer(p, 1) > 0:
		im.note(noEffect, localityByTime, p.Subject)
	default:
		config.LocalityWait = new(events.Duration)
		im.note(differs, "locality_wait: 0 waits for neither host nor rack, where YARN still waits a little for the rack", p.Subject)
	}
}
