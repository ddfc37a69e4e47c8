package ledger

// Version is that of the ledger that this release keeps on disk.
const Version = version
