package web

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector/ledger"
)

const (
	curveColumns   = 60
	curveLeaves    = 7
	reportsPerPage = 100
)

type curvesReply struct {
	ledger.Curves
	Edges []events.Time `json:"edges"`
	// LacksHistory is true if there are no curves yet.
	LacksHistory bool `json:"lacks_history,omitempty"`
}

// curvesView is the use of the parameter resource over the last millis milliseconds.
func curvesView(ctx context.Context, s Scene) (reply curvesReply, err error) {
	millis, _ := strconv.ParseInt(s.Params.Get("millis"), 10, 64)
	// The edges are multiples of the step, so that a column keeps its height as it moves left.
	step := events.Time(max(millis/curveColumns, 1))
	last := (s.Now - 1) / step * step
	for i := events.Time(curveColumns - 1); i >= 0; i-- {
		reply.Edges = append(reply.Edges, max(last-i*step, 0))
	}
	reply.Edges = append(reply.Edges, s.Now)
	ctx, cancel := context.WithTimeout(ctx, historyPatience)
	defer cancel()
	reply.Curves, err = s.Projector.Curves(ctx, ledger.CurvesPart{Resource: s.Params.Get("resource"), Edges: reply.Edges, Leaves: curveLeaves})
	if reply.LacksHistory = isUnavailable(err); reply.LacksHistory {
		return reply, nil
	}
	return reply, err
}

type reportReply struct {
	From    events.Time `json:"from"`
	To      events.Time `json:"to"`
	Trimmed bool        `json:"trimmed"`
	// Names is how many of the first columns say what a row stands for.
	Names    int        `json:"names"`
	Headings []string   `json:"headings"`
	Rows     [][]string `json:"rows"`
	Total    []string   `json:"total,omitempty"`
	Page     Page       `json:"page"`
}

// reportView is a page of the command line's table of usage, in hours.
func reportView(ctx context.Context, s Scene) (reportReply, error) {
	usage, err := wholeUsage(ctx, s)
	if err != nil {
		return reportReply{}, err
	}
	table := text.UsageRows(usage, text.Hours, func(heading string) string { return heading })
	page := pageOf(len(usage.Usage), s.PageNumber("page"), reportsPerPage)
	reply := reportReply{From: usage.From, To: usage.To, Trimmed: usage.Trimmed != nil, Names: 1, Headings: table[0], Rows: table[1:][page.From:page.To], Page: page}
	if usage.By == "" {
		reply.Names = 2
	}
	if len(usage.Usage) > 1 {
		reply.Total = table[len(table)-1]
	}
	return reply, nil
}

func reportCSV(ctx context.Context, s Scene) (string, error) {
	usage, err := wholeUsage(ctx, s)
	if err != nil {
		return "", err
	}
	return text.UsageCSV(usage, text.Hours), nil
}

// wholeUsage returns the usage that the scene's parameters select.
func wholeUsage(ctx context.Context, s Scene) (*events.UsageReply, error) {
	params := url.Values{}
	for _, name := range []string{"from", "to", "since", "queue", "user", "by"} {
		if s.Params.Has(name) {
			params[name] = s.Params[name]
		}
	}
	q, err := events.DecodeURLQuery(events.QueryUsage, params)
	if err != nil {
		return nil, err
	}
	return s.Projector.WholeUsage(ctx, q.(*events.UsageQuery), s.Now)
}

func sendCSV(w http.ResponseWriter, answer Answer) {
	if answer.Error != nil {
		status := http.StatusBadRequest
		if answer.Error.Code == events.CodeUnavailable {
			status = http.StatusServiceUnavailable
		}
		http.Error(w, answer.Error.Message, status)
		return
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="usage.csv"`)
	_, _ = io.WriteString(w, answer.Reply.(string)) // if the asker has gone, there is nobody to tell
}
