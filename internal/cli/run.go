package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/fault"
)

const timeoutExit = 124

func (a *app) runCommand() *cobra.Command {
	var (
		job     = baton.Agent{Urgency: new(int), Log: a.stderr, Notify: func(text string) { a.notify("%s", text) }}
		noStdin bool
	)
	cmd := &cobra.Command{
		Use:   "run [flags] FILE.wasm [-- ARGS...]",
		Short: "Run a WebAssembly program on a worker",
		Long: `Run a WASI preview 1 program on one of the station's workers, as if it ran here.

Input that is not a terminal is read to its end first. The program's standard error is shown while it
runs, and its output when it ends. The exit code is the program's, or 124 after a timeout, or 69 if it
cannot be run. Ctrl-C cancels it.`,
		Example: `  baton run wordcount.wasm < README.md
  baton run --timeout 30s esbuild.wasm -- --loader=ts --minify < app.ts`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if job.Module, err = readModule(args[0]); err != nil {
				return err
			}
			job.Name, job.Args = filepath.Base(args[0]), args[1:]
			return a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
				if !noStdin && !term.IsTerminal(int(a.stdin.Fd())) {
					if job.Input, err = a.readState(ctx); err != nil {
						return err
					}
				}
				return a.finishRun(c.Run(ctx, job))
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&job.Env, "env", nil, "variable for the program, as `K=V`; repeat for more")
	flags.StringSliceVar(&job.Labels, "label", nil, "label `L` that the worker must have; repeat for more")
	flags.IntVar(job.Urgency, "urgency", agent.DefaultUrgency, "urgency `U`, from 0 to 100; higher runs sooner")
	durationVar(flags, &job.Cost, "cost", "", 0, "how long the program is expected to run (default 1s)")
	durationVar(flags, &job.Timeout, "timeout", "", 0, "stop the program once it has run this long")
	sizeVar(flags, &job.Memory, "memory", agent.DefaultMemory, "most memory that the program may use")
	flags.BoolVar(&noStdin, "no-stdin", false, "give the program no input, and leave standard input unread")
	return cmd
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

// readState reads standard input, just past the limit. A read cannot be interrupted, so if ctx ends it is left to the process's exit.
func (a *app) readState(ctx context.Context) ([]byte, error) {
	var state []byte
	done := make(chan error, 1)
	go func() {
		var err error
		state, err = io.ReadAll(io.LimitReader(a.stdin, agent.MaxState+1))
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, fault.Invalid.Errorf("cannot read the input: %w; pass --no-stdin if there is none", err)
		}
		return state, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// finishRun prints an agent's result, and returns the error that gives the right exit code.
func (a *app) finishRun(result baton.Result, err error) error {
	if result.State == "" {
		return err
	}
	if err := a.printResult(result); err != nil {
		return err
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

func (a *app) printResult(result baton.Result) error {
	if !a.json {
		_, err := a.stdout.Write(result.Output)
		return err
	}
	object := map[string]any{"id": result.ID, "state": result.State, "exit_code": result.ExitCode, "attempts": result.Attempts}
	if utf8.Valid(result.Output) {
		object["text"] = string(result.Output)
	} else {
		object["base64"] = result.Output
	}
	return a.print("", object)
}
