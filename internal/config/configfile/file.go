// Package configfile reads and writes a cluster's configuration as YAML, and
// reads it from YARN's XML.
//
// It only translates. [events.DecodeConfig] does the checking, so a file and a config input follow the same rules.
package configfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/yarn"
)

// maxFileBytes allows for the largest config, plus indentation and comments.
const maxFileBytes = 4 << 20

// File is a config that has been read and checked.
type File struct {
	Config *events.Config
	// Blank is true of a YAML file that holds nothing, or only comments.
	Blank bool
	// Notes say what an import from YARN did not carry over.
	Notes yarn.Notes
	// Locate returns "name:line" for a path in the config.
	Locate func(path []string) string
}

// Read reads and checks a config file: YARN's if its name ends in .xml, and otherwise YAML.
func Read(path string) (*File, error) {
	if strings.EqualFold(filepath.Ext(path), ".xml") {
		return Import(path, "")
	}
	data, err := readBounded(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Import reads a capacity-scheduler.xml and, unless sitePath is empty, a yarn-site.xml.
func Import(path, sitePath string) (*File, error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, err
	}
	var site *yarn.File
	if sitePath != "" {
		site = &yarn.File{Name: sitePath}
		site.Data, err = readBounded(sitePath)
		if err != nil {
			return nil, err
		}
	}
	result, err := yarn.Import(yarn.File{Name: path, Data: data}, site)
	if err != nil {
		return nil, err
	}
	return &File{Config: result.Config, Notes: result.Notes, Locate: func(path []string) string { return result.Locate(path).String() }}, nil
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return data, checkSize(path, data)
}

func checkSize(name string, data []byte) error {
	if len(data) > maxFileBytes {
		return fmt.Errorf("%s: the file is larger than the limit of %d MiB", name, maxFileBytes>>20)
	}
	return nil
}
