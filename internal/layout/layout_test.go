package layout

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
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

// layers are the allocator's packages, each of which may import only those before it.
var layers = []string{"allocator/flat", "allocator/resource", "allocator/state", "allocator/order", "allocator/fit", "allocator/preempt", "allocator"}

// mayImport returns the folders of this module that a package may import from, or false if it has no place in the layout.
func mayImport(name string) ([]string, bool) {
	switch layer := slices.Index(layers, name); {
	case name == "events":
		return nil, true
	case layer >= 0:
		return append([]string{"events"}, layers[:layer]...), true
	case under(name, "snapshot"):
		return []string{"events", "allocator", "snapshot"}, true
	case under(name, "projector"):
		return []string{"events", "allocator", "snapshot", "projector"}, true
	// What the allocator is held against must share no code with it.
	case under(name, "client", "internal/naive", "internal/checker", "internal/workload"):
		return []string{"events"}, true
	case under(name, "internal", "cmd", "examples", "deploy"):
		return []string{"events", "allocator", "snapshot", "projector", "client", "internal"}, true
	}
	return nil, false
}

func TestImportsFollowTheLayout(t *testing.T) {
	for _, p := range list(t, "...") {
		allowed, placed := mayImport(p.name())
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

func TestClientPullsInNeitherServerNorPebble(t *testing.T) {
	for _, path := range list(t, "client")[0].Deps {
		if under(path, "github.com/nats-io/nats-server", "github.com/cockroachdb/pebble") {
			t.Errorf("client depends on %s", path)
		}
	}
}

// purePackages do no I/O of their own accord, and have no clock, randomness or goroutine.
var purePackages = []string{
	"bytes", "cmp", "container/heap", "crypto/sha256", "encoding/binary", "encoding/json", "errors", "fmt", "hash/fnv", "iter", "maps", "math", "math/big", "math/bits",
	"slices", "sort", "strconv", "strings", "github.com/tidwall/btree",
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
