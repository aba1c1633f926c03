//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/internal/cli/load"
)

const natsConfig = `server_name: %s
listen: %q
jetstream { store_dir: %q, sync_interval: always }
cluster { name: bench, listen: %q, routes: [%s] }
`

// natsCluster is three servers that sync every write, by name.
type natsCluster struct {
	*scope
	servers map[string]*server
	admin   jetstream.JetStream
}

func startNATS(ctx context.Context, s *scope) (*natsCluster, error) {
	program, err := s.build(ctx, ".", "github.com/nats-io/nats-server/v2")
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(6)
	if err != nil {
		return nil, err
	}
	c, routes := &natsCluster{scope: s, servers: map[string]*server{}}, `"nats://`+strings.Join(addresses[3:], `", "nats://`)+`"`
	for i, address := range addresses[:3] {
		name, data := fmt.Sprint("n", i), s.dataDir("nats")
		if err := os.WriteFile(data+".conf", fmt.Appendf(nil, natsConfig, name, address, data, addresses[3+i], routes), 0o600); err != nil {
			return nil, err
		}
		if c.servers[name], err = s.start(address, program, "-c", data+".conf"); err != nil {
			return nil, err
		}
	}
	return c, until(ctx, time.Second, func(context.Context) (err error) {
		c.admin, err = dialNATS(s, addresses[0])
		return err
	})
}

func dialNATS(s *scope, address string) (jetstream.JetStream, error) {
	conn, err := nats.Connect("nats://" + address)
	if err != nil {
		return nil, err
	}
	s.onClose(conn.Close)
	return jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(2*load.Messages))
}

// newStream makes one that has three replicas on disk, and returns its leader and another server.
func (c *natsCluster) newStream(ctx context.Context, name string) (leader, follower *server, err error) {
	err = until(ctx, 2*time.Second, func(ctx context.Context) error {
		stream, err := c.admin.CreateStream(ctx, jetstream.StreamConfig{Name: name, Replicas: 3, Storage: jetstream.FileStorage})
		if err != nil {
			return err
		}
		cluster := stream.CachedInfo().Cluster
		if cluster.Leader == "" || len(cluster.Replicas) < 2 {
			return errors.New("the stream has no leader")
		}
		leader, follower = c.servers[cluster.Leader], c.servers[cluster.Replicas[0].Name]
		return nil
	})
	return leader, follower, err
}

// natsStreams connects every client to the stream's leader. Each reader has a connection and an ordered consumer.
func natsStreams(ctx context.Context, s *scope, readers int) (streams, error) {
	c, err := startNATS(ctx, s)
	return func(ctx context.Context, measure measureStream) (load.Result, error) {
		name, clients := s.name("stream"), &scope{lab: s.lab}
		defer clients.close()
		leader, _, err := c.newStream(ctx, name)
		if err != nil {
			return load.Result{}, err
		}
		sender, err := dialNATS(clients, leader.address)
		var all []load.Reader
		for len(all) < readers && err == nil {
			var reader load.Reader
			reader, err = natsReader(ctx, clients, leader.address, name)
			all = append(all, reader)
		}
		if err != nil {
			return load.Result{}, err
		}
		r, err := measure(natsSender(sender, name), all)
		clients.close()
		return r, errors.Join(err, c.admin.DeleteStream(ctx, name))
	}, err
}

func natsSender(js jetstream.JetStream, subject string) load.Sender {
	return func(_ context.Context, data []byte) (func(context.Context) error, error) {
		pending, err := js.PublishAsync(subject, data)
		return func(ctx context.Context) error {
			select {
			case <-pending.Ok():
				return nil
			case err := <-pending.Err():
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}, err
	}
}

func natsReader(ctx context.Context, s *scope, address, stream string) (load.Reader, error) {
	js, err := dialNATS(s, address)
	if err != nil {
		return nil, err
	}
	consumer, err := js.OrderedConsumer(ctx, stream, jetstream.OrderedConsumerConfig{})
	return func(ctx context.Context, take func([]byte) error) error {
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		consuming, err := consumer.Consume(func(m jetstream.Msg) {
			if err := take(m.Data()); err != nil {
				fail(err)
			}
		}, jetstream.PullMaxMessages(4*load.Messages))
		if err != nil {
			return err
		}
		defer consuming.Stop()
		<-ctx.Done()
		return context.Cause(ctx)
	}, err
}

func natsFailover(ctx context.Context, s *scope) (leader *server, write func(context.Context) error, err error) {
	c, err := startNATS(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	leader, follower, err := c.newStream(ctx, "failover")
	if err != nil {
		return nil, nil, err
	}
	js, err := dialNATS(s, follower.address)
	return leader, func(ctx context.Context) error {
		id := s.name("message")
		return until(ctx, retryAfter, func(ctx context.Context) error {
			_, err := js.Publish(ctx, "failover", make([]byte, load.MessageBytes), jetstream.WithMsgID(id))
			return err
		})
	}, err
}

// farJetStream sends one message at a time to the leader of a stream that is across the WAN.
func farJetStream(ctx context.Context, s *scope) (trial, error) {
	c, err := startNATS(ctx, s)
	if err != nil {
		return nil, err
	}
	name := s.name("stream")
	leader, _, err := c.newStream(ctx, name)
	if err != nil {
		return nil, err
	}
	link, err := s.link(wanDelay, leader.address)
	if err != nil {
		return nil, err
	}
	js, err := dialNATS(s, link.Addresses[0])
	return func(ctx context.Context) (figures, error) {
		return figuresOf(load.OneByOne(ctx, s.window(1), natsSender(js, name)))
	}, err
}

// loneJetStream sends one message at a time to a single server that syncs every write.
func loneJetStream(ctx context.Context, s *scope) (trial, error) {
	program, err := s.build(ctx, ".", "github.com/nats-io/nats-server/v2")
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	name, data := s.name("stream"), s.dataDir("nats")
	config := fmt.Appendf(nil, "listen: %q\njetstream { store_dir: %q, sync_interval: always }\n", addresses[0], data)
	if err := os.WriteFile(data+".conf", config, 0o600); err != nil {
		return nil, err
	}
	if _, err := s.start(addresses[0], program, "-c", data+".conf"); err != nil {
		return nil, err
	}
	var js jetstream.JetStream
	err = until(ctx, time.Second, func(ctx context.Context) (err error) {
		if js, err = dialNATS(s, addresses[0]); err == nil {
			_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Storage: jetstream.FileStorage})
		}
		return err
	})
	return func(ctx context.Context) (figures, error) {
		return figuresOf(load.OneByOne(ctx, s.window(1), natsSender(js, name)))
	}, err
}
