// Package journal stores a cluster's input log, decision log and shared checkpoints in JetStream. It creates the streams,
// reads them without gaps, and appends decisions behind a fence (see [Journal.Append]).
//
// # Stored acks
//
// NATS permissions do not cover reply subjects. So any sender can make the broker publish an ack on a subject of the
// sender's choice, and a stream that listens there stores the ack. The defences are:
//
//   - In the decision log, a message that does not extend the chain is foreign, and readers skip it.
//   - Each foreign message moves the fence, so a steady flow of them could shut the processor out. After four refused
//     appends in a row, an unreplicated decision log moves for good from allot.commit.> to allot.commit-<secret>.>. Other
//     servers learn the new subjects from the stream's settings, and the stored subjects do not change. The release with
//     rules 1 can then no longer append, and refuses the stream at start.
//   - In a bucket, a value that matters has a secret key ([Journal.SecretKey]) or a copy in the metadata ([Journal.Pin]).
//   - In the object store, a message describes a checkpoint only if its body names one.
//   - Nothing asks the broker for all the subjects of a stream, since senders can add any number.
//
// # Reading
//
// A reader takes a log from a consumer, which lives on one NATS server. It logs "reading a log starts again", and resumes
// with a new consumer, when:
//
//   - the consumer is deleted or sends no heartbeat for 2 s, or the connection is made again;
//   - the log has had the next message for 2 s, and it has not arrived;
//   - a delivery is lost, or the replica lacks a message that the leader has.
//
// A message that no consumer delivers is fetched from the stream's leader. After 15 s of failures the read ends with an
// error, which a server retries and a command prints.
//
// A replica may be behind, so a message counts as missing only when the stream's leader confirms it. While a log has no
// leader, a server does not trust any replica to say where the log ends. If a replicated log seems shorter than this
// process has already seen it, that is believed only after 30 s.
package journal
