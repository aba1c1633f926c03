package worker

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/guest"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/filetree"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/run/sandbox"
)

// outQuota is how many bytes a module may write to its output directory, kept or not.
const outQuota = 1 << 30

// execute fetches what an attempt needs, runs it, leaves what it made at the dock, and fills in the report.
func (a *attempt) execute(report *proto.AgentFrame_Finished, left *leftover) error {
	l := a.link
	dir, err := a.takeScratch(left)
	if err != nil {
		return err
	}
	var unused, passedOn bool
	defer func() {
		if !passedOn {
			l.discard(dir, unused, a.directories(dir))
		}
	}()
	g := sandbox.Guest{Step: proto.Clone(a.step), Log: a}
	g.Input, err = a.furnish(dir)
	if err != nil {
		return fault.CannotRun.Errorf("the worker cannot get the step's input: %w", err)
	}
	if err := a.fill(g.Step); err != nil {
		return fault.CannotRun.Errorf("the worker cannot get the agent's line: %w", err)
	}
	if a.step.Module != nil {
		code, giveBack, err := l.library.Borrow(a.ctx, a.step.Module, func(w io.Writer) error { return blob.Download(a.ctx, l.ask, a.step.Module, w) })
		if err != nil {
			return fault.CannotRun.Errorf("the worker cannot get the module: %w", err)
		}
		defer giveBack()
		g.Code = code
	}
	if a.step.Once { // if the dock could forget that it started, it could start it again
		if _, err := l.ask(a.ctx, (&proto.AgentFrame{Body: &proto.AgentFrame_Started{Started: a.Attempt}}).Frame()); err != nil {
			return err
		}
	}
	a.equip(&g, dir)
	var result sandbox.Result
	if a.step.Module != nil {
		result = l.pool.Run(a.ctx, g)
	} else {
		result = l.pool.RunService(a.ctx, g, l.Services[a.step.Service], dir.work())
	}
	if a.hold != nil {
		a.hold.release()
	}
	report.Outcome = result.Outcome
	report.Took = int64(result.Took)
	givenNoFiles := a.plan.Files == nil && a.Leg.Files == nil && len(a.Leg.Results) == 0 && !a.getsResults()
	unused = result.MadeNothing && givenNoFiles
	if result.Brief && givenNoFiles {
		dir, passedOn = a.passOn(dir, left)
	}
	if !unused && !passedOn {
		if err := a.gather(dir, report); err != nil {
			a.missFiles(report, err)
		}
	}
	report.Outcome.Output = blob.Pack(result.Output)
	if err := a.leave(report.Outcome.Output, result.Output); err != nil {
		return fault.CodeOf(err).Errorf("the dock cannot keep the agent's output: %w", err)
	}
	return nil
}

// furnish lays out an attempt's files, and returns its standard input.
func (a *attempt) furnish(dir scratch) ([]byte, error) {
	var err error
	if a.Leg.Files != nil {
		err = a.unpack(a.Leg.Files, dir.out())
	}
	if err == nil && a.plan.Files != nil {
		err = a.unpack(a.plan.Files, dir.in())
	}
	if err == nil && a.getsResults() {
		err = a.layOutResults(dir.after())
	}
	// An agent with no input of its own starts from the output of those that it comes after.
	inputIsSigned := a.plan.Input.GetSize() > 0 || !a.getsResults()
	switch {
	case err != nil:
		return nil, err
	case len(a.Leg.Results) > 0:
		return a.mergeInput(dir)
	case a.Leg.Attempts == 0 && inputIsSigned && !proto.Equal(a.Leg.Input, a.plan.Input):
		return nil, fault.Denied.Errorf("the first input is not the one that the owner signed")
	}
	return a.fetch(a.Leg.Input)
}

func (a *attempt) unpack(packed *proto.Blob, into string) error {
	data, err := a.fetch(packed)
	if err != nil {
		return err
	}
	all, err := agent.UnpackFiles(data)
	if err != nil {
		return err
	}
	return filetree.Write(all, into)
}

// directories returns those that an attempt may have had.
func (a *attempt) directories(dir scratch) []string {
	paths := []string{dir.out()}
	if a.plan.Files != nil {
		paths = append(paths, dir.in())
	}
	if a.step.Service != "" {
		paths = append(paths, dir.work())
	}
	if a.getsResults() {
		paths = append(paths, dir.after())
	}
	return paths
}

// getsResults reports whether the step is given what the agents before it made.
func (a *attempt) getsResults() bool { return len(a.plan.After) > 0 && !a.plan.IgnoreResults }

// layOutResults makes a numbered directory for each agent that this one comes after, with its output and its files.
func (a *attempt) layOutResults(dir string) error {
	for i, outcome := range a.Leg.After {
		its := filepath.Join(dir, strconv.Itoa(i+1))
		output, err := blob.Fetch(a.ctx, a.link.ask, outcome.Output)
		if err != nil {
			return err
		}
		if err := filetree.Write(agent.Files{guest.OutputFile: {Data: output}}, its); err != nil {
			return err
		}
		if err := a.unpack(outcome.Files, filepath.Join(its, guest.FilesDir)); err != nil {
			return err
		}
	}
	return nil
}

// mergeInput returns a line for each clone, and puts each one's files in a directory named after its step.
func (a *attempt) mergeInput(dir scratch) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	folders := folders(a.plan.Steps[:len(a.Leg.Results)])
	for i, clone := range a.Leg.Results {
		outcome := clone.GetOutcome()
		result := guest.Result{
			Step: a.plan.Steps[i].Name, Site: clone.GetSite(), State: agent.StateName(outcome.GetState()),
			ExitCode: int(outcome.GetExitCode()), Error: agent.Explain(outcome),
		}
		output, err := blob.Fetch(a.ctx, a.link.ask, outcome.GetOutput())
		if err != nil {
			return nil, err
		}
		if utf8.Valid(output) {
			result.Text = string(output)
		} else {
			result.Base64 = output
		}
		if outcome.GetFiles() != nil {
			if err := a.unpack(outcome.Files, filepath.Join(dir.out(), folders[i])); err != nil {
				return nil, err
			}
		}
		if err := encoder.Encode(result); err != nil {
			return nil, err
		}
		if lines.Len() > agent.MaxState {
			return nil, fmt.Errorf("the clones' results pass %d MiB in all; have them write files, or less", agent.MaxState>>20)
		}
	}
	return lines.Bytes(), nil
}

var notInNames = regexp.MustCompile(`[^\pL\pN_]`)

// folders returns a different element of a path for each step: its name, if that can be one.
func folders(steps []*proto.AgentStep) []string {
	list := make([]string, len(steps))
	for i, step := range steps {
		if filepath.IsLocal(step.Name) && step.Name != "." && !strings.ContainsAny(step.Name, `/\`) {
			list[i] = step.Name
		}
	}
	for i, step := range steps {
		if list[i] != "" {
			continue
		}
		name := notInNames.ReplaceAllString(step.Name, "_") + "_"
		for slices.Contains(list, name) {
			name += "_"
		}
		list[i] = name
	}
	return list
}

// equip gives a step its variables and its directories.
func (a *attempt) equip(g *sandbox.Guest, dir scratch) {
	set := func(name string, value any) { g.Step.Env = append(g.Step.Env, fmt.Appendf(nil, "%s=%v", name, value)) }
	offer := func(variable string, m *proto.SandboxMount) {
		g.Mounts = append(g.Mounts, m)
		if a.step.Service != "" { // it sees the machine's own paths
			set(variable, string(m.Host))
		} else {
			set(variable, m.Guest)
		}
	}
	set("BATON_AGENT", agent.Root(a.Leg.Id))
	set("BATON_SITE", a.Leg.Site)
	if a.hold != nil {
		g.Hold = a.hold
		set("BATON_FENCE", a.hold.Fence())
	}
	offer("BATON_OUT", &proto.SandboxMount{Host: []byte(dir.out()), Guest: agent.OutDir, Writable: true, Quota: outQuota})
	if a.plan.Files != nil {
		offer("BATON_IN", &proto.SandboxMount{Host: []byte(dir.in()), Guest: agent.InDir})
	}
	if a.getsResults() {
		offer("BATON_AFTER", &proto.SandboxMount{Host: []byte(dir.after()), Guest: agent.AfterDir})
	}
	for _, wanted := range a.step.Dirs {
		name, path := agent.SplitDir(wanted)
		host := a.link.Dirs[name]
		offer("BATON_DIR_"+strings.ToUpper(notInNames.ReplaceAllString(name, "_")), &proto.SandboxMount{Host: []byte(host.Path), Guest: path, Writable: host.Writable})
	}
	if a.step.Service != "" { // before the agent's own, which the operator has allowed to replace them
		base := [][]byte{[]byte("PATH=" + os.Getenv("PATH")), []byte("HOME=" + dir.work()), []byte("TMPDIR=" + dir.work())}
		g.Step.Env = append(base, g.Step.Env...)
	}
}

// gather takes the step's choice of site from its output directory, and leaves the other files at the dock.
// A file that cannot be read, or that passes a limit, is an error, but does not cost the rest.
func (a *attempt) gather(dir scratch, report *proto.AgentFrame_Finished) error {
	// Most steps leave no file. Removing the directory works only then, and is the quickest way to find out.
	if err := a.link.remover.rmdir(dir.out()); err == nil {
		return nil
	}
	tree, err := filetree.Read(dir.out())
	if err != nil {
		return err
	}
	if note := tree.LeftOutNote(agent.OutDir); note != "" {
		a.note(note)
	}
	site := tree.Files[guest.NextFile].Data
	if again, chosen := tree.Files[guest.AgainFile]; chosen {
		site = again.Data
		report.Again = true
	}
	site = site[:min(len(site), 2*names.MaxBytes)] // enough for the dock to see that it is too long
	report.Next = strings.ToValidUTF8(string(bytes.TrimSpace(site)), "\uFFFD")
	delete(tree.Files, guest.NextFile)
	delete(tree.Files, guest.AgainFile)
	packed, data, err := tree.Files.Pack()
	if err != nil {
		return err
	}
	if err := a.leave(packed, data); err != nil {
		return err
	}
	report.Outcome.Files = packed
	return tree.Missed
}

// missFiles fails a step whose files were not all kept. One that has failed already keeps its own reason.
func (a *attempt) missFiles(report *proto.AgentFrame_Finished, cause error) {
	err := fault.CodeOf(cause).Errorf("the step's files cannot all be kept: %w", cause)
	if report.Outcome.State != proto.AgentState_AGENT_STATE_DONE {
		a.note(err.Error())
		return
	}
	report.Outcome.State = proto.AgentState_AGENT_STATE_FAILED
	report.Outcome.Error = fault.Encode(err)
}

// note adds a line of the worker's own to the log.
func (a *attempt) note(text string) {
	_, _ = fmt.Fprintf(a, "baton: %s\n", text) // it fails only if nobody wants the result any more
}
