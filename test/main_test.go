// Package test holds the tests that run real processes.
package test

import (
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
