package yarn

import (
	"strings"
	"time"

	"github.com/allot/allot/events"
)

const preemptionPrefix = "yarn.resourcemanager.monitor.capacity.preemption."

// cluster imports the cluster-wide settings.
func (im *importer) cluster(config *events.Config) {
	im.legacyMode = im.flag(im.get(prefix+"legacy-queue-mode.enabled"), true)
	// Without a site file, assume that ACLs were written in order to be enforced.
	im.enforcesACLs = im.flag(im.get("yarn.acl.enable"), !im.hasSite)
	im.calculator = im.readCalculator()
	config.Calculator = im.calculator
	config.MinAllocation = im.clusterAllocation("minimum", 1024, 1)
	config.Preemption = im.preemption()
	im.preempts = config.Preemption != nil
	if p := im.get("yarn.nm.liveness-monitor.expiry-interval-ms"); p != nil || im.hasSite {
		config.NodeTimeout = im.milliseconds(p, 600_000)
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
	switch class := p.text(); {
	case strings.HasSuffix(class, "DominantResourceCalculator"):
		return events.CalculatorDominant
	case class != "" && !strings.HasSuffix(class, "DefaultResourceCalculator"):
		im.refuse(p.Subject, "expected DefaultResourceCalculator or DominantResourceCalculator, got %q", brief(class))
	}
	return events.CalculatorMemory
}

// clusterAllocation reads the minimum or maximum size of a container. YARN's defaults apply only if
// there is a site file, since a missing one may have overridden them.
func (im *importer) clusterAllocation(bound string, megabytes, cores events.Quantity) events.Resources {
	size := events.Resources{}
	if im.hasSite {
		size = events.Resources{events.Memory: megabytes * events.MiB, events.CPU: cores * events.Unit}
	}
	key := "yarn.scheduler." + bound + "-allocation"
	im.setAmount(size, "memory", im.get(key+"-mb"))
	im.setAmount(size, "vcores", im.get(key+"-vcores"))
	const types = "yarn.resource-types."
	for _, p := range im.under(types) {
		if name, found := strings.CutSuffix(p.Name[len(types):], "."+bound+"-allocation"); found {
			im.setAmount(size, name, im.get(p.Name))
		}
	}
	return size
}

func (im *importer) preemption() *events.Preemption {
	enable := im.get("yarn.resourcemanager.scheduler.monitor.enable")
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
		After:   im.milliseconds(im.get(preemptionPrefix+"monitoring_interval"), 3000),
		Grace:   im.milliseconds(im.get(preemptionPrefix+"max_wait_before_kill"), 15_000),
	}
}

func (im *importer) milliseconds(p *property, otherwise int) *events.Duration {
	n := im.integer(p, otherwise)
	if n < 0 {
		im.refuse(p.Subject, "%d is negative", n)
	}
	return new(events.Duration(time.Duration(n) * time.Millisecond))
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
