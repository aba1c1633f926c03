package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
)

const configFlag = "config"

// applyConfig sets the flags that the command line did not from the --config file.
// A key is a flag's name, a list repeats the flag, and a table gives it NAME=VALUE for each entry.
func applyConfig(cmd *cobra.Command) error {
	flags := cmd.Flags()
	path, _ := flags.GetString(configFlag) // every command has it, unless it parses no flags
	if path == "" {
		return nil
	}
	text, err := files.ReadText(path)
	if err != nil {
		return fault.Invalid.Errorf("cannot read the configuration: %w", err)
	}
	settings, err := decodeTOML(text)
	if err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			lines := strings.Split(string(text), "\n")
			if line <= len(lines) && strings.Contains(lines[line-1], "\u00a0") {
				return fault.Invalid.Errorf("%s, line %d: it has a no-break space, as text copied from a page may; type an ordinary one", path, line)
			}
			return fault.Invalid.Errorf("%s, line %d, column %d: %w", path, line, column, err)
		}
		return fault.Invalid.Errorf("%s: %w", path, err)
	}
	keys := map[*pflag.Flag]string{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		flag := flags.Lookup(strings.ReplaceAll(strings.ToLower(key), "_", "-"))
		switch {
		case flag == nil || flag.Name == configFlag:
			return fault.Invalid.Errorf("%s: %q is not a flag of `%s`; see `%[3]s --help`", path, key, cmd.CommandPath())
		case keys[flag] != "":
			return fault.Invalid.Errorf("%s: %q and %q are the same flag; keep one", path, keys[flag], key)
		}
		keys[flag] = key
		if flag.Changed { // the command line outranks the file
			continue
		}
		if err := setFlag(flags, flag, settings[key]); err != nil {
			return fault.Invalid.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func setFlag(flags *pflag.FlagSet, flag *pflag.Flag, setting any) error {
	spell := spellingFor(flag)
	var values []string
	switch setting := setting.(type) {
	case []any:
		for _, item := range setting {
			values = append(values, spell(item))
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(setting)) {
			values = append(values, name+"="+spell(setting[name]))
		}
	default:
		return flags.Set(flag.Name, spell(setting))
	}
	if _, repeats := flag.Value.(pflag.SliceValue); !repeats {
		return fmt.Errorf("%s takes one value, not a list or table", flag.Name)
	}
	if len(values) == 0 && (flag.Name == "allow" || flag.Name == "invite") { // to leave these out means all, and not none
		return emptyFlag(flag.Name)
	}
	for _, value := range values {
		if err := flags.Set(flag.Name, value); err != nil {
			return err
		}
	}
	return nil
}
