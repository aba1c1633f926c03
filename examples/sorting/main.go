// Command sorting repeats the experiment of Yang et al. (2005): six sorting agents arrive at one worker, first with
// a slot each and then with three between them. Run it from the repository's root. It starts a server of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
)

const agents = 6

func main() {
	rounds := flag.Int("rounds", 100, "how many times each agent repeats its sorts")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := experiment(ctx, *rounds)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func build(output, source string, env ...string) error {
	cmd := exec.Command("go", "build", "-o", output, source)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	return cmd.Run()
}

func experiment(ctx context.Context, rounds int) error {
	dir, err := os.MkdirTemp("", "sorting")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program, wasm, data := filepath.Join(dir, "baton.exe"), filepath.Join(dir, "sorter.wasm"), filepath.Join(dir, "data")
	if err := errors.Join(build(program, "./cmd/baton"), build(wasm, "./examples/sorting/sorter", "GOOS=wasip1", "GOARCH=wasm")); err != nil {
		return err
	}
	module, err := os.ReadFile(wasm)
	if err != nil {
		return err
	}
	server := exec.Command(program, "serve", "--name", "node", "--data", data, "--listen", "127.0.0.1:0")
	ready, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	var address string
	if _, err := fmt.Fscanf(ready, "ready %s", &address); err != nil {
		return fmt.Errorf("the server did not start: %w", err)
	}
	c, err := baton.Dial(ctx, baton.Config{Stations: []string{address}, Creds: filepath.Join(data, "admin.creds")})
	if err != nil {
		return err
	}
	defer c.Close()
	return compare(ctx, c, module, rounds)
}

func compare(ctx context.Context, c *baton.Client, module []byte, rounds int) error {
	sorter := func(rounds int) baton.Agent { return baton.Agent{Module: module, Args: []string{strconv.Itoa(rounds)}} }
	_, err := c.Run(ctx, sorter(0)) // it waits for the worker, and compiles the module
	var results [3][3]float64
	for i, slots := range []int{agents, agents, 3} { // the first trial only starts the sandboxes
		if err == nil {
			results[i], err = trial(ctx, c, sorter(rounds*min(i, 1)), slots)
		}
	}
	if err != nil {
		return err
	}
	fmt.Printf("%-28s %9s %7s %6s %6s\n", fmt.Sprint(runtime.NumCPU(), " processors"), "no limit", "m = 3", "ratio", "paper")
	for i, name := range []string{"mean run time", "mean time from arrival", "first start to last finish"} {
		free, queued := results[1][i], results[2][i]
		fmt.Printf("%-28s %8.2fs %6.2fs %6.2f %6.2f\n", name, free, queued, queued/free, []float64{0.41, 0.61, 0.81}[i])
	}
	return nil
}

// trial returns the mean run time, the mean time from arrival, and the time from the first start to the last finish.
func trial(ctx context.Context, c *baton.Client, sorter baton.Agent, slots int) (seconds [3]float64, err error) {
	if err := c.SetSlots(ctx, "node", slots, slots); err != nil {
		return seconds, err
	}
	var (
		runs errgroup.Group
		all  [agents]baton.AgentStatus
	)
	for i := range all {
		runs.Go(func() error {
			result, err := c.Run(ctx, sorter)
			if err == nil {
				all[i], err = c.Agent(ctx, result.ID)
			}
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		return seconds, err
	}
	for _, s := range all {
		seconds[0] += s.Route[0].Took.Seconds() / agents
		seconds[1] += s.Ended.Sub(s.Arrived).Seconds() / agents
		for _, other := range all {
			seconds[2] = max(seconds[2], s.Ended.Sub(other.Route[0].Started).Seconds())
		}
	}
	return seconds, nil
}
