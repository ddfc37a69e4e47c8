// Package past reconstructs the cluster at an earlier moment. A server restores a checkpoint and
// applies the recorded steps after it. A log file is simply cut short.
package past
