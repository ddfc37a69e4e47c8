package projector

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

// SetLedger lets the projector answer history and usage queries. Call it before the first query.
func (p *Projector) SetLedger(l *ledger.Ledger) { p.ledger = l }

// ledgerCursor is the page token of a history or usage query. All pages are read as of the first page's moment.
type ledgerCursor[Key any] struct {
	At    events.Moment `json:"at"`
	After Key           `json:"after"`
	// Trimmed is what the first page found trimmed. A later page that finds otherwise is refused.
	Trimmed *events.Moment `json:"trimmed,omitempty"`
}

func ledgerStart[Key any](p *Projector, q events.Query, token string, now events.Moment) (ledgerCursor[Key], error) {
	start, err := pageStart[ledgerCursor[Key]](q, token)
	switch {
	case p.ledger == nil:
		return start, refuse(events.CodeUnsupported, "%s is not kept here", q.Name())
	case token == "":
		start.At = now
	// Seq is not compared: the first page may come from a server that is ahead only by inputs that had no decisions.
	case err == nil && (start.At.N > now.N || start.At.Time < 0):
		return start, refuse(events.CodeExpired, "page: it is of a moment that this log has not reached; start again")
	}
	return start, err
}

// checkTrim records what a page found trimmed, and expires a later page if a trim has happened since the first. Otherwise it returns err.
func (start *ledgerCursor[Key]) checkTrim(token string, trimmed *events.Moment, err error) error {
	var whole events.Moment
	moved := err == nil && *cmp.Or(trimmed, &whole) != *cmp.Or(start.Trimmed, &whole)
	if token != "" && (moved || ledger.IsNotKept(err)) {
		return refuse(events.CodeExpired, "page: the log has been trimmed since the first page; start again")
	}
	start.Trimmed = trimmed
	return err
}

func (p *Projector) history(ctx context.Context, q *events.HistoryQuery, asker string) (events.Reply, error) {
	tally, now := p.tallyOf(q.Request)
	start, err := ledgerStart[uint64](p, q, q.Page, now)
	if err != nil {
		return nil, err
	}
	reply, spent, more := &events.HistoryReply{Moment: start.At, Decisions: events.Decisions{}}, 0, false
	part := ledger.StoryPart{Asker: asker, Request: q.Request, Accepted: q.Accepted, After: start.After}
	reply.Story, err = p.ledger.Story(ctx, start.At, part, func(d events.Decision) bool {
		spent += jsonSize(d) + len(",")
		if taken := len(reply.Decisions); taken == rowLimit(q.Limit) || taken > 0 && spent > pageBytes {
			more = true
			return false
		}
		reply.Decisions = append(reply.Decisions, d)
		return true
	})
	err = start.checkTrim(q.Page, reply.Trimmed, err)
	switch {
	case err != nil:
		return nil, err
	case reply.Request == "" && q.Accepted != 0:
		return nil, refuse(events.CodeNotFound, "decision %d did not accept a request %s", q.Accepted, q.Request)
	case reply.Request == "":
		return nil, refuse(events.CodeNotFound, "there has been no request %s", q.Request)
	case start.At.N == now.N && (reply.State == events.PhaseWaiting || reply.State == events.PhaseRunning):
		reply.Tally = tally
	}
	// A long list of failed indexes leaves less room for decisions.
	if n := rowsThatFit(reply.Decisions, 0, jsonSize(reply.Tally)); more || n < len(reply.Decisions) {
		reply.Decisions, start.After = reply.Decisions[:n], reply.Decisions[n-1].N
		reply.Next = pageToken(q, start)
	}
	return reply, nil
}

// tallyOf returns the present tally of a live array, or nil.
func (p *Projector) tallyOf(id events.RequestID) (*events.Tally, events.Moment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state.Tally(id), p.moment()
}

func (p *Projector) usage(ctx context.Context, q *events.UsageQuery) (events.Reply, error) {
	start, err := ledgerStart[*ledger.Account](p, q, q.Page, p.Moment())
	if err != nil {
		return nil, err
	}
	part, exists := ledger.UsagePart{User: q.User, By: q.By, After: start.After}, false
	part.From, part.To = period(q, start.At.Time)
	part.Queue, exists = p.pathOf(q.Queue)
	var trimmed *events.Moment
	if start.Trimmed != nil { // another server may not have seen that trim yet
		part.From = max(part.From, min(start.Trimmed.Time, part.To))
	}
	page := scan(func(yield func(*ledger.Account, events.Usage) bool) {
		trimmed, err = p.ledger.Usage(ctx, start.At, part, func(key ledger.Account, u events.Usage) bool {
			exists = true
			return yield(&key, u)
		})
	}, q.Limit, func(u *events.Usage) bool { return len(u.ResourceSeconds) > 0 })
	err = start.checkTrim(q.Page, cmp.Or(trimmed, start.Trimmed), err)
	switch {
	case err != nil:
		return nil, err
	case !exists && q.Page == "":
		return nil, noUsageOf(q.Queue)
	}
	page.cutToSize()
	reply := &events.UsageReply{Moment: start.At, From: part.From, To: part.To, Trimmed: start.Trimmed, By: q.By, Usage: page.rows}
	if trimmed != nil {
		reply.From = trimmed.Time
	}
	start.After = page.last
	if page.more {
		reply.Next = pageToken(q, start)
	}
	return reply, nil
}

// WholeUsage answers a query in one page. What runs is counted up to now, which may be later than the last input.
func (p *Projector) WholeUsage(ctx context.Context, q *events.UsageQuery, now events.Time) (*events.UsageReply, error) {
	if p.ledger == nil {
		return nil, refuse(events.CodeUnsupported, "usage is not kept here")
	}
	reply := &events.UsageReply{Moment: p.Moment(), By: q.By}
	reply.From, reply.To = period(q, now)
	queue, exists := p.pathOf(q.Queue)
	part := ledger.UsagePart{From: reply.From, To: reply.To, Queue: queue, User: q.User, By: q.By}
	trimmed, err := p.ledger.Usage(ctx, reply.Moment, part, func(_ ledger.Account, u events.Usage) bool {
		exists = true
		if len(u.ResourceSeconds) > 0 {
			reply.Usage = append(reply.Usage, u)
		}
		return true
	})
	if trimmed != nil {
		reply.From, reply.Trimmed = trimmed.Time, trimmed
	}
	if err == nil && !exists {
		err = noUsageOf(q.Queue)
	}
	return reply, err
}

func noUsageOf(queue string) error {
	return refuse(events.CodeNotFound, "there is no queue %.300q; one that is gone, or that shares its name, needs its path", queue)
}

// period returns the query's period, cut off at now.
func period(q *events.UsageQuery, now events.Time) (from, to events.Time) {
	from, to = q.From, cmp.Or(q.To, now)
	if q.Since != 0 {
		from = max(0, to-events.Time(time.Duration(q.Since).Milliseconds()))
	}
	return min(from, now), min(to, now)
}

// pathOf resolves a queue's name. An unknown name is treated as the path of a removed queue, which may still have usage.
func (p *Projector) pathOf(queue string) (path string, exists bool) {
	if queue == "" {
		return events.RootQueue, true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	path, exists = p.state.ResolveQueue(queue)
	if !exists {
		path = events.RootQueue + "." + strings.TrimPrefix(queue, events.RootQueue+".")
	}
	return path, exists
}
