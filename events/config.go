package events

import (
	"cmp"
	"time"
)

// Config is a cluster's whole configuration. Every key is optional.
type Config struct {
	Calculator Calculator `json:"calculator,omitempty"`
	Placement  Placement  `json:"placement,omitempty"`
	// NodeTimeout is how long a node may be silent before it is lost. With 0, no node or allocation is ever lost.
	NodeTimeout  *Duration   `json:"node_timeout,omitempty"`
	LocalityWait *Duration   `json:"locality_wait,omitempty"`
	BorrowWait   *Duration   `json:"borrow_wait,omitempty"`
	ReserveAfter *Duration   `json:"reserve_after,omitempty"`
	Preemption   *Preemption `json:"preemption,omitempty"`
	// HalfLife orders queues, and the users of a fair leaf, by their past use too, which fades by half in this time. Queues inherit it.
	HalfLife *Duration `json:"half_life,omitempty"`
	// MaxLosses ends an index whose node has been lost soon after its start this many times running. With 0 there is no limit.
	MaxLosses *int `json:"max_losses,omitempty"`
	// MinAllocation rounds each requested amount up to a multiple of the amount given here.
	MinAllocation Resources `json:"min_allocation,omitempty"`
	// SharedPartitions lend their idle resources to requests for the default partition.
	SharedPartitions []string      `json:"shared_partitions,omitempty"`
	Groups           Map[[]string] `json:"groups,omitempty"`
	// Admins are the users and @groups who may act on anyone's requests.
	Admins   []string  `json:"admins,omitempty"`
	Mappings []Mapping `json:"mappings,omitempty"`
	// Queues are the children of root.
	Queues []Queue `json:"queues,omitempty"`

	// Replaces makes the input conditional. If it is set, and is not the [Config.Version] of the
	// config in force, the input is rejected with [CodeStale]. It is not stored with the config.
	Replaces string `json:"replaces,omitempty"`

	// Unread describes an unknown key that [Config.UnmarshalJSON] skipped, or is empty. It is never sent.
	Unread string `json:"-"`
}

// Preemption says whether running work is stopped for a waiting request, after how long, and how long the work has to stop.
type Preemption struct {
	Enabled bool      `json:"enabled"`
	After   *Duration `json:"after,omitempty"`
	Grace   *Duration `json:"grace,omitempty"`
	// MaxTurn is the most running time that a request can earn for a turn. With 0 there are no turns.
	MaxTurn *Duration `json:"max_turn,omitempty"`
}

// Mapping chooses the queue of a request that names none. It has a User, which
// may be "*", or a Group. In Queue, %user stands for the user's name.
type Mapping struct {
	User  string `json:"user,omitempty"`
	Group string `json:"group,omitempty"`
	Queue string `json:"queue"`
}

// Queue configures one queue. A key that is nil or empty is inherited, or has its default.
type Queue struct {
	Name     string     `json:"name,omitempty"`
	Capacity *Share     `json:"capacity,omitempty"`
	Max      *Share     `json:"max,omitempty"`
	Priority int        `json:"priority,omitempty"`
	State    QueueState `json:"state,omitempty"`
	// Allow lists the users and @groups who may submit. An empty list is nobody. In a template, it may list [LeafUser].
	Allow  *[]string `json:"allow,omitempty"`
	Admins []string  `json:"admins,omitempty"`
	// Partitions lists those that the queue may name, besides the default one.
	Partitions       *[]string           `json:"partitions,omitempty"`
	DefaultPartition string              `json:"default_partition,omitempty"`
	OnPartition      Map[PartitionShare] `json:"on_partition,omitempty"`
	MaxAllocation    Resources           `json:"max_allocation,omitempty"`
	MaxPriority      *int                `json:"max_priority,omitempty"`
	MaxRun           *Duration           `json:"max_run,omitempty"`
	MaxGrace         *Duration           `json:"max_grace,omitempty"`
	MaxRunningApps   *int                `json:"max_running_apps,omitempty"`
	MaxPending       *int                `json:"max_pending,omitempty"`
	Preemptible      *bool               `json:"preemptible,omitempty"`
	Ordering         Ordering            `json:"ordering,omitempty"`
	// HalfLife orders the queues under this one, or the users of a fair leaf. With 0, past use does not count.
	HalfLife        *Duration   `json:"half_life,omitempty"`
	Backfill        *bool       `json:"backfill,omitempty"`
	MinUserPercent  *Number     `json:"min_user_percent,omitempty"`
	UserLimitFactor *Number     `json:"user_limit_factor,omitempty"`
	UserWeights     Map[Number] `json:"user_weights,omitempty"`
	// Template configures the leaves that are created under this queue when a request first names them.
	Template *Queue `json:"template,omitempty"`
	// MaxLeaves is how many leaves of the template may have work at once.
	MaxLeaves *int    `json:"max_leaves,omitempty"`
	Queues    []Queue `json:"queues,omitempty"`
}

// LeafUser, in the allow list of a template, stands for the user that each leaf is named for.
const LeafUser = "%user"

// PartitionShare is a queue's capacity and max on a partition other than the default one.
type PartitionShare struct {
	Capacity *Share `json:"capacity,omitempty"`
	Max      *Share `json:"max,omitempty"`
}

// Calculator says which resources count when the allocator compares shares and fits requests.
type Calculator string

// The calculators.
const (
	CalculatorDominant Calculator = "dominant" // every resource must fit
	CalculatorMemory   Calculator = "memory"   // shares are by memory, and cpu never blocks
)

func (Calculator) choices() []string { return []string{"dominant", "memory"} }

// Placement is the policy for choosing among the nodes that a request fits.
// If it is not set, work that asks for a GPU goes by [PlacementDefrag], and other work by [PlacementSpread].
type Placement string

// The placements.
const (
	PlacementSpread Placement = "spread"
	PlacementPack   Placement = "pack"
	PlacementDefrag Placement = "defrag"
)

func (Placement) choices() []string { return []string{"spread", "pack", "defrag"} }

// Ordering is the order in which a leaf queue serves its requests.
type Ordering string

// The orderings.
const (
	OrderingFIFO   Ordering = "fifo"
	OrderingFair   Ordering = "fair"
	OrderingStrict Ordering = "strict"
	OrderingShort  Ordering = "short"
)

func (Ordering) choices() []string { return []string{"fifo", "fair", "strict", "short"} }

// QueueState says whether a queue takes new requests.
type QueueState string

// The states of a queue.
const (
	QueueRunning QueueState = "running"
	QueueStopped QueueState = "stopped"
)

func (QueueState) choices() []string { return []string{"running", "stopped"} }

// DefaultQueue is the leaf for a request that names no queue and matches no mapping.
const DefaultQueue = "default"

// WithDefaults returns a copy with every cluster-wide default filled in. A config with no queues gets [DefaultQueue].
// Placement stays unset, since no one value means the same.
func (c Config) WithDefaults() *Config {
	seconds := func(n time.Duration) *Duration { return new(Duration(n * time.Second)) }
	c.Replaces = ""
	c.Calculator = cmp.Or(c.Calculator, CalculatorDominant)
	c.NodeTimeout = cmp.Or(c.NodeTimeout, seconds(60))
	c.LocalityWait = cmp.Or(c.LocalityWait, seconds(3))
	c.BorrowWait = cmp.Or(c.BorrowWait, seconds(5))
	c.ReserveAfter = cmp.Or(c.ReserveAfter, seconds(30))
	c.MaxLosses = cmp.Or(c.MaxLosses, new(3))
	given := cmp.Or(c.Preemption, &Preemption{})
	c.Preemption = &Preemption{
		Enabled: given.Enabled, After: cmp.Or(given.After, seconds(30)), Grace: cmp.Or(given.Grace, seconds(15)),
		MaxTurn: cmp.Or(given.MaxTurn, new(Duration(3*day))),
	}
	if len(c.Queues) == 0 {
		c.Queues = []Queue{{Name: DefaultQueue}}
	}
	return &c
}
