package allocator

import (
	"cmp"
	"strconv"

	"github.com/allot/allot/events"
)

// The wire has keys that these rules do not act on. Each is refused by name,
// so that nobody relies on one that does nothing.

func unsupported(used bool, what string, path ...string) *events.Error {
	if !used {
		return nil
	}
	return &events.Error{Code: events.CodeUnsupported, Path: path, Message: "this release does not support " + what}
}

func unsupportedInRequest(r *events.Request) *events.Error {
	if !r.Gang && r.Estimate == 0 {
		return nil
	}
	return cmp.Or(unsupported(r.Gang, "gangs", "gang"), unsupported(r.Estimate != 0, "planning by estimates", "estimate"))
}

func unsupportedInConfig(c *events.Config) *events.Error {
	return cmp.Or(
		unsupported(c.Placement == events.PlacementDefrag, "defrag", "placement"),
		unsupportedInQueues(c.Queues))
}

func unsupportedInQueues(queues []events.Queue) *events.Error {
	for i := range queues {
		if err := unsupportedInQueue(&queues[i]); err != nil {
			err.Path = append([]string{"queues", "[" + strconv.Itoa(i) + "]"}, err.Path...)
			return err
		}
	}
	return nil
}

func unsupportedInQueue(q *events.Queue) *events.Error {
	if q.Template != nil {
		if err := unsupportedInQueue(q.Template); err != nil {
			err.Path = append([]string{"template"}, err.Path...)
			return err
		}
	}
	return cmp.Or(
		unsupported(q.Ordering == events.OrderingShort, "the ordering short", "ordering"),
		unsupported(q.MaxRun != nil, "max_run", "max_run"),
		unsupported(q.Backfill != nil, "backfill", "backfill"),
		unsupportedInQueues(q.Queues))
}
