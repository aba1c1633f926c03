package dock

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	// obstaclePatience keeps a worker that is just starting, or connecting again, from being reported as missing.
	obstaclePatience = time.Second
	maxList          = 5000
	// batchPause spaces out the looks at a batch, which may change many thousand times a second.
	batchPause = 25 * time.Millisecond
)

// answer carries out a request of this dock. A follow is answered, with news or without, when enough gives a value.
func (d *Dock) answer(ctx context.Context, caller *proto.Identity, ask *proto.AgentAsk, enough <-chan time.Time) (*proto.AgentAnswer, error) {
	answer, err := d.answerOnce(ctx, caller, ask, enough)
	if !errors.Is(err, fault.NotFound) || ask.GetSubmit() != nil {
		return answer, err
	}
	// A new dock knows which agents were lost with the last only once it has heard from the hubs.
	isNew, _ := look(d, func(r kv.Reader) bool { return stationside.Cursor(r).GetPast() == nil })
	if isNew && d.refresh(ctx) == nil {
		return d.answerOnce(ctx, caller, ask, enough)
	}
	return answer, err
}

func (d *Dock) answerOnce(ctx context.Context, caller *proto.Identity, ask *proto.AgentAsk, enough <-chan time.Time) (*proto.AgentAnswer, error) {
	switch body := ask.Body.(type) {
	case *proto.AgentAsk_Submit:
		return d.submit(ctx, caller, body.Submit, ask.Dock)
	case *proto.AgentAsk_Blob:
		return d.transfer(caller, body.Blob)
	case *proto.AgentAsk_Follow_:
		news, err := d.follow(ctx, caller, body.Follow, enough)
		return &proto.AgentAnswer{News: news}, err
	case *proto.AgentAsk_Order:
		return nil, d.passOrder(ctx, caller, body.Order)
	case *proto.AgentAsk_Retry_:
		if err := d.upgraded("a retry"); err != nil {
			return nil, err
		}
	case *proto.AgentAsk_Sites:
		_ = d.refresh(ctx) // a site that is cut off tells what it last heard
	}
	return whileOpen(d, func(tx kv.Txn, now int64) (*proto.AgentAnswer, error) {
		switch body := ask.Body.(type) {
		case *proto.AgentAsk_Cancel:
			return nil, d.rules.Cancel(tx, now, caller, body.Cancel)
		case *proto.AgentAsk_Urgency_:
			return nil, d.rules.SetUrgency(tx, now, caller, body.Urgency.Id, body.Urgency.Urgency)
		case *proto.AgentAsk_Show:
			status, err := d.rules.Show(tx, now, caller, body.Show)
			return &proto.AgentAnswer{Agents: []*proto.AgentStatus{status}}, err
		case *proto.AgentAsk_List:
			list, more := d.rules.List(tx, now, caller, int(min(body.List, maxList)))
			return &proto.AgentAnswer{Agents: list, More: more}, nil
		case *proto.AgentAsk_Search_:
			body.Search.Limit = min(body.Search.Limit, maxList)
			list, more, err := d.rules.Search(tx, now, caller, body.Search)
			return &proto.AgentAnswer{Agents: list, More: more}, err
		case *proto.AgentAsk_Retry_:
			if err := d.room(); err != nil {
				return nil, err
			}
			count, err := d.rules.Retry(tx, now, caller, body.Retry)
			return &proto.AgentAnswer{Retried: count}, err
		case *proto.AgentAsk_Schedules:
			return &proto.AgentAnswer{Schedules: d.rules.Schedules(tx, now, caller)}, nil
		case *proto.AgentAsk_Unschedule:
			return nil, d.rules.Unschedule(tx, now, caller, body.Unschedule)
		case *proto.AgentAsk_Sites:
			return &proto.AgentAnswer{Sites: d.rules.Sites(tx)}, nil
		case *proto.AgentAsk_Workers:
			return &proto.AgentAnswer{Workers: d.rules.Workers()}, identity.AllowAdmin(caller)
		default:
			return nil, wire.Unexpected()
		}
	})
}

// transfer lets anyone who knows a blob's hash read it, and anyone who may run some agent write one.
func (d *Dock) transfer(caller *proto.Identity, f *proto.BlobFrame) (*proto.AgentAnswer, error) {
	runs := slices.ContainsFunc(caller.Rights, func(right string) bool { return strings.HasPrefix(right, identity.Agent+":") })
	if writes := f.GetGet() == nil; writes && !runs { // then only an admin may
		if err := identity.Allow(caller, identity.Agent, agent.Wasm); err != nil {
			return nil, err
		}
	}
	if err := d.room(); err != nil && f.GetPut() != nil {
		return nil, err
	}
	reply, err := d.answerBlob(caller.Name, f)
	return &proto.AgentAnswer{Blob: reply.GetBlob()}, err
}

func (d *Dock) follow(ctx context.Context, caller *proto.Identity, f *proto.AgentAsk_Follow, enough <-chan time.Time) (*proto.AgentAnswer_News, error) {
	changed, stop := d.followers.Listen(agent.Root(f.Id))
	defer stop()
	var overdue <-chan time.Time
	patient := true
	for {
		news, err := whileOpen(d, func(tx kv.Txn, _ int64) (*proto.AgentAnswer_News, error) { return d.rules.News(tx, caller, f) })
		if err != nil {
			return nil, err
		}
		if patient && news.Obstacle != "" && news.Obstacle != f.Obstacle {
			// A new obstacle is kept back for a while, in case it passes.
			news.Obstacle = f.Obstacle
			if overdue == nil {
				overdue = time.After(obstaclePatience)
			}
		}
		if f.NoWait || saysMore(news, f) {
			return news, nil
		}
		select {
		case <-changed:
			if news.Tally != nil {
				bell.Sleep(ctx, batchPause)
			}
		case <-overdue:
			patient = false
		case <-enough:
			return news, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// saysMore reports whether there is anything in news that a follower wants, and does not know.
func saysMore(news *proto.AgentAnswer_News, known *proto.AgentAsk_Follow) bool {
	progressed := known.Tally != nil && news.Tally != nil && !proto.Equal(news.Tally, known.Tally)
	return news.Outcome != nil || len(news.Log) > 0 || len(news.Results) > 0 || news.Obstacle != known.Obstacle || progressed
}

// passOrder takes an admin's order to its worker, which checks it again.
func (d *Dock) passOrder(ctx context.Context, caller *proto.Identity, signed *proto.Signed) error {
	if err := identity.AllowAdmin(caller); err != nil {
		return err
	}
	admin, err := d.endorsement(ctx, caller)
	if err != nil {
		return err
	}
	f := &proto.AgentFrame_Order{Order: signed, Admin: admin}
	order, err := agent.OpenOrder(f, d.Pin)
	if err != nil {
		return err
	}
	w, err := do(d, func(kv.Txn, int64) (*workerLink, error) {
		for _, w := range d.workers {
			if w.name == order.Worker && w.Err() == nil {
				return w, nil
			}
		}
		return nil, fault.NotFound.Errorf("the worker %s has left %s; see `baton workers`", order.Worker, d.Site)
	})
	if err == nil {
		_, err = w.Call(ctx, (&proto.AgentFrame{Body: &proto.AgentFrame_Order_{Order: f}}).Frame())
	}
	return err
}
