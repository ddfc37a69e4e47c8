package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/internal/timetext"
)

// randomIDLength gives 50 random bits.
const randomIDLength = 10

func randomID() string { return strings.ToLower(rand.Text()[:randomIDLength]) }

// requestFlags has a flag for each key of a request.
type requestFlags struct {
	given   events.Request
	prefer  events.Preference
	requeue bool
	begin   futureFlag
	// arrayLimit is the number after the % of --array.
	arrayLimit int
}

func (f *requestFlags) add(cmd *cobra.Command) {
	r, flags := &f.given, cmd.Flags()
	r.Resources = events.Resources{}
	resources := resourceFlags(r.Resources)
	flags.SortFlags = false
	flags.StringVar(&r.ID, "id", "", "`NAME` of the request, which should not be reused (default: a random one)")
	flags.Func("cpu", "`CORES` for each allocation, such as 2, 0.5 or 500m", resources.named(events.CPU))
	flags.Func("memory", "`SIZE` of memory for each, such as 8Gi", resources.named(events.Memory))
	flags.Func("gpu", "`DEVICES` for each, or a part of one", resources.named(events.GPU))
	flags.Func("disk", "`SIZE` of disk for each", resources.named(events.Disk))
	flags.Func("resource", "`NAME=AMOUNT` of any resource (repeatable)", resources.pair)
	flags.IntVar(&r.Count, "count", 1, "`N` allocations")
	flags.StringVar(&r.Queue, "queue", "", "`QUEUE` to run in, by its path or its unique name")
	flags.StringVar(&r.App, "app", "", "`NAME` that groups your requests in a queue (default: the id)")
	flags.IntVar(&r.Priority, "priority", 0, "priority `N` within the queue; larger goes first")
	flags.StringVar(&r.Partition, "partition", "", "`NAME` of the partition to run on")
	flags.Func("constraint", "`RULE` for nodes: "+constraintForms+" (repeatable)", f.constraint)
	flags.StringSliceVar((*[]string)(&f.prefer.Hosts), "prefer-host", nil, "`HOSTS` to wait a little for")
	flags.StringSliceVar((*[]string)(&f.prefer.Racks), "prefer-rack", nil, "`RACKS` to wait a little for")
	flags.BoolVar(&r.Gang, "gang", false, "start all --count allocations together, or none")
	flags.Func("estimate", "expected `DURATION` of the run, such as 2h, which allows backfill; it is not enforced", func(value string) (err error) {
		r.Estimate, err = timetext.ParseDuration(value)
		return err
	})
	flags.Func("max-wait", "give up on allocations that have not started after this `DURATION`; 0 means now or never", func(value string) error {
		wait, err := timetext.ParseDuration(value)
		r.MaxWait = &wait
		return err
	})
	flags.BoolVar(&f.requeue, "requeue", true, "replace an allocation that is lost or preempted")
	flags.StringVar(&r.Payload, "payload", "", "`TEXT` that is handed to the node untouched")
	f.addBatchFlags(cmd)
}

// request returns what the flags ask for. A time such as +2h counts from now.
func (f *requestFlags) request(cmd *cobra.Command, now events.Time) (events.Request, error) {
	r := f.given
	switch {
	case len(r.Resources) == 0:
		return r, usagef("say what each allocation needs, with --cpu, --memory, --gpu, --disk or --resource")
	case r.Count < 1:
		return r, usagef("--count must be at least 1")
	case !cmd.Flags().Changed("id"):
		r.ID = randomID()
	}
	if len(f.prefer.Hosts)+len(f.prefer.Racks) > 0 {
		r.Prefer = &f.prefer
	}
	if !f.requeue {
		r.Requeue = &f.requeue
	}
	err := f.finishBatch(cmd, &r, now)
	return r, err
}

// resourceFlags fills in resources from flags.
type resourceFlags events.Resources

func (r resourceFlags) named(name string) func(string) error {
	return func(amount string) (err error) {
		if _, again := r[name]; again {
			return fmt.Errorf("%s is given twice", name)
		}
		r[name], err = events.ParseQuantity(name, amount)
		return err
	}
}

func (r resourceFlags) pair(pair string) error {
	name, amount, ok := strings.Cut(pair, "=")
	if !ok {
		return errors.New("expected NAME=AMOUNT, such as fpga=1")
	}
	return r.named(strings.TrimSpace(name))(amount)
}

func splitValues(list string) []string {
	return text.Mapped(strings.Split(list, ","), strings.TrimSpace)
}

const constraintForms = "ATTRIBUTE=A,B or ATTRIBUTE!=A,B or ATTRIBUTE:limit=N or ATTRIBUTE:same or ATTRIBUTE:exists[=false]"

func (f *requestFlags) constraint(rule string) error {
	c, err := parseConstraint(rule)
	if err == nil {
		f.given.Constraints = append(f.given.Constraints, c)
	}
	return err
}

func parseConstraint(rule string) (events.Constraint, error) {
	left, right, hasValue := strings.Cut(rule, "=")
	left, word := strings.TrimSpace(left), strings.TrimSpace(right)
	affirmed := !hasValue || word == "true"
	if attribute, same := strings.CutSuffix(left, ":same"); same {
		if !affirmed {
			return events.Constraint{}, errors.New("write ATTRIBUTE:same, with no value")
		}
		return events.Constraint{Attribute: attribute, Same: true}, nil
	}
	if attribute, exists := strings.CutSuffix(left, ":exists"); exists {
		if !affirmed && word != "false" {
			return events.Constraint{}, errors.New("exists is true or false")
		}
		return events.Constraint{Attribute: attribute, Exists: &affirmed}, nil
	}
	values := splitValues(strings.TrimPrefix(right, "="))
	if left == "" || slices.Contains(values, "") {
		return events.Constraint{}, errors.New("expected " + constraintForms)
	}
	if attribute, negated := strings.CutSuffix(left, "!"); negated {
		return events.Constraint{Attribute: strings.TrimSpace(attribute), NotIn: values}, nil
	}
	if attribute, limited := strings.CutSuffix(left, ":limit"); limited {
		limit, err := strconv.Atoi(word)
		if err != nil || limit < 1 {
			return events.Constraint{}, errors.New("a limit is a whole number, 1 or more")
		}
		return events.Constraint{Attribute: attribute, Limit: limit}, nil
	}
	return events.Constraint{Attribute: left, In: values}, nil
}
