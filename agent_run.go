package baton

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/bell"
	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/login"
	"github.com/baton/baton/internal/proto"
)

// absencePatience is how long an agent's home may be out of reach before the caller is told.
const absencePatience = 2 * time.Second

// agentRun is one call of Run. Only the agent's home dock knows it, so every request goes there, wherever the client roams.
type agentRun struct {
	Agent
	client *Client
	plan   *proto.AgentPlan
	result Result
	// submitted says that the dock may have accepted the agent.
	submitted  bool
	submission *proto.Frame

	home, address string
	// detour is a link of the run's own, for while the client is at another station.
	detour   *login.Link
	receiver sync.WaitGroup
}

func (r *agentRun) notify(format string, args ...any) {
	if r.Notify != nil {
		r.Notify(fmt.Sprintf(format, args...))
	}
}

// submit returns once the agent is on the disk of the station that the client is at.
func (r *agentRun) submit(ctx context.Context) error {
	if _, err := r.client.link.Wait(ctx); err != nil || ctx.Err() != nil {
		return cmp.Or(err, context.Cause(ctx))
	}
	r.home, r.address = r.client.Station()
	r.plan.Id = agent.NewID(identity.Random(agent.IDBytes), r.home)
	signed, err := r.client.creds.Seal(identity.ForAgent, r.plan)
	if err != nil {
		return err
	}
	r.submission = (&proto.AgentFrame{Body: &proto.AgentFrame_Submit{Submit: signed}}).Frame()
	for {
		reply, err := r.call(ctx, r.submission)
		receipt := reply.GetAgent().GetReceipt()
		r.submitted = reply == nil || (err == nil && len(receipt.GetMissing()) == 0)
		if err != nil {
			return err
		}
		if r.submitted {
			r.result.ID = r.plan.Id
			return nil
		}
		for _, missing := range receipt.Missing {
			name, data := r.plan.Input, r.Input
			if module := r.plan.Steps[0].Module; proto.Equal(missing, module) {
				name, data = module, r.Module
			}
			if err := r.upload(ctx, name, data); err != nil {
				return err
			}
		}
	}
}

// uploads has a channel for each upload under way in this process, which is closed when it ends.
var uploads sync.Map

type upload struct {
	client     *Client
	home, hash string
}

// upload sends a blob, unless another run is sending it: then it only waits, and the dock will say if it still lacks it.
func (r *agentRun) upload(ctx context.Context, name *proto.Blob, data []byte) error {
	key, done := upload{r.client, r.home, string(name.Hash)}, make(chan struct{})
	if other, busy := uploads.LoadOrStore(key, done); busy {
		bell.Wait(ctx, other.(chan struct{}))
		return context.Cause(ctx)
	}
	defer close(done)
	defer uploads.Delete(key)
	return blob.Upload(ctx, r.call, name, data)
}

// follow passes on the log until the agent has ended, and returns the error that it ended with.
func (r *agentRun) follow(ctx context.Context) error {
	known := &proto.AgentFrame_Follow{Attempt: &proto.AgentAttempt{Id: r.plan.Id, Number: 1}}
	for {
		reply, err := r.call(ctx, (&proto.AgentFrame{Body: &proto.AgentFrame_Follow_{Follow: known}}).Frame())
		if err != nil {
			return err
		}
		news := reply.GetAgent().GetNews()
		if news == nil {
			return fault.Protocol.Errorf("the station %s answered with something other than news of the agent", r.home)
		}
		if news.Attempt != known.Attempt.Number {
			r.notify("the agent lost its worker, and has started again (attempt %d)", news.Attempt)
			known.Attempt.Number, known.LogOffset = news.Attempt, 0
		}
		if news.Obstacle != known.Obstacle && news.Obstacle != "" {
			r.notify("the agent is waiting: %s", news.Obstacle)
		}
		known.Obstacle, known.LogOffset = news.Obstacle, known.LogOffset+uint64(len(news.Log))
		if r.Log != nil && len(news.Log) > 0 {
			if _, err := r.Log.Write(news.Log); err != nil {
				return fmt.Errorf("writing the agent's log: %w", err)
			}
		}
		if r.result.Attempts = int(news.Attempt); news.Outcome != nil {
			return r.collect(ctx, news.Outcome)
		}
	}
}

func (r *agentRun) collect(ctx context.Context, outcome *proto.AgentOutcome) (err error) {
	if r.result.Output, err = blob.Fetch(ctx, r.call, outcome.Output); err != nil {
		return err
	}
	r.result.State, r.result.ExitCode = stateName(outcome.State), int(outcome.ExitCode)
	if outcome.Error == nil && outcome.State != proto.AgentState_AGENT_STATE_DONE {
		return agent.Failed.Errorf("the agent exited with code %d; see its log", outcome.ExitCode)
	}
	return fault.Decode(outcome.Error)
}

// cancel ends an agent that nobody waits for any more.
func (r *agentRun) cancel() {
	ctx, cancel := context.WithTimeout(r.client.ctx, closePatience)
	defer cancel()
	if r.result.ID == "" {
		// The cancel could pass a submission that is still under way. Once a repeat is answered, it cannot.
		_, _ = r.call(ctx, r.submission)
	}
	_, err := r.call(ctx, (&proto.AgentFrame{Body: &proto.AgentFrame_Cancel{Cancel: r.plan.Id}}).Frame())
	if err != nil && !errors.Is(err, fault.NotFound) {
		r.notify("the station %s did not confirm that the agent %s is cancelled, so it may still run", r.home, r.plan.Id)
	}
}

// call makes a request of the home dock that is safe to repeat, on one link after another until it is answered.
func (r *agentRun) call(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	var (
		backoff bell.Backoff
		absent  time.Time
	)
	for told := false; ; {
		link, err := r.link(ctx)
		if err == nil {
			var reply *proto.Frame
			reply, err = link.Call(ctx, f)
			// A full dock is the caller's business. A link with too many calls only needs a moment.
			crowded := errors.Is(err, fault.Full) && f.GetAgent().GetSubmit() == nil && f.GetBlob().GetPut() == nil
			if (reply != nil || link.Err() == nil) && !crowded && !errors.Is(err, fault.Unavailable) {
				return reply, err
			}
			absent = time.Time{}
		} else if absent.IsZero() {
			absent = time.Now()
		} else if !told && time.Since(absent) > absencePatience {
			r.notify("waiting for the station %s, which has the agent: %v", r.home, err)
			told = true
		}
		switch {
		case r.client.ctx.Err() != nil:
			return nil, context.Cause(r.client.ctx)
		case errors.Is(err, fault.Unidentified):
			return nil, err
		case !backoff.Sleep(ctx):
			return nil, context.Cause(ctx)
		}
	}
}

// link returns a live link to the home dock: the client's own if it is there.
func (r *agentRun) link(ctx context.Context) (*login.Link, error) {
	c := r.client
	c.roamer.mu.Lock()
	at := c.roamer.current
	c.roamer.mu.Unlock()
	switch {
	case at.Station == r.home && at.Err() == nil:
		r.leave()
		r.address = at.Address
		return at, nil
	case r.detour != nil && r.detour.Err() == nil:
		return r.detour, nil
	case at.Err() != nil: // the client is looking for a station, and may well find this one
		return nil, at.Err()
	}
	r.leave()
	link, err := c.dial(ctx, r.address)
	if err != nil {
		return nil, err
	}
	r.detour = link
	r.receiver.Go(func() {
		defer context.AfterFunc(c.ctx, link.Close)()
		_ = link.Serve(func(*proto.Frame) {}) // a call reports why it ended
	})
	if link.Station != r.home {
		r.leave()
		return nil, fault.Unavailable.Errorf("%s is now the station %s", r.address, link.Station)
	}
	return link, nil
}

// leave closes the detour, if there is one.
func (r *agentRun) leave() {
	if r.detour != nil {
		r.detour.Close()
		r.receiver.Wait()
		r.detour = nil
	}
}
