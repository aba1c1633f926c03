package consensus

import (
	"context"

	"github.com/baton/baton/internal/base/fault"
)

// Submit has commands applied on every hub, together in one entry and in order. It copies them, and blocks
// only while the class's pending bytes are full. Submissions of one class from one hub are first applied in
// the order in which they were made, but any of them may be applied again later.
//
// If Submit returns nil, then done, unless nil, is called exactly once, on one of the node's goroutines, and
// must not block. It gets this hub's first results, or fault.Unavailable once ctx ends or the node stops,
// in which case the commands may still be applied. If Submit returns an error, done is never called.
func (n *Node) Submit(ctx context.Context, class Class, done func(results []any, err error), commands ...[]byte) error {
	if err := class.check(); err != nil {
		return err
	}
	return n.submit(ctx, class, done, commands...)
}

// Propose submits one command and waits for its result.
func (n *Node) Propose(ctx context.Context, class Class, command []byte) (any, error) {
	if err := class.check(); err != nil {
		return nil, err
	}
	return n.await(ctx, class, command)
}

func (c Class) check() error {
	if c != Urgent && c != Bulk {
		return fault.Invalid.Errorf("%d is not a class of submission", c)
	}
	return nil
}

func (n *Node) submit(ctx context.Context, class Class, done func([]any, error), commands ...[]byte) error {
	s := submission{ctx: ctx, done: done, body: encodeCommands(commands)}
	if len(s.body) > MaxSubmission {
		return fault.TooLarge.Errorf("the commands take %d bytes, and the limit is %d; send them in parts", len(s.body), MaxSubmission)
	}
	for {
		if ctx.Err() != nil {
			return n.gaveUp(ctx)
		}
		added, room := n.outbox.add(class, s)
		if added {
			return nil
		}
		select {
		case <-room:
		case <-ctx.Done():
		case <-n.ctx.Done():
			return n.stopped()
		}
	}
}

func (n *Node) await(ctx context.Context, class Class, command []byte) (any, error) {
	var (
		results []any
		failure error
		ready   = make(chan struct{})
	)
	err := n.submit(ctx, class, func(r []any, err error) {
		results = r
		failure = err
		close(ready)
	}, command)
	if err != nil {
		return nil, err
	}
	select {
	case <-ready:
	case <-ctx.Done():
		return nil, n.gaveUp(ctx)
	}
	if failure != nil {
		return nil, failure
	}
	return results[0], nil
}
