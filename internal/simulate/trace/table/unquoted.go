package table

import (
	"slices"
	"strings"
)

// isUnquoted is true for a file as a program such as sacct prints it. A spreadsheet that has saved it again quotes properly.
func (h *Header) isUnquoted() bool {
	return h.Layout.FreeText != nil && h.separator == '|' && !h.quoted
}

// unquotedRows splits lines at bars. It joins the lines of a row that has line breaks in its free text.
func (t *Table) unquotedRows(yield func(*Row) bool) {
	runs := t.fixedRuns()
	number := t.line
	var partial *Row
	flush := func() bool {
		fragment := partial
		partial = nil
		return fragment == nil || yield(fragment)
	}
	for line := range strings.Lines(t.body) {
		number++
		r := &Row{table: t, Line: number, cells: strings.Split(strings.TrimSuffix(line, "\n"), "|")}
		switch {
		case partial != nil && len(r.cells) < len(t.cells):
			r.Line, r.cells = partial.Line, append(partial.cells, r.cells[1:]...) // the rest of the free text is not needed
			partial = nil
		case !flush():
			return
		case t.isFiller(r.cells):
			continue
		}
		if len(r.cells) < len(t.cells) {
			partial, r.fragment = r, true
			continue
		}
		r.realign(runs)
		if !yield(r) {
			return
		}
	}
	flush()
}

// fixedRun is the known columns between one of free text and the next. Extra bars move them all by the same amount.
type fixedRun []place

// fixedRuns has a run before the first column of free text, and one after each.
func (h *Header) fixedRuns() []fixedRun {
	runs := []fixedRun{nil}
	for i, title := range h.cells {
		if slices.ContainsFunc(h.Layout.FreeText, func(name string) bool { return Letters(name) == Letters(title) }) {
			runs = append(runs, nil)
		} else if column, _ := h.Layout.find(title); column != nil {
			runs[len(runs)-1] = append(runs[len(runs)-1], place{Column: column, index: i})
		}
	}
	return runs
}

func (run fixedRun) fits(cells []string, shift int) bool {
	return !slices.ContainsFunc(run, func(p place) bool {
		cell := strings.TrimSpace(cells[p.index+shift])
		return p.Form != nil && !p.Form.MatchString(cell)
	})
}

// realign moves the known cells of a row that has too many back under their titles. Shifts can only grow from run to run, from none
// to the number of extra cells. So the least that fits each run is found from the left, and the most from the right. They must agree.
func (r *Row) realign(runs []fixedRun) {
	extra := len(r.cells) - len(r.table.cells)
	if extra == 0 || len(runs) == 1 && IsBlank(r.cells[len(r.table.cells):]) {
		return
	}
	last := len(runs) - 1
	least := make([]int, len(runs))
	for i := 1; i < last; i++ {
		for least[i] = least[i-1]; least[i] < extra && !runs[i].fits(r.cells, least[i]); {
			least[i]++
		}
	}
	aligned, shift := slices.Clone(r.cells), extra
	for i := last; i > 0; i-- {
		for i < last && shift > least[i] && !runs[i].fits(r.cells, shift) {
			shift--
		}
		for _, p := range runs[i] {
			aligned[p.index] = r.cells[p.index+shift]
			if i < last && aligned[p.index] != r.cells[p.index+least[i]] {
				r.Failf("a cell has a bar in it, so it is unclear which is %s; %s", p.Name, r.table.Layout.Needs)
			}
		}
	}
	if last == 0 {
		r.Failf("the row has %d cells, and the header only %d", len(r.cells), len(r.table.cells))
	}
	r.cells = aligned
}
