//go:build linux

package agent

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	readBytes = 32 << 10
	// pipeBytes is the largest that an unprivileged process can make a pipe.
	pipeBytes = 1 << 20
)

// capture copies a command's stdout and stderr to the spool.
type capture struct {
	readers, writers []*os.File
	copying          sync.WaitGroup
}

func (c *command) capture(cmd *exec.Cmd) (captured *capture, err error) {
	captured = &capture{}
	for _, stderr := range []bool{false, true} {
		reader, writer, err := os.Pipe()
		if err == nil {
			captured.readers, captured.writers = append(captured.readers, reader), append(captured.writers, writer)
			captured.copying.Go(func() { copyPipe(reader, func(data []byte) { c.output.Write(stderr, data) }) })
			err = c.account.chown(writer.Chown) // otherwise the command could not open /dev/stdout
		}
		if err != nil {
			captured.finish()
			return nil, err
		}
	}
	cmd.Stdout, cmd.Stderr = captured.writers[0], captured.writers[1]
	return captured, nil
}

// finish copies what has been written so far. It does not wait for the pipes to close, since a process
// that has left the session may keep them open for ever.
func (c *capture) finish() {
	for i, reader := range c.readers {
		c.writers[i].Close()
		_ = reader.SetReadDeadline(time.Now()) // fails only once the copy has ended
	}
	c.copying.Wait()
}

func copyPipe(pipe *os.File, write func([]byte)) {
	defer pipe.Close()
	buffer := make([]byte, readBytes)
	for {
		n, err := pipe.Read(buffer)
		write(buffer[:n])
		if err != nil {
			break
		}
	}
	// After its deadline, Read fails even if there is data. So drain the pipe directly, which does not block.
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			for range pipeBytes / readBytes {
				n, _ := syscall.Read(int(fd), buffer)
				if n <= 0 {
					return
				}
				write(buffer[:n])
			}
		})
	}
}
