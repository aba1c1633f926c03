//go:build linux

package main

import (
	"context"
	"syscall"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/cli/load"
	"github.com/baton/baton/internal/link/wan"
	"github.com/baton/baton/internal/run/sandbox/tiny"
)

const (
	contenders = 32
	// retryAfter is how long a peer's client waits for an answer during a failover, before it sends again.
	retryAfter = 100 * time.Millisecond
)

var (
	local      = place{clients: contenders, sites: 1}
	alone      = place{clients: 1, sites: 1}
	oneSite    = place{clients: contenders, sites: 1, delay: wanDelay}
	threeSites = place{clients: contenders, sites: 3, delay: wanDelay}
)

// works are run in this order. The first system of each is compared with the rest.
var works = []work{
	{"lock/wan", lockSystems(oneSite, turns(0, 3)), []goal{{rate, "etcd", 500}, {rate, "Redis", 0}}},
	{"lock/wan/three-sites", lockSystems(threeSites, turns(0, 3)), []goal{{rate, "etcd", 250}, {rate, "Redis", 0}, {p99, "etcd", 0.2}, {p99, "Redis", 0}}},
	{"lock/local", lockSystems(local, turns(0, 1)), []goal{{rate, "etcd", 30}, {rate, "Redis", 1.2}, {p99, "Redis", 0}}},
	{
		"lock/one-client", append(lockSystems(alone, turns(0, 1)), system{"a bare round trip", roundTrips}),
		[]goal{{rate, "Redis", 1.2}, {rate, "etcd", 0}, {rate, "a bare round trip", 0}},
	},
	{"lock/wan/new-names", lockSystems(place{clients: 1, sites: 1, delay: wanDelay}, newNames), []goal{{rate, "etcd", 1.8}, {rate, "Redis", 0}}},
	{"lock/bytes", lockSystems(place{clients: contenders, sites: 1, counted: true}, bytesPerTurn)[:2], []goal{{traffic, "", 200}, {traffic, "etcd", 0}}},
	{"lock/wan/1ms-inside", lockSystems(oneSite, turns(time.Millisecond, 2)), []goal{{rate, "etcd", 0}, {rate, "Redis", 0}}},
	{"lock/wan/50ms-inside", lockSystems(oneSite, turns(50*time.Millisecond, 2)), []goal{{rate, "etcd", 0}, {rate, "Redis", 0}}},

	{
		"messages/pipelined", append(streamSystems(0, pipeline), system{"JetStream's fast batch", fastJetStream}, system{"bare Raft", bareRaft(load.Messages)}),
		[]goal{{rate, "JetStream", 2}, {rate, "JetStream's fast batch", 3}, {rate, "bare Raft", 0}},
	},
	{
		"messages/one-by-one", append(streamSystems(0, oneByOne), system{"bare Raft", bareRaft(1)}, system{"one sync", syncs}),
		[]goal{{p50, "JetStream", 1}, {rate, "bare Raft", 0}, {p50, "one sync", 0}},
	},
	{"messages/keys", []system{{"with keys", farMessages(true)}, {"without", farMessages(false)}}, []goal{{rate, "without", 0.5}}},
	{"messages/100-readers", streamSystems(100, pipeline), []goal{{rate, "JetStream", 4}}},
	{"failover/killed", failoverSystems(syscall.SIGKILL), []goal{{outage, "JetStream", 0.25}, {outage, "etcd", 0}}},
	{"failover/frozen", failoverSystems(syscall.SIGSTOP), []goal{{outage, "JetStream", 0}, {outage, "etcd", 0}}},
	{"bids", []system{{"Baton", batonBids}, {"their signatures", bidSignatures}}, []goal{{rate, "their signatures", 0.5}}},
	{"catalogue", []system{{"Baton", locksBesideCatalogue}}, []goal{{p99, "", 30}, {longest, "", 0}, {acceptance, "", 0}}},

	{"mqtt/publishers", brokerSystems(manyPublishers), []goal{{rate, "Mosquitto", 1}, {rate, "NATS", 3}}},
	{"mqtt/subscribers", brokerSystems(manySubscribers), []goal{{rate, "Mosquitto", 1.5}, {rate, "NATS", 0}}},
	{"mqtt/fleet", brokerSystems(fleet), []goal{{p99, "Mosquitto", 2}, {p99, "NATS", 0}, {p50, "Mosquitto", 0}}},
	{"mqtt/idle", brokerSystems(idleSessions)[:2], []goal{{memory, "", 300}, {memory, "Mosquitto", 0}}},

	{
		"agents/wasm", []system{{"Baton", batonAgents(baton.Agent{Module: tiny.Module{}.Bytes()})}, {"asynq", asynqTasks}, {"River", riverJobs}},
		[]goal{{rate, "asynq", 2}, {rate, "River", 1}},
	},
	{"agents/native", []system{{"Baton", batonAgents(baton.Agent{Service: "true"})}, {"xargs", xargs}}, []goal{{rate, "xargs", 0.5}}},
	{
		"batches/wasm",
		[]system{{"Baton", batonBatch(baton.Agent{Module: tiny.Module{}.Bytes()}, func(*lab) int { return largeBatch })}, {"asynq", asynqTasks}},
		[]goal{{rate, "asynq", 3}, {acceptance, "", 5}, {memory, "", 300}},
	},
	{
		"batches/native",
		[]system{{"Baton", batonBatch(baton.Agent{Service: "true"}, (*lab).nativeRuns)}, {"xargs", xargs}, {"GNU parallel", gnuParallel}},
		[]goal{{rate, "xargs", 0.7}, {rate, "GNU parallel", 1}},
	},

	{"neighbour/none", []system{{"Baton", beside(nobody)}}, []goal{{p99, "", 0}, {p50, "", 0}}},
	{"neighbour/messages", []system{{"Baton", beside(largeMessages)}}, []goal{{p99, "", 30}, {p50, "", 0}, {theirRate, "", 0}}},
	{"neighbour/listings", []system{{"Baton", beside(listings)}}, []goal{{p99, "", 30}, {p50, "", 0}, {theirRate, "", 0}}},

	growth("clients", "320", "32", locking(batonLocks, place{clients: 320, sites: 1}, turns(0, 1)), locking(batonLocks, local, turns(0, 1))),
	growth("held-locks", "10,000", "1,000", besideHeld(10_000), besideHeld(1000)),
	{"growth/groups", []system{{"100", overGroups(100, 0)}, {"10", overGroups(10, 0)}}, []goal{{rate, "10", 0.9}}},
	growth("history", "1,000,000", "100,000", overGroups(1, 1_000_000), overGroups(1, 100_000)),
	{"idle-clients", []system{{"Baton", idleClients}}, []goal{{memoryEach, "", 20}, {population, "", 0}}},
}

func growth(what, many, few string, large, small setUp) work {
	return work{"growth/" + what, []system{{many, large}, {few, small}}, []goal{{rate, few, 0}}}
}

// place says where the clients of a lock are. A peer's clients all reach its servers alike, whatever their site.
type place struct {
	clients, sites int
	delay          time.Duration
	// counted puts a link in front of the clients' server, and sets tap to it.
	counted bool
	tap     **wan.Link
}

// reach returns the address at which clients find a server that is some way off.
func (p place) reach(s *scope, delay time.Duration, server string) (string, error) {
	if delay == 0 && !p.counted {
		return server, nil
	}
	link, err := s.link(delay, server)
	if err != nil {
		return "", err
	}
	*p.tap = link
	return link.Addresses[0], nil
}

type (
	lockService func(context.Context, *scope, place) ([]load.Locker, error)
	lockWork    func(ctx context.Context, s *scope, clients []load.Locker, tap *wan.Link) (figures, error)
)

func lockSystems(at place, w lockWork) []system {
	return []system{{"Baton", locking(batonLocks, at, w)}, {"etcd", locking(etcdLocks, at, w)}, {"Redis", locking(redisLocks, at, w)}}
}

func locking(start lockService, at place, w lockWork) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		var tap *wan.Link
		at.tap = &tap
		clients, err := start(ctx, s, at)
		return func(ctx context.Context) (figures, error) { return w(ctx, s, clients, tap) }, err
	}
}

func turns(inside time.Duration, longer int) lockWork {
	return func(ctx context.Context, s *scope, clients []load.Locker, _ *wan.Link) (figures, error) {
		return figuresOf(load.Turns(ctx, s.window(longer), clients, s.name("lock"), inside))
	}
}

func newNames(ctx context.Context, s *scope, clients []load.Locker, _ *wan.Link) (figures, error) {
	return figuresOf(load.NewNames(ctx, s.window(2), clients[0], s.name("lock")))
}

func bytesPerTurn(ctx context.Context, s *scope, clients []load.Locker, tap *wan.Link) (figures, error) {
	before := tap.Up.Load() + tap.Down.Load()
	r, err := load.Turns(ctx, load.Window{Count: 2 * s.count}, clients, s.name("lock"), 0)
	return figures{traffic: float64(tap.Up.Load()+tap.Down.Load()-before) / float64(r.Done)}, err
}

type (
	measureStream func(load.Sender, []load.Reader) (load.Result, error)
	// streams measures with a new stream, and then removes it.
	streams    func(context.Context, measureStream) (load.Result, error)
	streamWork func(context.Context, load.Window, load.Sender, []load.Reader) (load.Result, error)
)

func streamSystems(readers int, w streamWork) []system {
	streaming := func(start func(context.Context, *scope, int) (streams, error)) setUp {
		return func(ctx context.Context, s *scope) (trial, error) {
			fresh, err := start(ctx, s, readers)
			return func(ctx context.Context) (figures, error) {
				return figuresOf(fresh(ctx, func(send load.Sender, all []load.Reader) (load.Result, error) { return w(ctx, s.window(1), send, all) }))
			}, err
		}
	}
	return []system{{"Baton", streaming(batonStreams)}, {"JetStream", streaming(natsStreams)}}
}

func pipeline(ctx context.Context, w load.Window, send load.Sender, readers []load.Reader) (load.Result, error) {
	return load.Pipeline(ctx, w, send, load.Messages, readers)
}

func oneByOne(ctx context.Context, w load.Window, send load.Sender, _ []load.Reader) (load.Result, error) {
	return load.OneByOne(ctx, w, send)
}

// failoverSystems time the first write after a signal to the leader of a new cluster. The client is at a follower.
func failoverSystems(signal syscall.Signal) []system {
	failing := func(start func(context.Context, *scope) (*server, func(context.Context) error, error)) setUp {
		return func(_ context.Context, outer *scope) (trial, error) {
			return func(ctx context.Context) (figures, error) {
				s := &scope{lab: outer.lab}
				defer s.close()
				leader, write, err := start(ctx, s)
				for settled := time.Now().Add(s.count); err == nil && time.Now().Before(settled); {
					err = write(ctx)
				}
				if err != nil {
					return nil, err
				}
				began := time.Now()
				if err = leader.Signal(signal); err == nil {
					time.Sleep(10 * time.Millisecond) // for the signal to land, so that the old leader cannot take the write
					err = write(ctx)
				}
				return figures{outage: time.Since(began).Seconds()}, err
			}, nil
		}
	}
	return []system{{"Baton", failing(batonFailover)}, {"JetStream", failing(natsFailover)}, {"etcd", failing(etcdFailover)}}
}
