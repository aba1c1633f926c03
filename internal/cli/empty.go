package cli

// This file refuses flags whose value is empty, as it is when a script's variable is not set. Such a flag would
// otherwise count as left out: --lock would take no lock, and --creds would fall back to an admin's.

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// mayBeEmpty lists the flags for which an empty value drops no safeguard. A command's name in front limits it to that command.
var mayBeEmpty = []string{
	// Text, which may be blank or be cleared.
	"name", "title", "description", "why", "method", "pay-link", "pay-text", "lock command", "key create label",
	// The command reads these whenever they are given, and judges them itself.
	"premium", "tax", "pledges", "expect",
	// A server offers less without these, so a template may leave them blank.
	"advertise", "tls-cert", "tls-key", "public-url", "allow-origin", "allow-env", "mqtt-as", "resolver", "peer",
	"worker listen", "worker label", "serve label",
	// An enrolled node needs neither. For a new hub, see hubFlags.checkFounding.
	"join", "token",
}

// emptyFlag is the error for an empty value. It holds the flag's name.
type emptyFlag string

func (e emptyFlag) Error() string {
	return "--" + string(e) + " is empty; give it a value, or leave it out"
}

// filled is a flag that refuses an empty value.
type filled struct {
	pflag.Value
	name string
}

func (f filled) Set(text string) error {
	if text == "" {
		return emptyFlag(f.name)
	}
	return f.Value.Set(text)
}

// filledList is the same for a flag that may be repeated.
type filledList struct {
	filled
	pflag.SliceValue
}

// takesText reports whether a flag's value is text, or a list of texts.
func takesText(flag *pflag.Flag) bool { return strings.HasPrefix(flag.Value.Type(), "string") }

// refuseEmptyFlags applies to a command and all those below it. Flags that take no text refuse an empty value by themselves.
func refuseEmptyFlags(cmd *cobra.Command) {
	path := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
	guard := func(flag *pflag.Flag) {
		if !takesText(flag) || slices.Contains(mayBeEmpty, flag.Name) || slices.Contains(mayBeEmpty, path+" "+flag.Name) {
			return
		}
		value := filled{flag.Value, flag.Name}
		list, repeats := flag.Value.(pflag.SliceValue)
		if !repeats {
			flag.Value = value
			return
		}
		flag.Value = filledList{value, list}
		flag.DefValue = strings.TrimPrefix(flag.DefValue, "[]") // or the help would show that as a default
	}
	cmd.Flags().VisitAll(guard)
	cmd.PersistentFlags().VisitAll(guard)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if empty, ok := errors.AsType[emptyFlag](err); ok { // it says all that the words around it would
			return empty
		}
		return err
	})
	for _, child := range cmd.Commands() {
		refuseEmptyFlags(child)
	}
}
