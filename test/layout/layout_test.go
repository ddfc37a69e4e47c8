package layout

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/allot/allot/"

type listed struct {
	ImportPath, Dir        string
	GoFiles, Imports, Deps []string
}

func (p listed) name() string { return strings.TrimPrefix(p.ImportPath, module) }

// list describes packages, leaving out their tests.
func list(t *testing.T, pattern string) (packages []listed) {
	command := exec.Command("go", "list", "-json=ImportPath,Dir,GoFiles,Imports,Deps", module+pattern)
	command.Stderr = os.Stderr
	out, err := command.Output()
	for dec := json.NewDecoder(bytes.NewReader(out)); err == nil && dec.More(); {
		var p listed
		if err = dec.Decode(&p); err == nil {
			// Reading the folder tells the test cache that the result depends on it.
			_, err = os.ReadDir(p.Dir)
		}
		packages = append(packages, p)
	}
	if err != nil || len(packages) == 0 {
		t.Fatalf("listing %s: %d packages, %v", pattern, len(packages), err)
	}
	return packages
}

func under(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

// allocatorLayers are the allocator's packages. Each may import only those before it.
var allocatorLayers = []string{
	"allocator/invariants", "allocator/flat", "allocator/resource", "allocator/state", "allocator/rules",
	"allocator/claims", "allocator/index/order", "allocator/index/fit", "allocator/preempt", "allocator",
}

// mayImport lists, for each folder, the other folders that it may import besides events. The longest matching folder applies.
var mayImport = map[string][]string{
	"events":             nil,
	"client":             {"internal/ctxutil", "internal/natsutil"},
	"snapshot":           {"allocator"},
	"projector":          {"allocator", "snapshot", "internal/ctxutil"},
	"projector/fix":      {"allocator", "internal/text"},
	"projector/past":     {"allocator", "snapshot", "projector", "internal/journal"},
	"internal/text":      nil,
	"internal/timetext":  nil,
	"internal/namecheck": nil,
	"internal/peer":      nil,
	"internal/fsutil":    nil,
	"internal/ctxutil":   nil,
	"internal/natsutil":  nil,
	"schemas":            nil,
	"internal/version":   {"allocator", "snapshot", "projector"},
	"internal/agent":     {"client", "internal/natsutil", "internal/text", "internal/peer", "internal/fsutil", "internal/ctxutil"},
	"internal/script":    {"internal/text"},
	"internal/config":    {"allocator/state"},
	"internal/journal":   {"allocator", "snapshot", "internal/text", "internal/fsutil", "internal/ctxutil"},
	"internal/audit":     {"allocator", "snapshot", "internal/journal"},
	"internal/server":    {"allocator", "snapshot", "projector", "internal/journal", "internal/namecheck", "internal/text", "internal/peer", "internal/fsutil", "internal/ctxutil"},
	"internal/simulate":  {"allocator", "internal/journal/logfile", "internal/fsutil", "internal/text", "internal/timetext"},
	"internal/cli":       {"allocator", "snapshot", "projector", "client", "schemas", "internal"},
	"cmd":                {"internal/cli"},
	"examples":           {"client"},
	"deploy":             nil,
	"test":               {"allocator", "snapshot", "projector", "client", "internal"},

	// What the allocator is tested against must share no code with it.
	"internal/audit/checker": nil,
	"test/naive":             nil,
	"test/workload":          nil,
}

// allowedFor returns the folders that a package may import from, or false if it has no place in the layout.
func allowedFor(name string) ([]string, bool) {
	if layer := slices.Index(allocatorLayers, name); layer >= 0 {
		return append([]string{"events"}, allocatorLayers[:layer]...), true
	}
	for folder := name; folder != "."; folder = path.Dir(folder) {
		if others, listed := mayImport[folder]; listed {
			return append([]string{"events", folder}, others...), true
		}
	}
	return nil, false
}

func TestImportsFollowTheLayout(t *testing.T) {
	for _, p := range list(t, "...") {
		allowed, placed := allowedFor(p.name())
		if !placed {
			t.Errorf("%s has no place in the layout", p.name())
		}
		for _, path := range p.Imports {
			if name, ours := strings.CutPrefix(path, module); ours && !under(name, allowed...) {
				t.Errorf("%s imports %s, and may import only %v", p.name(), name, allowed)
			}
		}
	}
}

func TestClientsPullInNoPartOfTheServer(t *testing.T) {
	for _, name := range []string{"client", "internal/agent", "internal/text"} {
		for _, path := range list(t, name)[0].Deps {
			if under(path, module+"allocator", "github.com/nats-io/nats-server", "github.com/cockroachdb/pebble") {
				t.Errorf("%s depends on %s", name, path)
			}
		}
	}
}

// purePackages do no I/O of their own accord, and have no clock, randomness or goroutine.
var purePackages = []string{
	"bytes", "cmp", "container/heap", "crypto/sha256", "encoding/binary", "encoding/json", "errors", "fmt", "hash/fnv", "iter", "maps", "math", "math/big", "math/bits",
	"reflect", "slices", "sort", "strconv", "strings", "github.com/tidwall/btree",
}

func TestAllocatorIsPure(t *testing.T) {
	for _, p := range list(t, "allocator/...") {
		for _, path := range p.Imports {
			if !strings.HasPrefix(path, module) && !slices.Contains(purePackages, path) {
				t.Errorf("%s imports %s, which is not known to be pure", p.name(), path)
			}
		}
		for _, file := range p.GoFiles {
			for _, place := range impurities(t, filepath.Join(p.Dir, file), nil) {
				t.Errorf("%s: the allocator has no goroutines, channels, floats or printing", place)
			}
		}
	}
}

func TestImpuritiesAreFound(t *testing.T) {
	for _, statement := range []string{
		"go f()", "var c chan int", "x := 0.5", "var x float64", "x := n.Float64()", "x := math.Sqrt(4)", "fmt.Println()", "println()",
	} {
		if len(impurities(t, "f.go", "package p\nfunc f() {"+statement+"}")) == 0 {
			t.Errorf("%s passes for pure", statement)
		}
	}
}

var (
	impureName = regexp.MustCompile(`^([fF]loat(32|64)?|complex(64|128)?|print(ln)?|F?[pP]rint(f|ln)?|F?[sS]can(f|ln))$`)
	wholeBound = regexp.MustCompile(`^(Max|Min)(Int|Uint)\d*$`)
)

// impurities returns the places in a file that imports alone do not give away.
func impurities(t *testing.T, path string, source any) (places []token.Position) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if isImpure(node) {
			places = append(places, files.Position(node.Pos()))
		}
	}
	return places
}

func isImpure(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.GoStmt, *ast.ChanType, *ast.SelectStmt:
		return true
	case *ast.BasicLit:
		return node.Kind == token.FLOAT || node.Kind == token.IMAG
	case *ast.Ident:
		return impureName.MatchString(node.Name)
	case *ast.SelectorExpr:
		from, _ := node.X.(*ast.Ident)
		return from != nil && from.Name == "math" && !wholeBound.MatchString(node.Sel.Name)
	}
	return false
}
