package projector

import (
	"slices"

	"github.com/allot/allot/events"
)

// maxListings is how many lists of queues are cached for their later pages. The order of queues
// changes with every grant, so a page token cannot hold a key: it holds a row number in a cached list.
const maxListings = 4

type queueListing struct {
	at   events.Moment
	rows []events.QueueView
}

// queueCursor is a row of a listing. Only decisions change queues, so the last decision's N identifies the listing.
type queueCursor struct {
	N   uint64
	Row uint
}

func (p *Projector) queues(q *events.QueuesQuery) (events.Reply, error) {
	start, err := pageStart[queueCursor](q, q.Page)
	if err != nil {
		return nil, err
	}
	listing, under, err := p.listQueues(q, start.N)
	if err != nil {
		return nil, err
	}
	rest := func(yield func(queueCursor, events.QueueView) bool) {
		for i := start.Row; i < uint(len(listing.rows)) && yield(queueCursor{listing.at.N, i + 1}, listing.rows[i]); i++ {
		}
	}
	page := scan(rest, q.Limit, func(row *events.QueueView) bool {
		return under(row.Queue) && passes(q.Partition, row.Partition)
	})
	page.cutToSize()
	if page.more {
		p.cacheListing(listing)
	}
	return &events.QueuesReply{Moment: listing.at, Queues: page.rows, Next: page.next(q)}, nil
}

// listQueues returns the current listing for a first page, and the listing as of decision n for a later page.
func (p *Projector) listQueues(q *events.QueuesQuery, n uint64) (queueListing, func(string) bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	under, err := p.subtree(q.Queue)
	switch i := p.listingIndex(n); {
	case err != nil:
		return queueListing{}, nil, err
	case q.Page != "" && i >= 0:
		return p.listings[i], under, nil
	case q.Page != "" && n != p.moment().N:
		return queueListing{}, nil, refuse(events.CodeExpired, "the queues have changed since the first page; start again")
	}
	return queueListing{p.moment(), p.state.Queues()}, under, nil
}

func (p *Projector) listingIndex(n uint64) int {
	return slices.IndexFunc(p.listings, func(l queueListing) bool { return l.at.N == n })
}

func (p *Projector) cacheListing(listing queueListing) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listingIndex(listing.at.N) < 0 {
		p.listings = append(p.listings, listing)
		p.listings = slices.Delete(p.listings, 0, max(0, len(p.listings)-maxListings))
	}
}
