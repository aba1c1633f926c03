package places

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

const (
	partBytes = 64 << 10
	// maxParts bounds the shipments that await their answers.
	maxParts = 128
	// queueing is how much longer than the quickest a shipment may take before the window shrinks.
	// So a copy fills the line, but leaves no long queue on it for renewals to wait in.
	queueing = 200 * time.Millisecond
)

// pacer sends shipments in order, with as many on their way as the line takes without delay.
type pacer struct {
	link     *wire.Conn
	window   int
	quickest time.Duration
	shrunk   time.Time
	flying   []flight
	// copied is the other log's copy, as the latest answer has it.
	copied *proto.Copy
}

type flight struct {
	call *wire.Pending
	sent time.Time
}

// send returns once there is room for another shipment.
func (p *pacer) send(ctx context.Context, ship *proto.Shipment) error {
	call, err := p.link.Begin(ctx, (&proto.PlaceFrame{Body: &proto.PlaceFrame_Shipment{Shipment: ship}}).Frame())
	if err != nil {
		return err
	}
	p.flying = append(p.flying, flight{call, time.Now()})
	for len(p.flying) >= max(p.window, 1) {
		if err := p.land(ctx); err != nil {
			return err
		}
	}
	return nil
}

// drain waits for every answer, and returns the first failure.
func (p *pacer) drain(ctx context.Context) (first error) {
	for len(p.flying) > 0 {
		if err := p.land(ctx); first == nil {
			first = err
		}
	}
	return first
}

// land waits for the oldest answer, and fits the window to how long it took.
func (p *pacer) land(ctx context.Context) error {
	wasFull := len(p.flying) >= p.window
	oldest := p.flying[0]
	p.flying = p.flying[1:]
	reply, err := oldest.call.Wait(ctx)
	if err != nil {
		return err
	}
	p.copied = reply.GetPlace().GetPosition().GetCopy()

	took := time.Since(oldest.sent)
	if p.quickest == 0 || took < p.quickest {
		p.quickest = took
	}
	late := took > p.quickest+queueing
	switch {
	case late && oldest.sent.After(p.shrunk): // those that were on their way already say nothing new
		p.window = max(p.window/2, 1)
		p.shrunk = time.Now()
	case !late && wasFull:
		p.window = min(p.window+1, maxParts)
	}
	return nil
}
