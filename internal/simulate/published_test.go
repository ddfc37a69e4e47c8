package simulate

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

func publicFile(t testing.TB, name string) string {
	t.Helper()
	folder := os.Getenv("ALLOT_TESTDATA")
	if folder == "" {
		t.Skip("ALLOT_TESTDATA is not set, so the public traces are not at hand")
	}
	return filepath.Join(folder, name)
}

func publicTrace(t testing.TB, name string) *trace.Trace {
	t.Helper()
	read, err := trace.Read(publicFile(t, name), nil, nil, trace.Period{})
	check(t, err)
	return read
}

func packingTest(t testing.TB, list string, load float64, seed uint64) *trace.Trace {
	t.Helper()
	nodes, err := trace.ReadNodes(publicFile(t, "openb/openb_node_list_gpu_node.csv"))
	check(t, err)
	pods, err := trace.Read(publicFile(t, "openb/openb_pod_list_"+list+".csv"), nil, nodes, trace.Period{})
	check(t, err)
	check(t, pods.Fill(load, seed))
	return pods
}

// The first two figures come from other simulators, and the last is the best published result.
func TestKTHMeetsThePublishedFigures(t *testing.T) {
	t.Parallel()
	kth := publicTrace(t, "swf/KTH-SP2.swf")
	if r := under(t, kth, strict); math.Round(r.MeanWait) != 353_776 {
		t.Errorf("first come, first served: %+v", r.Figures)
	}
	if r := under(t, kth, easy); math.Abs(r.MeanBoundedSlowdown/92.58-1) > 0.01 {
		t.Errorf("EASY: %+v", r.Figures)
	}
	if r := under(t, kth, short); r.MeanBoundedSlowdown > 45.8 || r.MaxWait > 300_000 {
		t.Errorf("short: %+v", r.Figures)
	}
}

// Strict order, which needs no estimates either, has a mean wait of 353,776 s.
func TestKTHWaitsLittleWithNoEstimates(t *testing.T) {
	t.Parallel()
	if r := play(t, publicTrace(t, "swf/KTH-SP2.swf"), Options{NoEstimates: true}); r.MeanWait > 8500 || r.MaxWait > 700_000 {
		t.Errorf("%+v", r.Figures)
	}
}

func TestDefragPacksMoreThanFGD(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		list      string
		load, fgd float64
	}{{"default", 1.3, 0.9539}, {"gpuspec33", 1.3, 0.9455}, {"gpuspec33", 1, 0.8784}} {
		for seed := range uint64(2) {
			if got := under(t, packingTest(t, c.list, c.load, seed), defrag).Allocated[events.GPU]; got <= c.fgd || got > 1 {
				t.Errorf("%+v, seed %d: %.4f of the GPUs are allocated", c, seed, got)
			}
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for _, c := range []struct{ name, trace, config string }{
		{"KTH/easy", "swf/KTH-SP2.swf", easy},
		{"KTH/short", "swf/KTH-SP2.swf", short},
		{"RICC/easy", "swf/RICC-2010-2.swf.gz", easy},
		{"RICC/short", "swf/RICC-2010-2.swf.gz", short},
		{"RICC/strict", "swf/RICC-2010-2.swf.gz", strict},
	} {
		b.Run(c.name, func(b *testing.B) {
			for read := publicTrace(b, c.trace); b.Loop(); {
				under(b, read, c.config)
			}
		})
	}
	b.Run("packing", func(b *testing.B) {
		for pods := packingTest(b, "gpuspec33", 1.3, 1); b.Loop(); {
			under(b, pods, defrag)
		}
	})
}
