package agent

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

// Wasm is the name of the right to run modules.
const Wasm = "wasm"

func checkPlanSize(size int) error {
	if size > maxPlan {
		return fault.TooLarge.Errorf("the plan has %d bytes; the limit is %d KiB", size, maxPlan>>10)
	}
	return nil
}

// Allow returns an error unless the owner has the right to every program and lock in a plan.
func Allow(owner *proto.Identity, plan *proto.AgentPlan) error {
	for _, step := range plan.Steps {
		err := identity.Allow(owner, identity.Agent, cmp.Or(step.Service, Wasm))
		for _, name := range step.Locks {
			err = cmp.Or(err, identity.Allow(owner, identity.Lock, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ParseDispatch returns the dispatch that users call name.
func ParseDispatch(name string) (proto.AgentDispatch, error) {
	if dispatch, ok := proto.AgentDispatch_value["AGENT_DISPATCH_"+strings.ToUpper(strings.TrimSpace(name))]; ok {
		return proto.AgentDispatch(dispatch), nil
	}
	return 0, fault.Invalid.Errorf("%q is not a dispatch; use return, itinerary or clone", name)
}

// CheckUrgency returns an error unless an agent can have this urgency.
func CheckUrgency(urgency int) error {
	if urgency < 0 || urgency > MaxUrgency {
		return fault.Invalid.Errorf("the urgency is %d; it must be from 0 to %d", urgency, MaxUrgency)
	}
	return nil
}

// CheckPlan returns an error unless everything in a plan but its id is within the limits.
func CheckPlan(p *proto.AgentPlan) error {
	switch {
	case len(p.Steps) < 1 || len(p.Steps) > MaxSteps:
		return fault.Invalid.Errorf("the plan has %d steps; it needs from 1 to %d, counting any merge", len(p.Steps), MaxSteps)
	case proto.AgentDispatch_name[int32(p.Dispatch)] == "":
		return fault.Invalid.Errorf("the plan's dispatch is unknown here; run a newer baton")
	case p.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_CLONE && len(p.Steps) < 2:
		return fault.Invalid.Errorf("a plan of clones needs a step and a merge")
	case p.Input.GetSize() > MaxState:
		return fault.TooLarge.Errorf("the input is larger than %d MiB, the limit of an agent's state; split it", MaxState>>20)
	}
	err := cmp.Or(CheckUrgency(int(p.Urgency)), names.Check("agent", p.Name), CheckBlobs(p.Input, p.Files), checkBatch(p), checkAfter(p))
	for i, step := range p.Steps {
		err = cmp.Or(err, CheckStep(step))
		nameTaken := slices.ContainsFunc(p.Steps[:i], func(s *proto.AgentStep) bool { return s.Name == step.Name })
		if nameTaken {
			return fault.Invalid.Errorf("two steps are named %q; give each a name of its own", step.Name)
		}
	}
	return cmp.Or(err, checkPlanSize(proto.Size(p)))
}

// CheckBlobs returns an error if a blob is malformed. It passes over those that are nil.
func CheckBlobs(blobs ...*proto.Blob) (err error) {
	for _, b := range blobs {
		if b != nil {
			err = cmp.Or(err, blob.Check(b))
		}
	}
	return err
}

// CheckStep returns an error unless a step is well formed, and within the limits.
func CheckStep(s *proto.AgentStep) error {
	switch {
	case (s.Module == nil) == (s.Service == ""):
		return fault.Invalid.Errorf("a step runs either a WebAssembly module or a service; give one of them")
	case s.Module.GetSize() > MaxModule:
		return fault.TooLarge.Errorf("the module is larger than %d MiB, the limit of a module; strip or shrink it", MaxModule>>20)
	case s.Cost < 0 || s.Timeout < 0:
		return fault.Invalid.Errorf("a cost or a timeout cannot be negative")
	case !memoryFits(s):
		return fault.Invalid.Errorf("the memory must be from %d KiB to, for a module, %d GiB; give a unit, as in 256MiB", pageSize>>10, MaxMemory>>30)
	case s.Retries > MaxRetries:
		return fault.Invalid.Errorf("the retries must be from 0 to %d", MaxRetries)
	}
	err := cmp.Or(checkWords(s), names.Check("step", s.Name), checkNames("label", s.Labels), checkDirs(s.Dirs), CheckBlobs(s.Module))
	if s.Service != "" {
		err = cmp.Or(err, CheckService(s.Service))
	}
	if s.Site != "" {
		err = cmp.Or(err, names.Check("site", s.Site))
	}
	if len(s.Locks) > 0 {
		err = cmp.Or(err, lock.CheckSet(lock.Set(s.Locks)))
	}
	return err
}

// memoryFits reports whether a step's memory is in range. A service may leave it out, and has no upper limit.
func memoryFits(s *proto.AgentStep) bool {
	if s.Module != nil {
		return s.Memory >= pageSize && s.Memory <= MaxMemory
	}
	return s.Memory == 0 || s.Memory >= pageSize
}

// CheckService returns an error unless a service can have this name.
func CheckService(name string) error {
	if name == Wasm {
		return fault.Invalid.Errorf("a service cannot be named %s, which is the right to run modules", Wasm)
	}
	return names.Check("service", name)
}

// The directories in which a module finds the agent's files, and leaves its own.
const (
	InDir  = "/in"
	OutDir = "/out"
	// AfterDir has what the agents before it made.
	AfterDir = "/after"
)

// SplitDir returns the name in one of a step's directories, and where a module sees it.
func SplitDir(dir string) (name, guest string) {
	name, guest, _ = strings.Cut(dir, ":")
	return name, path.Join("/", cmp.Or(guest, name))
}

var dirName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`) // a counted repeat would slow every start of the program

const maxDirName = 63

// CheckDir returns an error unless a directory can have this name.
func CheckDir(name string) error {
	if !dirName.MatchString(name) || utf8.RuneCountInString(name) > maxDirName {
		return fault.Invalid.Errorf("%.100q is not a directory's name; use letters, digits, - and _, as in the worker's --dir NAME=PATH", name)
	}
	return nil
}

func checkDirs(dirs []string) error {
	taken := []string{InDir, OutDir}
	for _, dir := range dirs {
		name, guest := SplitDir(dir)
		if err := CheckDir(name); err != nil {
			return err
		}
		if slices.Contains(taken, guest) {
			return fault.Invalid.Errorf("the path %s is taken; put the directory elsewhere, as in %s:/data", guest, name)
		}
		taken = append(taken, guest)
	}
	return checkNames("directory", dirs)
}

// checkWords checks a step's arguments and variables.
func checkWords(s *proto.AgentStep) error {
	for _, variable := range s.Env {
		if bytes.IndexByte(variable, '=') < 1 {
			return fault.Invalid.Errorf("%.100q is not a variable; write NAME=VALUE", variable)
		}
		if bytes.HasPrefix(variable, []byte("BATON_")) {
			return fault.Invalid.Errorf("the worker sets the variables that start with BATON_; rename %.100q", variable)
		}
	}
	for _, text := range slices.Concat(s.Args, s.Env) {
		if bytes.IndexByte(text, 0) >= 0 {
			return fault.Invalid.Errorf("%.100q has a zero byte, which no argument or variable can hold", text)
		}
	}
	if size := wordBytes(s); size > maxArguments {
		return fault.TooLarge.Errorf("the arguments and variables take %d bytes; the limit is %d KiB, so pass the rest as input", size, maxArguments>>10)
	}
	return nil
}

// wordBytes returns what a step's arguments and variables take in a program's memory.
func wordBytes(s *proto.AgentStep) (size int) {
	for _, text := range slices.Concat(s.Args, s.Env) {
		size += len(text) + 4
	}
	return size
}

func checkNames(kind string, list []string) (err error) {
	if len(list) > maxNames {
		return fault.TooLarge.Errorf("that is %d %s names; the limit is %d", len(list), kind, maxNames)
	}
	for _, name := range list {
		err = cmp.Or(err, names.Check(kind, name))
	}
	return err
}

// CheckModule returns an error unless module starts as a WebAssembly module does. Only a worker reads the rest.
func CheckModule(module []byte) error {
	switch {
	case bytes.HasPrefix(module, []byte("\x00asm\x0d\x00\x01\x00")):
		return fault.CannotRun.Errorf("that is a WebAssembly component, not a module; build it for WASI preview 1 (wasip1)")
	case !bytes.HasPrefix(module, []byte("\x00asm")):
		return fault.CannotRun.Errorf("that is not a WebAssembly module; build the program for WASI preview 1, as with GOOS=wasip1 GOARCH=wasm")
	}
	return nil
}
