package chaos

import "syscall"

// diesWithParent keeps a process from outliving a test that panics or times out, and so runs no cleanup.
func diesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
