package projector

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// scale adds nodes to a clone of the allocator. It stops halfway to the query's deadline, since a part of the answer can be acted on.
func scale(ctx context.Context, trial *allocator.Allocator, q *events.ScaleQuery) (events.Reply, error) {
	shape, err := shapeOf(trial, q)
	if err != nil {
		return nil, err
	}
	deadline, limited := ctx.Deadline()
	stop := deadline.Add(-time.Until(deadline) / 2)
	reply := &events.ScaleReply{Moment: momentOf(trial), Shape: shape}
	scaling, refusal := trial.Scale(shape, cmp.Or(q.Max, events.MaxScaleNodes), func() bool { return limited && time.Now().After(stop) })
	if refusal != nil {
		return nil, refusal
	}
	reply.Scaling = scaling
	return reply, nil
}

func shapeOf(state *allocator.Allocator, q *events.ScaleQuery) (events.NodeShape, error) {
	model := events.NodeDescription{Partition: events.DefaultPartition, Resources: q.Resources}
	if q.Like != "" {
		node, _, known := state.Node(q.Like)
		if !known {
			return events.NodeShape{}, refuse(events.CodeNotFound, "like: there is no node %s, live or lost", q.Like)
		}
		if model = node.NodeDescription; node.Withdrawn != nil {
			model.Resources = node.Withdrawn
		}
	}
	shape := model.Shape()
	shape.Partition = cmp.Or(q.Partition, shape.Partition)
	maps.Copy(shape.Attributes, q.Attributes)
	maps.DeleteFunc(shape.Resources, func(_ string, amount events.Quantity) bool { return amount <= 0 }) // as in a decoded heartbeat
	if len(shape.Resources) == 0 {
		return shape, refuse(events.CodeInvalid, "such a node would offer nothing; give its resources")
	}
	return shape, nil
}
