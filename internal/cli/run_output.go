package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/text"
)

const (
	// agentGrace is how long an agent may take to hear of an allocation, or to reconnect.
	agentGrace = 3 * time.Second
	// longestLine bounds how much of a labelled line is buffered while waiting for its end.
	longestLine = 1 << 20
	firstRetry  = 10 * time.Millisecond
)

// write serialises the output of several allocations, and the notes about them.
func (j *job) write(to io.Writer, data []byte) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	_, err := to.Write(data)
	return err
}

func (j *job) note(lines string) {
	_ = j.write(j.cmd.ErrOrStderr(), []byte(lines)) // there is nowhere to report a failure of stderr
}

func (j *job) notef(format string, args ...any) {
	j.note("allot: " + text.Safe(fmt.Sprintf(format, args...)) + "\n")
}

// task copies the output of one allocation.
type task struct {
	events.Allocated
	started        events.Time
	stopping       events.StopReason
	job            *job
	stdout, stderr stream
	released       atomic.Bool
}

func newTask(j *job, allocated events.Allocated, started events.Time) *task {
	label := fmt.Sprintf("%d: ", allocated.ArrayIndex())
	return &task{
		Allocated: allocated, started: started, job: j,
		stdout: stream{job: j, to: j.cmd.OutOrStdout(), label: label},
		stderr: stream{job: j, to: j.cmd.ErrOrStderr(), label: label},
	}
}

// name is the allocation's id, with its index if that is not the number in the id.
func (t *task) name() string {
	if _, number := t.Allocation.Split(); t.job.array && t.ArrayIndex() != number {
		return fmt.Sprintf("%s (index %d)", t.Allocation, t.ArrayIndex())
	}
	return string(t.Allocation)
}

func (t *task) copy(ctx context.Context) {
	if err := errors.Join(t.copyPages(ctx), t.stdout.flush(), t.stderr.flush()); err != nil {
		t.job.abort(err)
	}
}

func (t *task) copyPages(ctx context.Context) error {
	q := events.OutputQuery{Allocation: t.Allocation, Started: t.started, Wait: t.job.live, Follower: rand.Uint32()}
	for {
		page, err := t.nextPage(ctx, q)
		if err != nil {
			return t.unreadable(ctx, err)
		}
		caughtUp := page.Next == q.Offset
		q.Offset = page.Next
		if err := t.print(ctx, page, q); err != nil || page.Ended || caughtUp && !t.job.live {
			return err
		}
	}
}

// print writes a page. While the write blocks, 'allot run' keeps querying the next page. The node then
// keeps that output, and blocks the command as a full pipe would.
func (t *task) print(ctx context.Context, page *events.OutputReply, next events.OutputQuery) error {
	if t.job.foreground {
		ctx, printed := context.WithCancel(ctx)
		defer printed()
		go func() {
			for ctxutil.Sleep(ctx, time.Second) == nil {
				_, _ = t.job.cluster.Output(ctx, t.Node, next)
			}
		}()
	}
	if page.Dropped > 0 {
		t.job.missed.Store(true)
		t.job.dropped.Store(true)
		t.job.notef("%s of the output of %s dropped: %s keeps only the latest, or could not write it", text.Count(int(page.Dropped), "byte"), t.Allocation, t.Node)
	}
	for _, chunk := range page.Chunks {
		to := &t.stdout
		if chunk.Stderr {
			to = &t.stderr
		}
		if err := to.write(chunk.Data); err != nil {
			return err
		}
	}
	return nil
}

// nextPage fetches a page. If the node does not answer or does not know the allocation yet, it retries until the allocation has ended.
func (t *task) nextPage(ctx context.Context, q events.OutputQuery) (*events.OutputReply, error) {
	since, told := time.Now(), false
	for wait := firstRetry; ; wait = min(2*wait, time.Second) {
		over := t.released.Load()
		page, err := t.job.cluster.Output(ctx, t.Node, q)
		silent, late := errors.Is(err, client.ErrNoAgent), time.Since(since) > agentGrace
		if !silent && !unknownToNode(err) || !t.job.live || over && (late || !silent) {
			return page, err
		}
		if late && !told && !t.released.Load() {
			told = true
			t.job.notef("no output from %s so far: %v; waiting for it to end", t.Allocation, err)
		}
		if err := ctxutil.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func unknownToNode(err error) bool {
	refusal, ok := errors.AsType[*events.Error](err)
	return ok && refusal.Code == events.CodeNotFound
}

// unreadable reports why output cannot be read. It returns an error if the other allocations are not worth trying either.
func (t *task) unreadable(ctx context.Context, err error) error {
	t.job.missed.Store(true)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case unknownToNode(err):
		t.job.notef("%s has no output of %s: it is no longer kept, or the command has not started", t.Node, t.Allocation)
	case errors.Is(err, client.ErrNoAgent):
		t.job.notef("cannot read the output of %s: %v; it is down, is no agent, or has a login that may not serve output", t.Allocation, err)
	case t.job.foreground:
		t.job.notef("cannot read the output of %s: %v", t.Allocation, err)
	default:
		return fmt.Errorf("reading the output of %s: %w", t.Allocation, err)
	}
	return nil
}

// stream passes bytes through unchanged. In a job of several allocations, it writes whole lines, each with a label.
type stream struct {
	job     *job
	to      io.Writer
	label   string
	partial []byte
}

func (s *stream) write(data []byte) error {
	if !s.job.several.Load() {
		return s.job.write(s.to, data)
	}
	var whole []byte
	for _, b := range data {
		// A carriage return with no newline ends a line of a progress bar.
		if b != '\n' && bytes.HasSuffix(s.partial, []byte("\r")) || len(s.partial) >= longestLine {
			whole = s.endLine(whole)
		}
		s.partial = append(s.partial, b)
		if b == '\n' {
			whole = s.endLine(whole)
		}
	}
	return s.job.write(s.to, whole)
}

// endLine appends the buffered text to whole, as one labelled line.
func (s *stream) endLine(whole []byte) []byte {
	whole = fmt.Appendf(whole, "%s%s\n", s.label, bytes.TrimSuffix(s.partial, []byte("\n")))
	s.partial = s.partial[:0]
	return whole
}

func (s *stream) flush() error {
	if len(s.partial) == 0 {
		return nil
	}
	return s.job.write(s.to, s.endLine(nil))
}
