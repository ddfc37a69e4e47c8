package trace

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

func (s *sacctReader) noteAssumptions() {
	var unfinished, postponed, components, fragments cases
	for _, job := range s.jobs {
		if job.fault == "" {
			unfinished.addLineIf(job.unfinished, job.line)
			postponed.addLineIf(job.postponed, job.line)
			components.addLineIf(strings.Contains(job.id, "+"), job.line)
		}
	}
	for _, line := range s.file.Fragments {
		fragments.addLineIf(true, line)
	}
	s.Notes.about(s.file, fragments, "line", "skipped %s with too few fields")
	s.Notes.about(s.file, postponed, "job", "waits count from Eligible, which is after Submit for %s")
	s.Notes.about(s.file, unfinished, "job", "the time so far is taken as the run time of %s that had not ended")
	s.Notes.about(s.file, components, "component", "heterogeneous jobs are split into %s, which need not start together")
	if len(s.unoffered) > 0 {
		s.Notes.addf(s.file, "ignored the jobs' %s, which no node has", text.Names(slices.Sorted(maps.Keys(s.unoffered))))
	}
	if len(s.clusters) > 1 {
		s.Notes.addf(s.file, "the jobs of %s all run on these nodes; sacct -M picks one cluster", text.Names(slices.Sorted(maps.Keys(s.clusters))))
	}
	s.noteMissingFields()
}

func (s *sacctReader) noteMissingFields() {
	var lacks, effects []string
	for _, gap := range []struct {
		matters bool
		fields  []string
		effect  string
	}{
		{true, []string{"User", "UID"}, "all jobs are one user's"},
		{true, []string{"Timelimit", "TimelimitRaw"}, "no job has an estimate"},
		{true, []string{"NNodes", "AllocNodes", "ReqNodes", "AllocTRES", "ReqTRES"}, "each job is on one node"},
		{s.nodes.haveResource(events.Memory), []string{"ReqMem", "AllocTRES", "ReqTRES"}, "no job asks for memory"},
		{s.nodes.haveResource(events.GPU), []string{"AllocTRES", "ReqTRES"}, "no job asks for a GPU"},
		{s.nodes.some(func(g *nodeGroup) bool { return len(g.partitions) > 0 }), []string{"Partition"}, "any job may run on any node"},
		{!s.file.Has(sacctOfJobs...), sacctIDs, "a step would count as a job"},
	} {
		if gap.matters && !s.file.Has(gap.fields...) {
			lacks, effects = append(lacks, gap.fields[0]), append(effects, gap.effect)
		}
	}
	if len(lacks) > 0 {
		s.Notes.addf(s.file, "it lacks %s, so %s", strings.Join(lacks, ", "), strings.Join(effects, "; "))
	}
	if column := s.file.First(slices.Concat(sacctWait, sacctCPUWait)...); column != "" && !s.file.Has("Start") {
		s.Notes.addf(s.file, "it lacks Start, so the real waits come from %s", column)
	}
}
