package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func TestDurationsAndSizes(t *testing.T) {
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "2": 2 * time.Second, "0.25": 250 * time.Millisecond, "1H 30M": 90 * time.Minute} {
		var d duration
		if err := d.Set(text); err != nil || time.Duration(d) != want {
			t.Errorf("%q is %v (%v)", text, time.Duration(d), err)
		}
	}
	for text, want := range map[string]size{"12": 12, "64MiB": 64 << 20, "1.5 k": 1536, "2GB": 2 << 30} {
		var s size
		if err := s.Set(text); err != nil || s != want {
			t.Errorf("%q is %d (%v)", text, s, err)
		}
	}
	for _, text := range []string{"", "-1", "soon", "1,5", "NaN", "inf", "-inf", "1e30"} {
		if new(duration).Set(text) == nil || new(size).Set(text) == nil {
			t.Errorf("%q passes", text)
		}
	}
}

func TestConfigFiles(t *testing.T) {
	for text, want := range map[string]string{
		"data = 'a'\njoin = ['x', 'y']\nslice = 2":       "a [x y] 2s given false",
		"\ufeffDATA = 'a'\r\nbehind_proxy = true\r\n":    "a [] 100ms given true",
		"token = 'ignored'\njoin = 'x,y'\nslice = '5ms'": " [x y] 5ms given false",
		"# one\rdata = 'a'\r":                            "a [] 100ms given false",
		"data =\u00a0'a'":                                "no-break space",
		"slcie = 1":                                      `"slcie" is not a flag`,
		"data = 'a'\nslice = 5ms":                        "line 2",
		"slice = 'soon'":                                 "write a duration",
		"data = ['a', 'b']":                              "takes one value",
		"behind_proxy = true\nbehind-proxy = false":      "the same flag",
	} {
		path := filepath.Join(t.TempDir(), "station.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var (
			f   serverFlags
			cmd cobra.Command
		)
		cmd.Flags().String(configFlag, path, "")
		f.addNode(cmd.Flags(), "hubs")
		f.addStation(cmd.Flags())
		_ = cmd.Flags().Set("token", "given")
		err := applyConfig(&cmd)
		got := fmt.Sprint(f.data, " ", f.join, f.slice, " ", f.token, " ", f.port.BehindProxy)
		if (err == nil && got != want) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() && !cmd.Hidden && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check((&app{stdout: new(bytes.Buffer)}).root())
}
