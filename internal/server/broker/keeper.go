package broker

// Keeper looks after a broker's files, which NATS cuts short wherever it finds damage.
type Keeper interface {
	// BeforeStart is called before each start and restart, which its error stops.
	BeforeStart() error
	// BeforeCut is given a block file in which NATS has found damage. NATS waits for it, with the block locked.
	BeforeCut(path string)
}

type noKeeper struct{}

func (noKeeper) BeforeStart() error { return nil }
func (noKeeper) BeforeCut(string)   {}
