package web

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// worded is a reply of the API with the lines that the command line prints for it, so that there is one wording.
type worded struct {
	Reply json.RawMessage `json:"reply"`
	Lines []string        `json:"lines,omitempty"`
}

// serveWorded sends a refusal with status 200 too: a page expects some, and a browser would log each as an error.
func (ask Ask) serveWorded(w http.ResponseWriter, r *http.Request) {
	status, reply := ask(r)
	answer := worded{Reply: reply}
	if status == http.StatusOK {
		var err error
		if answer.Lines, err = word(events.QueryName(r.PathValue("query")), reply); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // if the asker has gone, there is nobody to tell
}

// word gives the lines of an explanation, or one for each decision of a history.
func word(query events.QueryName, reply []byte) (lines []string, err error) {
	if query == events.QueryWhy {
		var why events.WhyReply
		if err := json.Unmarshal(reply, &why); err != nil {
			return nil, err
		}
		return strings.Split(strings.TrimSpace(text.Why(why.Why, why.Time)), "\n"), nil
	}
	if query == events.QueryHistory {
		var history events.HistoryReply
		err = json.Unmarshal(reply, &history)
		for _, d := range history.Decisions {
			lines = append(lines, text.Detail(d))
		}
	}
	return lines, err
}
