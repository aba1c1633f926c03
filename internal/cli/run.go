package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/agent"
)

const timeoutExit = 124

// addStepFlags adds the flags that describe a step. They are a step's keys in a plan too. What s has are the defaults.
func addStepFlags(flags *pflag.FlagSet, s *baton.Step) {
	flags.StringVar(&s.Service, "service", s.Service, "run the workers' service `NAME`, in place of a module")
	flags.StringVar(&s.Site, "site", s.Site, "run at the site `S` (default this station's)")
	flags.StringSliceVar(&s.Labels, "label", s.Labels, "label `L` that the worker must have; repeat for more")
	flags.StringArrayVar(&s.Dirs, "dir", s.Dirs, "directory of the worker's, as `NAME[:GUESTPATH]`; repeat for more")
	flags.StringArrayVar(&s.Env, "env", s.Env, "variable for the program, as `K=V`; repeat for more")
	flags.StringSliceVar(&s.Locks, "lock", s.Locks, "lock `NAME` to hold while it runs; repeat for more")
	durationVar(flags, &s.Cost, "cost", "", s.Cost, "how long the program is expected to run (default 1s)")
	durationVar(flags, &s.Timeout, "timeout", "", s.Timeout, "stop the program once it has run this long")
	sizeVar(flags, &s.Memory, "memory", s.Memory, "most memory that the program may use (default 512MiB for a module)")
	flags.IntVar(&s.Retries, "retries", s.Retries, "run it up to `N` more times if it fails or times out, with a longer pause each time")
	flags.BoolVar(&s.Once, "once", s.Once, "if its worker is lost while it runs, report that and do not run it again")
}

// runFlags are those of the run command.
type runFlags struct {
	step                     baton.Step
	name, out                string
	in, after                []string
	urgency                  int
	each                     string
	atOnce                   int
	everySite, ignoreResults bool
	noStdin, detach, check   bool
}

// addAgentFlags adds the flags that describe an agent or a batch, whether it is to run now or on a schedule.
func (f *runFlags) addAgentFlags(flags *pflag.FlagSet) {
	addStepFlags(flags, &f.step)
	flags.StringVar(&f.name, "name", "", "`NAME` of the agent in listings (default that of the file or service)")
	flags.IntVar(&f.urgency, "urgency", agent.DefaultUrgency, "urgency `U`, from 0 to 100; higher runs sooner")
	flags.StringArrayVar(&f.in, "in", nil, "file or directory to send along, at `PATH`; steps find it in /in; repeat for more")
	flags.BoolVar(&f.noStdin, "no-stdin", false, "give the program no input, and leave standard input unread")
	flags.StringVar(&f.each, "each", "", "run a batch: an agent for each line of `FILE`, which replaces {} in the arguments; - is standard input")
	flags.BoolVar(&f.everySite, "every-site", false, "run a batch: an agent at each site that suits it")
	flags.IntVarP(&f.atOnce, "at-once", "j", 0, "run at most `N` agents of the batch at once (default as many as there are slots)")
	flags.BoolVar(&f.ignoreResults, "ignore-results", false, "with --after, only wait, and pass no results on")
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] {FILE.wasm | --service NAME | PLAN.toml} [-- ARGS...]",
		Short: "Run a WebAssembly program, a service or a plan on workers",
		Long: `Run a WASI preview 1 program, a worker's native service or a plan of steps, as if it ran here.

Input that is not a terminal is read to its end first. The program's standard error is shown while it
runs, and its output when it ends. The exit code is the program's, or 124 after a timeout, or 69 if it
cannot be run. Ctrl-C cancels it. With a plan, the flags of a step are defaults for its steps.

A batch has one id. It prints its agents' output in the order of its input, and exits with 1 if any
did not succeed. With --after, a program that has no input gets the output of the earlier agents.`,
		Example: `  baton run wordcount.wasm < README.md
  baton run --site lab --service photograph --lock camera --out pictures -- --exposure 2
  baton run --detach search.toml
  baton run --each photos.txt --at-once 8 --dir photos shrink.wasm -- /photos/{}
  baton run --after "$(baton run --detach --every-site --dir logs count.wasm)" sum.wasm`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && f.step.Service == "" {
				return arguments(1, -1)(cmd, args)
			}
			job, err := f.agent(args, cmd.Flags(), a.follower())
			if err != nil {
				return err
			}
			if job.Each, err = a.readLines(cmd, f.each); err != nil {
				return err
			}
			if f.check {
				return a.printPlan(job)
			}
			return a.connected(func(ctx context.Context, c *baton.Client, _ []string) error { return a.run(ctx, c, job, &f) })(cmd, args)
		},
	}
	flags := cmd.Flags()
	f.addAgentFlags(flags)
	flags.StringArrayVar(&f.after, "after", nil, "start once the agent or batch `ID` is done, with its results in /after; repeat for more")
	addOutFlag(flags, &f.out)
	flags.BoolVar(&f.detach, "detach", false, "print the agent's id once it is accepted, and do not wait")
	flags.BoolVar(&f.check, "check", false, "print the steps as they were understood, and run nothing")
	return cmd
}

func addOutFlag(flags *pflag.FlagSet, out *string) {
	flags.StringVar(out, "out", "", "`DIR` in which to save the files that the agent wrote to /out")
}

func (a *app) follower() baton.Follower {
	return baton.Follower{Log: agentLog{a}, Notify: func(text string) { a.notify("%s", text) }}
}

// agentLog writes to whatever standard error is by then, so that it ends a line of progress.
type agentLog struct{ app *app }

func (l agentLog) Write(b []byte) (int, error) { return l.app.stderr.Write(b) }

// agent returns what the command line describes, but for its input and its lines.
func (f *runFlags) agent(args []string, flags *pflag.FlagSet, follower baton.Follower) (job baton.Agent, err error) {
	job.Log = follower.Log
	job.Notify = follower.Notify
	step := f.step
	switch {
	case f.detach && f.out != "":
		return job, fault.Usage.Errorf("--detach does not wait for files; give --out to `baton agent wait`")
	case f.everySite && flags.Changed("each"):
		return job, fault.Usage.Errorf("give --each or --every-site, and not both")
	case f.everySite && step.Site != "":
		return job, fault.Usage.Errorf("give --site or --every-site, and not both")
	case flags.Changed("at-once") && (f.atOnce < 1 || !f.everySite && !flags.Changed("each")):
		return job, fault.Usage.Errorf("--at-once takes 1 or more, and goes with --each or --every-site")
	case step.Service != "":
		step.Name = step.Service
		step.Args = args
		job.Steps = []baton.Step{step}
	case !strings.EqualFold(filepath.Ext(args[0]), ".toml"):
		step.Name = filepath.Base(args[0])
		step.Args = args[1:]
		step.Module, err = readModule(args[0])
		job.Steps = []baton.Step{step}
	case len(args) > 1:
		return job, fault.Usage.Errorf("a plan takes no arguments; put them in a step's args, or pass them with --env")
	default:
		err = readPlan(&job, args[0], step)
	}
	if err != nil {
		return job, err
	}

	job.EverySite = f.everySite
	job.AtOnce = f.atOnce
	job.IgnoreResults = f.ignoreResults
	for _, id := range f.after {
		job.After = append(job.After, strings.TrimSpace(id))
	}

	// What the command line says outranks the plan.
	job.Name = cmp.Or(f.name, job.Name)
	if job.Urgency == nil || flags.Changed("urgency") {
		job.Urgency = &f.urgency
	}
	for _, path := range f.in {
		if err := addInput(&job, path); err != nil {
			return job, err
		}
	}
	return job, nil
}

// input returns an agent's first state, which is standard input unless that is a terminal or has another use.
func (a *app) input(ctx context.Context, f *runFlags) ([]byte, error) {
	if f.noStdin || f.each == stdinPath || term.IsTerminal(int(a.stdin.Fd())) {
		return nil, nil
	}
	state, err := readUpTo(ctx, a.stdin, agent.MaxState+1) // just past the limit, which Run then refuses by name
	if err != nil && ctx.Err() == nil {
		return nil, fault.Invalid.Errorf("cannot read the input: %w; pass --no-stdin if there is none", err)
	}
	return state, err
}

func (a *app) run(ctx context.Context, c *baton.Client, job baton.Agent, f *runFlags) (err error) {
	if job.Input, err = a.input(ctx, f); err != nil {
		return err
	}
	if !f.detach {
		return a.collect(f.out, func(follower baton.Follower) (baton.Result, error) {
			job.Collect = follower.Collect
			job.Progress = follower.Progress
			return c.Run(ctx, job)
		})
	}
	id, err := c.Submit(ctx, job)
	if err != nil {
		return err
	}
	return a.print(id, map[string]string{"id": id})
}

// readModule reads just past the limit, which Run then refuses by name.
func readModule(path string) (module []byte, err error) {
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		module, err = io.ReadAll(io.LimitReader(f, agent.MaxModule+1))
	}
	if err != nil {
		return nil, fault.CannotRun.Errorf("cannot read the module: %w; give the path of a .wasm file", err)
	}
	if err := agent.CheckModule(module); err != nil {
		return nil, fault.CannotRun.Errorf("%s: %w", path, err)
	}
	return module, nil
}

// readUpTo reads up to so many bytes. A read cannot be interrupted, so if ctx ends it is left to the process's exit.
func readUpTo(ctx context.Context, r io.Reader, limit int64) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(r, limit))
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// collect waits for an agent or a batch, prints its result, saves its files in out, and returns the error that gives the right exit code.
func (a *app) collect(out string, wait func(baton.Follower) (baton.Result, error)) error {
	if out != "" {
		if err := os.MkdirAll(out, 0o777); err != nil {
			return fault.Invalid.Errorf("cannot use --out: %w", err)
		}
	}
	members := &batchCollector{app: a, out: out}
	follower := members.follower()
	members.stop = a.untilOutput(func() string { return "waiting for the agent" })
	result, err := wait(follower)
	members.stop()
	if result.State == "" {
		return err
	}
	if result.Tally.Total > 0 {
		return members.conclude(result, err)
	}
	if err := a.printResult(result, err); err != nil {
		return err
	}
	if out != "" {
		if err := saveFiles(result, out); err != nil {
			return fmt.Errorf("cannot save the agent's files: %w; try `baton agent wait %s --out DIR`", err, result.ID)
		}
	} else if len(result.Files) > 0 {
		a.notify("the agent left files; save them with `baton agent wait %s --out DIR`", result.ID)
	}
	code := result.ExitCode & 0xff
	if code == 0 && result.ExitCode != 0 { // a failure must not read as success
		code = 1
	}
	switch {
	case errors.Is(err, baton.ErrFailed):
		return exitCode(code)
	case errors.Is(err, baton.ErrTimedOut):
		return withExitCode(timeoutExit, err)
	case errors.Is(err, baton.ErrLost):
		return withExitCode(exitCodes[fault.CannotRun], err)
	case code != 0:
		return withExitCode(code, err)
	}
	return err
}

// printResult prints an agent's output. Failure is the error that came with the result.
func (a *app) printResult(result baton.Result, failure error) error {
	if !a.json {
		_, err := a.stdout.Write(result.Output)
		return err
	}
	return a.print("", struct {
		shape.Outcome
		shape.BatchMember
		shape.Data
		Files []string `json:"files,omitempty"`
	}{shape.OutcomeOf(result, failure), shape.BatchMemberOf(result), shape.DataOf(result.Output), slices.Sorted(maps.Keys(agent.WithTextPaths(result.Files)))})
}
