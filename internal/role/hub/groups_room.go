package hub

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
)

// putOffFor is how long a stored message waits before it asks for room again.
const putOffFor = time.Second

// roomIn returns fault.Full if the disks are too full for a group of that one's size to grow.
func (x *groups) roomIn(ref group.Ref) error {
	if x.hub.consensus.Allowance() == store.Plenty {
		return nil
	}
	return x.hub.db.State().View(func(r kv.Reader) error { return x.hub.consensus.RoomFor(hubside.Size(r, ref)) })
}

// makeDo is for a batch that the disks have no room for. It reports whether the batch should still enter the log.
func (l *groupLink) makeDo(send *proto.GroupSend, full error) bool {
	if !send.Report {
		hubside.Refuse(send, full)
		return true
	}
	// Its sender was told that it is stored, so it stays where it is. The station's window bounds these tasks.
	l.Go(func(ctx context.Context) {
		if bell.Sleep(ctx, putOffFor) {
			l.Send((&proto.GroupSent{Ticket: send.Ticket, Resend: true}).Frame())
		}
	})
	return false
}
