package events

// CutShort reports whether an allocation ended for good in a way that no exit code explains:
// it could not start, reached its time limit, or was lost or preempted.
func (f *Released) CutShort() bool {
	return !f.Requeued && (f.FailedToStart || f.Overran || f.Reason == ReleaseLost || f.Reason == ReleasePreempted)
}

// FirstCutShort returns the first release that was [Released.CutShort], or nil.
func (list Decisions) FirstCutShort() *Released {
	for _, d := range list {
		if released, ok := d.Fact.(*Released); ok && released.CutShort() {
			return released
		}
	}
	return nil
}
