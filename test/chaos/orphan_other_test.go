//go:build unix && !linux

package chaos

import "syscall"

// diesWithParent asks for nothing, as not every system has a way. The test's cleanup ends the process.
func diesWithParent() *syscall.SysProcAttr { return nil }
