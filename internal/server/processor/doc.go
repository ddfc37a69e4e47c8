// Package processor runs the allocator between the two logs. It reads inputs, appends their decisions, and sends ticks.
//
// # Deciding
//
// A processor starts from a copy of the projector's state, finishes any step that a crash cut short, and then decides new
// inputs. Inputs that have already arrived, or that were stored as one batch, are decided together for up to 20 ms. A step's
// decisions may span several appends, but queries and checkpoints see only whole steps.
//
// One append is under way at a time, and each is fenced: it names the log's last sequence, and the broker refuses it if
// the log has grown. After a refusal or a timeout, the processor reads what lies past its fence:
//
//   - If there is nothing, it sends the same append again.
//   - Its own decision counts as stored, whichever processor stored it.
//   - A foreign message moves the fence forward.
//   - A different decision makes it recover from the logs, because a recorded decision always stands.
//
// So any number of processors can run on the same logs without forking them. A missing message, or a decision made by
// later rules, stops the processor with an error.
//
// # Ticks
//
// The processor sends a tick only when something is due, and only after catching up with the input log:
//
//   - A request's deadline or a node's timeout: when the log's clock passes it, and at least 50 ms after the last tick.
//   - A review of vetoes whose reasons may have changed: at most once a second.
//   - A checkpoint (mark): after 100,000 inputs and decisions, or as many as there are live objects if that is more.
//   - An upgrade, or a shift of the log's clock: at once.
//   - A new log's opened decision (open): a minute after the first input. The server sends one sooner if an older release stands by.
//
// # Outages
//
// An outage of Allot itself must not make nodes look dead. The processor asks the broker for the input log's end and time
// five times a second, or once a second while idle. A tick has spare_nodes set until a whole node_timeout has passed
// since the processor started, and since the last of these:
//
//   - A call to the broker failed, or a renewal of the lease did.
//   - The input log was full, or the embedded broker refused inputs.
//   - A replica of the input log fell silent. This adds a second node_timeout, for nodes to move to another NATS server.
//   - A backlog, or a pause of the process, delayed the next answer by more than the tolerance.
//   - The log's clock and the process's monotonic clock drifted apart by more than the tolerance.
//
// The tolerance is a quarter of node_timeout, but at least 250 ms and at most 5 s. A tick that does not spare nodes has
// spare_after set one tolerance ahead, in case an outage delays the tick itself.
package processor
