package web

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/projector/timeline"
)

// timelinePatience bounds a timeline's forecast, so that a long queue does not make the page slow to update.
const timelinePatience = 100 * time.Millisecond

// timelineMostEnded is how many ended allocations a chart may read. Tests lower it.
var timelineMostEnded = 300_000

type timelinePeriod struct {
	name   string
	millis events.Time
}

var timelinePeriods = []timelinePeriod{
	{"1 minute", 6e4}, {"5 minutes", 3e5}, {"15 minutes", 9e5}, {"1 hour", 36e5}, {"6 hours", 216e5}, {"1 day", 864e5}, {"7 days", 6048e5}, {"30 days", 2592e6},
}

// timelineOption is a parameter's value in force, and those that it may have.
type timelineOption struct {
	Value  string   `json:"value"`
	Values []string `json:"values"`
}

// timelineOptionOf falls back to the first value.
func timelineOptionOf(asked string, values ...string) timelineOption {
	return timelineOption{chosenOf(values, asked), values}
}

type timelineReply struct {
	*timeline.Chart
	timelineRows
	Period   timelineOption `json:"period"`
	Group    timelineOption `json:"group"`
	Resource timelineOption `json:"resource"`
	By       timelineOption `json:"by"`
	// Trimmed is true if the records begin where they do because the log was trimmed.
	Trimmed bool `json:"trimmed"`
	// TooMany is true if the chart is empty because too many allocations ended in it.
	TooMany bool `json:"too_many"`
	// Nodes counts those in all pages, and Later their claims that begin after the chart ends.
	Nodes int `json:"nodes"`
	Later int `json:"later"`
	// Guesses counts their running allocations that end in the chart only at a guess.
	Guesses int `json:"guesses"`
	// Waiting and Forecast are as in [projector.Holdings].
	Waiting  bool        `json:"waiting"`
	Forecast events.Time `json:"forecast,omitempty"`
}

// timelineView has no forecast, so that the page is drawn at once.
func timelineView(ctx context.Context, s Scene) (*timelineReply, error) {
	return readTimeline(ctx, s, 0)
}

func timelineForecastView(ctx context.Context, s Scene) (*timelineReply, error) {
	return readTimeline(ctx, s, timelinePatience)
}

func readTimeline(ctx context.Context, s Scene, patience time.Duration) (*timelineReply, error) {
	beginning, err := s.Projector.Beginning(ctx)
	if err != nil {
		return nil, err
	}
	known := cmp.Or(beginning.Time, s.Now)
	period := timelinePeriodOf(ctx, s, known)
	config, inventory := s.Projector.ConfigAndInventory()
	reply := newTimelineReply(s, period, inventory)
	frame := timeline.NewFrame(period.millis, s.Now, known)
	param := func(name string) string { return strings.TrimSpace(s.Params.Get(name)) }
	found, err := s.Projector.Holdings(ctx, projector.HoldingsQuery{
		Now: s.Now, Until: frame.Until, Patience: patience, MostEnded: timelineMostEnded,
		SpansQuery: ledger.SpansQuery{
			Since: frame.From, Resource: reply.Resource.Value,
			Node: param("node"), Queue: param("queue"), User: param("user"), Request: events.RequestID(param("request")),
		},
	})
	if reply.TooMany = errors.Is(err, projector.ErrTooManyEnded); reply.TooMany {
		found = new(projector.Holdings)
	} else if err != nil {
		return nil, err
	}
	// Colours are chosen before a group is opened, so that opening it does not change them.
	reply.Chart = timeline.NewChart(frame, found.Nodes, timeline.By(reply.By.Value), reply.Resource.Value)
	reply.KeepColours(leafPaths(events.RootQueue, config.Queues))
	nodes := openedNodes(s, found.Nodes)
	reply.timelineRows = timelineRowsOf(s, reply.Chart, nodes, reply.Group.Value)
	reply.Trimmed, reply.Nodes, reply.Later = beginning.Trimmed, len(nodes), reply.Chart.Later(nodes)
	reply.Guesses, reply.Waiting, reply.Forecast = reply.Chart.Guesses(nodes), found.Waiting, found.Forecast
	return reply, nil
}

func newTimelineReply(s Scene, period timelinePeriod, inventory events.Inventory) *timelineReply {
	attributes := slices.DeleteFunc(slices.Clone(inventory.Attributes), func(name string) bool {
		return name == events.HostAttribute || name == groupByName || name == timeline.Partition
	})
	return &timelineReply{
		Period:   timelineOption{period.name, text.Mapped(timelinePeriods, func(p timelinePeriod) string { return p.name })},
		Group:    timelineOptionOf(s.Params.Get("group"), append([]string{timeline.Partition, groupByName}, attributes...)...),
		Resource: timelineOptionOf(s.Params.Get("resource"), resourcesIn(inventory, events.CPU)...),
		By:       timelineOptionOf(s.Params.Get("by"), string(timeline.ByQueue), string(timeline.ByUser)),
	}
}

func leafPaths(parent string, queues []events.Queue) (paths []string) {
	for _, q := range queues {
		if path := parent + "." + q.Name; len(q.Queues) == 0 {
			paths = append(paths, path)
		} else {
			paths = append(paths, leafPaths(path, q.Queues)...)
		}
	}
	return paths
}

// timelinePeriodOf defaults to an hour, to less for a younger cluster, and to the shortest period that has all of one request.
func timelinePeriodOf(ctx context.Context, s Scene, known events.Time) timelinePeriod {
	if i := slices.IndexFunc(timelinePeriods, func(p timelinePeriod) bool { return p.name == s.Params.Get("period") }); i >= 0 {
		return timelinePeriods[i]
	}
	age := min(s.Now-known, 30*events.Time(time.Minute.Milliseconds()))
	if id := s.Params.Get("request"); id != "" {
		// An id that is refused merely selects nothing.
		first, err := askIn[*events.AllocationsReply](ctx, s, &events.AllocationsQuery{Request: events.RequestID(id), Limit: 1})
		if err == nil && len(first.Allocations) > 0 {
			age = s.Now - first.Allocations[0].Started
		}
	}
	for _, p := range timelinePeriods[1:] { // a minute would show too little of what is ahead
		if timeline.NewFrame(p.millis, s.Now, known).From <= s.Now-age {
			return p
		}
	}
	return timelinePeriods[len(timelinePeriods)-1]
}
