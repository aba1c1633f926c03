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
	p := &pipeline{
		send:    send,
		flying:  make(chan struct{}, flying),
		pending: make(chan func(context.Context) error, flying),
		read:    make([]atomic.Int64, len(readers)),
	}
	tasks := []func(context.Context) error{p.sendAll, p.confirmAll}
	for i, reader := range readers {
		tasks = append(tasks, func(ctx context.Context) error {
			return reader(ctx, func(data []byte) error { return p.deliver(i, data) })
		})
	}
	return p.meter.measure(ctx, w, tasks...)
}

// pipeline is one run of Pipeline.
type pipeline struct {
	send    Sender
	meter   meter
	flying  chan struct{}                    // has a value for each message that is not yet known to be ordered
	pending chan func(context.Context) error // what waits for each of those, in order
	read    []atomic.Int64                   // how many messages each reader has had
}

// sendAll sends one message after another, as fast as there is room.
func (p *pipeline) sendAll(ctx context.Context) error {
	defer close(p.pending)
	message := messages()
	for n := 0; ; n++ {
		if n%cap(p.flying) == 0 {
			p.awaitReaders(ctx, n)
		}
		select {
		case p.flying <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		ordered, err := p.send(ctx, message(n))
		if err != nil {
			return err
		}
		p.pending <- ordered
	}
}

// awaitReaders returns once no reader is more than maxLead behind the nth message, or ctx has ended.
func (p *pipeline) awaitReaders(ctx context.Context, n int) {
	for i := range p.read {
		for int64(n)-p.read[i].Load() > maxLead {
			if !bell.Sleep(ctx, time.Millisecond) {
				return
			}
		}
	}
}

// confirmAll waits for each message to be ordered, and makes room for another.
func (p *pipeline) confirmAll(ctx context.Context) error {
	for ordered := range p.pending {
		if err := ordered(ctx); err != nil {
			return err
		}
		<-p.flying
		if len(p.read) == 0 {
			p.meter.done.Add(1)
		}
	}
	return nil // the sender says why it stopped
}

// deliver counts a message that a reader got, which must be its next.
func (p *pipeline) deliver(reader int, data []byte) error {
	want := p.read[reader].Add(1) - 1
	if len(data) != MessageBytes || binary.BigEndian.Uint64(data) != uint64(want) {
		return fmt.Errorf("a reader got %.8x in place of the message %d", data, want)
	}
	p.meter.done.Add(1)
	return nil
}
