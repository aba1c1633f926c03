// Package version says which build of Baton this is.
package version

import "runtime/debug"

// String returns the module version that the Go tool recorded, or "devel".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
