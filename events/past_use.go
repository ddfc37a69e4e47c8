package events

// PastUse is what a queue, or a user in a fair leaf, has used under a half_life.
type PastUse struct {
	// Queue is the queue itself, or the leaf of the User.
	Queue string `json:"queue"`
	User  string `json:"user,omitempty"`
	// Past is the mean use over all time, in which a moment counts half as much for each half-life that has passed since.
	Past Resources `json:"past"`
	Used Resources `json:"used"`
	// Guarantee is set for a queue.
	Guarantee Resources `json:"guarantee,omitempty"`
}

// PutBehind says that past use has put a request's queue, or its user, behind others that have work waiting.
type PutBehind struct {
	HalfLife Duration `json:"half_life"`
	Own      PastUse  `json:"own"`
	// Ahead has the first few that go first and have less past use for their share, and AheadCount counts them all.
	Ahead      []PastUse `json:"ahead"`
	AheadCount int       `json:"ahead_count"`
}
