package snapshot

// Version is that of the checkpoints that this release writes and reads.
const Version = version
