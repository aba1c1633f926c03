package consensus

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"
)

// wan gives the pipes of a cluster a delay and a rate. It is meant for virtual time.
type wan struct {
	tasks sync.WaitGroup

	mu   sync.Mutex
	trip func(from, to string) time.Duration
	rate int // bytes a second on each way, or 0 for no limit
	ways map[[2]string]*way
}

// way is one direction between two hubs. Its connections share the rate.
type way struct {
	busyUntil time.Time
	carried   int
}

// newWANCluster returns voters with the real tick, which start with no distance between them.
func newWANCluster(t *testing.T, size int) (*cluster, *wan) {
	w := &wan{ways: map[[2]string]*way{}}
	w.set(0, 0)
	t.Cleanup(w.tasks.Wait)
	c := emptyCluster(t, func(h *hub, cfg *Config) {
		realTick(h, cfg)
		cfg.Log = slog.New(slog.DiscardHandler)
		dial, from := cfg.Dial, h.self.Name
		cfg.Dial = func(ctx context.Context, to Member) (net.Conn, error) {
			far, err := dial(ctx, to)
			if err != nil {
				return nil, err
			}
			near, middle := net.Pipe()
			w.carry(middle, far, from, to.Name)
			w.carry(far, middle, to.Name, from)
			return near, nil
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	t.Cleanup(cancel)
	c.ctx = ctx
	c.grow(size, c.newHub)
	return c, w
}

// set gives every pair of hubs the same round trip and rate, also on the connections that are open.
func (w *wan) set(trip time.Duration, rate int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trip = func(string, string) time.Duration { return trip }
	w.rate = rate
}

// banish puts one hub at a distance from the others, which are close together.
func (w *wan) banish(name string, trip time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trip = func(from, to string) time.Duration {
		if from == name || to == name {
			return trip
		}
		return 0
	}
}

func (w *wan) carried(from, to *hub) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.way(from.self.Name, to.self.Name).carried
}

func (w *wan) way(from, to string) *way {
	key := [2]string{from, to}
	if w.ways[key] == nil {
		w.ways[key] = new(way)
	}
	return w.ways[key]
}

// book returns when so many bytes will have left, and when they will have arrived.
func (w *wan) book(from, to string, bytes int) (left, arrived time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	way := w.way(from, to)
	way.carried += bytes
	left = time.Now()
	if way.busyUntil.After(left) {
		left = way.busyUntil
	}
	if w.rate != 0 {
		left = left.Add(time.Duration(bytes) * time.Second / time.Duration(w.rate))
	}
	way.busyUntil = left
	return left, left.Add(w.trip(from, to) / 2)
}

func (w *wan) carry(in, out net.Conn, from, to string) {
	const (
		packetBytes = 16 << 10
		// A connection may have this much waiting at the narrowest point before its writes block.
		queue = 20 * time.Millisecond
	)
	type packet struct {
		data []byte
		due  time.Time
	}
	flight := make(chan packet, 1024)
	w.tasks.Go(func() {
		defer close(flight)
		buffer := make([]byte, packetBytes)
		for {
			n, err := in.Read(buffer)
			if err != nil {
				return
			}
			left, arrived := w.book(from, to, n)
			flight <- packet{append([]byte{}, buffer[:n]...), arrived}
			time.Sleep(time.Until(left) - queue)
		}
	})
	w.tasks.Go(func() {
		defer out.Close()
		for p := range flight {
			time.Sleep(time.Until(p.due))
			if _, err := out.Write(p.data); err != nil {
				_ = in.Close()
			}
		}
	})
}
