package projector

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"iter"

	"github.com/allot/allot/events"
)

const (
	// pageBytes bounds a page's rows, so that the whole reply fits in a NATS message of 1 MiB.
	pageBytes = 768 << 10
	// maxScan bounds the rows that one page examines, and so how long the lock is held.
	maxScan = 2 * events.MaxPageRows
)

func rowLimit(asked int) int { return min(cmp.Or(asked, events.MaxPageRows), events.MaxPageRows) }

// rowsThatFit returns how many rows fit in a page of which spent bytes are used. The first row always fits, so that paging makes progress.
func rowsThatFit[Row any](rows []Row, limit, spent int) int {
	rows = rows[:min(len(rows), rowLimit(limit))]
	for i := range rows {
		spent += jsonSize(&rows[i]) + len(",")
		if spent > pageBytes && i > 0 {
			return i
		}
	}
	return len(rows)
}

// jsonSize ignores encoding errors, which are reported when the reply is encoded.
func jsonSize(v any) int {
	if d, ok := v.(*events.Decision); ok {
		data, _ := d.MarshalJSON() // json.Marshal would validate the output again
		return len(data)
	}
	data, _ := json.Marshal(v)
	return len(data)
}

// scanned holds the candidate rows of a page, in key order.
type scanned[Key, Row any] struct {
	keys []Key
	rows []Row
	// last is the key of the last row examined, and more is true if rows follow it.
	last Key
	more bool
}

// scan collects the rows that keep accepts. It is the only part of paging that needs the lock.
func scan[Key, Row any](list iter.Seq2[Key, Row], limit int, keep func(*Row) bool) scanned[Key, Row] {
	s, seen := scanned[Key, Row]{rows: []Row{}}, 0
	for key, row := range list {
		wanted := keep(&row)
		s.more = seen == maxScan || wanted && len(s.rows) == rowLimit(limit)
		if s.more {
			break
		}
		if wanted {
			s.keys, s.rows = append(s.keys, key), append(s.rows, row)
		}
		s.last, seen = key, seen+1
	}
	return s
}

// cutToSize drops the rows that do not fit in pageBytes.
func (s *scanned[Key, Row]) cutToSize() {
	if n := rowsThatFit(s.rows, 0, 0); n < len(s.rows) {
		s.rows, s.last, s.more = s.rows[:n], s.keys[n-1], true
	}
}

// next returns the token of the page that follows, or "".
func (s *scanned[Key, Row]) next(q events.Query) string {
	if !s.more {
		return ""
	}
	return pageToken(q, s.last)
}

// bookmark is the content of a page token. Tokens are opaque, so that their format may change and nobody mistakes them for page numbers.
type bookmark[Key any] struct {
	Query events.QueryName `json:"q"`
	After Key              `json:"k"`
}

func pageToken[Key any](q events.Query, after Key) string {
	data, _ := json.Marshal(bookmark[Key]{q.Name(), after}) // keys are numbers and strings
	return base64.RawURLEncoding.EncodeToString(data)
}

// pageStart decodes a token into the key after which the page starts. An empty token gives the zero key.
func pageStart[Key any](q events.Query, token string) (Key, error) {
	var mark bookmark[Key]
	if token == "" {
		return mark.After, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || json.Unmarshal(data, &mark) != nil || mark.Query != q.Name() {
		return mark.After, refuse(events.CodeInvalid, `page: expected the "next" of an earlier reply to %s, got %.80q`, q.Name(), token)
	}
	return mark.After, nil
}
