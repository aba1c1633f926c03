//go:build !linux

package slack

import "errors"

func widen() error { return errors.ErrUnsupported }
