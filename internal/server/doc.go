// Package server is what `allot serve` runs. Every server connects to a broker or embeds one, follows the logs into a
// projector, saves checkpoints and answers queries. The server that holds the lease also runs the processor and retention.
//
// [Start] brings the parts up, in the order given in start.go. A missing message in either log, or a decision made by later
// rules, stops the server with an error. While a log has no leader, every query but status is answered with unavailable.
//
// The config file is sent only if it differs from the last one that a server put in force, so a restart does not undo
// `allot config apply`. The server compares it with the last config in the logs from the sender "serve", and with a hash in
// the bucket ALLOT_SERVE. If the allocator rejects the file, the start fails with the reason.
//
// With the embedded broker, the processor stores a step only when the disk has space for all of it. As the disk fills,
// checkpoints stop first, then inputs, then decisions, and history last. See space.go and overload_guard.go.
package server
