//go:build !linux

package peer

var lookups []Lookup
