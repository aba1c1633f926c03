package places

import (
	"context"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/place/logside"
)

// receiver takes another log's rounds from one link.
type receiver struct {
	*wire.Peer
	service   *Service
	from      string
	shipments chan *proto.Frame // as large as the sender's window
}

// Receive returns the handler for the shipments and questions of position on a link from another log.
func (s *Service) Receive(peer *wire.Peer, from string) wire.Handler {
	return &receiver{Peer: peer, service: s, from: from}
}

func (r *receiver) Close() {}

func (r *receiver) Handle(f *proto.Frame) {
	switch body := f.GetPlace().GetBody().(type) {
	case *proto.PlaceFrame_Shipment:
		r.queue(f)
	case *proto.PlaceFrame_Position:
		r.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			return f, r.service.replica.Read(ctx, func(state kv.Reader) error { return logside.Position(state, r.from, body.Position) })
		})
	default:
		r.Reply(f, nil, wire.Unexpected())
	}
}

func (r *receiver) queue(f *proto.Frame) {
	if r.shipments == nil { // most links never have any
		r.shipments = make(chan *proto.Frame, maxParts)
		r.Go(r.submitAll)
	}
	select {
	case r.shipments <- f:
	default:
		r.Reply(f, nil, fault.Full.Errorf("more than %d shipments are waiting", maxParts))
	}
}

// submitAll proposes the shipments in order, without waiting for their results.
func (r *receiver) submitAll(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case f := <-r.shipments:
			if err := r.submit(ctx, f); err != nil {
				r.Reply(f, nil, err)
			}
		}
	}
}

func (r *receiver) submit(ctx context.Context, f *proto.Frame) error {
	log := r.service.replica
	ship := f.GetPlace().GetShipment()
	ship.From = r.from
	if full := log.Room(); full != nil {
		return full
	}
	// This also keeps the command out of a log whose rules do not know it.
	err := log.View(func(state kv.Reader) error {
		_, err := logside.Inbound(state, ship.Prefix, r.from, ship.Source)
		return err
	})
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, replica.Patience)
	done := func(results []any, err error) {
		cancel()
		if err != nil {
			r.Reply(f, nil, log.Explain(err))
			return
		}
		refusal, _ := results[0].(error)
		copied, _ := results[0].(*proto.Copy)
		answer := &proto.PlaceFrame_Position{Position: &proto.Position{Copy: copied}}
		r.Reply(f, (&proto.PlaceFrame{Body: answer}).Frame(), refusal)
	}
	command := wrap(&proto.PlaceCommand{Body: &proto.PlaceCommand_Shipment{Shipment: ship}})
	if err := log.Submit(ctx, consensus.Bulk, done, command); err != nil {
		cancel()
		return log.Explain(err)
	}
	return nil
}
