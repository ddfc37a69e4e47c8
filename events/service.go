package events

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Mode is a node's state of maintenance.
type Mode string

// The modes of maintenance.
const (
	ModeNone   Mode = "none"
	ModeCordon Mode = "cordon" // nothing new is placed on it
	ModeDrain  Mode = "drain"  // as cordon, and its work is also stopped
	ModeRemove Mode = "remove" // an empty or lost node is forgotten
)

func (Mode) choices() []string { return []string{"none", "cordon", "drain", "remove"} }

// Maintenance sets the mode of a node, or of some of its GPUs, now or for a period.
type Maintenance struct {
	Node   string `json:"node"`
	Mode   Mode   `json:"mode"`
	Reason string `json:"reason,omitempty"`
	// GPUs, if any, are the indexes of the only devices that it applies to.
	GPUs []int `json:"gpus,omitempty"`
	// From defaults to now, and Until to never. With [ModeNone], From names the window to cancel.
	From  Time `json:"from,omitempty"`
	Until Time `json:"until,omitempty"`
}

func (m *Maintenance) check() *Error {
	switch {
	case m.Mode == "":
		return invalidf("required: none, cordon, drain or remove").at("mode")
	case m.Mode == ModeRemove && (m.GPUs != nil || m.From != 0 || m.Until != 0):
		return invalidf("remove is for a whole node, now; leave out gpus, from and until").at("mode")
	case m.GPUs != nil && len(m.GPUs) == 0:
		return invalidf("is empty; list some devices, or leave it out for the whole node").at("gpus")
	case m.Mode == ModeNone && m.Until != 0 && m.From == 0:
		return invalidf("none takes effect now; to end maintenance later, give until with cordon or drain").at("until")
	}
	return cmp.Or(checkName(m.Node).at("node"), checkText(m.Reason, MaxReasonBytes).at("reason"), checkDevices(m.GPUs).at("gpus"), checkPeriod(m.From, m.Until))
}

// Window is maintenance that has yet to begin, or that applies to some GPUs only.
type Window struct {
	Mode   Mode   `json:"mode"`
	Reason string `json:"reason,omitempty"`
	GPUs   []int  `json:"gpus,omitempty"`
	From   Time   `json:"from"`
	// Until is 0 if it lasts until it is ended by hand.
	Until Time `json:"until,omitempty"`
	// Begun is true once it is in force. A window for the whole node then becomes the node's maintenance instead.
	Begun bool `json:"begun,omitempty"`
}

// Unhealthy is a node's own report that it, or some of its GPUs, should take no new work.
type Unhealthy struct {
	Reason string `json:"reason,omitempty"`
	// GPUs, if any, are the indexes of the only devices that are unhealthy.
	GPUs []int `json:"gpus,omitempty"`
}

func (u *Unhealthy) check() *Error {
	if u == nil {
		return nil
	}
	return checkDevices(u.GPUs).at("gpus")
}

// SetAside says that a node takes no new work for a time, because it could not start some.
type SetAside struct {
	// Request could not be started there, for the Reason that the node gave.
	Request RequestID `json:"request"`
	Reason  string    `json:"reason,omitempty"`
	Until   Time      `json:"until"`
}

// Booking keeps some nodes for some users during a period. With Cancel, it ends the booking with that ID.
type Booking struct {
	ID    string   `json:"id"`
	Nodes []string `json:"nodes,omitempty"`
	// Users lists users and @groups.
	Users []string `json:"users,omitempty"`
	// From defaults to now.
	From   Time `json:"from,omitempty"`
	Until  Time `json:"until,omitempty"`
	Cancel bool `json:"cancel,omitempty"`
}

func (b *Booking) check() *Error {
	switch err := checkName(b.ID).at("id"); {
	case err != nil || b.Cancel:
		return err
	case len(b.Nodes) == 0:
		return invalidf("required: the names of the nodes to book").at("nodes")
	case len(b.Users) == 0:
		return invalidf("required: the users or @groups who may use the nodes").at("users")
	case b.Until == 0:
		return invalidf("required: the time at which the booking ends").at("until")
	}
	return cmp.Or(checkEach(b.Nodes, checkName).at("nodes"), checkEach(b.Users, checkPrincipal).at("users"), checkPeriod(b.From, b.Until))
}

// Booked is a booking that has been accepted. Its lists are sorted.
type Booked struct {
	ID    string   `json:"id"`
	Nodes []string `json:"nodes"`
	Users []string `json:"users"`
	From  Time     `json:"from"`
	Until Time     `json:"until"`
	By    string   `json:"by"`
}

// BookingBegan says that a booking is in force. Other users' work on its nodes has been told to stop.
type BookingBegan struct {
	ID string `json:"id"`
}

// BookingEnded says that a booking is over or, if By is set, that this user cancelled it.
type BookingEnded struct {
	ID string `json:"id"`
	By string `json:"by,omitempty"`
}

func checkPeriod(from, until Time) *Error {
	if until > 0 && until <= from {
		return invalidf("%s is not after from, which is %s", until.Text(), from.Text()).at("until")
	}
	return cmp.Or(from.check().at("from"), until.check().at("until"))
}

func checkDevices(gpus []int) *Error {
	if len(gpus) > maxNodeGPUs {
		return failf(CodeTooLarge, "a node has at most %d devices", maxNodeGPUs)
	}
	return checkEach(gpus, func(device int) *Error {
		if device < 0 || device >= maxNodeGPUs {
			return invalidf("%d is not the index of a device, from 0 to %d", device, maxNodeGPUs-1)
		}
		return nil
	})
}

// checkText checks a line that a person has typed.
func checkText(text string, limit int) *Error {
	if len(text) > limit {
		return failf(CodeTooLarge, "%s is longer than the limit of %d bytes", quote(text), limit)
	}
	if slices.ContainsFunc([]rune(text), unicode.IsControl) {
		return invalidf("%s has a line break or another control character", quote(text))
	}
	return nil
}

// TidyReason makes one short line of a reason that a node gave. Such a reason is never refused, since the report matters more.
func TidyReason(reason string) string {
	line := strings.Join(strings.FieldsFunc(reason, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) }), " ")
	return strings.ToValidUTF8(line[:min(len(line), MaxReasonBytes)], "")
}

// Closure is why some of a request's eligible nodes, or some of their GPUs, do not take it.
type Closure struct {
	Code Check `json:"code"`
	// Nodes has the first few of them, and NodeCount counts them all.
	Nodes     []string `json:"nodes"`
	NodeCount int      `json:"node_count"`
	GPUs      []int    `json:"gpus,omitempty"`
	Reason    string   `json:"reason,omitempty"`
	// Booking is the id of a booking.
	Booking string `json:"booking,omitempty"`
	// From is set if it has yet to begin, and the request is not expected to end by then. Until is 0 if no end is known.
	From  Time `json:"from,omitempty"`
	Until Time `json:"until,omitempty"`
}
