package worker

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	// trayBytes is room for the largest state and the largest set of files of one step.
	trayBytes = agent.MaxState + agent.MaxFileBytes
	trayTime  = 5 * time.Minute
	// handoffPatience is how long the last worker has to take a call before the dock is asked instead.
	handoffPatience = 2 * time.Second
)

// tray holds what this worker's latest itinerary steps made, for the workers that run the next ones.
// The dock has a copy of all of it, so anything may be dropped. The zero value is ready.
type tray struct {
	mu    sync.Mutex
	items []trayItem // oldest first
	bytes int
}

type trayItem struct {
	hash string
	data []byte
	at   time.Time
}

func (t *tray) put(b *proto.Blob, data []byte, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.items = append(t.items, trayItem{hash: string(b.Hash), data: data, at: now})
	t.bytes += len(data)
	t.trim(now)
}

func (t *tray) sweep(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trim(now)
}

func (t *tray) trim(now time.Time) {
	for len(t.items) > 0 && (t.bytes > trayBytes || now.Sub(t.items[0].at) > trayTime) {
		t.bytes -= len(t.items[0].data)
		t.items = slices.Delete(t.items, 0, 1)
	}
}

// answer is a blob.Call that only reads.
func (t *tray) answer(_ context.Context, f *proto.Frame) (*proto.Frame, error) {
	get := f.GetBlob().GetGet()
	if get == nil {
		return nil, wire.Unexpected()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, item := range slices.Backward(t.items) {
		if item.hash != string(get.Blob.GetHash()) {
			continue
		}
		rest := item.data[min(get.Offset, uint64(len(item.data))):]
		chunk := rest[:min(len(rest), blob.ChunkSize)]
		return (&proto.BlobFrame{Body: &proto.BlobFrame_Data{Data: chunk}}).Frame(), nil
	}
	return nil, fault.NotFound.Errorf("this worker no longer has the blob %x; ask the dock", get.Blob.GetHash())
}

// serve lets the cluster's workers read what they know the hash of, as a dock does.
func (t *tray) serve(self *node.Self) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if self.Caller(w, r, proto.Role_ROLE_WORKER) == nil {
			return
		}
		wire.Vouch(r)
		conn, err := wire.Accept(w, r, wire.HandoffRoute)
		if err != nil {
			return
		}
		defer conn.Close()
		defer context.AfterFunc(r.Context(), func() { conn.Fail(fault.Unavailable.Errorf("the worker %s is stopping", self.Name)) })()
		_ = conn.Serve(func(f *proto.Frame) { // the caller closes the link when it has all
			reply, err := t.answer(r.Context(), f)
			conn.Reply(f, reply, err)
		})
	}
}

// leave gives the dock a value that the step made, and keeps it for the next step of an itinerary.
func (a *attempt) leave(b *proto.Blob, data []byte) error {
	if a.link.tray != nil && a.plan.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_ITINERARY && !blob.Inline(b) {
		a.link.tray.put(b, data, time.Now())
	}
	return blob.Upload(a.ctx, a.link.ask, b, data)
}

// fetch returns a value from the worker that ran the last step, if that offers it, and otherwise from the dock.
func (a *attempt) fetch(b *proto.Blob) ([]byte, error) {
	from := a.Leg.Handoff
	mayBeOnTray := !blob.Inline(b) && b != a.plan.Files // the plan's files come from the owner, not from a step
	if from != "" && mayBeOnTray {
		data, err := a.link.takeOver(a.ctx, from, b)
		if err == nil {
			return data, nil
		}
		a.link.Log.Debug("asking the dock for what the last worker did not hand over", "worker", from, "cause", err)
	}
	return blob.Fetch(a.ctx, a.link.ask, b)
}

// takeOver fetches a value from the tray of the worker at an address, which may be this one.
func (w *worker) takeOver(ctx context.Context, from string, b *proto.Blob) ([]byte, error) {
	if w.tray != nil && from == w.address {
		return blob.Fetch(ctx, w.tray.answer, b)
	}
	patience, cancel := context.WithTimeout(ctx, handoffPatience)
	defer cancel()
	conn, err := wire.Dial(patience, from, wire.HandoffRoute, w.Peers)
	if err != nil {
		return nil, err
	}
	hangUp := conn.OnlyCalls()
	defer hangUp()
	return blob.Fetch(ctx, conn.Call, b)
}
