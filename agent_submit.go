package baton

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
)

// dockNumbers has the number that each dock last gave, by dockName. It only saves a request: a dock corrects one that is wrong.
var dockNumbers sync.Map

type dockName struct{ pin, site string }

// submit makes the client's station the agent's home. It leaves no agent behind if it fails, unless the home cannot be told.
func (r *agentRun) submit(ctx context.Context, a *Agent) error {
	plan, values, err := a.plan(nil)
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
	unanswered, err := r.deliver(ctx, a.Key, plan, values)
	if unanswered != nil && errors.Is(err, fault.Lost) { // the home has gone, and may have left the agent to an heir
		_, unknown := r.ask(ctx, &proto.AgentAsk{Body: &proto.AgentAsk_Show{Show: r.id}})
		if !errors.Is(unknown, fault.NotFound) {
			return unknown
		}
	}
	if unanswered != nil && ctx.Err() != nil { // the home may have taken it all the same
		r.cancel(unanswered)
	}
	if err == nil && a.EverySite && r.Notify != nil {
		status, _ := r.client.Agent(ctx, r.id) // the batch has been accepted, whatever comes of this
		if len(status.OutOfReach) > 0 {
			r.notify("out of reach: %s; the batch waits for them", strings.Join(status.OutOfReach, ", "))
		}
	}
	return err
}

// deliver gives a plan its id, and has the home accept it. If a submission fails, it returns that too.
//
// The plan names large values by their hashes, and its id bears the mark of the home's dock. The home answers with the
// values that it lacks, and with its number if the mark is not its own. It takes the plan when it has nothing to ask for.
func (r *agentRun) deliver(ctx context.Context, key string, plan *proto.AgentPlan, values map[string][]byte) (failed *proto.AgentAsk, err error) {
	creds := r.client.creds()
	random := creds.Nonce(identity.ForAgent, key, agent.IDBytes)
	name := dockName{string(creds.Pin), r.home}
	known, _ := dockNumbers.Load(name)
	dock, _ := known.(uint64)
	submission, err := r.sign(plan, random, dock)
	for err == nil {
		var answer *proto.AgentAnswer
		answer, err = r.ask(ctx, submission)
		if err != nil {
			return submission, err
		}
		if answer.GetDock() == 0 && len(answer.GetMissing()) == 0 {
			return nil, nil
		}
		for _, missing := range answer.Missing {
			if err := r.upload(ctx, missing, values); err != nil {
				return nil, err
			}
		}
		if answer.Dock != 0 {
			dockNumbers.Store(name, answer.Dock)
			submission, err = r.sign(plan, random, answer.Dock)
		}
	}
	return nil, err
}

// sign returns the submission of a plan, under an id that bears a dock's mark. With 0 for the dock, it bears none.
func (r *agentRun) sign(plan *proto.AgentPlan, random []byte, dock uint64) (*proto.AgentAsk, error) {
	if dock != 0 {
		random = agent.Mark(random, dock)
	}
	r.id = agent.NewID(random, r.home)
	plan.Id = r.id
	signed, err := agent.Seal(r.client.creds(), plan)
	return &proto.AgentAsk{Body: &proto.AgentAsk_Submit{Submit: signed}, Dock: &dock}, err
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
