package trace

import (
	"maps"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// A job's CPUTime is its run time times the cpus that it held. A file that has only ReqCPUS does not say how many those were: Slurm gives
// out whole cores, or on some partitions whole nodes. On a node of 256 cpus, a job that asked for one would seem to run 256 times too long.

// killWait is how long after its limit a job may still be seen to run.
const killWait = 5 * 60 * second

// divideCPUTimes gives each job its run time.
func (s *sacctReader) divideCPUTimes() {
	column := s.file.First(sacctCPUTime...)
	if s.file.Has(sacctHeldCPUs...) {
		for i := range s.jobs {
			s.jobs[i].run = s.jobs[i].runOn(s.jobs[i].ask.cpus)
		}
		return
	}
	grains, widened := s.grains(), map[*sacctAsk]*sacctAsk{}
	var cut cases
	for i := range s.jobs {
		job := &s.jobs[i]
		cpus := job.ask.heldIn(max(1, grains[job.ask.partition]))
		job.run = job.runOn(cpus)
		if job.overruns(job.run) {
			job.run = job.limit
			cut.add("line %d", job.line)
		}
		if widened[job.ask] == nil {
			widened[job.ask] = s.widen(job.ask, cpus)
		}
		job.ask = widened[job.ask]
	}
	s.Notes.addf(s.file, "it lacks Elapsed and AllocCPUS, so a run time is %s over ReqCPUS, which is too long for a job that held more cpus than it asked for", column)
	if len(grains) > 0 {
		s.Notes.addf(s.file, "ReqCPUS is rounded up, to as many as %d, in %s where jobs that timed out show that Slurm did so",
			slices.Max(slices.Collect(maps.Values(grains))), text.Count(len(grains), "partition"))
	}
	s.Notes.about(s.file, cut, "job", "the run time is cut to the time limit for %s")
}

func (j *sacctJob) runOn(cpus int) events.Duration {
	return seconds(min(float64(j.cpuSeconds)/float64(cpus), maxSeconds))
}

func (j *sacctJob) overruns(run events.Duration) bool { return j.limit > 0 && run > j.limit+killWait }

// heldIn returns the cpus that a job holds if each node's are given out in multiples of grain.
func (a *sacctAsk) heldIn(grain int) int {
	return max(a.Size(), (a.cpus+grain-1)/grain) * grain
}

// grains returns the multiple in which each partition gives out cpus, where the file shows it. It must divide every
// job's cpu time. As that could be chance, it must also explain a job that would overrun, by ending it just at its limit.
func (s *sacctReader) grains() map[string]int {
	divisors, grains := map[string]int{}, map[string]int{}
	for _, job := range s.jobs {
		divisors[job.ask.partition] = gcd(divisors[job.ask.partition], job.cpuSeconds)
	}
	for _, job := range s.jobs {
		if grain := divisors[job.ask.partition]; job.overruns(job.runOn(job.ask.cpus)) {
			if run := job.runOn(job.ask.heldIn(grain)); run >= job.limit && !job.overruns(run) {
				grains[job.ask.partition] = grain
			}
		}
	}
	return grains
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// widen returns an ask for more cpus, or for all that the largest node has, if the nodes can hold that.
func (s *sacctReader) widen(ask *sacctAsk, cpus int) *sacctAsk {
	if cpus == ask.cpus || !ask.fits {
		return ask
	}
	wider := *ask
	wider.Resources = maps.Clone(ask.Resources)
	wider.Resources[events.CPU] = slurmQuantity(events.CPU, float64(cpus)/float64(ask.Size()))
	if s.nodes != nil {
		wider.Resources[events.CPU] = min(wider.Resources[events.CPU], s.nodes.largest(&ask.Request, events.CPU))
	}
	if !s.nodes.fit(&wider.Request, ask.Size()) || check(&wider.Request) != nil {
		return ask
	}
	return &wider
}
