// Package snapshot is the format of a checkpoint, and a store of checkpoints in Pebble.
//
// A checkpoint is the allocator's state after some step, with its position in both logs. The store is only a cache:
// if a checkpoint in it is missing or damaged, the state is rebuilt from the logs and the checkpoints in JetStream.
//
// Every later release reads the format.
package snapshot
