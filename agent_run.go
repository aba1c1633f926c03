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
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

// absencePatience is how long an agent's home may be out of reach before the caller is told.
const absencePatience = 2 * time.Second

// A busy batch always has news. So its follower pauses between requests, unless the last answer had much.
const (
	batchPause = 25 * time.Millisecond
	muchNews   = 64 << 10
)

// Result is how an agent or a batch ended.
//
// A batch is done if all its agents are. Unless [Follower.Collect] takes them, its Output is theirs in the order of its input,
// and its Files are theirs, each agent's in a directory named after its Number or its Site.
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

	// Tally is set for a batch.
	Tally Tally
	// For an agent of a batch, Number counts from 1, and Line or Site is what it was made for.
	Number     int
	Line, Site string
}

// Follower is what a caller wants to hear while it waits for an agent.
type Follower struct {
	// Log, if set, gets the steps' standard error from the start, and the docks' notes of retries and lost clones.
	Log io.Writer
	// Notify, if set, is told in a sentence when the agent is held up.
	Notify func(text string)
	// Collect, if set, gets the result of each agent of a batch, with the error that [Client.Wait] would give for it.
	// They come in the order of the input, each as soon as it and all before it have ended. An error ends the wait.
	Collect func(Result, error) error
	// Skip is how many of the first agents' results to pass over, for a caller that has had them.
	Skip int
	// Progress, if set, is told a batch's counts as they change.
	Progress func(Tally)
}

// Run submits an agent and waits for its end, as [Client.Submit] and [Client.Wait] do. If ctx ends, the agent is cancelled.
func (c *Client) Run(ctx context.Context, a Agent) (Result, error) {
	r := &agentRun{client: c, Follower: Follower{Log: a.Log, Notify: a.Notify, Collect: a.Collect, Progress: a.Progress}}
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

// Submit returns the id of an agent or a batch once it is on the disk of the client's station, which is its home from then on.
//
// The agent survives the death of any server, so a step may run more than once; the agent has one result.
// If that station is removed before it answers, and has not passed the agent on, the error matches [ErrLost].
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
	_, err = r.follow(ctx, nil)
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

// follow passes on the log, and returns the last news. If collect is set, it gets the results of a batch's members.
func (r *agentRun) follow(ctx context.Context, collect func(number uint32, member *proto.AgentAnswer_Result) error) (*proto.AgentAnswer_News, error) {
	known := &proto.AgentAsk_Follow{Id: r.id, NoWait: r.impatient}
	if r.Log == nil {
		known.LogOffset = agent.MaxLog // past its end, so that none is sent
	}
	if collect != nil {
		known.From = 1 + uint32(min(max(r.Skip, 0), agent.MaxMembers))
	}
	if r.Progress != nil {
		known.Tally = new(proto.AgentTally)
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
		if r.Progress != nil && news.Tally != nil {
			known.Tally = news.Tally
			r.Progress(tallyOf(news.Tally))
		}
		for _, member := range news.Results {
			if collect == nil {
				return nil, wire.Unexpected()
			}
			if err := collect(known.From, member); err != nil {
				return nil, err
			}
			known.From++
		}
		caughtUp := len(news.Log) == 0
		if news.Outcome != nil || (r.impatient && caughtUp) {
			return news, nil
		}
		if news.Tally != nil && proto.Size(news) < muchNews {
			bell.Sleep(ctx, batchPause)
		}
	}
}

// wait follows the agent to its end, and fetches what it left. The result has a State only if all of that worked.
func (r *agentRun) wait(ctx context.Context) (Result, error) {
	id := agent.Root(r.id)
	var joined joinedResults
	collect := r.Collect
	if collect == nil {
		collect = joined.add
	}
	news, err := r.follow(ctx, func(number uint32, member *proto.AgentAnswer_Result) error {
		result, err := r.fetch(ctx, agent.MemberID(id, number), member.Outcome, member.Attempts)
		if result.State == "" {
			return err
		}
		result.Number = int(number)
		result.Line = string(member.Line)
		result.Site = member.Site
		return collect(result, err)
	})
	if err != nil {
		return Result{ID: id}, err
	}
	result, err := r.fetch(ctx, id, news.Outcome, news.Attempts)
	if news.Tally != nil && result.State != "" {
		result.Tally = tallyOf(news.Tally)
		result.Output = joined.Output
		result.Files = joined.Files
		result.Executable = joined.Executable
	}
	return result, err
}

// fetch returns the result and the error that an outcome stands for. The result has a State only if it is whole.
func (r *agentRun) fetch(ctx context.Context, id string, outcome *proto.AgentOutcome, attempts uint32) (result Result, err error) {
	result.ID = id
	result.Output, err = blob.Fetch(ctx, r.blobs, outcome.GetOutput())
	if err != nil {
		return result, err
	}
	packed, err := blob.Fetch(ctx, r.blobs, outcome.GetFiles())
	if err != nil {
		return result, err
	}
	files, err := agent.UnpackFiles(packed)
	if err != nil {
		return result, err
	}
	result.Files, result.Executable = files.Split()
	result.State = agent.StateName(outcome.GetState())
	result.ExitCode = int(outcome.GetExitCode())
	result.Attempts = int(attempts)
	if outcome.GetError() == nil && outcome.GetState() != proto.AgentState_AGENT_STATE_DONE {
		return result, fault.Failed.Errorf("the agent exited with code %d; see its log", result.ExitCode)
	}
	return result, fault.Decode(outcome.GetError())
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
	request := &proto.AgentAsk{Site: r.home, Body: ask.Body, Dock: ask.Dock}
	reply, reached, err := r.client.session().CallAt(ctx, r.address, request.Frame())
	if !reached {
		return nil, fault.Unavailable.Errorf("neither the hubs nor this client can reach the station %s (%s)", r.home, err.Error())
	}
	return dockAnswer(reply, err)
}

// askDock makes a request of the dock of a site, or with "" of the client's own station.
func (c *Client) askDock(ctx context.Context, site string, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
	request := &proto.AgentAsk{Site: site, Body: ask.Body, Dock: ask.Dock}
	return dockAnswer(c.call(ctx, request.Frame()))
}

// dockAnswer returns the answer in a reply, with the call's error or else the dock's own.
func dockAnswer(reply *proto.Frame, err error) (*proto.AgentAnswer, error) {
	answer := reply.GetAgent().GetAnswer()
	return answer, cmp.Or(err, fault.Decode(answer.GetError()))
}
