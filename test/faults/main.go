//go:build linux

// Command faults runs a real cluster and its clients under faults, and checks Baton's promises against what the
// clients saw. See docs/reference/promises.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	seed := flag.Uint64("seed", rand.N[uint64](1e6), "what fixes the schedule of faults; by default a random one")
	duration := flag.Duration("for", 2*time.Minute, "how long the faults go on")
	prove := flag.Bool("prove", false, "show instead that each check catches a fault planted in the product")
	only := flag.String("check", "", "with -prove, the one check to prove")
	verbose := flag.Bool("verbose", false, "have the servers log in detail")
	haste := flag.Float64("haste", 1, "how many times as busy as usual the clients are")
	keep := flag.Bool("keep", false, "keep the logs, the history and the data even if the run passes")
	hasThree := flag.Bool("three", false, "give one site three stations, which are split, lose their disks and are replaced")
	if flag.Parse(); flag.NArg() > 0 || *duration <= 0 || *haste < 0.1 || *haste > 100 {
		fmt.Fprintln(os.Stderr, "faults takes only flags, -for must be above 0, and -haste from 0.1 to 100; try: go run ./test/faults -seed 1 -for 2m")
		os.Exit(64)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := withPrograms(ctx, func(programs string) error {
		if *prove {
			return proveAll(ctx, programs, *only)
		}
		s := setting{layout: full, programs: programs, haste: *haste, stuckAfter: patience, verbose: *verbose, keep: *keep, out: os.Stdout}
		if *hasThree {
			s.layout = three
		}
		return trial(ctx, s, *seed, *duration)
	})
	switch {
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	case err == nil:
		fmt.Println("PASS")
		return
	}
	fmt.Fprintf(os.Stderr, "FAIL\n%v\n", err)
	os.Exit(1)
}
