package hub

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	// maxTransfers bounds the chunks that one station has under way.
	maxTransfers      = 64
	blobSweepInterval = time.Minute
)

func (x *agents) applyBlob(tx kv.Txn, stamp int64, command *proto.BlobCommand) any {
	progress, err := blob.Apply(tx, stamp, command)
	if err != nil {
		return err
	}
	return progress
}

func (x *agents) answerBlob(ctx context.Context, station string, f *proto.BlobFrame) (*proto.Frame, error) {
	return blob.Answer(station, f,
		func(c *proto.BlobChunk) ([]byte, error) { return x.readBlob(ctx, c) },
		func(c *proto.BlobCommand) (*proto.BlobProgress, error) { return x.proposeBlob(ctx, c) })
}

// readBlob asks the other hubs only if the blob is not here, since what a hash names never changes.
func (x *agents) readBlob(ctx context.Context, c *proto.BlobChunk) (data []byte, err error) {
	get := func(r kv.Reader) (err error) {
		data, err = blob.Get(r, c)
		return err
	}
	err = x.hub.replica.View(get)
	if errors.Is(err, fault.NotFound) {
		err = x.hub.replica.Read(ctx, get)
	}
	return data, err
}

// proposeBlob paces chunks by the log itself: the next waits until the last is committed.
func (x *agents) proposeBlob(ctx context.Context, c *proto.BlobCommand) (*proto.BlobProgress, error) {
	if err := x.hub.replica.Room(); err != nil && c.GetPut() != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, replica.Patience)
	defer cancel()
	select {
	case x.proposing <- struct{}{}:
		defer func() { <-x.proposing }()
	case <-ctx.Done():
		return nil, x.hub.replica.Explain(ctx.Err())
	}
	result, err := x.hub.replica.Propose(ctx, consensus.Bulk, &proto.Command{Body: &proto.Command_Blob{Blob: c}})
	progress, _ := result.(*proto.BlobProgress)
	return progress, err
}

// dueBlobSweep returns a sweep if most hubs' clocks say that one is due. The log's time decides what goes.
func (h *hub) dueBlobSweep(r kv.Reader) *proto.Command {
	if !blob.Due(r, h.replica.Time()) {
		return nil
	}
	return &proto.Command{Body: &proto.Command_Blob{Blob: &proto.BlobCommand{Body: &proto.BlobCommand_Sweep{Sweep: true}}}}
}
