package dock

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

// fakeHubs is the hubs as one dock sees them. It refuses the kinds of call that are down.
type fakeHubs struct {
	changed bell.Bell

	mu                      sync.Mutex
	blobs                   kv.Memory
	mail                    *proto.AgentMail
	blobsDown, commandsDown bool
	commands                []*proto.AgentCommand // those that it refused too
	luggageMissing          bool
}

var errHubsDown = fault.Unavailable.Errorf("the hubs are down")

// change makes a change, and gives the dock time for its retries.
func (h *fakeHubs) change(change func()) {
	h.mu.Lock()
	change()
	h.mu.Unlock()
	h.changed.Ring()
	time.Sleep(5 * time.Second)
	synctest.Wait()
}

// told returns the commands that have come since it was last called.
func (h *fakeHubs) told() []*proto.AgentCommand {
	h.mu.Lock()
	defer h.mu.Unlock()
	commands := h.commands
	h.commands = nil
	return commands
}

func (h *fakeHubs) call(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	if cursor := f.GetAgent().GetCursor(); cursor != nil {
		return h.deliver(ctx, cursor)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if c := f.GetAgent().GetCommand(); c != nil {
		return nil, h.take(c)
	}
	if f.GetBlob() == nil || h.blobsDown {
		return nil, errHubsDown
	}
	read := func(c *proto.BlobChunk) ([]byte, error) { return blob.Get(&h.blobs, c) }
	apply := func(c *proto.BlobCommand) (*proto.BlobProgress, error) { return blob.Apply(&h.blobs, 0, c) }
	return blob.Answer("lab", f.GetBlob(), read, apply)
}

func (h *fakeHubs) take(c *proto.AgentCommand) error {
	h.commands = append(h.commands, c)
	for _, p := range c.Parcels {
		for _, b := range agent.Luggage(p) {
			h.luggageMissing = h.luggageMissing || !blob.Has(&h.blobs, b)
		}
	}
	if h.commandsDown {
		return errHubsDown
	}
	return nil
}

// deliver answers once there is mail past a cursor. A glance is answered at once.
func (h *fakeHubs) deliver(ctx context.Context, at *proto.AgentCursor) (*proto.Frame, error) {
	for {
		changed := h.changed.Next()
		news := new(proto.AgentMail)
		h.mu.Lock()
		for _, p := range h.mail.GetParcels() {
			if p.Number > at.Mail {
				news.Parcels = append(news.Parcels, proto.Clone(p))
			}
		}
		for _, e := range h.mail.GetIdentities() {
			if agent.Endorsed(e).Revision > at.Identities {
				news.Identities = append(news.Identities, e)
			}
		}
		h.mu.Unlock()
		if at.Glance || proto.Size(news) > 0 {
			return (&proto.AgentFrame{Body: &proto.AgentFrame_Mail{Mail: news}}).Frame(), nil
		}
		if !bell.Wait(ctx, changed) {
			return nil, context.Cause(ctx)
		}
	}
}

// withHubs runs the dock of the site lab on a fake clock.
func withHubs(t *testing.T, test func(*testing.T, *Dock, *fakeHubs)) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		db, err := store.OpenDB(vfs.NewMem(), "db", log)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		hubs := new(fakeHubs)
		d := New(Config{Site: "lab", Space: db.Local(), Log: log, Hubs: hubs.call})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() {
			if err := d.Run(ctx); err != nil {
				t.Error(err)
			}
		})
		test(t, d, hubs)
	})
}

// The visitor has no signed plan, so the dock sends it straight home. Its log is its luggage both ways.
func TestAParcelTravelsAfterItsLuggageAndUntilItIsConfirmed(t *testing.T) {
	withHubs(t, func(t *testing.T, d *Dock, hubs *fakeHubs) {
		log := bytes.Repeat([]byte("x"), 2*blob.InlineSize)
		leg := &proto.AgentLeg{Id: agent.NewID(make([]byte, agent.IDBytes), "depot"), Owner: "ann", Site: "lab", Hop: 1}
		move := &proto.AgentParcel_Move{To: "lab", Leg: leg, Log: blob.Name(log)}
		hubs.change(func() {
			if _, err := blob.Keep(&hubs.blobs, 0, log); err != nil {
				t.Error(err)
			}
			hubs.mail = &proto.AgentMail{Parcels: []*proto.AgentParcel{{Number: 1, Body: &proto.AgentParcel_Move_{Move: move}}}}
			hubs.blobsDown = true
		})
		for _, c := range hubs.told() {
			if c.Taken != 0 {
				t.Fatalf("the dock took a parcel without its luggage: %v", c)
			}
		}

		hubs.change(func() {
			hubs.blobsDown = false
			hubs.commandsDown = true
		})
		hubs.change(func() { hubs.blobs = kv.Memory{} }) // so that the dock must bring the log itself
		hubs.change(func() { hubs.commandsDown = false })
		tries := hubs.told()
		if len(tries) < 2 {
			t.Fatalf("the dock tried %d times", len(tries))
		}
		for _, c := range tries {
			if c.Taken != 1 || len(c.Parcels) != 1 || c.Parcels[0].Number != 1 || c.Parcels[0].GetMove().GetTo() != "depot" {
				t.Fatalf("the dock told the hubs %v, want the same way home each time", c)
			}
		}
		homeward := tries[len(tries)-1].Parcels[0].GetMove()
		if hubs.luggageMissing || !bytes.HasPrefix(blob.Value(&hubs.blobs, homeward.Log), log) {
			t.Errorf("the log did not get to the hubs before its parcel")
		}

		nudge(d.parcels)
		hubs.change(func() {})
		if more := hubs.told(); len(more) > 0 {
			t.Errorf("after the hubs had confirmed all, the dock told them %v", more)
		}
	})
}

func TestAnEndorsementIsOfTheCallersOwnKey(t *testing.T) {
	withHubs(t, func(t *testing.T, d *Dock, hubs *fakeHubs) {
		endorse := func(id *proto.Identity) {
			encoded, err := proto.Marshal(id)
			if err != nil {
				t.Fatal(err)
			}
			hubs.change(func() { hubs.mail = &proto.AgentMail{Identities: []*proto.Endorsement{{Identity: encoded}}} })
		}
		wantRevision := func(known *proto.Identity, want uint64) {
			t.Helper()
			e, err := d.endorsement(t.Context(), known)
			if err != nil || agent.Endorsed(e).Revision != want {
				t.Errorf("for %v the dock has %v (%v), want revision %d", known, agent.Endorsed(e), err, want)
			}
		}
		enrolled := &proto.Identity{Name: "ann", Key: []byte("old"), Revision: 1}
		amended := &proto.Identity{Name: "ann", Key: []byte("old"), Revision: 2}
		rekeyed := &proto.Identity{Name: "ann", Key: []byte("new"), Revision: 3}

		endorse(enrolled)
		wantRevision(amended, 1)
		if _, err := d.endorsement(t.Context(), rekeyed); !errors.Is(err, fault.Unavailable) {
			t.Errorf("for a key that the hubs have not endorsed, the dock returned %v", err)
		}
		endorse(rekeyed)
		wantRevision(enrolled, 3) // the one that it remembered is gone
	})
}
