package baton

import (
	"path"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

// maxJoined bounds the results of a batch that are gathered in memory.
const maxJoined = 1 << 30

// Tally counts the agents of a batch by their states. Total is 0 for anything but a batch.
type Tally struct {
	Total int
	// Queued counts those that are moving, too.
	Queued, Running                         int
	Done, Failed, TimedOut, Cancelled, Lost int
}

// Ended returns how many have ended, in any way.
func (t Tally) Ended() int { return t.Total - t.Queued - t.Running }

func tallyOf(t *proto.AgentTally) Tally {
	return Tally{
		Total:     int(t.GetTotal()),
		Queued:    int(t.GetQueued()),
		Running:   int(t.GetRunning()),
		Done:      int(t.GetDone()),
		Failed:    int(t.GetFailed()),
		TimedOut:  int(t.GetTimedOut()),
		Cancelled: int(t.GetCancelled()),
		Lost:      int(t.GetLost()),
	}
}

// planBatch adds to a plan what makes it a batch, if it is one.
func (a *Agent) planBatch(plan *proto.AgentPlan, values map[string][]byte) error {
	isBatch := a.Each != nil || a.EverySite
	switch {
	case a.AtOnce < 0:
		return fault.Invalid.Errorf("a batch cannot run %d agents at once; give 1 or more, or 0 for no limit", a.AtOnce)
	case a.AtOnce > 0 && !isBatch:
		return fault.Invalid.Errorf("only a batch has a limit on how many run at once; give it lines, or run it at every site")
	case !isBatch:
		return nil
	}
	plan.Batch = &proto.AgentBatch{EverySite: a.EverySite, AtOnce: unsigned(a.AtOnce)}
	if a.Each == nil {
		return nil
	}
	joined, err := agent.JoinLines(a.Each)
	if err != nil {
		return err
	}
	plan.Batch.Lines = blob.Name(joined)
	plan.Batch.Count = uint32(len(a.Each))
	values[string(plan.Batch.Lines.Hash)] = joined
	if only := plan.Steps[0]; len(plan.Steps) == 1 && !agent.HasPlaceholder(only) {
		only.Args = append(only.Args, []byte(agent.Placeholder))
	}
	longest := 0
	for _, line := range a.Each {
		longest = max(longest, len(line))
	}
	return agent.CheckLine(plan, longest)
}

// Folder returns the directory that the files of an agent of a batch have among the batch's: its Site, or else its Number.
func (r Result) Folder() string { return agent.Folder(uint32(r.Number), r.Site) }

// joinedResults gathers the outputs and files of a batch's agents.
type joinedResults struct {
	Result
	bytes int
}

func (j *joinedResults) add(member Result, _ error) error {
	if j.Files == nil {
		j.Files = map[string][]byte{}
	}
	j.Output = append(j.Output, member.Output...)
	j.bytes += len(member.Output)
	for name, data := range member.Files {
		j.Files[path.Join(member.Folder(), name)] = data
		j.bytes += len(data)
	}
	for _, name := range member.Executable {
		j.Executable = append(j.Executable, path.Join(member.Folder(), name))
	}
	if j.bytes > maxJoined {
		return fault.TooLarge.Errorf("the batch's results pass %d GiB; take them one at a time, with Collect", maxJoined>>30)
	}
	return nil
}
