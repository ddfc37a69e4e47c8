// Package lease elects the active server, which is the one that runs the processor.
//
// The lease is a key in the bucket ALLOT_LEASE. Its holder rewrites the key every second, on condition that the revision
// has not changed. Each renewal says how far the holder has decided, because an input such as a heartbeat leaves no
// decision to show that. A standby takes the key after watching it go unchanged for the lease's duration (--lease), not
// counting time in which it could not read the key. No clocks are compared.
//
// Safety does not depend on the lease: the fence on the decision log is what keeps two processors from forking it. So a
// holder that cannot renew keeps working until it sees another server's name in the key. A holder that stalls releases
// the key, and does not take it back for one duration.
//
// Any sender can overwrite a key whose name it knows (see package journal). So the holder also writes a copy of the lease,
// and the names of that copy and of each standby's key include a secret.
package lease
