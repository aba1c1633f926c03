package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/run/wrapper"
)

// lockPatience is how long a wait with no -w goes on while no station answers.
const lockPatience = 15 * time.Second

// flockAliases are the other names that flock(1) has for its flags.
var flockAliases = map[string]string{"nb": "nonblock", "nonblocking": "nonblock", "timeout": "wait"}

type lockFlags struct {
	set  *pflag.FlagSet
	name string
	argv []string

	noWait, shared, anyOf, keep, verbose bool
	wait                                 time.Duration
	busyCode, limit, priority            int
	script, owner                        string
}

func (a *app) lockCommand() *cobra.Command {
	var f lockFlags
	cmd := &cobra.Command{
		Use:   "lock [flags] NAME[,NAME...] -- COMMAND...",
		Short: "Run a command while holding a lock",
		Long: `Run a command while holding a lock, or all of a set. The short flags are those of flock(1).

The command gets the fence in BATON_FENCE, and its exit code is passed on. If the hold comes into doubt, it
and its descendants get TERM and then KILL before anyone else can be granted, and the exit code is 76.

With --any it holds one of the names: the first in the list that is free, or else the first to become free.
The command finds it in BATON_LOCK.

With --keep there is no command: the fence is printed, and the hold lasts until "baton unlock". With --any
too, the lock's name follows the fence.`,
		Example: `  baton lock deploy -- ./deploy.sh
  baton lock -n backup -c 'tar czf backup.tgz data'
  baton lock --limit 3 builds make
  baton lock --any charger/2,charger/1 -c './dock "$BATON_LOCK"'
  baton lock --keep --owner robot-7 lane/2,lift/3`,
		Args:    f.parse,
		PreRunE: func(*cobra.Command, []string) error { return f.check() },
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.keep {
				return a.connected(func(ctx context.Context, c *baton.Client, _ []string) error { return a.keep(ctx, c, &f) })(cmd, args)
			}
			command, err := wrapper.Prepare(f.argv, cmp.Or(a.client.TTL, lock.DefaultTTL))
			if err != nil {
				return err
			}
			defer command.Close()
			return a.connected(func(ctx context.Context, c *baton.Client, _ []string) error { return a.runLocked(ctx, c, &f, command) })(cmd, args)
		},
	}
	flags := cmd.Flags()
	f.set = flags
	flags.SetInterspersed(false)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(flockAliases[name], name))
	})
	flags.BoolVarP(&f.noWait, "nonblock", "n", false, "fail if the lock is held or has waiters")
	durationVar(flags, &f.wait, "wait", "w", 0, "fail if the lock is not had within this time")
	flags.BoolVarP(&f.shared, "shared", "s", false, "overlap with other shared holds")
	flags.BoolFuncP("exclusive", "x", "overlap with nobody (the default); also -e", f.setExclusive)
	flags.BoolFuncP("exclusive-e", "e", "", f.setExclusive) // a flag can have only one letter
	flags.Lookup("exclusive-e").Hidden = true
	flags.BoolP("close", "o", false, "changes nothing: what the command leaves running never holds the lock")
	flags.BoolP("no-fork", "F", false, "changes nothing: baton stays to renew the lease, and passes signals on")
	flags.BoolVar(&f.verbose, "verbose", false, "say how long the lock took to get")
	flags.IntVarP(&f.busyCode, "conflict-exit-code", "E", 1, "exit `CODE` when -n or -w fails")
	flags.StringVarP(&f.script, "command", "c", "", "run this `TEXT` with the shell")
	durationVar(flags, &a.client.TTL, "ttl", "", lock.DefaultTTL, "how long the hold outlasts silence, from 2s to 1h")
	flags.IntVar(&f.limit, "limit", 0, "let `K` callers hold the lock at once")
	flags.IntVar(&f.priority, "priority", 0, "queue as if it had waited `P` seconds already, up to 600")
	flags.BoolVar(&f.anyOf, "any", false, "hold one of the names, and not all; an earlier one is preferred")
	flags.BoolVar(&f.keep, "keep", false, "take a hold that never expires, and print its fence")
	flags.StringVar(&f.owner, "owner", "", "`NAME` that a kept hold belongs to")
	ttl := flags.Lookup("ttl")
	ttl.Value = checked{ttl.Value, func() error { return lock.CheckTTL(a.client.TTL) }}
	return cmd
}

func (f *lockFlags) setExclusive(value string) error {
	exclusive, err := strconv.ParseBool(value)
	f.shared = f.shared && !exclusive
	return err
}

// parse takes the name, then any more flags, then the command.
func (f *lockFlags) parse(cmd *cobra.Command, args []string) error {
	if err := arguments(1, -1)(cmd, args); err != nil {
		return err
	}
	f.name = args[0]
	err := f.set.Parse(args[1:])
	f.argv = f.set.Args()
	return err
}

// check refuses flags that do not go together, and settles what the others imply.
func (f *lockFlags) check() error {
	script := f.set.Changed("command")
	for _, c := range []struct {
		wrong bool
		text  string
	}{
		{f.keep != (f.owner != ""), "give --keep and --owner together"},
		{f.keep && (script || len(f.argv) > 0), "--keep runs no command; release the hold with `baton unlock --owner`"},
		{!f.keep && script == (len(f.argv) > 0), "give one command to run, after the lock's name or with -c"},
		{f.set.Changed("limit") && (f.limit < 1 || f.limit > lock.MaxQueue), "--limit is from 1 to " + strconv.Itoa(lock.MaxQueue)},
		{f.shared && f.limit != 0, "a shared hold has no limit; give -s or --limit"},
		{f.priority < 0 || f.priority > lock.MaxPriority, "--priority is from 0 to " + strconv.Itoa(lock.MaxPriority)},
		{f.busyCode < 0 || f.busyCode > 255, "-E is from 0 to 255"},
	} {
		if c.wrong {
			return fault.Usage.Errorf("%s; see `baton lock --help`", c.text)
		}
	}
	if f.set.Changed("wait") && f.wait == 0 { // as in flock(1), -w 0 is -n
		f.noWait = true
	}
	if script {
		f.argv = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", f.script}
		if runtime.GOOS == "windows" {
			f.argv = []string{"cmd", "/C", f.script}
		}
	}
	return lock.CheckSet(lock.Set(lockNames(f.name)))
}

// lockNames splits a set. A space beside a comma is not part of a name.
func lockNames(list string) []string {
	names := strings.Split(list, ",")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return names
}

// acquire calls take as the flags say, and gives a busy lock its exit code.
func (f *lockFlags) acquire(ctx context.Context, take func(context.Context, []string, []baton.LockOption) error) error {
	options := []baton.LockOption{baton.Limit(f.limit), baton.Priority(f.priority)}
	if f.shared {
		options = append(options, baton.Shared())
	}
	if f.noWait {
		options = append(options, baton.NoWait())
	}
	if f.wait == 0 {
		options = append(options, baton.GiveUpAfter(lockPatience))
	} else {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.wait)
		defer cancel()
	}
	err := take(ctx, lockNames(f.name), options)
	switch {
	case errors.Is(err, baton.ErrBusy):
		return withExitCode(f.busyCode, err)
	case errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, baton.ErrUnavailable):
		return withExitCode(f.busyCode, f.timedOut())
	default:
		return err
	}
}

func (f *lockFlags) timedOut() error {
	if f.anyOf {
		return fault.Busy.Errorf("none of the locks %s was free within %v; see who has them with `baton locks`", f.name, f.wait)
	}
	return fault.Busy.Errorf("the lock %s was not free within %v; see who has it with `baton locks`", f.name, f.wait)
}

func (a *app) runLocked(ctx context.Context, c *baton.Client, f *lockFlags, command *wrapper.Command) error {
	asked := time.Now()
	take := c.LockAll
	if f.anyOf {
		take = c.LockAny
	}
	var hold *baton.Hold
	err := f.acquire(ctx, func(ctx context.Context, names []string, options []baton.LockOption) (err error) {
		hold, err = take(ctx, names, options...)
		return err
	})
	if err != nil {
		return err
	}
	if f.verbose {
		a.notify("getting the lock took %.6f seconds; running %s", time.Since(asked).Seconds(), f.argv[0])
	}
	a.interrupts.leaveToCommand() // which gets the signals, and may take any time over them
	env := append(os.Environ(), "BATON_FENCE="+strconv.FormatUint(hold.Fence(), 10), "BATON_LOCK="+hold.Name())
	end, err := command.Run(ctx, hold, env)
	if !end.Warned {
		a.interrupts.takeBack()
	}
	_ = hold.Release() // Run has reported any loss while the command ran
	switch {
	case end.Signal != 0:
		a.report(err)
		return signalExit{signal: end.Signal, wholeJob: end.Typed}
	case err == nil && end.Code != 0:
		return exitCode(end.Code)
	}
	return err
}

func (a *app) keep(ctx context.Context, c *baton.Client, f *lockFlags) error {
	if f.anyOf {
		return a.keepAny(ctx, c, f)
	}
	return f.acquire(ctx, func(ctx context.Context, names []string, options []baton.LockOption) error {
		fence, err := c.LockKept(ctx, f.owner, names, options...)
		if err != nil {
			return err
		}
		text := strconv.FormatUint(fence, 10)
		return a.print(text, map[string]string{"name": f.name, "owner": f.owner, "fence": text})
	})
}

func (a *app) keepAny(ctx context.Context, c *baton.Client, f *lockFlags) error {
	return f.acquire(ctx, func(ctx context.Context, names []string, options []baton.LockOption) error {
		name, fence, err := c.LockAnyKept(ctx, f.owner, names, options...)
		if err != nil {
			return err
		}
		text := strconv.FormatUint(fence, 10)
		return a.print(text+" "+name, map[string]string{"name": name, "owner": f.owner, "fence": text})
	})
}
