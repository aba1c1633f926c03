// Package replicatest runs a log of one member in memory, for the tests of its services.
package replicatest

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
)

// patience only bounds a test that has already failed.
const patience = time.Minute

// Start founds a log whose first state init writes, and runs it until the test ends. Its chores are not started.
// Its one service is the one that build returns.
func Start[S replica.Service](t *testing.T, init func(kv.Txn) error, build func(*replica.Replica) S) (*replica.Replica, S) {
	t.Helper()
	var service S
	r := StartAll(t, init, func(r *replica.Replica) []replica.Service {
		service = build(r)
		return []replica.Service{service}
	})
	return r, service
}

// StartAll is Start for a log with several services.
func StartAll(t *testing.T, init func(kv.Txn) error, build func(*replica.Replica) []replica.Service) *replica.Replica {
	t.Helper()
	db, err := store.OpenDB(vfs.NewMem(), "db", slog.New(slog.DiscardHandler))
	Must(t, err)
	t.Cleanup(func() { Must(t, db.Close()) })

	self := consensus.Member{ID: 1, Name: "solo"}
	shard := db.Shard(7) // no service may depend on the number
	Must(t, consensus.Found(shard, self, init))
	r := replica.New(replica.Config{Role: "keeper", Config: consensus.Config{Self: self, Shard: shard}})
	Must(t, r.Start(build(r)...))
	t.Cleanup(func() { Must(t, r.Close()) })
	return r
}

// Link returns a station's end of a link. The other end is served by the handler that open returns.
// The link fails if the test is still using it after a minute.
func Link(t *testing.T, open func(*wire.Peer) wire.Handler) *wire.Conn {
	ours, theirs := wire.Pipe()
	peer := wire.NewPeer(ours, 16)
	handler := open(peer)
	served := make(chan struct{})
	go func() {
		defer close(served)
		defer peer.Close()
		defer handler.Close()
		_ = peer.Serve(handler.Handle)
	}()
	tooLong := time.AfterFunc(patience, func() { theirs.Fail(errors.New("the test waited too long for a frame")) })
	t.Cleanup(func() {
		tooLong.Stop()
		theirs.Close()
		<-served
	})
	return theirs
}

// Call makes a call on a link that nobody else is reading, and returns the reply.
func Call(t *testing.T, link *wire.Conn, f *proto.Frame) *proto.Frame {
	t.Helper()
	reply, err := link.CallOnce(context.Background(), f)
	Must(t, err)
	return reply
}

// Must ends the test if there is an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
