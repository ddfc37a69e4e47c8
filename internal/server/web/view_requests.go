package web

import (
	"context"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

const (
	// listRows is the size of a page of requests.
	listRows = 50
	// shownDependencies is how many a row links to. The others are only counted.
	shownDependencies = 3
)

// requestRow is a request in a list.
type requestRow struct {
	events.RequestView
	Gang bool `json:"gang,omitempty"`
	// HowItEnded is how the allocation that spoilt a finished request ended.
	HowItEnded string              `json:"how_it_ended,omitempty"`
	After      []events.Dependency `json:"after,omitempty"`
	AfterCount int                 `json:"after_count,omitempty"`
	NotBefore  events.Time         `json:"not_before,omitempty"`
	Map        *indexMap           `json:"map,omitempty"`
}

func requestRows(details []allocator.RequestDetail) []requestRow {
	rows := make([]requestRow, len(details))
	for i := range details {
		r := &details[i]
		rows[i] = requestRow{
			RequestView: r.RequestView, Gang: r.Gang, HowItEnded: text.Failure(r.Ending), NotBefore: r.NotBefore,
			After: r.After[:min(len(r.After), shownDependencies)], AfterCount: len(r.After), Map: mapIndexes(r, stripCells),
		}
		rows[i].Tally, rows[i].Indexes = nil, "" // they may be long, and the map stands for them
	}
	return rows
}

type requestsReply struct {
	Hints filterHints  `json:"hints"`
	Page  Page         `json:"page"`
	Rows  []requestRow `json:"rows"`

	Waiting  int `json:"waiting"`
	Running  int `json:"running"`
	Finished int `json:"finished"`
	// LacksHistory is true if the finished requests cannot be read yet.
	LacksHistory   bool        `json:"lacks_history,omitempty"`
	TrimmedThrough events.Time `json:"trimmed_through,omitempty"`
}

// requestsView lists a page of the requests that pass the URL's filters.
func requestsView(ctx context.Context, scene Scene) (requestsReply, error) {
	filter, hints := readFilter(scene)
	readStateAndReason(scene, &filter, &hints)
	if hints.any() {
		return requestsReply{Hints: hints, Page: pageOf(0, 1, listRows), Rows: []requestRow{}}, nil
	}
	selection := scene.Projector.Select(filter)
	patient, cancel := context.WithTimeout(ctx, historyPatience)
	defer cancel()
	err := selection.AddFinished(patient)
	if err != nil && !isUnavailable(err) {
		return requestsReply{}, err
	}
	reply := requestsReply{
		Page: pageOf(selection.Len(), scene.PageNumber("page"), listRows), LacksHistory: err != nil, TrimmedThrough: selection.TrimmedThrough,
		Waiting: selection.Waiting, Running: selection.Running, Finished: selection.Finished,
	}
	if selection.Len() == 0 {
		reply.Hints.noteQueue(scene, filter.Queue)
	}
	details, err := selection.Rows(ctx, reply.Page.From, reply.Page.To)
	reply.Rows = requestRows(details)
	return reply, err
}
