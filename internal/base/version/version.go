// Package version says which build of Baton this is.
package version

import "runtime/debug"

// stamped is set by the linker, in a release.
var stamped string

// String returns the release's version, or else the module version that the Go tool recorded, or else "devel".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
