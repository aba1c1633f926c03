package baton

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/session"
)

// Election chooses one leader among clients. It is the lock of the same name, and needs the right to it.
type Election struct {
	client *Client
	name   string
}

// Election returns the election with this name.
func (c *Client) Election(name string) *Election { return &Election{c, name} }

// Leadership is one term as leader. Its context ends if the term does, and its fence numbers the term.
type Leadership struct{ *Hold }

// Resign ends the term, as [Hold.Release] ends a hold.
func (l Leadership) Resign() error { return l.Release() }

// Campaign waits until this client leads. Observers see the value, one line of up to 255 bytes, such as an address.
// It defaults to the identity's name.
func (e *Election) Campaign(ctx context.Context, value string) (Leadership, error) {
	withValue := func(o *lockOptions) { o.note = cmp.Or(value, e.client.Name()) }
	hold, err := e.client.Lock(ctx, e.name, withValue)
	return Leadership{hold}, err
}

// Leader is who leads an election. In the zero value, nobody does.
type Leader struct {
	Identity, Value string
	Fence           uint64
}

// Leader returns who leads now.
func (e *Election) Leader(ctx context.Context) (Leader, error) {
	return e.ask(ctx, &proto.LockQuery_Observe{Name: e.name})
}

// Observe yields the leader, and then each change; a term that is over before it is seen is left out.
// It lasts through outages, and ends with an error when ctx does.
func (e *Election) Observe(ctx context.Context) iter.Seq2[Leader, error] {
	return func(yield func(Leader, error) bool) {
		var backoff bell.Backoff
		// The first question is answered at once. Each later one names the fence that is known, and waits for another.
		// It may still be answered with the same leader, and is then simply asked again.
		q := &proto.LockQuery_Observe{Name: e.name}
		for {
			leader, err := e.ask(ctx, q)
			switch {
			case err != nil && ctx.Err() != nil:
				yield(Leader{}, ctx.Err())
				return
			case errors.Is(err, fault.Unavailable), errors.Is(err, fault.Full), errors.Is(err, fault.Busy):
				backoff.Sleep(ctx)
			case err != nil:
				yield(Leader{}, err)
				return
			case !q.Wait || leader.Fence != q.Known:
				q.Wait = true
				q.Known = leader.Fence
				if !yield(leader, nil) {
					return
				}
			}
		}
	}
}

func (e *Election) ask(ctx context.Context, q *proto.LockQuery_Observe) (Leader, error) {
	if err := lock.CheckName(q.Name); err != nil {
		return Leader{}, err
	}
	var reply *proto.Frame
	err := e.client.router().Ask(ctx, []string{q.Name}, func(s *session.Session) (err error) {
		reply, err = s.Call(ctx, (&proto.LockQuery{Body: &proto.LockQuery_Observe_{Observe: q}}).Frame())
		return err
	})
	holder := reply.GetLockQuery().GetHolder()
	return Leader{Identity: holder.GetIdentity(), Value: holder.GetNote(), Fence: holder.GetFence()}, err
}
