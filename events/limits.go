package events

// MaxUncommonResources is how many distinct resources a cluster's nodes may have, not counting cpu, memory, gpu and disk.
const MaxUncommonResources = 256

// Limits on one input. Past any of them, the input is rejected.
const (
	MaxBodyBytes     = 256 << 10
	MaxConfigBytes   = 768 << 10
	MaxCount         = 100_000
	MaxResourceNames = 32
	MaxDependencies  = 10_000
	MaxRetries       = 100
	MaxReasonBytes   = 256

	maxNameBytes    = 253
	maxGangCount    = 4096
	maxPayloadBytes = 64 << 20 // payload times count
	maxConstraints  = 64
	maxLabels       = 32
	maxNodeGPUs     = 1024
	maxEchoBytes    = 80 // of a sender's text, when an error quotes it

	// A config must still fit one NATS message once it is part of a decision.
	maxEncodedConfigBytes = 960 << 10
)
