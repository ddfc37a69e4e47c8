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

	// Indexes lists an array's indexes, as in "1,5,10-20", in place of Count. Without it, they are 0 to Count - 1.
	Indexes string `json:"indexes,omitempty"`
	// MaxRunning is how many allocations may run at once. 0 means no limit.
	MaxRunning int `json:"max_running,omitempty"`
	// After and NotBefore block the request until other requests have finished, and until a time.
	After     []Dependency `json:"after,omitempty"`
	NotBefore Time         `json:"not_before,omitempty"`
	// Retries is how often each index runs again after it has failed.
	Retries int `json:"retries,omitempty"`
	// MaxRun is the request's own time limit, at most its queue's. With RequeueAtMaxRun, work that reaches either waits to run again.
	MaxRun          Duration `json:"max_run,omitempty"`
	RequeueAtMaxRun bool     `json:"requeue_at_max_run,omitempty"`
	// Grace is how long the work needs to stop, at most its queue's max_grace. Nil means [Preemption.Grace].
	Grace *Duration `json:"grace,omitempty"`
	// Labels are kept with the request, to filter and group by.
	Labels Map[string] `json:"labels,omitempty"`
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
	err := cmp.Or(
		checkName(r.ID).at("id"),
		checkAsk(r.Resources).at("resources"),
		r.checkSize(),
		checkOptionalName(r.App).at("app"),
		checkOptionalName(r.Partition).at("partition"),
		checkConstraints(r.Constraints).at("constraints"),
		checkDependencies(r.After).at("after"),
		r.NotBefore.check().at("not_before"),
		r.checkReruns(),
		checkLabels(r.Labels).at("labels"))
	if err == nil && r.Queue != "" {
		err = checkQueuePath(r.Queue).at("queue")
	}
	if err == nil && r.Prefer != nil {
		err = checkEach(r.Prefer.Hosts, checkName).at("prefer", "hosts")
	}
	return err
}

// Size counts the allocations that a valid request asks for.
func (r *Request) Size() int {
	if r.Indexes == "" {
		return max(r.Count, 1)
	}
	indexes, _ := parseIndexes(r.Indexes)
	return indexes.Len()
}

func (r *Request) checkSize() *Error {
	count, key, limit := r.Count, "count", MaxCount
	if r.Indexes != "" {
		indexes, err := parseIndexes(r.Indexes)
		if err != nil {
			return err.at("indexes")
		}
		count, key = indexes.Len(), "indexes"
	}
	if r.Gang {
		limit = maxGangCount
	}
	switch {
	case r.Count != 0 && r.Count != count:
		return invalidf("is %d, and there are %d indexes; give just one of count and indexes", r.Count, count).at("count")
	case r.Gang && r.MaxRunning > 0 && r.MaxRunning < count:
		return invalidf("%d is too few for a gang of %d, which runs all at once", r.MaxRunning, count).at("max_running")
	}
	return cmp.Or(checkCount(count, limit).at(key), checkCount(r.MaxRunning, MaxCount).at("max_running"), checkPayload(r.Payload, count).at("payload"))
}

func (r *Request) checkReruns() *Error {
	if r.RequeueAtMaxRun && r.Requeue != nil && !*r.Requeue {
		return invalidf("contradicts requeue: false").at("requeue_at_max_run")
	}
	return checkCount(r.Retries, MaxRetries).at("retries")
}

func checkLabels(labels Map[string]) *Error {
	if len(labels) > maxLabels {
		return failf(CodeTooLarge, "%d labels are more than the limit of %d", len(labels), maxLabels)
	}
	if len(labels) == 0 {
		return nil
	}
	return checkEntries(labels, func(key, value string) *Error { return cmp.Or(checkKeyName(key), checkText(value, maxNameBytes)) })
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
	d = d.number(int64(r.Size())).number(int64(r.Priority)).number(int64(r.Estimate))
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
	sum := sha256.Sum256(r.appendBatchKeys(d))
	return hex.EncodeToString(sum[:16])
}

func (r *Request) appendBatchKeys(d digestForm) digestForm {
	if r.Indexes != "" {
		indexes, _ := parseIndexes(r.Indexes)
		d = d.text("indexes").text(indexes.String())
	}
	for _, after := range r.After {
		d = d.text("after").text(after.Request).text(string(cmp.Or(after.On, OnSuccess)))
	}
	d = d.ifSet("max_running", int64(r.MaxRunning)).ifSet("not_before", int64(r.NotBefore))
	d = d.ifSet("retries", int64(r.Retries)).ifSet("max_run", int64(r.MaxRun))
	if r.RequeueAtMaxRun {
		d = d.text("requeue_at_max_run")
	}
	if r.Grace != nil {
		d = d.text("grace").number(int64(*r.Grace))
	}
	for _, key := range sortedKeys(r.Labels) {
		d = d.text("label").text(key).text(r.Labels[key])
	}
	return d
}

type digestForm []byte

func (d digestForm) number(n int64) digestForm { return binary.AppendVarint(d, n) }
func (d digestForm) text(s string) digestForm  { return append(d.number(int64(len(s))), s...) }

func (d digestForm) ifSet(key string, n int64) digestForm {
	if n == 0 {
		return d
	}
	return d.text(key).number(n)
}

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
