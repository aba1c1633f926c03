//go:build linux

package main

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/baton/baton/internal/cli/load"
)

// fastFlow is how many messages of a fast batch share an acknowledgement.
const fastFlow = 128

// fastJetStream keeps load.Messages in flight to a stream's leader, in one fast batch that ends at any gap.
// Add itself waits for acknowledgements, so what it counts is never more than that many ahead of them.
func fastJetStream(ctx context.Context, s *scope) (trial, error) {
	c, err := startNATS(ctx, s)
	return func(ctx context.Context) (figures, error) {
		name := s.name("stream")
		leader, _, err := c.newStream(ctx, name)
		if err != nil {
			return nil, err
		}
		config := jetstream.StreamConfig{Name: name, Replicas: 3, Storage: jetstream.FileStorage, AllowBatchPublish: true}
		if _, err := c.admin.UpdateStream(ctx, config); err != nil {
			return nil, err
		}
		js, err := dialNATS(s, leader.address)
		if err != nil {
			return nil, err
		}
		batch, err := jetstreamext.NewFastPublisher(js, jetstreamext.FastPublishFlowControl{Flow: fastFlow, MaxOutstandingAcks: load.Messages / fastFlow})
		if err != nil {
			return nil, err
		}
		noise := rand.NewChaCha8([32]byte{})
		data := make([]byte, load.MessageBytes)
		r, err := load.Repeat(ctx, s.window(1), 1, load.Timed(func(context.Context, int, int) error {
			_, _ = noise.Read(data) // it never fails
			_, err := batch.Add(name, data)
			return err
		}))
		_, closeErr := batch.Close(ctx)
		return figuresOf(r, errors.Join(err, closeErr, c.admin.DeleteStream(ctx, name)))
	}, err
}
