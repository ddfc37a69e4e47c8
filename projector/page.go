package projector

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"iter"

	"github.com/allot/allot/events"
)

const (
	// pageBytes of rows leave ample room for the rest in a NATS message of 1 MiB.
	pageBytes = 768 << 10
	// maxScan bounds the rows that one page looks at, and so the time that it holds the lock.
	maxScan = 2 * events.MaxPageRows
)

func rowLimit(asked int) int { return min(cmp.Or(asked, events.MaxPageRows), events.MaxPageRows) }

// fitting returns how many rows make a page, when some bytes are already
// spent. The first always does, however large, so that paging ends.
func fitting[Row any](rows []Row, limit, spent int) int {
	rows = rows[:min(len(rows), rowLimit(limit))]
	for i := range rows {
		if spent += jsonSize(&rows[i]) + len(","); spent > pageBytes && i > 0 {
			return i
		}
	}
	return len(rows)
}

// jsonSize leaves what cannot be encoded to be reported when the reply is.
func jsonSize(v any) int {
	if d, ok := v.(*events.Decision); ok {
		data, _ := d.MarshalJSON() // the library would check all of it again
		return len(data)
	}
	data, _ := json.Marshal(v)
	return len(data)
}

// scanned is the rows that may go into a page, from a list in the order of its keys.
type scanned[Key, Row any] struct {
	keys []Key
	rows []Row
	// last is the key of the last row that was looked at, and more says that others follow it.
	last Key
	more bool
}

// scan is the part of making a page that needs the lock.
func scan[Key, Row any](list iter.Seq2[Key, Row], limit int, keep func(*Row) bool) scanned[Key, Row] {
	s, seen := scanned[Key, Row]{rows: []Row{}}, 0
	for key, row := range list {
		wanted := keep(&row)
		if s.more = seen == maxScan || wanted && len(s.rows) == rowLimit(limit); s.more {
			break
		}
		if wanted {
			s.keys, s.rows = append(s.keys, key), append(s.rows, row)
		}
		s.last, seen = key, seen+1
	}
	return s
}

// trim cuts the rows down to the bytes of a page.
func (s *scanned[Key, Row]) trim() {
	if n := fitting(s.rows, 0, 0); n < len(s.rows) {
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

// bookmark is what a page's token holds. Tokens are opaque, so that their form
// may change, and so that a page number is not mistaken for one.
type bookmark[Key any] struct {
	Query events.QueryName `json:"q"`
	After Key              `json:"k"`
}

func pageToken[Key any](q events.Query, after Key) string {
	data, _ := json.Marshal(bookmark[Key]{q.Name(), after}) // keys are numbers and strings
	return base64.RawURLEncoding.EncodeToString(data)
}

// pageStart returns the key that a page comes after, which for the first is the zero value.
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
