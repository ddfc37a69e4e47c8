// Package yarn turns the configuration of YARN's CapacityScheduler into
// Allot's, and says what could not be carried over.
package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// prefix starts every key of the CapacityScheduler.
const prefix = "yarn.scheduler.capacity."

// maxWork bounds the output of merging ACLs and expanding variables, since a short file can expand into a huge config.
const maxWork = 4 << 20

// File is the contents of an XML file, and its name for messages.
type File struct {
	Name string
	Data []byte
}

// Place is a line of a file. A Line of 0 is the file as a whole.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Result is a config that passes [events.DecodeConfig], and the notes on it.
type Result struct {
	Config  *events.Config
	Notes   Notes
	sources sources
}

// Locate returns where the value at a path of the config came from.
func (r *Result) Locate(path []string) Place { return r.sources.find(path).Place }

// Import reads a capacity-scheduler.xml on top of a yarn-site.xml, which may be nil.
// An error starts with the place at fault.
func Import(scheduler File, site *File) (*Result, error) {
	im := &importer{
		properties: properties{byName: map[string]*property{}, finals: map[string]bool{}},
		notebook:   notebook{byText: map[string]int{}},
		file:       scheduler.Name, hasSite: site != nil, sources: sources{},
		byPath: map[string]*queue{}, byLastName: map[string][]*queue{}, labels: map[string]bool{},
	}
	if site != nil {
		im.load(*site)
	}
	im.load(scheduler)
	var config events.Config
	im.prepare()
	for _, step := range []func(*events.Config){im.cluster, im.tree, im.mappings, im.validate, im.noteGroups} {
		if im.err == nil {
			step(&config)
		}
	}
	im.noteLabels()
	im.noteUnread()
	if im.err != nil {
		return nil, im.err
	}
	return &Result{Config: &config, Notes: im.notebook.sorted(), sources: im.sources}, nil
}

// importer is the state of one import. After an error it continues with defaults, and reports only the first error.
type importer struct {
	properties
	notebook
	file    string
	hasSite bool
	err     error
	work    int
	sources sources

	legacyMode, enforcesACLs, preempts bool
	calculator                         events.Calculator

	queues     []*queue // parents first
	byPath     map[string]*queue
	byLastName map[string][]*queue
	labels     map[string]bool // all that are named anywhere
}

// refuse makes the import fail, with an error about a key or a place.
func (im *importer) refuse(at Subject, format string, args ...any) {
	if im.err != nil {
		return
	}
	place := at.Place.String()
	if at.Name != "" {
		place += ": " + brief(at.Name)
	}
	im.err = fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
}

// spend charges work against maxWork, and reports whether the import should continue.
func (im *importer) spend(amount int) bool {
	im.work += amount
	if im.work > maxWork {
		im.refuse(Subject{Place: Place{File: im.file}},
			"with its variables, ACLs, labels and mappings written out, the config is larger than the limit of %d KiB", events.MaxConfigBytes>>10)
	}
	return im.err == nil
}

// prepare refuses a file that is not a whole, filled-in config of the CapacityScheduler.
func (im *importer) prepare() {
	im.index()
	for _, p := range im.inOrder {
		if strings.HasPrefix(p.Name, prefix) {
			im.expand(p)
		}
	}
	if p := im.get(prefix + "root.queues"); p != nil && len(p.list()) > 0 {
		im.sources[""] = p.Subject
		return
	}
	switch old, own := im.firstUnder("mapred.capacity-scheduler."), im.firstUnder(prefix); {
	case old != nil:
		im.refuse(old.Subject, "this file is for MapReduce 1, the generation before YARN; YARN's keys start with %s", prefix)
	case own != nil:
		im.refuse(Subject{Place: own.Place}, "%sroot.queues is missing or empty, so no queue is declared; is this only a part of the config?", prefix)
	default:
		im.refuse(Subject{Place: Place{im.file, 1}}, "there is no key that starts with %s, so this is no capacity-scheduler.xml", prefix)
	}
}

// validate runs the checks of any config, and reports a fault at the YARN key that caused it.
func (im *importer) validate(config *events.Config) {
	decoded, err := events.DecodeConfig(events.Encode(config))
	if fault, ok := errors.AsType[*events.Error](err); ok {
		im.refuse(im.sources.find(fault.Path), "%s", fault.Message)
		return
	}
	*config = *decoded
}

// sources maps a path in the config to the YARN key that it came from.
type sources map[string]Subject

func (s sources) add(p *property, path []string, more ...string) {
	if p != nil {
		s[strings.Join(slices.Concat(path, more), "\x00")] = p.Subject
	}
}

// find returns the source of the path's longest prefix that has one.
func (s sources) find(path []string) Subject {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if source, known := s[strings.Join(path, "\x00")]; known {
			return source
		}
	}
	return s[""]
}

func index(i int) string { return fmt.Sprintf("[%d]", i) }

// brief truncates text from a file, for use in a message.
func brief(text string) string {
	const most = 200
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}
