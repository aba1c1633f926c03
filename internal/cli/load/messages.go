package load

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
)

// MessageBytes is the size of every message.
const MessageBytes = 128

// maxLead is how many messages a sender may be ahead of its slowest reader, so that readers are measured as they follow.
const maxLead = 16 << 10

// Sender starts a message on its way, and returns what waits until it is durably ordered.
type Sender func(ctx context.Context, data []byte) (ordered func(context.Context) error, err error)

// Reader passes on each message from the first, until take fails or ctx ends.
type Reader func(ctx context.Context, take func(data []byte) error) error

// messages returns a source of numbered messages, which do not compress.
func messages() func(n int) []byte {
	noise := rand.NewChaCha8([32]byte{})
	return func(n int) []byte {
		data := make([]byte, MessageBytes)
		_, _ = noise.Read(data) // it never fails
		binary.BigEndian.PutUint64(data, uint64(n))
		return data
	}
}

// OneByOne sends each message once the last is ordered.
func OneByOne(ctx context.Context, w Window, send Sender) (Result, error) {
	message := messages()
	return Repeat(ctx, w, 1, Timed(func(ctx context.Context, _, n int) error {
		ordered, err := send(ctx, message(n))
		if err != nil {
			return err
		}
		return ordered(ctx)
	}))
}

// Pipeline keeps some messages in flight. It counts those that are ordered or, if there are readers, the deliveries.
// It fails unless each reader gets each message once, in order.
func Pipeline(ctx context.Context, w Window, send Sender, flying int, readers []Reader) (Result, error) {
	var (
		m       meter
		read    = make([]atomic.Int64, len(readers))
		room    = make(chan struct{}, flying)
		pending = make(chan func(context.Context) error, flying)
		message = messages()
	)
	sender := func(ctx context.Context) error {
		defer close(pending)
		for n := 0; ; n++ {
			for i := 0; n%flying == 0 && i < len(read); i++ {
				for int64(n)-read[i].Load() > maxLead && bell.Sleep(ctx, time.Millisecond) {
					continue
				}
			}
			select {
			case room <- struct{}{}:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			ordered, err := send(ctx, message(n))
			if err != nil {
				return err
			}
			pending <- ordered
		}
	}
	confirmer := func(ctx context.Context) error {
		for ordered := range pending {
			if err := ordered(ctx); err != nil {
				return err
			}
			if <-room; len(readers) == 0 {
				m.done.Add(1)
			}
		}
		return nil // the sender says why it stopped
	}
	tasks := []func(context.Context) error{sender, confirmer}
	for i, reader := range readers {
		tasks = append(tasks, func(ctx context.Context) error {
			return reader(ctx, func(data []byte) error {
				if want := read[i].Add(1) - 1; len(data) != MessageBytes || binary.BigEndian.Uint64(data) != uint64(want) {
					return fmt.Errorf("a reader got %.8x in place of the message %d", data, want)
				}
				m.done.Add(1)
				return nil
			})
		})
	}
	return m.measure(ctx, w, tasks...)
}
