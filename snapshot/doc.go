// Package snapshot is the format of a checkpoint, and a store of checkpoints in Pebble.
//
// A checkpoint is the allocator's state after some step, with its place in both logs.
// It is only a cache: whatever is wrong with one, an older one or the logs stand in for it.
//
// Every later release reads the format. The Go API is no promise to other programs.
package snapshot
