package text

import "fmt"

// RowForm says how a [Row] is laid out.
type RowForm string

// The forms of a row.
const (
	FormField    RowForm = "field"    // a label and a value; with no label, it continues the row above
	FormSentence RowForm = "sentence" // the term is the first word of the detail's sentence
	FormNote     RowForm = "note"     // it has only a detail
	FormCount    RowForm = "count"    // the term counts nodes, under the note above, and is padded to the width of the largest count
)

// Row is one detail of an explanation. Its texts are [Safe], and keep their spaces.
type Row struct {
	Form   RowForm `json:"form"`
	Term   string  `json:"term,omitempty"`
	Detail string  `json:"detail"`
	// Forecast is true if a forecast gives the row, or may correct it.
	Forecast bool `json:"forecast,omitempty"`
}

// details collects rows.
type details struct{ rows []Row }

func (d *details) add(form RowForm, term, detail string) {
	d.rows = append(d.rows, Row{Form: form, Term: term, Detail: Safe(detail)})
}

// field adds a label, and its values below one another.
func (d *details) field(label string, values ...string) {
	for _, value := range values {
		d.add(FormField, label, value)
		label = ""
	}
}

func (d *details) notef(format string, args ...any) {
	d.add(FormNote, "", fmt.Sprintf(format, args...))
}

// forecastFrom marks the rows from the given one on as resting on a forecast.
func (d *details) forecastFrom(first int) {
	for i := first; i < len(d.rows); i++ {
		d.rows[i].Forecast = true
	}
}

// writeRows lays rows out for a terminal.
func (p *Page) writeRows(rows []Row) {
	for _, row := range rows {
		switch row.Form {
		case FormField:
			p.field(row.Term, row.Detail)
		case FormSentence:
			p.Linef("  %s %s", row.Term, row.Detail)
		case FormNote:
			p.Linef("  %s", row.Detail)
		case FormCount:
			p.Linef("    %s  %s", row.Term, row.Detail)
		}
	}
}
