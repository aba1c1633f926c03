package sandbox

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/run/sandbox/wasi"
)

// trapCode is the exit code of a guest that trapped. It is that of a native program that aborts.
const trapCode = 134

// Serve is the whole life of a child: it runs the guests that in orders, one at a time.
// It returns once in ends, and the process must then exit. Nothing else can stop a guest.
func Serve(in io.Reader, out io.Writer) error {
	prepare()
	var (
		cache programs
		turn  sync.Mutex
	)
	r := bufio.NewReader(in)
	for {
		order := new(proto.SandboxOrder)
		err := receive(r, order)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fault.Protocol.Errorf("this command is for a worker's own use: %w", err)
		}
		attend(func() {
			turn.Lock()
			defer turn.Unlock()
			_ = send(out, carryOut(&cache, order, out)) // if the parent is gone, in ends too
		})
	}
}

// carryOut runs a guest, and returns its last event.
func carryOut(cache *programs, order *proto.SandboxOrder, out io.Writer) *proto.SandboxEvent {
	files, err := wasi.Mount(order.Mounts)
	if err != nil {
		return &proto.SandboxEvent{Body: &proto.SandboxEvent_Ended{Ended: failure(err)}, MadeNothing: true}
	}
	defer files.Close()
	outcome := run(cache, order, files, out)
	return &proto.SandboxEvent{Body: &proto.SandboxEvent_Ended{Ended: outcome}, MadeNothing: files.MadeNothing()}
}

// run loads a guest's module, runs it, and says how it ended.
func run(cache *programs, order *proto.SandboxOrder, files wasi.Mounts, out io.Writer) *proto.AgentOutcome {
	p, err := cache.load(string(order.Code))
	if err == nil && !order.Timed {
		err = send(out, &proto.SandboxEvent{Body: &proto.SandboxEvent_Started{Started: true}})
	}
	if err != nil {
		return failure(err)
	}
	undo := stayResponsive()
	defer undo()
	m := &memory{limit: order.Step.GetMemory()}
	defer m.Free()
	p.host.Begin(order.Input, guestOutput{out: out}, guestOutput{out: out, log: true}, files)
	defer p.host.End()
	err = p.execute(m, configure(order))

	exit, exited := errors.AsType[*sys.ExitError](err)
	outcome := &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_FAILED, ExitCode: trapCode}
	switch {
	case err == nil || (exited && exit.ExitCode() == 0):
		return &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_DONE}
	case exited:
		outcome.ExitCode = exit.ExitCode()
	case errors.Is(err, wasi.ErrQuota):
		outcome = failure(wasi.ErrQuota)
	case errors.Is(err, fault.CannotRun):
		outcome = failure(err)
	default:
		outcome.Error = fault.Encode(fault.Crashed.Errorf("the agent crashed: %.2000s", err))
	}
	if m.refused {
		outcome.Error = fault.Encode(outOfMemory(m.limit))
	}
	return outcome
}

func (p *program) execute(m *memory, config wazero.ModuleConfig) (err error) {
	defer func() {
		// wazero panics if it is refused a module's first pages.
		if m.refused && m.space == nil && recover() != nil {
			err = outOfMemory(m.limit)
		}
	}()
	ctx := experimental.WithMemoryAllocator(context.Background(), m)
	instance, err := p.runtime.InstantiateModule(ctx, p.compiled, config)
	if _, exited := errors.AsType[*sys.ExitError](err); exited {
		return err
	}
	if err != nil {
		return fault.CannotRun.Errorf("the module cannot start: %.2000s; build it for WASI preview 1", err)
	}
	defer instance.Close(ctx)
	_, err = instance.ExportedFunction(entry).Call(ctx)
	return err
}

// configure gives a guest its arguments, its variables, real time and real randomness, and nothing else.
func configure(order *proto.SandboxOrder) wazero.ModuleConfig {
	args := []string{order.Step.GetName()}
	for _, arg := range order.Step.GetArgs() {
		args = append(args, string(arg))
	}
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithArgs(args...).
		WithSysWalltime().WithNanotime(wasi.Nanotime, 1).WithRandSource(rand.Reader)
	for _, variable := range order.Step.GetEnv() {
		name, value, _ := strings.Cut(string(variable), "=")
		config = config.WithEnv(name, value)
	}
	return config
}

// guestOutput is a guest's standard output, or its log. It sends each write at once, since the guest may never yield again.
type guestOutput struct {
	out io.Writer
	log bool
}

func (g guestOutput) Write(b []byte) (int, error) {
	for piece := range slices.Chunk(b, pieceSize) {
		event := &proto.SandboxEvent{Body: &proto.SandboxEvent_Output{Output: piece}}
		if g.log {
			event.Body = &proto.SandboxEvent_Log{Log: piece}
		}
		if err := send(g.out, event); err != nil {
			return 0, err
		}
	}
	return len(b), nil
}
