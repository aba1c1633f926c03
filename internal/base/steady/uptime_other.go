//go:build !linux

package steady

import "time"

func bootID() uint64 { return 0 }

func uptime() time.Duration { return 0 }
