package cli

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Each line of the file is a command, a colon and its own flags.
func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	released, err := os.ReadFile("../../test/release1/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	known := map[string]bool{}
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		known[path] = true
		add := func(f *pflag.Flag) { known[path+" --"+f.Name], known[path+" -"+f.Shorthand] = true, true }
		cmd.LocalFlags().VisitAll(add)
		cmd.InheritedFlags().VisitAll(add)
		for _, child := range cmd.Commands() {
			walk(child)
		}
	}
	walk((&app{stdout: io.Discard}).root())
	for line := range strings.Lines(string(released)) {
		path, flags, _ := strings.Cut(line, ":")
		if !known[path] {
			t.Errorf("%s is gone", path)
		}
		for flag := range strings.FieldsSeq(flags) {
			if !known[path+" "+flag] {
				t.Errorf("%s %s is gone", path, flag)
			}
		}
	}
}
