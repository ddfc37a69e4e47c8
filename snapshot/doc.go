// Package snapshot is the format of a checkpoint, and a store of checkpoints in Pebble.
//
// A checkpoint is the allocator's state after some step, with its place in both logs.
// The store is only a cache: whatever is wrong with a checkpoint in it, the logs and their own checkpoints stand in.
//
// Every later release reads the format. The Go API is no promise to other programs.
package snapshot
