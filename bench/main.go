//go:build linux

// Command bench runs Baton and its peers in turn on the same work, and prints their ratios. See docs/reference/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	only   *regexp.Regexp
	rounds int
	count  time.Duration
	chart  string
	baton  string
	before string
	alone  bool
}

func main() {
	if len(os.Args) == 3 && os.Args[1] == echoCommand {
		exit(serveEcho(os.Args[2]))
	}
	if len(os.Args) == 4 && os.Args[1] == relayCommand {
		exit(serveRelay(os.Args[2], os.Args[3]))
	}
	o := options{only: regexp.MustCompile("")}
	flag.Func("only", "run only the works whose names match this `pattern`", func(text string) (err error) {
		o.only, err = regexp.Compile(text)
		return err
	})
	flag.IntVar(&o.rounds, "rounds", 3, "how many times each system does each work")
	flag.DurationVar(&o.count, "for", 2*time.Second, "how long to count each time; slow work is counted for longer")
	flag.StringVar(&o.chart, "chart", "", "write a chart of the ratios to this SVG `file`")
	flag.StringVar(&o.baton, "baton", "", "measure this `program`, in place of one built from the checkout")
	flag.StringVar(&o.before, "before", "", "compare turns over HTTP with those of this `program`, from an earlier release")
	flag.BoolVar(&o.alone, "alone", false, "leave the peers out, as for a profile")
	flag.Parse()
	if flag.NArg() > 0 || o.rounds < 1 || o.count <= 0 {
		exit(errors.New("give only flags, with -rounds and -for above 0; see -help"))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	exit(err)
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(ctx context.Context, o options) error {
	var chosen []work
	for _, w := range slices.Concat(works, fleetWorks, placedWorks, clientWorks, httpWorks(o.before)) {
		if o.alone {
			w = w.withoutPeers()
		}
		if o.only.MatchString(w.name) {
			chosen = append(chosen, w)
		}
	}
	if chosen == nil {
		return fmt.Errorf("no work's name matches %q; they are listed in works.go, placed.go and clients.go", o.only)
	}
	l, err := newLab(o)
	if err != nil {
		return err
	}
	defer l.close()
	var (
		all    []comparison
		failed []string
	)
	for _, w := range chosen {
		comparisons, err := l.compare(ctx, w, o.rounds)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil { // a whole run is long, so the other works still get their turn
			fmt.Printf("%-21s FAILED: %v\n", w.name, err)
			failed = append(failed, w.name)
			l.keep = true
		}
		for _, c := range comparisons {
			fmt.Println(c)
		}
		all = append(all, comparisons...)
	}
	if o.chart != "" {
		err = os.WriteFile(o.chart, chart(all), 0o644)
	}
	if failed != nil {
		err = errors.Join(err, fmt.Errorf("these works failed: %s", strings.Join(failed, ", ")))
	}
	return err
}
