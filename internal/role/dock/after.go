package dock

// This file follows the agents that this dock's own are to run after. It asks their homes just as their owner's client would.

import (
	"cmp"
	"context"
	"errors"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	// maxFarFollows leaves most of the relays that the hubs allow a station to its clients.
	// Another site answers a follow within a few seconds, so any more take turns.
	maxFarFollows = 512
	// maxCopies bounds the results that are in memory at once.
	maxCopies = 2
)

// checkAfter returns an error unless each of some agents exists, and the caller may see it.
// One whose home is out of reach gets the benefit of the doubt, since that is what a later agent can wait for.
func (d *Dock) checkAfter(ctx context.Context, caller *proto.Identity, ids []string) error {
	ctx, cancel := context.WithTimeout(ctx, refreshPatience)
	defer cancel()
	var asks errgroup.Group
	for _, id := range ids {
		asks.Go(func() error {
			news, err := d.askNews(ctx, caller, &proto.AgentAsk_Follow{Id: id, NoWait: true})
			outOfReach := ctx.Err() != nil || mayPass(err)
			if err != nil && !outOfReach {
				return fault.CodeOf(err).Errorf("cannot run after %s: %w", id, err)
			}
			if owner := news.GetOwner(); owner != "" && owner != caller.Name && caller.Role != proto.Role_ROLE_ADMIN {
				return fault.Denied.Errorf("cannot run after %s, which is not %s's", id, caller.Name)
			}
			return nil
		})
	}
	return asks.Wait()
}

// mayPass reports whether a request that failed could succeed later.
func mayPass(err error) bool { return errors.Is(err, fault.Unavailable) || errors.Is(err, fault.Full) }

// askNews asks an agent's home about it, but not for its log.
func (d *Dock) askNews(ctx context.Context, caller *proto.Identity, f *proto.AgentAsk_Follow) (*proto.AgentAnswer_News, error) {
	f.LogOffset = agent.MaxLog
	answer, err := d.Ask(ctx, caller, &proto.AgentAsk{Site: agent.HomeOf(f.Id), Body: &proto.AgentAsk_Follow_{Follow: f}})
	if err == nil && answer.GetNews() == nil {
		err = wire.Unexpected()
	}
	return answer.GetNews(), err
}

// watchers has a goroutine for each thing that the rules wait for.
type watchers struct {
	dock  *Dock
	ctx   context.Context
	group *sync.WaitGroup
	stops map[stationside.Wait]context.CancelFunc // for the goroutine that applies the rules
	// Each of these has a value for each place that is taken.
	farFollows, copies chan struct{}
}

func newWatchers(ctx context.Context, d *Dock, group *sync.WaitGroup) *watchers {
	return &watchers{
		dock: d, ctx: ctx, group: group, stops: map[stationside.Wait]context.CancelFunc{},
		farFollows: make(chan struct{}, maxFarFollows), copies: make(chan struct{}, maxCopies),
	}
}

// heed starts or stops a watcher.
func (all *watchers) heed(change stationside.WaitChange) {
	if stop := all.stops[change.Wait]; stop != nil {
		stop()
		delete(all.stops, change.Wait)
	}
	if change.Begun {
		ctx, stop := context.WithCancel(all.ctx)
		all.stops[change.Wait] = stop
		all.group.Go(func() { (&watcher{watchers: all, Wait: change.Wait}).run(ctx) })
	}
}

// watcher follows one agent or batch for one owner.
type watcher struct {
	*watchers
	stationside.Wait
	caller *proto.Identity
}

// run tells the rules how the agent has ended, unless ctx ends first.
func (w *watcher) run(ctx context.Context) {
	var backoff bell.Backoff
	ending, err := w.await(ctx)
	for mayPass(err) && backoff.Sleep(ctx) {
		ending, err = w.await(ctx)
	}
	ending.Failure = err
	w.dock.post(request{apply: func(tx kv.Txn, now int64) {
		if ctx.Err() == nil {
			w.dock.rules.Ended(tx, now, w.Wait, ending)
		}
	}})
}

// await waits for the agent's end, and copies its results to this dock if they are wanted.
func (w *watcher) await(ctx context.Context) (ending stationside.Ending, err error) {
	owner, err := w.dock.endorsement(ctx, &proto.Identity{Name: w.Owner})
	if err != nil {
		return ending, err
	}
	w.caller = agent.Endorsed(owner)
	news := new(proto.AgentAnswer_News)
	for news.Outcome == nil {
		news, err = w.follow(ctx, news.Obstacle)
		if err != nil {
			return ending, err
		}
	}
	ending.Owner = news.Owner
	ending.Outcome = &proto.AgentOutcome{State: news.Outcome.State, ExitCode: news.Outcome.ExitCode, Error: news.Outcome.Error}
	if !w.Results || news.Outcome.State != proto.AgentState_AGENT_STATE_DONE {
		return ending, nil
	}
	err = withPlace(ctx, w.copies, func() error { return w.copyResults(ctx, news, ending.Outcome) })
	return ending, err
}

func (w *watcher) follow(ctx context.Context, obstacle string) (news *proto.AgentAnswer_News, err error) {
	ask := func() error {
		news, err = w.dock.askNews(ctx, w.caller, &proto.AgentAsk_Follow{Id: w.ID, Obstacle: obstacle})
		return err
	}
	if agent.HomeOf(w.ID) == w.dock.Site {
		err = ask()
	} else {
		err = withPlace(ctx, w.farFollows, ask)
	}
	return news, err
}

// withPlace does some work once there is room for it in places.
func withPlace(ctx context.Context, places chan struct{}, work func() error) error {
	select {
	case places <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-places }()
	return work()
}

// copyResults stores what an agent or a batch has made, and names it in an outcome.
func (w *watcher) copyResults(ctx context.Context, news *proto.AgentAnswer_News, into *proto.AgentOutcome) error {
	all := &results{files: agent.Files{}}
	var err error
	if news.Tally == nil {
		err = all.add(ctx, w.blobs, news.Outcome, "")
	} else {
		err = w.addMembers(ctx, all, news.Tally.Total)
	}
	if err != nil {
		return err
	}
	name, packed, err := all.files.Pack()
	if err != nil {
		return stationside.TooManyResults()
	}
	// They are named and never inline, so that a leg stays small however many it comes after.
	into.Output = blob.Name(all.output)
	into.Files = name
	return cmp.Or(blob.Upload(ctx, w.dock.ownBlobs, into.Output, all.output), blob.Upload(ctx, w.dock.ownBlobs, into.Files, packed))
}

func (w *watcher) addMembers(ctx context.Context, all *results, members uint32) error {
	for next := uint32(1); next <= members; {
		news, err := w.dock.askNews(ctx, w.caller, &proto.AgentAsk_Follow{Id: w.ID, From: next, NoWait: true})
		if err != nil {
			return err
		}
		if len(news.Results) == 0 {
			return wire.Unexpected()
		}
		for _, result := range news.Results {
			if err := all.add(ctx, w.blobs, result.Outcome, agent.Folder(next, result.Site)); err != nil {
				return err
			}
			next++
		}
	}
	return nil
}

// blobs is a blob.Call to the agent's home.
func (w *watcher) blobs(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	answer, err := w.dock.Ask(ctx, w.caller, &proto.AgentAsk{Site: agent.HomeOf(w.ID), Body: &proto.AgentAsk_Blob{Blob: f.GetBlob()}})
	return answer.GetBlob().Frame(), err
}

// results is what some agents have printed, one after another, and the files that they have left.
type results struct {
	output    []byte
	files     agent.Files
	fileBytes uint64
}

// add fetches one agent's, and puts its files in a folder.
func (all *results) add(ctx context.Context, from blob.Call, outcome *proto.AgentOutcome, folder string) error {
	all.fileBytes += outcome.GetFiles().GetSize()
	if uint64(len(all.output))+outcome.GetOutput().GetSize() > agent.MaxState || all.fileBytes > agent.MaxFileBytes {
		return stationside.TooManyResults()
	}
	output, err := blob.Fetch(ctx, from, outcome.GetOutput())
	if err != nil {
		return err
	}
	all.output = append(all.output, output...)
	packed, err := blob.Fetch(ctx, from, outcome.GetFiles())
	if err != nil {
		return err
	}
	files, err := agent.UnpackFiles(packed)
	for name, file := range files {
		all.files[path.Join(folder, name)] = file
	}
	return err
}
