package yarn

import (
	"cmp"
	"fmt"
	"slices"
)

// noteKind orders notes by how much attention they need, the most first.
type noteKind int

const (
	missing   noteKind = iota // the files do not say, so the user must add it
	defaulted                 // the files do not say, so the default of YARN is filled in
	differs                   // Allot behaves otherwise, on purpose
	lenient                   // YARN would refuse or misread it, but the meaning is clear
	noEffect                  // the key is left out
)

func (k noteKind) title() string {
	return [...]string{"To add by hand", "Filled in with YARN's defaults", "Differs from YARN", "Read leniently", "No effect here"}[k]
}

// Subject is what a note is about: a key, which has a place, or a queue or group, which has none.
type Subject struct {
	Name  string
	Place Place
}

func (s Subject) String() string {
	if s.Place.File == "" {
		return s.Name
	}
	return fmt.Sprintf("%s (%s)", s.Name, s.Place)
}

// Note is one remark, with every subject that it applies to.
type Note struct {
	kind     noteKind
	Text     string
	Subjects []Subject
}

// Notes are in the order of their kinds.
type Notes []Note

// Lines formats the notes under their headings. Text from the files is not escaped.
func (notes Notes) Lines() []string {
	var lines []string
	for i, note := range notes {
		if i == 0 || notes[i-1].kind != note.kind {
			lines = append(lines, note.kind.title()+":")
		}
		lines = append(lines, "  - "+note.Text)
		for _, subject := range note.Subjects {
			lines = append(lines, "      "+subject.String())
		}
	}
	return lines
}

// notebook gathers the subjects of equal remarks into one note.
type notebook struct {
	notes  Notes
	byText map[string]int
}

func (b *notebook) note(kind noteKind, text string, subjects ...Subject) {
	i, known := b.byText[text]
	if !known {
		i, b.byText[text] = len(b.notes), len(b.notes)
		b.notes = append(b.notes, Note{kind: kind, Text: text})
	}
	for _, subject := range subjects {
		b.notes[i].Subjects = append(b.notes[i].Subjects, Subject{brief(subject.Name), subject.Place})
	}
}

func (b *notebook) sorted() Notes {
	for i := range b.notes {
		subjects := b.notes[i].Subjects
		slices.SortStableFunc(subjects, func(a, b Subject) int { return comparePlaces(a.Place, b.Place) })
		b.notes[i].Subjects = slices.Compact(subjects)
	}
	slices.SortStableFunc(b.notes, func(a, b Note) int { return cmp.Compare(a.kind, b.kind) })
	return b.notes
}
