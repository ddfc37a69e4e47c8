// Package past finds earlier moments: on a server from a checkpoint and the
// recorded steps after it, and in a log file by cutting it short. It is no
// promise to other programs.
package past
