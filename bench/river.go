//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/cli/load"
)

// riverConnections is the size of River's pool.
const riverConnections = 16

// postgresUser returns whom PostgreSQL runs as. It refuses root, so root lends it nobody's id.
func postgresUser() (*syscall.Credential, error) {
	if os.Getuid() != 0 {
		return &syscall.Credential{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid()), NoSetGroups: true}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(nobody.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// startPostgres runs one server with its defaults, by which it syncs each commit, and returns its URL.
func startPostgres(ctx context.Context, s *scope) (url string, err error) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	if len(installed) == 0 {
		return "", errors.New("PostgreSQL is not in /usr/lib/postgresql; install Debian's package postgresql")
	}
	programs := filepath.Dir(installed[len(installed)-1])
	owner, err := postgresUser()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "baton-bench-postgres-") // the lab's is closed to other users
	if err != nil {
		return "", err
	}
	s.onClose(func() { _ = os.RemoveAll(dir) }) // it is a temporary directory
	password, passwordFile := rand.Text(), filepath.Join(dir, "password")
	addresses, err := freeAddresses(1)
	err = errors.Join(err, os.WriteFile(passwordFile, []byte(password), 0o644), os.Chown(dir, int(owner.Uid), int(owner.Gid)))
	if err != nil {
		return "", err
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs, program), append(args, "-D", "data")...)
		cmd.Dir = dir
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner, Pdeathsig: syscall.SIGQUIT}
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--username", "bench", "--auth", "scram-sha-256", "--pwfile", passwordFile).CombinedOutput(); err != nil {
		return "", fmt.Errorf("initdb: %w\n%s", err, out)
	}
	host, port, _ := net.SplitHostPort(addresses[0])
	postgres, err := s.run(addresses[0], command("postgres", "-h", host, "-p", port, "-k", ""))
	if err != nil {
		return "", err
	}
	s.onClose(func() { // KILL would leave its shared memory behind
		_ = postgres.Signal(syscall.SIGQUIT) // it may have ended
		<-postgres.Ended()
	})
	return fmt.Sprintf("postgres://bench:%s@%s/postgres?sslmode=disable&pool_max_conns=%d", password, addresses[0], riverConnections), nil
}

// emptyJob says only who waits for it.
type emptyJob struct{ Caller int }

func (emptyJob) Kind() string { return "empty" }

// riverJobs counts empty jobs that are inserted and then worked, in this process.
func riverJobs(ctx context.Context, s *scope) (trial, error) {
	url, err := startPostgres(ctx, s)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return nil, err
	}
	s.onClose(pool.Close)
	if err := until(ctx, time.Second, pool.Ping); err != nil {
		return nil, err
	}
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return nil, err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return func(ctx context.Context) (figures, error) {
		queue := s.name("queue")
		worked := make([]chan struct{}, load.Agents)
		for i := range worked {
			worked[i] = make(chan struct{}, 1)
		}
		workers := river.NewWorkers()
		river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[emptyJob]) error {
			worked[job.Args.Caller] <- struct{}{}
			return nil
		}))
		client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
			Workers: workers, Queues: map[string]river.QueueConfig{queue: {MaxWorkers: load.Agents}},
			FetchCooldown: time.Millisecond, FetchPollInterval: time.Millisecond, Logger: quiet,
		})
		if err == nil {
			err = client.Start(ctx)
		}
		if err != nil {
			return nil, err
		}
		r, err := load.Repeat(ctx, s.window(1), load.Agents, load.Timed(func(ctx context.Context, caller, _ int) error {
			if _, err := client.Insert(ctx, emptyJob{caller}, &river.InsertOpts{Queue: queue}); err != nil {
				return err
			}
			bell.Wait(ctx, worked[caller])
			return ctx.Err()
		}))
		return figuresOf(r, errors.Join(err, client.Stop(ctx)))
	}, err
}
