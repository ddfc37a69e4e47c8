package configfile

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/allot/allot/events"
)

// maxInline is the most entries of a map that are written on one line.
const maxInline = 4

// amountKeys are the keys whose values are maps from a resource to an amount.
var amountKeys = []string{"min_allocation", "max_allocation", "capacity", "max"}

// Format writes a config as short YAML, which [Parse] reads back to the same config.
func Format(config *events.Config) ([]byte, error) {
	data, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	root := document.Content[0]
	tidy(root, "")
	root.Style = 0

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return out.Bytes(), err
}

// tidy restyles a node parsed from JSON so that it prints as idiomatic YAML. key is the node's key in its parent.
func tidy(node *yaml.Node, key string) {
	node.Style = 0
	switch {
	case isNull(node): // in a config's JSON, null is always an empty list
		*node = yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			tidy(item, key)
		}
		if allScalars(node) {
			node.Style = yaml.FlowStyle
		}
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			tidy(pair[0], "")
			tidy(pair[1], pair[0].Value)
			if slices.Contains(amountKeys, key) && events.CountsBytes(pair[0].Value) {
				addByteUnit(pair[1])
			}
		}
		if allScalars(node) && key != "queues" && len(node.Content) <= 2*maxInline {
			node.Style = yaml.FlowStyle
		}
	}
}

func allScalars(node *yaml.Node) bool {
	return !slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode })
}

// byteUnits are in the order of their size, largest first.
var byteUnits = []struct {
	suffix string
	bytes  events.Quantity
}{{"Ti", events.TiB}, {"TB", 1e12}, {"Gi", events.GiB}, {"GB", 1e9}, {"Mi", events.MiB}, {"MB", 1e6}}

// addByteUnit rewrites a number of bytes in the largest unit that holds it exactly.
func addByteUnit(node *yaml.Node) {
	size, err := strconv.ParseInt(node.Value, 10, 64)
	if err != nil || size == 0 {
		return
	}
	for _, unit := range byteUnits {
		if size%int64(unit.bytes) == 0 {
			node.SetString(strconv.FormatInt(size/int64(unit.bytes), 10) + unit.suffix)
			return
		}
	}
}
