// Package version says which build of Allot this is.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"golang.org/x/mod/module"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/snapshot"
)

// release is set by the linker, in `make dist`.
var release string

// Info describes a build.
type Info struct {
	Version string `json:"version"`
	// Commit is empty if the build does not record it.
	Commit string `json:"commit,omitempty"`
	// Modified is true if the checkout differed from Commit.
	Modified bool    `json:"modified,omitempty"`
	Go       string  `json:"go"`
	Platform string  `json:"platform"`
	Rules    int     `json:"rules"`
	Formats  Formats `json:"formats"`
}

// Formats holds the versions of what a server stores.
type Formats struct {
	Checkpoint int `json:"checkpoint"`
	Ledger     int `json:"ledger"`
}

// Current describes the running program.
func Current() Info {
	build, _ := debug.ReadBuildInfo()
	return describe(release, cmp.Or(build, &debug.BuildInfo{}))
}

func describe(release string, build *debug.BuildInfo) Info {
	info := Info{
		Version:  cmp.Or(release, build.Main.Version, "(devel)"),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Rules:    allocator.Rules,
		Formats:  Formats{Checkpoint: snapshot.Version, Ledger: ledger.Version},
	}
	// A 'go install' from a URL has no checkout, but its pseudo-version names the commit.
	info.Commit, _ = module.PseudoVersionRev(build.Main.Version)
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			info.Commit = setting.Value
		case "vcs.modified":
			info.Modified = setting.Value == "true"
		}
	}
	return info
}

func (i Info) String() string {
	commit := cmp.Or(i.Commit, "not recorded")
	if i.Modified {
		commit += " (modified)"
	}
	return fmt.Sprintf("allot %s\ncommit:  %s\ngo:      %s %s\nrules:   %d\nformats: checkpoint %d, ledger %d\n",
		i.Version, commit, i.Go, i.Platform, i.Rules, i.Formats.Checkpoint, i.Formats.Ledger)
}
