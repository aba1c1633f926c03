package baton_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/internal/cli"
	"github.com/baton/baton/internal/link/credentials"
)

// TestMain runs the examples against a real "baton serve" on loopback, which they find as any program would, by the environment.
// The test binary stands in for the baton program whenever it is given a command and not the flags of a test.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(runCommand(os.Args[1:]))
	}
	if err := withServer(func() { m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, "the examples' server:", err)
		os.Exit(1)
	}
}

// runCommand is the baton program, except that a server ends with its standard input, and so cannot outlive the tests.
func runCommand(args []string) int {
	if args[0] == "serve" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(0)
		}()
	}
	return cli.Main(args)
}

// withServer calls run while a new server is up, with BATON_STATION and BATON_CREDS set to it and its admin.
func withServer(run func()) error {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "BATON_") {
			os.Unsetenv(name)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "baton-examples-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	var log strings.Builder
	server := exec.Command(self, "serve", "--data", dir, "--listen", "127.0.0.1:0", "--no-console-link")
	server.Stderr = &log
	stdin, err := server.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	err = pointAt(stdout, dir)
	if err == nil {
		run()
	}
	stdin.Close()
	if err := errors.Join(err, server.Wait()); err != nil {
		return fmt.Errorf("%w\n%s", err, &log)
	}
	return nil
}

// pointAt waits until a server says that it is ready, and sets the variables by which a client finds it.
func pointAt(stdout io.Reader, dir string) error {
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	address, ready := strings.CutPrefix(strings.TrimSpace(line), "ready ")
	if !ready {
		return fmt.Errorf("it printed %q, and not that it is ready", line)
	}
	return errors.Join(
		os.Setenv("BATON_STATION", address),
		os.Setenv("BATON_CREDS", filepath.Join(dir, credentials.AdminFile)),
	)
}
