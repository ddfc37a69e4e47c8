package events

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Request asks for allocations. Only ID and Resources are required.
type Request struct {
	// ID names the request among its user's requests. Do not reuse one.
	ID string `json:"id"`
	// Resources is what each allocation needs.
	Resources Resources `json:"resources"`
	// Count is how many allocations are wanted. 0 means 1.
	Count int `json:"count,omitempty"`
	// Queue is a leaf, by its path or its unique name.
	Queue string `json:"queue,omitempty"`
	// App groups a user's requests in a queue. It defaults to the ID.
	App string `json:"app,omitempty"`
	// Priority orders requests within a leaf. Larger goes first.
	Priority    int          `json:"priority,omitempty"`
	Partition   string       `json:"partition,omitempty"`
	Constraints []Constraint `json:"constraints,omitempty"`
	Prefer      *Preference  `json:"prefer,omitempty"`
	// Gang starts all Count allocations together, or none.
	Gang bool `json:"gang,omitempty"`
	// Estimate is the expected run time, or 0 if that is unknown.
	Estimate Duration `json:"estimate,omitempty"`
	// MaxWait drops the allocations that have not started after this long. Zero means now or never.
	MaxWait *Duration `json:"max_wait,omitempty"`
	// Requeue says whether an allocation that is lost or preempted is replaced. Nil means true.
	Requeue *bool `json:"requeue,omitempty"`
	// Payload is handed to the node untouched.
	Payload string `json:"payload,omitempty"`
}

// Constraint is a hard rule about an attribute of nodes. It has just one of In, NotIn, Exists, Limit and Same.
type Constraint struct {
	Attribute string `json:"attribute"`
	// In passes a node that has one of the values.
	In Values `json:"in,omitempty"`
	// NotIn passes a node that has none of the values.
	NotIn Values `json:"not_in,omitempty"`
	// Limit is the most allocations that the app may have on nodes that share a value of the attribute.
	Limit int `json:"limit,omitempty"`
	// Same puts all of the request's allocations on nodes that share a value of the attribute.
	Same bool `json:"same,omitempty"`
	// Exists passes a node that has the attribute or, if it is false, one that lacks it.
	Exists *bool `json:"exists,omitempty"`
}

// Preference names the hosts and racks that a request prefers. The request waits a short time for them: see [Config.LocalityWait].
type Preference struct {
	Hosts Values `json:"hosts,omitempty"`
	Racks Values `json:"racks,omitempty"`
}

func (r *Request) check() *Error {
	countLimit := MaxCount
	if r.Gang {
		countLimit = maxGangCount
	}
	err := cmp.Or(
		checkName(r.ID).at("id"),
		checkAsk(r.Resources).at("resources"),
		checkCount(r.Count, countLimit).at("count"),
		checkOptionalName(r.App).at("app"),
		checkOptionalName(r.Partition).at("partition"),
		checkConstraints(r.Constraints).at("constraints"),
		checkPayload(r.Payload, r.Count).at("payload"))
	if err == nil && r.Queue != "" {
		err = checkQueuePath(r.Queue).at("queue")
	}
	if err == nil && r.Prefer != nil {
		err = checkEach(r.Prefer.Hosts, checkName).at("prefer", "hosts")
	}
	return err
}

func checkAsk(ask Resources) *Error {
	if len(ask) == 0 {
		return invalidf("required, and not all zero")
	}
	if gpus := ask[GPU]; gpus > Unit && gpus%Unit != 0 {
		return invalidf("ask for part of one device, or for whole devices, not %v", gpus.Number(GPU)).at(GPU)
	}
	return nil
}

func checkCount(count, limit int) *Error {
	switch {
	case count < 0:
		return invalidf("%d is negative", count)
	case count > limit:
		return failf(CodeTooLarge, "%d is more than the limit of %d", count, limit)
	}
	return nil
}

// CheckPayload returns an error if the payload is too large to be sent to count allocations.
func CheckPayload(payload string, count int) error { return checkPayload(payload, count).orNil() }

func checkPayload(payload string, count int) *Error {
	if int64(len(payload))*int64(count) > maxPayloadBytes {
		return failf(CodeTooLarge, "a payload of %d bytes times a count of %d is more than the limit of %d MiB",
			len(payload), count, maxPayloadBytes>>20)
	}
	return nil
}

func checkConstraints(constraints []Constraint) *Error {
	if len(constraints) > maxConstraints {
		return failf(CodeTooLarge, "%d constraints are more than the limit of %d", len(constraints), maxConstraints)
	}
	return checkEach(constraints, func(c Constraint) *Error {
		given := 0
		for _, has := range []bool{c.In != nil, c.NotIn != nil, c.Limit != 0, c.Same, c.Exists != nil} {
			if has {
				given++
			}
		}
		if given != 1 || (c.In != nil || c.NotIn != nil) && len(c.In)+len(c.NotIn) == 0 || c.Limit < 0 {
			return invalidf("give just one of in, not_in (each with a value at least), limit (of 1 or more), same (true) and exists")
		}
		return checkKeyName(c.Attribute).at("attribute")
	})
}

// Digest is a hash of the request as it was sent. It does not depend on the encoding, or on whether defaults were written out.
//
// Digests are stored, so the bytes that are hashed must not change. A new key may add bytes only when it is set.
func (r *Request) Digest() string {
	var scratch [256]byte
	d := digestForm(scratch[:0]).number(int64(len(r.Resources)))
	for _, name := range r.Resources.Names() {
		d = d.text(name).number(int64(r.Resources[name]))
	}
	d = d.text(r.ID).text(r.Queue).text(cmp.Or(r.App, r.ID)).text(r.Partition).text(r.Payload)
	d = d.number(int64(max(r.Count, 1))).number(int64(r.Priority)).number(int64(r.Estimate))
	d = d.flag(r.Gang).flag(r.Requeue == nil || *r.Requeue).flag(r.MaxWait != nil)
	if r.MaxWait != nil {
		d = d.number(int64(*r.MaxWait))
	}
	d = d.number(int64(len(r.Constraints)))
	for _, c := range r.Constraints {
		d = d.text(c.Attribute).list(c.In).list(c.NotIn).number(int64(c.Limit))
	}
	prefer := cmp.Or(r.Prefer, &Preference{})
	d = d.list(prefer.Hosts).list(prefer.Racks)
	for i, c := range r.Constraints {
		if c.Same {
			d = d.text("same").number(int64(i))
		}
		if c.Exists != nil {
			d = d.text("exists").number(int64(i)).flag(*c.Exists)
		}
	}
	sum := sha256.Sum256(d)
	return hex.EncodeToString(sum[:16])
}

type digestForm []byte

func (d digestForm) number(n int64) digestForm { return binary.AppendVarint(d, n) }
func (d digestForm) text(s string) digestForm  { return append(d.number(int64(len(s))), s...) }

func (d digestForm) flag(set bool) digestForm {
	if set {
		return append(d, 1)
	}
	return append(d, 0)
}

func (d digestForm) list(values Values) digestForm {
	d = d.number(int64(len(values)))
	for _, v := range values {
		d = d.text(v)
	}
	return d
}
