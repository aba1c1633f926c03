//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton/internal/cli/load"
)

// echoCommand makes this program the other end of roundTrips.
const echoCommand = "echo"

func serveEcho(address string) error {
	listener, err := net.Listen("tcp", address)
	for buf := make([]byte, load.MessageBytes); err == nil; {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			// Hiding the types keeps this to a read and a write, as any server would make.
			_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}, buf) // it ends when the caller does
			err = conn.Close()
		}
	}
	return err
}

func awaitPort(ctx context.Context, address string) error {
	return until(ctx, time.Second, func(context.Context) error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// roundTrips bounces a message off another process, over plain TCP.
func roundTrips(ctx context.Context, s *scope) (trial, error) {
	addresses, err := freeAddresses(1)
	if err == nil {
		_, err = s.start(addresses[0], "/proc/self/exe", echoCommand, addresses[0])
	}
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (figures, error) {
		conn, err := net.Dial("tcp", addresses[0])
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		message := make([]byte, load.MessageBytes)
		return figuresOf(load.Repeat(ctx, s.window(1), 1, load.Timed(func(context.Context, int, int) error {
			_, err := conn.Write(message)
			if err == nil {
				_, err = io.ReadFull(conn, message)
			}
			return err
		})))
	}, awaitPort(ctx, addresses[0])
}

// syncs overwrites a message in a file and syncs it, which is the least that a log can do.
func syncs(_ context.Context, s *scope) (trial, error) {
	file, err := os.Create(s.dataDir("sync"))
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = file.Close() }) // it has been synced
	message := make([]byte, load.MessageBytes)
	return func(ctx context.Context) (figures, error) {
		return figuresOf(load.Repeat(ctx, s.window(1), 1, load.Timed(func(context.Context, int, int) error {
			if _, err := file.WriteAt(message, 0); err != nil {
				return err
			}
			return syscall.Fdatasync(int(file.Fd()))
		})))
	}, nil
}

// bareRaft runs the benchmark of three hubs' consensus in one process, with no rules, stations or TLS.
func bareRaft(flying int) setUp {
	return func(_ context.Context, s *scope) (trial, error) {
		return func(ctx context.Context) (figures, error) {
			out, err := exec.CommandContext(ctx, "go", "test", "-C", "..", "./internal/log/consensus", "-run", "^$",
				"-bench", fmt.Sprintf("^BenchmarkCommands$/^window=%d$", flying), "-benchtime", s.count.String()).CombinedOutput()
			match := regexp.MustCompile(`(\S+) commands/s`).FindSubmatch(out)
			if err != nil || match == nil {
				return nil, fmt.Errorf("the benchmark of consensus gave no result:\n%s", out)
			}
			commands, err := strconv.ParseFloat(string(match[1]), 64)
			return figures{rate: commands}, err
		}, nil
	}
}

// xargs runs the command "true", two at a time.
func xargs(_ context.Context, s *scope) (trial, error) {
	return func(ctx context.Context) (figures, error) {
		runs := s.nativeRuns()
		cmd := exec.CommandContext(ctx, "xargs", "-P2", "-n1", "true")
		cmd.Stdin = strings.NewReader(strings.Repeat("x\n", runs))
		start := time.Now()
		err := cmd.Run()
		return figures{rate: float64(runs) / time.Since(start).Seconds()}, err
	}, nil
}
