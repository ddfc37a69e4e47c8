package guard_test

import (
	"slices"
	"testing"

	"github.com/allot/allot/projector/fix/guard"
)

func TestGuardsAreReadAsTheyWereWritten(t *testing.T) {
	want := []guard.Guard{
		{Kind: guard.Work, Name: "joe@lab/a:b,c", Digest: "0123abcd"},
		{Kind: guard.Config, Digest: "ffffffff"},
		{Kind: guard.Setting, Name: "root.ml.max", Digest: "00000000"},
	}
	if got, err := guard.Parse(guard.Format(want)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestAListThatIsCutShortIsRefused(t *testing.T) {
	for _, list := range []string{"", "config", "node:n1", "node:n1@0123", "config@0123abcd,node:n1", "@0123abcd"} {
		if guards, err := guard.Parse(list); err == nil {
			t.Errorf("%q was read as %v", list, guards)
		}
	}
}
