// Package trace reads recorded workloads as the inputs that Allot takes. It
// knows the node and pod lists of Alibaba's 2023 GPU cluster trace.
//
// It is no promise to other programs.
package trace

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot/allot/events"
)

// Node is one machine of a trace.
type Node struct {
	Name      string
	Heartbeat events.Heartbeat
}

// Job is one piece of work of a trace.
type Job struct {
	Request events.Request
}

// ReadNodes reads a list of nodes. Each is valid, and has a name of its own.
func ReadNodes(path string) ([]Node, error) { return readFile(path, parseAlibabaNodes) }

// ReadJobs reads a list of jobs, in the order of the file. Each is valid, and has an id of its own.
func ReadJobs(path string) ([]Job, error) { return readFile(path, parseAlibabaPods) }

func readFile[T any](path string, parse func(name string, text io.Reader) ([]T, error)) ([]T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parse(path, transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
}

// check says why a server would refuse to read the body, so that a bad row
// is found by its line and before anything is sent.
func check(body events.Body) error {
	m := events.Message{Subject: events.DefaultCluster.InputSubject(body.Kind(), "trace"), Data: events.Encode(body)}
	if err, bad := m.Decode().Body.(*events.Error); bad {
		return err
	}
	return nil
}
