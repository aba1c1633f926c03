package agent

import (
	"bytes"
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

// Placeholder stands for a member's line, in the arguments of a batch.
const Placeholder = "{}"

// lineEnd follows each line. No argument can hold it.
const lineEnd = "\x00"

// JoinLines returns the lines of a batch as one value.
func JoinLines(lines []string) ([]byte, error) {
	switch {
	case len(lines) == 0:
		return nil, fault.Invalid.Errorf("the batch has no lines; give it one for each agent")
	case len(lines) > MaxMembers:
		return nil, fault.TooLarge.Errorf("the batch has %d lines; the limit is %d, so split it", len(lines), MaxMembers)
	}
	var joined []byte
	for i, line := range lines {
		if strings.Contains(line, lineEnd) {
			return nil, fault.Invalid.Errorf("line %d of the batch has a zero byte, which no argument can hold", i+1)
		}
		joined = append(append(joined, line...), lineEnd...)
		if len(joined) > MaxLines {
			return nil, TooManyLines()
		}
	}
	return joined, nil
}

// TooManyLines is the error for lines that take too many bytes.
func TooManyLines() error {
	return fault.TooLarge.Errorf("the lines of a batch may take up to %d MiB; split it", MaxLines>>20)
}

// SplitLines reverses JoinLines. The lines are parts of joined.
func SplitLines(joined []byte) [][]byte {
	lines := bytes.Split(joined, []byte(lineEnd))
	return lines[:len(lines)-1]
}

// PackLines joins some of the lines from SplitLines again.
func PackLines(lines [][]byte) []byte {
	return append(bytes.Join(lines, []byte(lineEnd)), lineEnd...)
}

// HasPlaceholder reports whether a step's arguments say where the line goes.
func HasPlaceholder(step *proto.AgentStep) bool {
	return slices.ContainsFunc(step.Args, func(arg []byte) bool { return bytes.Contains(arg, []byte(Placeholder)) })
}

// Fill returns a step's arguments, with a line in each placeholder. The line is never split, and never searched for more.
func Fill(step *proto.AgentStep, line []byte) [][]byte {
	args := make([][]byte, len(step.Args))
	for i, arg := range step.Args {
		args[i] = bytes.ReplaceAll(arg, []byte(Placeholder), line)
	}
	return args
}

// CheckLine returns an error unless every step can take a line of this many bytes.
func CheckLine(plan *proto.AgentPlan, size int) error {
	for _, step := range plan.Steps {
		copies := 1 // in BATON_LINE
		for _, arg := range step.Args {
			copies += bytes.Count(arg, []byte(Placeholder))
		}
		if wordBytes(step)+copies*size > maxArguments {
			return fault.TooLarge.Errorf("a line of %d bytes takes the arguments and variables past their limit of %d KiB; "+
				"put the names of files in the lines, and not their contents", size, maxArguments>>10)
		}
	}
	return nil
}

// Folder names the directory of a member's files among its batch's: its site, if it has one that can be a name, or else its number.
func Folder(number uint32, site string) string {
	_, notNumber := strconv.Atoi(site)
	if notNumber != nil && site != "." && fs.ValidPath(site) && !strings.ContainsAny(site, `/\`) {
		return site
	}
	return strconv.Itoa(int(number))
}

func checkBatch(p *proto.AgentPlan) error {
	b := p.Batch
	switch {
	case b == nil:
		return nil
	case b.EverySite == (b.Lines != nil):
		return fault.Invalid.Errorf("a batch has an agent either for each line or for every site; choose one")
	case b.EverySite && !slices.ContainsFunc(p.Steps, func(s *proto.AgentStep) bool { return s.Site == "" }):
		return fault.Invalid.Errorf("each step names its site, so none could run at every site; leave the site out")
	case b.Lines != nil && (b.Count < 1 || b.Count > MaxMembers):
		return fault.Invalid.Errorf("the batch has %d lines; it needs from 1 to %d", b.Count, MaxMembers)
	case b.Lines.GetSize() > MaxLines:
		return TooManyLines()
	}
	return CheckBlobs(b.Lines)
}

// checkAfter checks what a plan waits for: other agents, or for a schedule, other schedules.
func checkAfter(p *proto.AgentPlan) (err error) {
	if len(p.After) > MaxAfter {
		return fault.TooLarge.Errorf("an agent can come after %d others, and this names %d; make those one batch", MaxAfter, len(p.After))
	}
	if p.Schedule != nil {
		return cmp.Or(names.Check("schedule", p.Schedule.Name), checkNames("schedule", p.After), checkAfterDir(p))
	}
	for _, id := range p.After {
		if _, err := Home(id); err != nil {
			return err
		}
		if Root(id) != id {
			return fault.Invalid.Errorf("%s is only a part of an agent; wait for %s", id, Root(id))
		}
	}
	return checkAfterDir(p)
}

func checkAfterDir(p *proto.AgentPlan) error {
	for _, step := range p.Steps {
		for _, dir := range step.Dirs {
			if name, guest := SplitDir(dir); guest == AfterDir && len(p.After) > 0 {
				return fault.Invalid.Errorf("the path %s is taken; put the directory elsewhere, as in %s:/data", guest, name)
			}
		}
	}
	return nil
}
