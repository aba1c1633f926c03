//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/baton/baton/internal/cli/load"
)

// startEtcd returns three members with the default settings, the leader first.
func startEtcd(ctx context.Context, s *scope) (members []*server, err error) {
	program, err := s.build(ctx, ".", "go.etcd.io/etcd/server/v3")
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(6)
	if err != nil {
		return nil, err
	}
	var cluster []string
	for i, peer := range addresses[3:] {
		cluster = append(cluster, fmt.Sprintf("m%d=http://%s", i, peer))
	}
	for i, address := range addresses[:3] {
		client, peer := "http://"+address, "http://"+addresses[3+i]
		member, err := s.start(address, program, "--name", fmt.Sprint("m", i), "--data-dir", s.dataDir("etcd"), "--log-level", "error",
			"--listen-client-urls", client, "--advertise-client-urls", client, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--initial-cluster", strings.Join(cluster, ","))
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	client, err := dialEtcd(s, addresses[0])
	if err != nil {
		return nil, err
	}
	return members, until(ctx, time.Second, func(ctx context.Context) error {
		for i, member := range members {
			if status, err := client.Status(ctx, member.address); err == nil && status.Leader == status.Header.MemberId {
				members[0], members[i] = member, members[0]
				return nil
			}
		}
		return errors.New("etcd has no leader")
	})
}

func dialEtcd(s *scope, address string) (*etcd.Client, error) {
	client, err := etcd.New(etcd.Config{Endpoints: []string{address}, Logger: zap.NewNop()})
	if err == nil {
		s.onClose(func() { _ = client.Close() }) // the measurement is over
	}
	return client, err
}

// etcdLocks gives each client a session of its own, at the leader.
func etcdLocks(ctx context.Context, s *scope, at place) (lockers []load.Locker, err error) {
	members, err := startEtcd(ctx, s)
	if err != nil {
		return nil, err
	}
	address, err := at.reach(s, at.delay, members[0].address)
	if err != nil {
		return nil, err
	}
	for range at.clients {
		client, err := dialEtcd(s, address)
		if err != nil {
			return nil, err
		}
		session, err := concurrency.NewSession(client)
		if err != nil {
			return nil, err
		}
		lockers = append(lockers, func(ctx context.Context, name string) (func() error, error) {
			mutex := concurrency.NewMutex(session, name)
			return func() error { return mutex.Unlock(client.Ctx()) }, mutex.Lock(ctx)
		})
	}
	return lockers, nil
}

func etcdFailover(ctx context.Context, s *scope) (leader *server, write func(context.Context) error, err error) {
	members, err := startEtcd(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	client, err := dialEtcd(s, members[1].address)
	return members[0], func(ctx context.Context) error {
		return until(ctx, retryAfter, func(ctx context.Context) error {
			_, err := client.Put(ctx, "failover", string(make([]byte, load.MessageBytes)))
			return err
		})
	}, err
}
