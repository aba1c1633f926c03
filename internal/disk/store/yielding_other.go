//go:build !linux

package store

import "github.com/cockroachdb/pebble/v2/vfs"

// ownDisk is the machine's own file system.
var ownDisk = vfs.Default
