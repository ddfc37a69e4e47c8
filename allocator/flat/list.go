package flat

import "iter"

// List is one doubly linked list, whose links are kept in a [Links].
type List[H Handle] struct {
	First, Last H
	Len         int32
}

// Links holds any number of lists. A handle is in at most one of them.
type Links[H Handle] struct {
	links Column[H, struct{ previous, next H }]
}

// Append puts h at the end of a list.
func (l *Links[H]) Append(list *List[H], h H) {
	link := l.links.At(h)
	link.previous, link.next = list.Last, 0
	if list.Last == 0 {
		list.First = h
	} else {
		l.links.At(list.Last).next = h
	}
	list.Last = h
	list.Len++
}

// Remove takes h out of the list that it is in.
func (l *Links[H]) Remove(list *List[H], h H) {
	link := l.links.At(h)
	if link.previous == 0 {
		list.First = link.next
	} else {
		l.links.At(link.previous).next = link.next
	}
	if link.next == 0 {
		list.Last = link.previous
	} else {
		l.links.At(link.next).previous = link.previous
	}
	list.Len--
}

// All yields a list from first to last. The member just yielded may be removed.
func (l *Links[H]) All(list List[H]) iter.Seq[H] {
	return func(yield func(H) bool) {
		for h := list.First; h != 0; {
			next := l.links.At(h).next
			if !yield(h) {
				return
			}
			h = next
		}
	}
}

// Previous returns the member before h, or 0.
func (l *Links[H]) Previous(h H) H { return l.links.At(h).previous }

// Clone copies the links.
func (l *Links[H]) Clone() Links[H] { return Links[H]{l.links.Clone()} }
