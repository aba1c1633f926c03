//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/cli/load"
)

// redisRetry is the mean pause of a client that found a lock taken. Long pauses leave the server to the holder,
// which suits Redis: it gains turns, at the cost of fairness.
const redisRetry = 50 * time.Millisecond

var releaseScript = redis.NewScript(`return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("DEL", KEYS[1]) or 0`)

// startRedis runs one server, which by default keeps nothing on disk.
func startRedis(ctx context.Context, s *scope, flags ...string) (address string, err error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return "", fmt.Errorf("%w; install Debian's package of that name", err)
	}
	addresses, err := freeAddresses(1)
	dir := s.dataDir("redis")
	if err = errors.Join(err, os.Mkdir(dir, 0o700)); err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(addresses[0])
	if _, err := s.start(addresses[0], program, append([]string{"--bind", host, "--port", port, "--dir", dir, "--save", ""}, flags...)...); err != nil {
		return "", err
	}
	return addresses[0], awaitPort(ctx, addresses[0])
}

func redisLocks(ctx context.Context, s *scope, at place) (lockers []load.Locker, err error) {
	address, err := startRedis(ctx, s)
	if err == nil {
		address, err = at.reach(s, at.delay, address)
	}
	for i := 0; i < at.clients && err == nil; i++ {
		client := redis.NewClient(&redis.Options{Addr: address, PoolSize: 1})
		s.onClose(func() { _ = client.Close() }) // the measurement is over
		err = releaseScript.Load(ctx, client).Err()
		lockers = append(lockers, func(ctx context.Context, name string) (func() error, error) {
			for token := strconv.FormatUint(rand.Uint64(), 36); ; {
				if taken, err := client.SetNX(ctx, name, token, 15*time.Second).Result(); taken || err != nil {
					return func() error {
						return releaseScript.Run(context.WithoutCancel(ctx), client, []string{name}, token).Err()
					}, err
				}
				bell.Sleep(ctx, rand.N(2*redisRetry))
			}
		})
	}
	return lockers, err
}

// asynqTasks counts empty tasks that are enqueued and then handled, in this process.
func asynqTasks(ctx context.Context, s *scope) (trial, error) {
	address, err := startRedis(ctx, s, "--appendonly", "yes", "--appendfsync", "always")
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (figures, error) {
		queue, connection := s.name("queue"), asynq.RedisClientOpt{Addr: address, PoolSize: 2 * load.Agents}
		handled := make([]chan struct{}, load.Agents)
		for i := range handled {
			handled[i] = make(chan struct{}, 1)
		}
		worker := asynq.NewServer(connection, asynq.Config{
			Concurrency: load.Agents, Queues: map[string]int{queue: 1}, TaskCheckInterval: time.Millisecond, LogLevel: asynq.FatalLevel,
		})
		err := worker.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
			caller, err := strconv.Atoi(task.Type())
			handled[caller] <- struct{}{}
			return err
		}))
		if err != nil {
			return nil, err
		}
		defer worker.Shutdown()
		client := asynq.NewClient(connection)
		defer client.Close()
		return figuresOf(load.Repeat(ctx, s.window(1), load.Agents, load.Timed(func(ctx context.Context, caller, _ int) error {
			if _, err := client.EnqueueContext(ctx, asynq.NewTask(strconv.Itoa(caller), nil), asynq.Queue(queue)); err != nil {
				return err
			}
			bell.Wait(ctx, handled[caller])
			return ctx.Err()
		})))
	}, nil
}
