//go:build linux

package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/cli/load"
)

const (
	// mqttWindow is how many messages a publisher has in flight. It is Mosquitto's own limit.
	mqttWindow = 20
	fleetSize  = 1000
	idleCount  = 10_000
)

// brokerWork measures a broker once. Its clients are closed with the scope.
type brokerWork func(context.Context, *scope, *broker) (figures, error)

// fleetWorks give each robot a key of its own. Mosquitto has no passwords at all.
var fleetWorks = []work{
	{
		"mqtt/fleet/keys", []system{{"Baton", brokering(withRobots(fleetSize), fleet)}, {"Mosquitto", brokering(mosquittoBroker, fleet)}},
		[]goal{{p99, "Mosquitto", 2}, {p50, "Mosquitto", 0}},
	},
	{
		"mqtt/fleet/floor", []system{{"a relay that syncs", brokering(relayBroker, fleet)}, {"Mosquitto", brokering(mosquittoBroker, fleet)}},
		[]goal{{p99, "Mosquitto", 0}, {p50, "Mosquitto", 0}},
	},
	{"mqtt/idle/keys", []system{{"Baton", brokering(withRobots(idleCount), idleSessions)}}, []goal{{memory, "", 300}}},
}

func withRobots(n int) startBroker {
	return func(ctx context.Context, s *scope) (*broker, error) { return batonWithRobots(ctx, s, n) }
}

func brokering(start startBroker, w brokerWork) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		b, err := start(ctx, s)
		return func(ctx context.Context) (figures, error) {
			clients := &scope{lab: s.lab}
			defer clients.close()
			return w(ctx, clients, b)
		}, err
	}
}

func brokerSystems(w brokerWork) []system {
	return []system{{"Baton", brokering(batonBroker, w)}, {"Mosquitto", brokering(mosquittoBroker, w)}, {"NATS", brokering(natsBroker, w)}}
}

// connectMany returns n clients. The filter of each is made from its number.
func (b *broker) connectMany(s *scope, n int, filter func(i int) string) (clients []*mqttClient, err error) {
	for i := 0; i < n && err == nil; i++ {
		as := *b
		if i < len(b.robotKeys) {
			as.user, as.password = fmt.Sprint("r", i), b.robotKeys[i]
		}
		var c *mqttClient
		c, err = as.connect(s, s.name("client"), filter(i))
		clients = append(clients, c)
	}
	return clients, err
}

func noFilter(int) string { return "" }

// runFor runs tasks through a window, and returns the rate at which done rose in it. It ends them by closing the scope.
func (s *scope) runFor(ctx context.Context, w load.Window, done *atomic.Int64, tasks []func(context.Context) error) (float64, error) {
	ctx, fail := context.WithCancelCause(ctx)
	var all errgroup.Group
	defer all.Wait() //nolint:errcheck // each has given its error to fail
	defer s.close()
	defer fail(nil)
	for _, task := range tasks {
		all.Go(func() error {
			fail(task(ctx))
			return nil
		})
	}
	// Each part of the window lasts until something has been done in it, so that no rate is 0.
	pass := func(d time.Duration) {
		for before := done.Load(); bell.Sleep(ctx, d) && done.Load() == before; {
			d = time.Millisecond
		}
	}
	pass(w.Warm)
	before, began := done.Load(), time.Now()
	if pass(w.Count); ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return float64(done.Load()-before) / time.Since(began).Seconds(), nil
}

// publishEach sends a message at QoS 1 for each PUBACK, and counts those.
func (c *mqttClient) publishEach(topic string, acknowledged *atomic.Int64) error {
	data := make([]byte, load.MessageBytes)
	var out []byte
	for packet := range uint16(mqttWindow) {
		out = mqttMessage(out, topic, packet+1, data)
	}
	for {
		if c.from.Buffered() == 0 {
			if _, err := c.Write(out); err != nil {
				return err
			}
			out = out[:0]
		}
		ack, err := c.expect(mqttPuback)
		if err != nil {
			return err
		}
		acknowledged.Add(1)
		out = mqttMessage(out, topic, binary.BigEndian.Uint16(ack), data)
	}
}

// manyPublishers counts the acknowledgements to 100 publishers at QoS 1.
func manyPublishers(ctx context.Context, s *scope, b *broker) (figures, error) {
	clients, err := b.connectMany(s, 100, noFilter)
	if err != nil {
		return nil, err
	}
	var acknowledged atomic.Int64
	var tasks []func(context.Context) error
	for i, c := range clients {
		tasks = append(tasks, func(context.Context) error { return c.publishEach(fmt.Sprintf("robots/%d/state", i), &acknowledged) })
	}
	perSecond, err := s.runFor(ctx, s.window(1), &acknowledged, tasks)
	return figures{rate: perSecond}, err
}

// manySubscribers counts the deliveries to 100 subscribers. The publisher sends a burst whenever all have the one
// before the last, so no broker has cause to drop a message, and each subscriber checks that none has.
func manySubscribers(ctx context.Context, s *scope, b *broker) (figures, error) {
	const subscribers, burst = 100, 256
	topic := s.name("orders")
	clients, err := b.connectMany(s, subscribers, func(int) string { return topic })
	if err != nil {
		return nil, err
	}
	publisher, err := b.connect(s, s.name("client"), "")
	if err != nil {
		return nil, err
	}
	var delivered atomic.Int64
	finished := make(chan struct{}, 3*subscribers) // a subscriber has had a whole burst
	tasks := []func(context.Context) error{func(ctx context.Context) error {
		data := make([]byte, load.MessageBytes)
		for sent := uint64(0); ; {
			var out []byte
			for range burst {
				binary.BigEndian.PutUint64(data, sent)
				out = mqttMessage(out, topic, 0, data)
				sent++
			}
			if _, err := publisher.Write(out); err != nil {
				return err
			}
			for i := 0; i < subscribers && sent > burst; i++ {
				if !bell.Wait(ctx, finished) {
					return context.Cause(ctx)
				}
			}
		}
	}}
	for _, c := range clients {
		tasks = append(tasks, func(context.Context) error {
			for next := uint64(0); ; next++ {
				body, err := c.expect(mqttPublish)
				if err != nil {
					return err
				}
				if got := binary.BigEndian.Uint64(body[2+len(topic):]); got != next {
					return fmt.Errorf("a subscriber got message %d in place of %d", got, next)
				}
				if next%burst == burst-1 {
					delivered.Add(burst)
					finished <- struct{}{}
				}
			}
		})
	}
	perSecond, err := s.runFor(ctx, s.window(1), &delivered, tasks)
	return figures{rate: perSecond}, err
}

// fleet times the way to one subscriber from 1,000 robots. Each sends its state 5 times a second, and awaits orders.
func fleet(ctx context.Context, s *scope, b *broker) (figures, error) {
	const robots, period = fleetSize, 200 * time.Millisecond
	clients, err := b.connectMany(s, robots, func(i int) string { return fmt.Sprintf("robots/r%d/order", i) })
	if err != nil {
		return nil, err
	}
	master, err := b.connect(s, s.name("client"), "robots/+/state")
	if err != nil {
		return nil, err
	}
	w, began := s.window(2), time.Now()
	var delivered atomic.Int64
	var waits []time.Duration
	send := func(ctx context.Context) error {
		data := make([]byte, load.MessageBytes)
		for n := 0; bell.Sleep(ctx, time.Duration(n)*period/robots-time.Since(began)); n++ {
			binary.BigEndian.PutUint64(data, uint64(time.Since(began)))
			if _, err := clients[n%robots].Write(mqttMessage(nil, fmt.Sprintf("robots/r%d/state", n%robots), 0, data)); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
	receive := func(context.Context) error {
		for {
			body, err := master.expect(mqttPublish)
			if err != nil {
				return err
			}
			if sent := time.Duration(binary.BigEndian.Uint64(body[len(body)-load.MessageBytes:])); sent > w.Warm {
				waits = append(waits, time.Since(began)-sent)
			}
			delivered.Add(1)
		}
	}
	perSecond, err := s.runFor(ctx, w, &delivered, []func(context.Context) error{send, receive})
	if asked := float64(robots * time.Second / period); err == nil && perSecond < 0.9*asked {
		err = fmt.Errorf("only %.0f of %.0f messages a second arrived", perSecond, asked)
	}
	slices.Sort(waits)
	f, _ := figuresOf(load.Result{Waits: waits, Elapsed: w.Count}, nil)
	return f, err
}

// idleSessions reports a broker's memory with 10,000 connections, each with a subscription of its own.
func idleSessions(ctx context.Context, s *scope, b *broker) (figures, error) {
	if _, err := b.connectMany(s, idleCount, func(i int) string { return fmt.Sprintf("robots/r%d/order", i) }); err != nil {
		return nil, err
	}
	bell.Sleep(ctx, 5*time.Second)
	resident, err := b.resident()
	return figures{memory: resident}, err
}
