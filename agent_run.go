package baton

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
)

// absencePatience is how long an agent's home may be out of reach before the caller is told.
const absencePatience = 2 * time.Second

// Result is how an agent ended.
type Result struct {
	// ID is set if the agent was accepted.
	ID string
	// State is done, failed, timed_out, cancelled or lost. It is empty if the end was not learned.
	State string
	// Output is what the last step wrote to standard output, and Files what the steps left in /out.
	Output []byte
	Files  map[string][]byte
	// Executable names those of Files that were executable. A file's name need not be UTF-8.
	Executable []string
	// ExitCode is the last program's own, or 134 if it trapped, or 128 plus the signal that ended it,
	// or 1 if a merge succeeded without a clone that it needs, or else 0.
	ExitCode int
	// Attempts counts the times that a step was started, apart from clones.
	Attempts int
}

// Follower is what a caller wants to hear while it waits for an agent.
type Follower struct {
	// Log, if set, gets the steps' standard error from the start, and the docks' notes of retries and lost clones.
	Log io.Writer
	// Notify, if set, is told in a sentence when the agent is held up.
	Notify func(text string)
}

// Run submits an agent and waits for its end, as [Client.Submit] and [Client.Wait] do. If ctx ends, the agent is cancelled.
func (c *Client) Run(ctx context.Context, a Agent) (Result, error) {
	r := &agentRun{client: c, Follower: Follower{a.Log, a.Notify}}
	if err := r.submit(ctx, &a); err != nil {
		return Result{}, err
	}
	result, err := r.wait(ctx)
	mayStillRun := err != nil && result.State == ""
	if mayStillRun {
		r.cancel(nil)
	}
	return result, err
}

// Submit returns the id of an agent once it is on the disk of the client's station, which is its home from then on.
//
// The agent survives the death of any server, so a step may run more than once; the agent has one result.
func (c *Client) Submit(ctx context.Context, a Agent) (id string, err error) {
	r := &agentRun{client: c, Follower: Follower{Notify: a.Notify}}
	if err := r.submit(ctx, &a); err != nil {
		return "", err
	}
	return r.id, nil
}

// Wait returns an agent's result once it has one. It works from any station, and waits through outages.
//
// The error is nil only if the agent is done. Otherwise it matches [ErrFailed], [ErrCrashed], [ErrTimedOut],
// [ErrCancelled], [ErrLost] or another of this package's errors, and the result still has what there is.
func (c *Client) Wait(ctx context.Context, id string, f Follower) (Result, error) {
	home, err := agent.Home(id)
	if err != nil {
		return Result{}, err
	}
	r := &agentRun{client: c, Follower: f, id: id, home: home}
	return r.wait(ctx)
}

// AgentLog writes an agent's log so far, or with follow until the agent has ended.
func (c *Client) AgentLog(ctx context.Context, id string, follow bool, f Follower) error {
	home, err := agent.Home(id)
	if err != nil {
		return err
	}
	r := &agentRun{client: c, Follower: f, id: id, home: home, impatient: !follow}
	_, err = r.follow(ctx)
	return err
}

// agentRun is one caller's dealings with one agent. Every request goes to its home, wherever the client roams.
type agentRun struct {
	Follower
	client   *Client
	id, home string
	// address is where the home was when the agent was submitted, if this caller did that.
	address string
	// impatient makes it wait neither for news nor for the home.
	impatient bool
}

func (r *agentRun) notify(format string, args ...any) {
	if r.Notify != nil {
		r.Notify(fmt.Sprintf(format, args...))
	}
}

// submit makes the client's station the agent's home. It leaves no agent behind if it fails, unless the home cannot be told.
//
// The plan names large values by their hashes. The home answers a submission with those that it lacks,
// and takes the agent when the same submission comes again and nothing is missing.
func (r *agentRun) submit(ctx context.Context, a *Agent) error {
	plan, values, err := a.plan()
	if err != nil {
		return err
	}
	if err := r.client.session().AwaitLink(ctx); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.home, r.address = r.client.Station()
	r.id = agent.NewID(r.client.creds().Nonce(identity.ForAgent, a.Key, agent.IDBytes), r.home)
	plan.Id = r.id
	signed, err := r.client.creds().Seal(identity.ForAgent, plan)
	if err != nil {
		return err
	}
	submission := &proto.AgentAsk{Body: &proto.AgentAsk_Submit{Submit: signed}}
	for {
		answer, err := r.ask(ctx, submission)
		if err != nil {
			if ctx.Err() != nil { // the home may have taken it all the same
				r.cancel(submission)
			}
			return err
		}
		if len(answer.GetMissing()) == 0 {
			return nil
		}
		for _, missing := range answer.Missing {
			if err := r.upload(ctx, missing, values); err != nil {
				return err
			}
		}
	}
}

// upload sends one of the agent's values to its home, unless another run is sending it there.
func (r *agentRun) upload(ctx context.Context, name *proto.Blob, values map[string][]byte) error {
	data, known := values[string(name.Hash)]
	if !known || uint64(len(data)) != name.Size {
		return fault.Protocol.Errorf("the station %s asked for a blob that is not the agent's", r.home)
	}
	return r.client.session().UploadOnce(ctx, r.home, name.Hash, func() error {
		return blob.Upload(ctx, r.blobs, name, data)
	})
}

// follow passes on the log, and returns the last news.
func (r *agentRun) follow(ctx context.Context) (*proto.AgentAnswer_News, error) {
	known := &proto.AgentAsk_Follow{Id: r.id, NoWait: r.impatient}
	if r.Log == nil {
		known.LogOffset = agent.MaxLog // past its end, so that none is sent
	}
	for {
		answer, err := r.ask(ctx, &proto.AgentAsk{Body: &proto.AgentAsk_Follow_{Follow: known}})
		if err != nil {
			return nil, err
		}
		news := answer.GetNews()
		if news == nil {
			return nil, fault.Protocol.Errorf("the station %s answered with something other than news of the agent", r.home)
		}
		if news.Obstacle != known.Obstacle && news.Obstacle != "" {
			r.notify("the agent is waiting: %s", news.Obstacle)
		}
		known.Obstacle = news.Obstacle
		known.LogOffset += uint64(len(news.Log))
		if r.Log != nil && len(news.Log) > 0 {
			if _, err := r.Log.Write(news.Log); err != nil {
				return nil, fmt.Errorf("writing the agent's log: %w", err)
			}
		}
		caughtUp := len(news.Log) == 0
		if news.Outcome != nil || (r.impatient && caughtUp) {
			return news, nil
		}
	}
}

// wait follows the agent to its end, and fetches what it left. The result has a State only if all of that worked.
func (r *agentRun) wait(ctx context.Context) (Result, error) {
	result := Result{ID: agent.Root(r.id)}
	news, err := r.follow(ctx)
	if err != nil {
		return result, err
	}
	outcome := news.Outcome
	result.Output, err = blob.Fetch(ctx, r.blobs, outcome.Output)
	if err != nil {
		return result, err
	}
	packed, err := blob.Fetch(ctx, r.blobs, outcome.Files)
	if err != nil {
		return result, err
	}
	files, err := agent.UnpackFiles(packed)
	if err != nil {
		return result, err
	}
	result.Files, result.Executable = files.Split()
	result.State = agent.StateName(outcome.State)
	result.ExitCode = int(outcome.ExitCode)
	result.Attempts = int(news.Attempts)
	if outcome.Error == nil && outcome.State != proto.AgentState_AGENT_STATE_DONE {
		return result, fault.Failed.Errorf("the agent exited with code %d; see its log", outcome.ExitCode)
	}
	return result, fault.Decode(outcome.Error)
}

// cancel ends an agent that nobody waits for any more.
//
// A cancellation could overtake a submission that is still on its way, find no agent, and leave it to run.
// So a submission that has had no answer is first repeated: once the repeat is answered, there is nothing left to overtake.
func (r *agentRun) cancel(unanswered *proto.AgentAsk) {
	ctx, cancel := context.WithTimeout(r.client.session().Context(), closePatience)
	defer cancel()
	if unanswered != nil {
		_, _ = r.ask(ctx, unanswered)
	}
	_, err := r.ask(ctx, &proto.AgentAsk{Body: &proto.AgentAsk_Cancel{Cancel: r.id}})
	if err != nil && !errors.Is(err, fault.NotFound) {
		r.notify("the station %s did not confirm that the agent is cancelled, so it may still run; try `baton agent cancel %s`", r.home, r.id)
	}
}

// blobs carries one request of an upload or a download to the home.
func (r *agentRun) blobs(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	answer, err := r.ask(ctx, &proto.AgentAsk{Body: &proto.AgentAsk_Blob{Blob: f.GetBlob()}})
	return answer.GetBlob().Frame(), err
}

// ask repeats a request until the home answers it.
func (r *agentRun) ask(ctx context.Context, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
	var (
		backoff     bell.Backoff
		absentSince time.Time
		told        bool
	)
	for {
		answer, err := r.askOnce(ctx, ask)
		switch {
		case isCrowded(ask, answer, err):
		case r.impatient || !errors.Is(err, fault.Unavailable):
			return answer, err
		case absentSince.IsZero():
			absentSince = time.Now()
		case !told && time.Since(absentSince) > absencePatience:
			r.notify("waiting for the agent's home: %v", err)
			told = true
		}
		if !backoff.Sleep(ctx) {
			return nil, context.Cause(ctx)
		}
	}
}

// isCrowded reports whether a request was turned away only because too many calls are under way, which needs just a moment.
// If the dock itself has no room for an agent or a blob, that may last, and is the caller's business.
func isCrowded(ask *proto.AgentAsk, answer *proto.AgentAnswer, err error) bool {
	stores := ask.GetSubmit() != nil || ask.GetBlob().GetPut() != nil
	dockIsFull := answer != nil && stores
	return errors.Is(err, fault.Full) && !dockIsFull
}

// askOnce tries the way through the client's own station, and then the home's address, if it is known.
func (r *agentRun) askOnce(ctx context.Context, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
	answer, err := r.client.askDock(ctx, r.home, ask)
	at, _ := r.client.Station()
	roamedAway := r.address != "" && at != r.home
	if roamedAway && errors.Is(err, fault.Unavailable) {
		return r.askDirectly(ctx, ask)
	}
	return answer, err
}

// askDirectly reaches a home that the client has roamed away from, and that the hubs cannot reach.
func (r *agentRun) askDirectly(ctx context.Context, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
	request := &proto.AgentAsk{Site: r.home, Body: ask.Body}
	reply, reached, err := r.client.session().CallAt(ctx, r.address, request.Frame())
	if !reached {
		return nil, fault.Unavailable.Errorf("neither the hubs nor this client can reach the station %s (%s)", r.home, err.Error())
	}
	return dockAnswer(reply, err)
}

// askDock makes a request of the dock of a site, or with "" of the client's own station.
func (c *Client) askDock(ctx context.Context, site string, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
	request := &proto.AgentAsk{Site: site, Body: ask.Body}
	return dockAnswer(c.call(ctx, request.Frame()))
}

// dockAnswer returns the answer in a reply, with the call's error or else the dock's own.
func dockAnswer(reply *proto.Frame, err error) (*proto.AgentAnswer, error) {
	answer := reply.GetAgent().GetAnswer()
	return answer, cmp.Or(err, fault.Decode(answer.GetError()))
}
