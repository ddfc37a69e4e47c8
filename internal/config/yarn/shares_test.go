package yarn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type shares = map[string]string

func TestPublicFiles(t *testing.T) {
	if os.Getenv("ALLOT_TESTDATA") == "" {
		t.Skip("$ALLOT_TESTDATA is not set")
	}
	whole := shares{"default": "100/100"}
	for name, c := range map[string]struct {
		shares  shares
		labels  []string
		refusal string
	}{
		"hadoop-default":        {shares: whole},
		"hdp22-label-minus-one": {shares: whole},
		"max-capacity-200":      {shares: whole},
		"hadoop-sls-sample":     {shares: shares{"sls_queue_1": "25/100", "sls_queue_2": "25/100", "sls_queue_3": "50/100"}},
		"definitive-guide":      {shares: shares{"prod": "40/100", "dev": "60/75", "dev.eng": "30/75", "dev.science": "30/75"}},
		"acl-tree": {shares: shares{
			"Applications": "100/100", "Applications.Development": "50/50", "Applications.Quality": "50/50", "default": "0/0",
		}},
		"gpu-labels-drf": {labels: []string{"nvidia2080", "quadro2000"}, shares: shares{
			"gpu4": "50/100", "gpu4@nvidia2080": "100/100", "gpu4@quadro2000": "0/0",
			"gpu1": "50/100", "gpu1@nvidia2080": "0/0", "gpu1@quadro2000": "100/100",
		}},
		"gold-silver-bronze-drf": {shares: shares{"gold": "50/90", "silver": "40/90", "bronze": "0/50", "default": "10/70"}},
		"fair-preemption-flags":  {shares: shares{"azkaban": "40/80", "zeppelin": "50/90", "default": "10/20"}},
		"crlf-duplicate-key":     {shares: shares{"default": "10/100", "highPriority": "70/100", "lowPriority": "20/100"}},
		"orphan-default":         {shares: shares{"a": "30/100", "b": "30/100", "c": "40/100"}},
		"doc-weights-absolute":   {shares: shares{"production": "70/90", "development": "20/50", "auto-parent": "10/100"}},
		"core-label-fragment":    {refusal: "root.queues is missing"},
		"google-bdutil-template": {refusal: "cs.xml:17: yarn.scheduler.capacity.maximum-applications: this is a template"},
		"mrv1-legacy":            {refusal: "MapReduce 1"},
		"truncated":              {refusal: "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(os.Getenv("ALLOT_TESTDATA"), "yarn", name+".xml"))
			if err != nil {
				t.Fatal(err)
			}
			if c.refusal != "" {
				if _, err := importText(string(data), ""); err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got %v, want %q", err, c.refusal)
				}
			} else if diff := cmp.Diff(c.shares, sharesOf(t, mustImport(t, string(data), "").Config, 100, c.labels...)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// The numbers are those of Hadoop's TestQueueParsing.testQueueParsing.
func TestMaximumsMultiply(t *testing.T) {
	got := sharesOf(t, mustImport(t, xml(
		"root.queues=a,b,c", "root.a.capacity=10", "root.a.maximum-capacity=15",
		"root.b.capacity=20", "root.b.queues=b1", "root.b.b1.capacity=50", "root.b.b1.maximum-capacity=85",
		"root.c.capacity=70", "root.c.maximum-capacity=70", "root.c.queues=c1", "root.c.c1.capacity=50", "root.c.c1.maximum-capacity=55",
		"root.c.c1.queues=c12", "root.c.c1.c12.capacity=45", "root.c.c1.c12.maximum-capacity=70"), "").Config, 100)
	for name, want := range (shares{"a": "10/15", "b.b1": "10/85", "c.c1.c12": "15.75/26.95"}) {
		if got[name] != want {
			t.Errorf("%s has %s, want %s", name, got[name], want)
		}
	}
}

// The numbers are those of Hadoop's TestRMWebServicesCapacitySchedulerMixedMode, on 32 GiB.
func TestMixedModes(t *testing.T) {
	queues := []string{"default", "t1", "t2", "t1.a", "t1.b", "t1.c"}
	want := shares{"default": "4/32", "t1": "16/32", "t2": "12/32", "t1.a": "2/32", "t1.b": "2/32", "t1.c": "12/32"}
	for _, row := range []string{
		"25 [memory=16384,vcores=16] 75 [memory=2048,vcores=2] [memory=2Gi,vcores=2] 100",
		"1w 50 3w 12.5 12.5 1w",
		"[memory=1w,vcores=4] [memory=16384,vcores=100%] [memory=3w,vcores=12] [memory=1w,vcores=1w] [memory=50%,vcores=2] [memory=12288,vcores=86%]",
	} {
		properties := []string{"legacy-queue-mode.enabled=false", "root.queues=default,t1,t2", "root.t1.queues=a,b,c"}
		for i, capacity := range strings.Fields(row) {
			properties = append(properties, "root."+queues[i]+".capacity="+capacity)
		}
		if diff := cmp.Diff(want, sharesOf(t, mustImport(t, xml(properties...), "").Config, 32)); diff != "" {
			t.Errorf("%s: %s", row, diff)
		}
	}
}
