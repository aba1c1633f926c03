package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/rules/agent"
)

const (
	stdinPath = "-"
	// maxLinesFile is the size of the most lines that a batch may have, in UTF-16 and with two bytes to end each.
	maxLinesFile = 2 * (agent.MaxLines + agent.MaxMembers + 1)
	// listedFailures is how many of a batch's failures its summary names.
	listedFailures = 10
)

// readLines returns the lines of the file that --each names, or nil if that flag was not given.
func (a *app) readLines(cmd *cobra.Command, path string) ([]string, error) {
	if !cmd.Flags().Changed("each") {
		return nil, nil
	}
	file, name := a.stdin, "standard input"
	if path != stdinPath {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, fault.Invalid.Errorf("cannot read the lines for --each: %w", err)
		}
		defer file.Close()
		name = path
	}
	data, err := readUpTo(cmd.Context(), file, maxLinesFile+1)
	if err != nil {
		return nil, cmp.Or(cmd.Context().Err(), fault.Invalid.Errorf("cannot read the lines for --each: %w", err))
	}
	if len(data) > maxLinesFile {
		return nil, fmt.Errorf("%s: %w", name, agent.TooManyLines())
	}
	return splitLines(name, data)
}

// splitLines returns the lines of a text file, however it was saved, but for those that are blank.
func splitLines(name string, data []byte) (lines []string, err error) {
	text, err := files.Text(data)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s is not text: %w", name, err)
	}
	if at := bytes.IndexByte(text, 0); at >= 0 {
		line := 1 + bytes.Count(text[:at], []byte("\n"))
		return nil, fault.Invalid.Errorf("%s, line %d: it has a zero byte, which no argument can hold; save the file as UTF-8 text, with a line for each agent", name, line)
	}
	isBreak := func(r rune) bool { return r == '\n' || r == '\r' }
	for line := range strings.FieldsFuncSeq(string(text), isBreak) {
		line = strings.TrimPrefix(line, "\ufeff") // files that were joined may each have started with one
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	if lines == nil {
		return nil, fault.Invalid.Errorf("%s is empty; --each needs a line for each agent", name)
	}
	return lines, nil
}

// batchCollector takes in the results of a batch's agents. It does nothing if what is waited for turns out to be one agent.
type batchCollector struct {
	*app
	out string
	// stop ends whatever shows progress.
	stop func()
	bar  *progressBar

	failures  []memberFailure // the first few
	leftFiles bool
}

type memberFailure struct {
	baton.Result
	err error
}

func (b *batchCollector) follower() baton.Follower {
	f := b.app.follower()
	f.Collect = b.collect
	if isTerminal(b.stderr) {
		f.Progress = b.showProgress
	}
	return f
}

func (b *batchCollector) showProgress(tally baton.Tally) {
	if b.bar == nil {
		b.stop()
		b.bar = b.startBar()
		b.stop = b.bar.stop
	}
	b.bar.update(tally)
}

func (b *batchCollector) collect(member baton.Result, failure error) error {
	if b.json || len(member.Output) > 0 {
		if err := b.printResult(member, failure); err != nil {
			return err
		}
	}
	if len(member.Files) > 0 {
		b.leftFiles = true
		if b.out != "" {
			if err := saveFiles(member, filepath.Join(b.out, member.Folder())); err != nil {
				return fmt.Errorf("cannot save the files of %s: %w", member.ID, err)
			}
		}
	}
	if failure != nil && len(b.failures) < listedFailures {
		summary := baton.Result{ID: member.ID, State: member.State, ExitCode: member.ExitCode, Line: cmp.Or(member.Line, member.Site)}
		b.failures = append(b.failures, memberFailure{summary, failure})
	}
	return nil
}

// conclude sums up a batch that has ended, and returns the error that gives the right exit code.
func (b *batchCollector) conclude(batch baton.Result, failure error) error {
	if b.leftFiles && b.out == "" {
		b.notify("the agents left files; save them with `baton agent wait %s --out DIR`", batch.ID)
	}
	if failure == nil {
		return nil
	}
	b.notify("%v (%s)", failure, describeTally(batch.Tally))
	if batch.State == "failed" { // or else they have all ended for the batch's own reason
		for _, f := range b.failures {
			why := oneLine(f.err.Error())
			if fault.CodeOf(f.err) == fault.Failed && f.ExitCode != 0 {
				why = fmt.Sprintf("exit code %d", f.ExitCode)
			}
			b.notify("  %s, for %s: %.200s", f.ID, shortLine(f.Line), why)
		}
		if more := batch.Tally.Total - batch.Tally.Done - len(b.failures); more > 0 {
			b.notify("  and %d more; see `baton agent list --batch %s --state failed`", more, batch.ID)
		}
	}
	b.notify("run those again with `baton agent retry %s`", batch.ID)
	return exitCode(1)
}
