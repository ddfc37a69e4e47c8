package version

import (
	"runtime/debug"
	"testing"
)

func TestEachWayOfBuildingIsDescribed(t *testing.T) {
	const pseudo = "v0.0.0-20260102030405-0123456789ab"
	checkout := []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: "true"}}
	for _, c := range []struct {
		release, module string
		settings        []debug.BuildSetting
		version, commit string
	}{
		{version: "(devel)"},
		{module: "v1.2.3", version: "v1.2.3"},
		{module: pseudo, version: pseudo, commit: "0123456789ab"},
		{release: "v2.0.0", module: pseudo, settings: checkout, version: "v2.0.0", commit: "abc"},
	} {
		got := describe(c.release, &debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings})
		if got.Version != c.version || got.Commit != c.commit || got.Modified != (c.settings != nil) {
			t.Errorf("%+v is described as %+v", c, got)
		}
	}
}
